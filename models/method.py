"""The LightningModule that every method derives from."""

import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import torch
from lightning import Callback, LightningModule
from lightning.pytorch.cli import LightningCLI, LRSchedulerCallable, OptimizerCallable
from lightning.pytorch.utilities import move_data_to_device
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from torch import Tensor
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LambdaLR

from faultshift.callbacks.postprocessing import Postprocessing
from faultshift.core.errors import DivergenceError
from faultshift.core.labels import UNLABELLED
from faultshift.datamodules.batch import Batch, Schema, check_batch_type
from faultshift.models.epoch_metrics import EpochMetrics
from faultshift.models.evaluation_mode import use_evaluation_mode
from faultshift.models.losses.classification import compute_cross_entropy
from faultshift.models.nets.network import Network, Output, TaskOutput, concatenate_outputs


class Method(LightningModule):
    """Trains ``net`` by cross-entropy. A subclass sets ``net`` and implements ``optimiser``.

    Args:
        schema: The feature shape and each task's classes, from the data module.

    Attributes:
        required_callbacks: Added to any Trainer that lacks them or a subclass of them.
        prefers_bfloat16: Whether ``fit`` uses ``bf16-mixed`` on a GPU by default.
        is_refitted_for_acceptance: Whether the acceptance check trains it a second time, without
            some of the source's events. It must be quick to train, and need no target.
        optimizer_factory: If set, it replaces ``optimiser`` and the method's schedule.
        scheduler_factory: If set, it replaces the method's schedule, and steps once an epoch.
    """

    net: Network
    required_callbacks: tuple[type[Callback], ...] = (Postprocessing,)
    prefers_bfloat16 = False
    is_refitted_for_acceptance = False

    def __init__(self, schema: Schema) -> None:
        super().__init__()
        self.schema = schema
        self.class_counts = {task: len(classes) for task, classes in schema["tasks"].items()}
        self.optimizer_factory: OptimizerCallable | None = None
        self.scheduler_factory: LRSchedulerCallable | None = None
        self.epoch_metrics = {stage: EpochMetrics() for stage in ("train", "val", "test")}

    def forward(self, features: Tensor) -> Output:
        """Return each task's output for the target's ``(n, *shape)`` features."""
        return self.net(features)

    def forward_batch(self, batch: Batch) -> Output:
        """Return each task's output for ``batch``, which may hold windows of both domains."""
        return self.net.forward_batch(batch)

    def compute_task_loss(self, task: str, output: TaskOutput, labels: Tensor) -> Tensor:
        """Return the classification loss of ``task``, for ``(n,)`` labels or ``UNLABELLED``."""
        return compute_cross_entropy(output.logits, labels)

    def compute_supervised_loss(self, task: str, output: TaskOutput, batch: Batch) -> Tensor:
        """Return ``compute_task_loss``. Override it for a loss that depends on rows' domains."""
        return self.compute_task_loss(task, output, batch.labels[task])

    def compute_auxiliary_losses(self, batch: Batch, output: Output) -> dict[str, Tensor]:
        """Return the named scalar terms that add to the classification losses."""
        return {}

    def optimiser(self) -> Optimizer:
        """Create the method's default optimizer."""
        raise NotImplementedError

    def compute_lr_factor(self, progress: float) -> float:
        """Return the learning rate's multiplier, as ``progress`` goes from 0 to 1."""
        return 1.0

    def transfer_weights(self, state_dict: Mapping[str, Tensor]) -> None:
        """Initialise the model from the ``state_dict`` of an earlier training stage."""
        self.load_state_dict(state_dict)

    def configure_callbacks(self) -> list[Callback]:
        """Return the ``required_callbacks`` that the Trainer does not have yet."""
        present: list[Callback] = []
        with suppress(RuntimeError):  # not attached to a Trainer
            present = self.trainer.callbacks  # type: ignore[attr-defined]
        return [
            callback_class()
            for callback_class in self.required_callbacks
            if not any(isinstance(callback, callback_class) for callback in present)
        ]

    def configure_optimizers(self) -> OptimizerLRScheduler:
        """Return the optimizer and the schedule: the user's, or else the method's own."""
        factory = self.optimizer_factory
        optimizer = factory(self.parameters()) if factory else self.optimiser()
        if factory or self.scheduler_factory:
            scheduler = self.scheduler_factory and self.scheduler_factory(optimizer)
            return LightningCLI.configure_optimizers(self, optimizer, scheduler)
        step_count = max(1, self.trainer.estimated_stepping_batches)
        schedule = LambdaLR(
            optimizer, lambda step: self.compute_lr_factor(min(step / step_count, 1))
        )
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def training_step(self, batch: Batch) -> Tensor:
        """Return the sum of the classification and auxiliary losses for ``batch``."""
        output = self.forward_batch(check_batch_type(batch))
        task_losses = self._score_batch("train", batch, output)
        auxiliary_losses = self.compute_auxiliary_losses(batch, output)
        loss = torch.stack([*task_losses, *auxiliary_losses.values()]).sum()
        for name, value in {"loss": loss, **auxiliary_losses}.items():
            self.epoch_metrics["train"].add_value(name, value)
        return loss

    def validation_step(self, batch: Batch) -> None:
        """Record each task's loss and predictions for ``batch``."""
        self._score_batch("val", batch, self.forward_batch(batch))

    def test_step(self, batch: Batch) -> None:
        """Record each task's loss and predictions for ``batch``."""
        self._score_batch("test", batch, self.forward_batch(batch))

    def predict_step(self, batch: Batch) -> dict[str, Tensor]:
        """Return each task's uncalibrated ``(n, classes)`` probabilities for ``batch``."""
        output = self.forward_batch(batch)
        return {task: logits.softmax(dim=1) for task, (logits, _) in output.items()}

    def predict_batches(self, batches: Iterable[Batch]) -> Output:
        """Return the output for all ``batches`` in evaluation mode, as float32 on the CPU."""
        outputs = []
        with use_evaluation_mode(self):
            for batch in batches:
                batch = move_data_to_device(batch, self.device)
                features = batch.features.to(self.dtype)
                outputs.append(self.forward_batch(batch._replace(features=features)))
        return concatenate_outputs(outputs)

    def on_train_epoch_end(self) -> None:
        """Log the training metrics, and stop if the loss is not finite."""
        if not math.isfinite(self._log_epoch_metrics("train").get("loss", 0)):
            raise DivergenceError(
                f"The loss is not finite in epoch {self.current_epoch}, so no model is saved. "
                "Lower --model.learning_rate, and check the data for extreme values."
            )

    def on_validation_epoch_end(self) -> None:
        """Log the validation metrics."""
        self._log_epoch_metrics("val")

    def on_test_epoch_end(self) -> None:
        """Log the test metrics."""
        self._log_epoch_metrics("test")

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Add the model's metadata, also to a weights-only checkpoint, which skips callbacks."""
        for callback in self.trainer.callbacks:  # type: ignore[attr-defined]
            if isinstance(callback, Postprocessing):
                callback.add_metadata(self.trainer, self, checkpoint)

    def _score_batch(self, stage: str, batch: Batch, output: Output) -> list[Tensor]:
        losses = []
        for task, task_output in output.items():
            labels = batch.labels[task]
            known_labels = labels.where(labels < self.class_counts[task], UNLABELLED)
            known_batch = batch._replace(labels={task: known_labels})
            losses.append(self.compute_supervised_loss(task, task_output, known_batch))
            self.epoch_metrics[stage].add_value(f"{task}_loss", losses[-1])
            self.epoch_metrics[stage].add_predictions(task, task_output.logits, labels)
        return losses

    def _log_epoch_metrics(self, stage: str) -> dict[str, float]:
        results = self.epoch_metrics[stage].pop_results()
        self.log_dict({f"{stage}/{name}": value for name, value in results.items()}, sync_dist=True)
        return results
