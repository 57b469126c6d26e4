"""Co-training in which a pseudo-labelled window moves to the labelled set."""

from dataclasses import replace

import numpy as np
import torch
from lightning import LightningModule, Trainer
from lightning.pytorch.utilities import move_data_to_device

from faultshift.callbacks.co_training import CoTraining
from faultshift.core.labels import UNLABELLED
from faultshift.datamodules.batch import Batch, concatenate_batches
from faultshift.datamodules.loaders import WindowSubset
from faultshift.datamodules.transfer import TransferData


class MergedCoTraining(CoTraining):
    """The sets of MMEC's Algorithm 1: the labelled ``Xs + Xtl``, and the unlabelled ``Xtu``."""

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Start the pool, and count the source's training windows."""
        super().on_train_start(trainer, pl_module)
        data = trainer.datamodule  # type: ignore[attr-defined]
        if isinstance(data, TransferData):
            self.source_count = len(data.get_subset("source", "train").indices)
        else:
            batches = trainer.train_dataloader or ()
            self.source_count = trainer.world_size * sum(int((~b.is_target).sum()) for b in batches)

    def split_target(self) -> tuple[WindowSubset, WindowSubset]:
        """Return ``Xtl``, the target's windows that every task labels, and ``Xtu``, the rest."""
        labels = {
            task: np.where(visible == UNLABELLED, self.pool[task].numpy(), visible)
            for task, visible in self.target.labels.items()
        }
        indices = self.target.indices
        is_labelled = np.all([values[indices] != UNLABELLED for values in labels.values()], axis=0)
        return (
            replace(self.target, labels=labels, indices=indices[is_labelled]),
            replace(self.target, labels=labels, indices=indices[~is_labelled]),
        )

    def resample_batch(self, batch: Batch) -> Batch:
        """Return ``batch`` with its source rows drawn from ``Xs + Xtl``, and the rest from ``Xtu``.

        Every window of a set is equally likely. The result has fewer rows if ``Xtu`` is too small.
        """
        # Seeding by the batch makes a resumed run draw the same windows.
        rng = np.random.default_rng(batch.indices.tolist())
        labelled, unlabelled = self.split_target()
        source = batch.select_rows(~batch.is_target)
        target_fraction = len(labelled.indices) / max(1, len(labelled.indices) + self.source_count)
        is_replaced = rng.random(len(source.indices)) < target_fraction
        indices = np.concatenate(
            [
                rng.choice(labelled.indices, is_replaced.sum()),
                rng.permutation(unlabelled.indices)[: int(batch.is_target.sum())],
            ]
        )
        if not len(indices):
            return source
        target = move_data_to_device(labelled.get_batch(indices), batch.features.device)
        target = target._replace(features=target.features.to(batch.features.dtype))
        return concatenate_batches([source.select_rows(torch.from_numpy(~is_replaced)), target])
