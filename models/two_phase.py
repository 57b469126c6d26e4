"""Training on the source first, and then on both domains."""

import math

from lightning.pytorch.callbacks import EarlyStopping
from torch import Tensor

from faultshift.core.errors import FaultshiftError
from faultshift.core.validation import check_range
from faultshift.datamodules.batch import Batch, Schema, check_batch_type
from faultshift.models.method import Method


class TwoPhase(Method):
    """Drops the target's windows from every batch until pretraining ends.

    Args:
        schema: The feature shape and each task's classes.
        pretraining: The fraction of the planned epochs that see only the source. ``max_steps``
            and ``max_epochs`` both limit the plan.
    """

    def __init__(self, schema: Schema, pretraining: float) -> None:
        super().__init__(schema)
        check_range(0, 1, pretraining=pretraining)
        self.pretraining = pretraining
        self._pretraining_epochs = self._pretraining_steps = 0

    def is_adaptation_epoch(self, epoch: int) -> bool:
        """Return whether batches of the epoch with index ``epoch`` keep their target windows."""
        return epoch >= self._pretraining_epochs

    @property
    def progress(self) -> float:
        """The fraction of the adaptation steps that are done."""
        step_count = self.trainer.estimated_stepping_batches - self._pretraining_steps
        return (self.global_step - self._pretraining_steps) / step_count

    def on_train_start(self) -> None:
        """Plan the phases, and keep ``EarlyStopping`` from ending the run before adaptation."""
        trainer = self.trainer
        if math.isinf(trainer.num_training_batches) or math.isinf(
            trainer.estimated_stepping_batches
        ):
            raise FaultshiftError(
                f"{type(self).__name__} plans its phases in advance. Set max_epochs or max_steps, "
                "and use a data loader that has a length."
            )
        steps_per_epoch = math.ceil(trainer.num_training_batches / trainer.accumulate_grad_batches)
        epoch_count = math.ceil(trainer.estimated_stepping_batches / max(1, steps_per_epoch))
        self._pretraining_epochs = int(self.pretraining * epoch_count)
        self._pretraining_steps = self._pretraining_epochs * steps_per_epoch
        has_early_stopping = any(isinstance(item, EarlyStopping) for item in trainer.callbacks)  # type: ignore[attr-defined]
        if has_early_stopping and self._plans_adaptation:
            trainer.fit_loop.min_epochs = max(trainer.min_epochs or 0, self._pretraining_epochs + 1)

    def training_step(self, batch: Batch) -> Tensor:
        """Return the loss for ``batch``, or during pretraining for its source windows."""
        if (
            not self.is_adaptation_epoch(self.current_epoch)
            and not check_batch_type(batch).is_target.all()
        ):
            batch = batch.select_rows(~batch.is_target)
        return super().training_step(batch)

    def on_train_end(self) -> None:
        """Reject a run that was stopped before it adapted, since it is not this method."""
        if self._plans_adaptation and self.current_epoch <= self._pretraining_epochs:
            raise FaultshiftError(
                f"Training stopped after {self.current_epoch} epochs, and {type(self).__name__} "
                f"adapts only after {self._pretraining_epochs}, so no model is saved. Allow more "
                "time, or lower --trainer.max_epochs or --model.pretraining."
            )

    @property
    def _plans_adaptation(self) -> bool:
        return self.pretraining < 1 and self.is_adaptation_epoch(self._pretraining_epochs)
