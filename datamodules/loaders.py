"""Batches of cached features: in order for scoring, and sampled at random for training."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch

from faultshift.core.errors import FaultshiftError
from faultshift.core.intervals import subsample_evenly
from faultshift.core.labels import UNLABELLED
from faultshift.datamodules.batch import Batch, concatenate_batches
from faultshift.datamodules.cache import FeatureArray

_PREFETCH_VALUE_COUNT = 2**20


@dataclass(frozen=True)
class WindowSubset:
    """Some windows of one domain.

    Attributes:
        features: Those of all the domain's windows.
        labels: For each task, the visible class index of all the domain's windows.
        indices: The windows in this subset, ascending.
        is_target: Whether the domain is the target.
        domain: The ``Batch.domain`` of all the domain's windows, if it is known.
    """

    features: FeatureArray | torch.Tensor
    labels: dict[str, np.ndarray]
    indices: np.ndarray
    is_target: bool
    domain: np.ndarray | None = None

    def sample_windows(self, max_count: int) -> Self:
        """Return a random subset of at most ``max_count`` windows, the same on every call."""
        sampled = np.random.default_rng(0).permutation(self.indices)[:max_count]
        return replace(self, indices=np.sort(sampled))

    def sample_each_class(self, max_count: int, max_unlabelled_count: int) -> Batch:
        """Return evenly spaced windows of each health class and with no label, in time order."""
        labels, sampled = self.labels["health"][self.indices], [self.indices[:0]]
        for label in np.unique(labels):
            count = max_unlabelled_count if label == UNLABELLED else max_count
            sampled.append(subsample_evenly(self.indices[labels == label], count))
        return self.get_batch(np.sort(np.concatenate(sampled)))

    def get_batch(self, indices: np.ndarray | None = None) -> Batch:
        """Return the domain's windows at ``indices``, or by default the whole subset."""
        indices = self.indices if indices is None else indices
        return Batch(
            torch.as_tensor(self.features[indices]).float(),
            {task: torch.from_numpy(labels[indices]) for task, labels in self.labels.items()},
            torch.full(indices.shape, self.is_target),
            torch.from_numpy(indices),
            None if self.domain is None else torch.from_numpy(self.domain[indices]),
        )


def move_subsets_to_device(subsets: list[WindowSubset], device: torch.device) -> list[WindowSubset]:
    """Return ``subsets`` with their features on a CUDA ``device``, which avoids batch copies.

    A batch concatenates their windows, so none is moved if any is read from disk.
    """
    if device.type != "cuda" or not all(isinstance(item.features, np.ndarray) for item in subsets):
        return subsets
    return [replace(item, features=torch.from_numpy(item.features).to(device)) for item in subsets]


@dataclass(frozen=True)
class SequentialLoader:
    """Every window of ``subsets`` once, in order, in batches of up to ``batch_size``."""

    subsets: Sequence[WindowSubset]
    batch_size: int = 128

    def __len__(self) -> int:
        return sum(math.ceil(len(subset.indices) / self.batch_size) for subset in self.subsets)

    def __iter__(self) -> Iterator[Batch]:
        for subset in self.subsets:
            for first in range(0, len(subset.indices), self.batch_size):
                yield subset.get_batch(subset.indices[first : first + self.batch_size])


class DomainBatchSampler:
    """Random batches with equally many windows of each subset, whatever the subsets' sizes.

    The order depends on the seed and the epoch alone, so a resumed run gets the same batches.

    Args:
        subsets: The training windows of each domain.
        batch_size: Windows of each subset in a batch.
        step_count: Batches in an epoch. None makes one pass over the first subset.
        seed: Of the order.
        balance: Whether to draw each health class equally often.
        rank: This process's rank. It takes its slice of every batch.
        world_size: The number of processes.
    """

    def __init__(
        self,
        subsets: Sequence[WindowSubset],
        batch_size: int,
        step_count: int | None,
        seed: int,
        balance: bool,
        rank: int = 0,
        world_size: int = 1,
    ) -> None:
        if batch_size < 2 * world_size:
            raise FaultshiftError(f"batch_size is {batch_size}; each process needs at least 2.")
        self.subsets, self.batch_size, self.seed = subsets, batch_size, seed
        self.rank_slice = slice(*(index * batch_size // world_size for index in (rank, rank + 1)))
        self.step_count = step_count or math.ceil(len(subsets[0].indices) / batch_size)
        self.balance, self.epoch = balance, 0
        self.sampler = self  # where Lightning looks for `set_epoch`

    def set_epoch(self, epoch: int) -> None:
        """Select the order of ``epoch``."""
        self.epoch = epoch

    def __len__(self) -> int:
        return self.step_count

    def __iter__(self) -> Iterator[Batch]:
        draws = [
            (subset, self._draw_indices(subset)[:, self.rank_slice]) for subset in self.subsets
        ]
        # Each read has a fixed cost, so small batches are read many at a time.
        window_count = sum(indices.shape[1] for _, indices in draws)
        batch_value_count = window_count * math.prod(self.subsets[0].features.shape[1:])
        prefetch_count = max(1, _PREFETCH_VALUE_COUNT // batch_value_count)
        for first in range(0, self.step_count, prefetch_count):
            steps = slice(first, first + prefetch_count)
            features, labels, is_target, indices, domain = concatenate_batches(
                [subset.get_batch(drawn[steps]) for subset, drawn in draws], dim=1
            )
            labels_by_step = (
                dict(zip(labels, values, strict=True))
                for values in zip(*labels.values(), strict=True)
            )
            fields = features, labels_by_step, is_target, indices
            yield from map(Batch, *fields, *([] if domain is None else [domain]), strict=True)

    def _draw_indices(self, subset: WindowSubset) -> np.ndarray:
        """Return window indices of shape ``(step_count, batch_size)``."""
        rng = np.random.default_rng([self.seed, self.epoch, subset.is_target])
        total_count = self.step_count * self.batch_size
        labels = subset.labels["health"][subset.indices] * self.balance
        classes = [subset.indices[labels == label] for label in np.unique(labels)]
        count_per_class = math.ceil(total_count / len(classes))
        columns = []
        for indices in classes:
            pass_count = math.ceil(count_per_class / len(indices))
            passes = [rng.permutation(indices) for _ in range(pass_count)]
            columns.append(np.concatenate(passes)[:count_per_class])
        return np.column_stack(columns).ravel()[:total_count].reshape(self.step_count, -1)
