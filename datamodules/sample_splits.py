"""Splitting precomputed samples, whose stored order within a class counts as time order."""

import numpy as np
import pandas as pd

from faultshift.datamodules.splits import SPLITS

_UNLABELLED_BLOCK_COUNT = 40


def split_by_class(
    labels: pd.DataFrame, groups: np.ndarray | None, train_fraction: float, val_fraction: float
) -> np.ndarray:
    """Return each sample's split: the first of each class train, and the last test.

    Args:
        labels: One row for each sample and one column for each task. A class is a combination of
            them, unless one such class has a single group; then it is ``health`` alone.
        groups: Each sample's group, which is never divided. None makes each sample a group.
        train_fraction: Of each class. Its first group always trains, and otherwise its last tests.
        val_fraction: Of each class, after the training samples.
    """
    group_indices = np.arange(len(labels)) if groups is None else pd.factorize(groups)[0]
    group_labels = labels.fillna("").groupby(group_indices).first()
    tasks = list(labels) if group_labels.value_counts().min() > 1 else ["health"]
    sizes = pd.Series(np.bincount(group_indices))
    by_class = sizes.groupby([group_labels[task] for task in tasks])
    midpoints = (by_class.cumsum() - sizes / 2) / by_class.transform("sum")
    split_indices = np.searchsorted([train_fraction, train_fraction + val_fraction], midpoints)
    split_indices[by_class.cumcount(ascending=False) == 0] = SPLITS.index("test")
    split_indices[by_class.cumcount() == 0] = SPLITS.index("train")
    return np.array(SPLITS)[split_indices[group_indices]]


def split_without_labels(sample_count: int, groups: np.ndarray | None) -> np.ndarray:
    """Return each sample's split: alternate groups adapt and test.

    Hidden labels must not steer the split, and halving a file that is sorted by class would put
    whole classes on one side. Without ``groups``, 40 consecutive blocks act as the groups.
    """
    if groups is None:
        groups = np.arange(sample_count) * _UNLABELLED_BLOCK_COUNT // sample_count
    return np.where(pd.factorize(groups)[0] % 2, "test", "train")
