"""Statistics of groups of windows, such as classes or clusters."""

from torch import Tensor
from torch.nn.functional import one_hot


def compute_group_means(values: Tensor, groups: Tensor) -> Tensor:
    """Return the mean of the rows of ``values`` for each index up to ``groups.max()``, or zeros."""
    counts = groups.bincount()
    sums = values.new_zeros(len(counts), values.shape[1]).index_add_(0, groups, values)
    return sums / counts.clamp(min=1)[:, None]


def find_later_half(groups: Tensor) -> Tensor:
    """Return a mask of the later half of each group's rows, rounded down.

    Windows overlap, so only a split in time gives two halves that are nearly independent.
    """
    members = one_hot(groups)
    return (members * (members.cumsum(dim=0) > (members.sum(dim=0) + 1) // 2)).any(dim=1)
