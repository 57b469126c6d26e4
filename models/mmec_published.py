"""MMEC with the network and the schedule of the paper's Algorithm 1."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from faultshift.callbacks.merged_co_training import MergedCoTraining
from faultshift.callbacks.postprocessing import Postprocessing
from faultshift.core.validation import check_range
from faultshift.datamodules.batch import Batch, Schema
from faultshift.models.backbones.conv import ConvolutionMode
from faultshift.models.mmec import MMEC


class PublishedMMEC(MMEC):
    """Pretrains until convergence, and adapts until every target window has a pseudo-label.

    Each adaptation step takes one batch of the merged labelled set and one of the target's
    unlabelled windows. The Trainer's ``max_epochs`` is an upper bound.

    Args:
        schema: The feature shape and each task's classes.
        convolve: The default backbone's mode. The paper convolves a window as a 2-D ``grid``.
        pretraining: The maximum fraction of the epochs that see only the source.
        plateau_epochs: Pretraining has converged when this many consecutive epochs do not improve
            on the lowest earlier training loss.
        min_delta: The smallest decrease of an epoch's mean loss that is an improvement.
    """

    required_callbacks = (MergedCoTraining, Postprocessing)

    def __init__(
        self,
        schema: Schema,
        convolve: ConvolutionMode = "grid",
        pretraining: float = 0.6,
        plateau_epochs: int = 3,
        min_delta: float = 0.01,
        **kwargs: Any,
    ) -> None:
        super().__init__(schema, convolve=convolve, pretraining=pretraining, **kwargs)
        check_range(1, plateau_epochs=plateau_epochs)
        check_range(0, min_delta=min_delta)
        self.plateau_epochs, self.min_delta = plateau_epochs, min_delta
        if kwargs.get("backbone") is None:  # in this layout, a 2-D step on the CPU is 40% shorter
            self.net.to(memory_format=torch.channels_last)
        self._pretraining_losses: list[float] = []
        self._step_losses: list[Tensor] = []

    def on_train_start(self) -> None:
        """Plan the phases, or restore those of a resumed run."""
        super().on_train_start()
        callbacks = self.trainer.callbacks  # type: ignore[attr-defined]
        self._co_training = next(item for item in callbacks if isinstance(item, MergedCoTraining))
        self._update_phase(self.current_epoch)

    def training_step(self, batch: Batch) -> Tensor:
        """Return the loss on the source's windows of ``batch``, or later on the resampled batch."""
        if self.is_adaptation_epoch(self.current_epoch):
            return super().training_step(self._co_training.resample_batch(batch))
        loss = super().training_step(batch)
        self._step_losses.append(loss.detach())
        return loss

    def on_train_epoch_end(self) -> None:
        """Record the loss of a pretraining epoch, and end the phase if its stop rule holds."""
        super().on_train_epoch_end()
        if self._step_losses:
            mean_loss = torch.stack(self._step_losses).float().mean()
            self._pretraining_losses.append(float(self.trainer.strategy.reduce(mean_loss)))
            self._step_losses.clear()
        self._update_phase(self.current_epoch + 1)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Add the losses that decide when pretraining ends."""
        super().on_save_checkpoint(checkpoint)
        checkpoint["pretraining_losses"] = list(self._pretraining_losses)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Restore the losses that decide when pretraining ends."""
        self._pretraining_losses = checkpoint["pretraining_losses"]

    def _update_phase(self, finished_epoch_count: int) -> None:
        if has_converged(self._pretraining_losses, self.plateau_epochs, self.min_delta):
            self._pretraining_epochs = len(self._pretraining_losses)
        _, unlabelled = self._co_training.split_target()
        if self.is_adaptation_epoch(finished_epoch_count - 1) and not len(unlabelled.indices):
            self.trainer.should_stop = True


def has_converged(losses: Sequence[float], plateau_epochs: int, min_delta: float) -> bool:
    """Return whether none of the last ``plateau_epochs`` losses improves by over ``min_delta``."""
    earlier, recent = losses[:-plateau_epochs], losses[-plateau_epochs:]
    return bool(earlier) and min(earlier) - min(recent) <= min_delta
