"""The base of callbacks that label the target's windows during training."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from lightning import Callback, LightningModule, Trainer
from torch import Tensor

from faultshift.core.errors import FaultshiftError
from faultshift.core.labels import UNLABELLED
from faultshift.datamodules.batch import Batch, check_batch_type, concatenate_batches
from faultshift.datamodules.distributed import broadcast_buffers, gather_from_ranks
from faultshift.datamodules.loaders import SequentialLoader, WindowSubset
from faultshift.datamodules.transfer import TransferData


class PseudoLabels(Callback):
    """Writes pseudo-labels into training batches, wherever a target window has no label.

    Attributes:
        pool: For each task, a class index or ``UNLABELLED`` for each of the target's windows. It is
            part of the checkpoint. A subclass fills it in ``update_labels``, after every epoch.
    """

    def __init__(self) -> None:
        self.pool: dict[str, Tensor] = {}

    def update_labels(self, trainer: Trainer, model: Any) -> None:
        """Update ``pool`` at the end of ``trainer.current_epoch``."""
        raise NotImplementedError

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Find the target's training windows, and start an empty pool unless one was restored."""
        data = trainer.datamodule  # type: ignore[attr-defined]
        if isinstance(data, TransferData):
            self.target = data.get_subset("target", "train")
        else:
            self.target = collect_target_windows(trainer.train_dataloader or ())
        self.indices = torch.from_numpy(self.target.indices)
        self.pool = self.pool or {
            task: torch.full((len(labels),), UNLABELLED)
            for task, labels in self.target.labels.items()
        }

    def on_train_batch_start(
        self, trainer: Trainer, pl_module: LightningModule, batch: Batch, batch_idx: int
    ) -> None:
        """Fill in the missing target labels of ``batch``, in place."""
        indices, is_target = batch.indices.cpu().numpy(), batch.is_target.cpu().numpy()
        for task, tensor in batch.labels.items():  # in NumPy, whose small operations are cheaper
            labels = tensor.cpu().numpy()
            pseudo_labels = self.pool[task].numpy().take(indices, mode="clip")
            filled = np.where(is_target & (labels == UNLABELLED), pseudo_labels, labels)
            batch.labels[task] = torch.from_numpy(filled).to(tensor.device)

    @torch.no_grad()
    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Update the pool, and log the percentage of the target's windows that it labels."""
        broadcast_buffers(pl_module)
        self.update_labels(trainer, pl_module)
        for task, labels in self.pool.items():
            fraction = (labels[self.indices] != UNLABELLED).float().mean().item()
            pl_module.log(f"pool/{task}", 100 * fraction, sync_dist=True)

    def create_rank_loader(self, trainer: Trainer) -> SequentialLoader:
        """Return this process's part of the target's training windows."""
        indices = np.array_split(self.target.indices, trainer.world_size)[trainer.global_rank]
        return SequentialLoader([replace(self.target, indices=indices)])

    def state_dict(self) -> dict[str, Any]:
        """Return the pool."""
        return {"pool": self.pool}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Restore the pool from ``state_dict``."""
        self.pool = {task: labels.cpu() for task, labels in state_dict["pool"].items()}


def gather_probabilities(probabilities: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Join each task's ``(..., n, classes)`` probabilities over the processes, in rank order."""
    parts = [part for part in gather_from_ranks(probabilities, torch.device("cpu")) if part]
    return {task: torch.cat([part[task] for part in parts], dim=-2) for task in parts[0]}


def collect_target_windows(batches: Iterable[Batch]) -> WindowSubset:
    """Return the target's windows in one pass over ``batches``, from any data loader."""
    batches = map(check_batch_type, batches)
    target = concatenate_batches([batch.select_rows(batch.is_target) for batch in batches])
    target = concatenate_batches(gather_from_ranks(target, torch.device("cpu")))
    if not len(target.indices):
        raise FaultshiftError("The training batches hold no window with is_target set.")
    features = target.features.new_zeros(int(target.indices.max()) + 1, *target.features.shape[1:])
    features[target.indices] = target.features
    labels = {task: np.full(len(features), UNLABELLED) for task in target.labels}
    return WindowSubset(features, labels, target.indices.unique().numpy(), is_target=True)
