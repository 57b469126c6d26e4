"""Entropies of predictions, and the terms of MMEC's loss."""

from torch import Tensor
from torch.nn.functional import normalize


def compute_row_entropies(logits: Tensor) -> Tensor:
    """Return the entropy of each row of ``(..., classes)`` logits, in nats."""
    return -(logits.softmax(dim=-1) * logits.log_softmax(dim=-1)).sum(dim=-1)


def compute_certainty_weights(logits: Tensor) -> Tensor:
    """Return ``1 + exp(−entropy)`` for each row of ``logits``, without a gradient."""
    return 1 + (-compute_row_entropies(logits.detach())).exp()


def entropy(logits: Tensor) -> Tensor:
    """Return the mean entropy of ``(..., classes)`` logits in nats, or 0 if there are no rows."""
    entropies = compute_row_entropies(logits)
    return entropies.sum() / max(1, entropies.numel())


def compute_view_overlap(first_weight: Tensor, second_weight: Tensor) -> Tensor:
    """Return the sum of squared cosines between two views' rows, divided by the view size.

    Normalizing the rows keeps the optimizer from lowering it by shrinking them.

    Args:
        first_weight: The weights of Fc2, shape ``(view_size, feature_count)``.
        second_weight: The weights of Fc3, of the same shape.
    """
    cosines = normalize(first_weight) @ normalize(second_weight).T
    return cosines.square().sum() / len(first_weight)
