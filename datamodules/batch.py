"""The batch and the schema: everything that a method knows of its data."""

from typing import NamedTuple, NotRequired, Self, TypedDict

import torch
from torch import Tensor

from faultshift.core.errors import FaultshiftError

TARGET_DOMAIN = -1
"""The target's value in ``Batch.domain``."""


class Schema(TypedDict):
    """The input and output sizes of a network.

    Attributes:
        shape: The shape of one window's features.
        tasks: The class names of each task. The task ``health`` is required.
        views: The width of each named block of the flattened features, if there are several.
        source_count: The number of source domains, if there are several.
    """

    shape: list[int]
    tasks: dict[str, list[str]]
    views: NotRequired[dict[str, int]]
    source_count: NotRequired[int]


class Batch(NamedTuple):
    """Windows from either domain or both. It holds no label that a method may not see.

    Attributes:
        features: Shape ``(n, *schema["shape"])``.
        labels: For each task, ``(n,)`` class indices or ``UNLABELLED``.
        is_target: Shape ``(n,)``: whether the window is from the target domain.
        indices: Shape ``(n,)``: the window's index within the source or the target.
        domain: Shape ``(n,)``: the index of the window's source domain, or ``TARGET_DOMAIN``.
            Only the methods for several sources need it.
    """

    features: Tensor
    labels: dict[str, Tensor]
    is_target: Tensor
    indices: Tensor
    domain: Tensor | None = None

    def select_rows(self, rows: Tensor) -> Self:
        """Return the windows at ``rows``, which is a boolean mask or a tensor of positions."""
        labels = {task: values[rows] for task, values in self.labels.items()}
        domain = None if self.domain is None else self.domain[rows]
        return type(self)(
            self.features[rows], labels, self.is_target[rows], self.indices[rows], domain
        )


def check_batch_type(batch: object) -> Batch:
    """Return ``batch``, which may come from a user's data loader, if it is a ``Batch``."""
    if not isinstance(batch, Batch):
        raise FaultshiftError(
            f"A data loader yielded a {type(batch).__name__}. It must yield "
            "faultshift.datamodules.batch.Batch(features, labels, is_target, indices)."
        )
    return batch


def concatenate_batches(batches: list[Batch], dim: int = 0) -> Batch:
    """Join ``batches`` along the dimension ``dim``."""
    if len(batches) == 1:
        return batches[0]
    features, labels, is_target, indices, domains = zip(*batches, strict=True)
    return Batch(
        torch.cat(features, dim),
        {task: torch.cat([by_task[task] for by_task in labels], dim) for task in labels[0]},
        torch.cat(is_target, dim),
        torch.cat(indices, dim),
        None if any(domain is None for domain in domains) else torch.cat(domains, dim),
    )
