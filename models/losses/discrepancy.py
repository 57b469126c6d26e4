"""Distances between the ``(n, width)`` embeddings of two domains, which may differ in ``n``."""

import torch
from torch import Tensor


def compute_linear_mmd(source: Tensor, target: Tensor) -> Tensor:
    """Return the squared distance between the means of ``source`` and ``target``."""
    return (source.mean(dim=0) - target.mean(dim=0)).square().sum()


def compute_conditional_mmd(
    source: Tensor, source_classes: Tensor, target: Tensor, target_classes: Tensor
) -> Tensor:
    """Return the mean linear MMD over the classes that both domains have, or 0 if there are none.

    Args:
        source: The source's embeddings.
        source_classes: Their ``(n,)`` class indices.
        target: The target's embeddings.
        target_classes: Their ``(n,)`` class indices.
    """
    shared_classes = set(source_classes.tolist()) & set(target_classes.tolist())
    distances = [
        compute_linear_mmd(source[source_classes == index], target[target_classes == index])
        for index in sorted(shared_classes)
    ]
    return torch.stack(distances).mean() if distances else source.new_zeros(())


def compute_gaussian_kernel(rows: Tensor, kernel_count: int = 5) -> Tensor:
    """Return the ``(n, n)`` sum of ``exp(−distance² / bandwidth)`` over several bandwidths.

    Args:
        rows: Shape ``(n, width)``.
        kernel_count: The bandwidths double, around the mean squared distance between two rows.
    """
    squares = rows.square().sum(dim=1)
    distances = (squares[:, None] + squares - 2 * rows @ rows.T).clamp(min=0)
    mean_distance = distances.detach().sum() / (len(rows) * (len(rows) - 1))
    factors = 2.0 ** (torch.arange(kernel_count).to(distances) - kernel_count // 2)
    return (-distances / (mean_distance * factors + 1e-12)[:, None, None]).exp().sum(dim=0)


def compute_kernel_mmd(kernel: Tensor, is_target: Tensor) -> Tensor:
    """Return the biased estimate of the squared MMD, from the ``(n, n)`` kernel of all rows."""
    signs = torch.where(is_target, -1 / is_target.sum(), 1 / (~is_target).sum()).to(kernel)
    return signs @ kernel @ signs


def compute_coral_loss(source: Tensor, target: Tensor) -> Tensor:
    """Return the squared Frobenius distance between the two covariances, over ``4 width²``."""
    return (source.T.cov() - target.T.cov()).square().sum() / (4 * source.shape[1] ** 2)
