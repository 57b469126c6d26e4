"""The loss of a domain discriminator whose windows have weights."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from faultshift.models.losses.classification import compute_weighted_mean


def compute_weighted_domain_loss(logits: Tensor, is_target: Tensor, weights: Tensor) -> Tensor:
    """Return the mean of both domains' weighted cross-entropies. All arguments are ``(n,)``."""
    losses = binary_cross_entropy_with_logits(logits, is_target.to(logits), reduction="none")
    return compute_weighted_mean(losses, weights * torch.stack([~is_target, is_target])).mean()
