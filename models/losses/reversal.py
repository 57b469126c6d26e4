"""Gradient reversal, with which one backward pass trains both sides of a minimax objective."""

from torch import Tensor


def reverse_gradient(values: Tensor, scale: float = 1.0) -> Tensor:
    """Return ``values`` unchanged, but multiply the gradient through them by ``-scale``."""
    return values.detach() - scale * (values - values.detach())
