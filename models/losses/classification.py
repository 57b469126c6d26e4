"""Cross-entropy for batches in which some windows, or all, have no label."""

from torch import Tensor
from torch.nn.functional import cross_entropy

from faultshift.core.labels import UNLABELLED


def compute_cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    """Return the mean over the labelled rows, or 0 if there are none.

    Args:
        logits: Shape ``(n, classes)``.
        labels: ``(n,)`` class indices or ``UNLABELLED``.
    """
    total = cross_entropy(logits, labels, ignore_index=UNLABELLED, reduction="sum")
    return total / (labels != UNLABELLED).sum().clamp(min=1)


def compute_weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    """Return the mean of ``values`` along the last axis, or 0 where all ``weights`` are 0."""
    return (values * weights).sum(dim=-1) / weights.sum(dim=-1).clamp(min=1e-12)


def compute_row_losses(logits: Tensor, labels: Tensor) -> Tensor:
    """Return each row's cross-entropy, shape ``(n,)``, with 0 where it has no label."""
    return cross_entropy(logits, labels, ignore_index=UNLABELLED, reduction="none")
