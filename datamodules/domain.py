"""What a data module needs of one domain, wherever its features come from."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from faultshift.core.intervals import TrainingIntervals
from faultshift.datamodules.cache import FeatureArray, load_features
from faultshift.datamodules.splits import Split
from faultshift.features.layout import FeatureLayout
from faultshift.features.pipeline import FeaturePipeline
from faultshift.features.precomputed import PrecomputedInput

type DomainRole = Literal["source", "target"]

ROLES: tuple[DomainRole, ...] = ("source", "target")
TASKS = ["health", "speed"]


class Domain(ABC):
    """The windows of one domain. A window is identified by its row in ``windows``.

    Attributes:
        windows: One row for each window, with at least the column ``split``.
        pipeline: Turns the domain's raw data into features.
        max_memory_bytes: Larger features stay on disk.
    """

    windows: pd.DataFrame
    pipeline: FeaturePipeline | PrecomputedInput
    max_memory_bytes: float

    @property
    @abstractmethod
    def ground_truth(self) -> pd.DataFrame:
        """Each window's ``path``, ``start``, and label in each of ``TASKS``, hidden or not."""

    @property
    @abstractmethod
    def layout(self) -> FeatureLayout:
        """The layout of one window's features."""

    @property
    @abstractmethod
    def cache_key(self) -> str:
        """A hash of everything that the features depend on."""

    @abstractmethod
    def compute_chunks(self) -> Iterator[np.ndarray]:
        """Yield the features of consecutive windows, bypassing the cache."""

    @abstractmethod
    def get_training_intervals(self) -> TrainingIntervals:
        """Return the parts of the raw data that the training windows cover."""

    @abstractmethod
    def find_leaked_windows(self, trained_on: TrainingIntervals) -> np.ndarray:
        """Return whether each test window shares a sample with ``trained_on``."""

    @cached_property
    def features(self) -> FeatureArray:
        """The features of all windows, with shape ``(windows, *layout.shape)``."""
        row_count = len(self.windows)
        return load_features(self.cache_key, row_count, self.compute_chunks, self.max_memory_bytes)

    @cached_property
    def subdomain_indices(self) -> np.ndarray:
        """For each window, the index of its domain among those that are pooled in this one."""
        return np.zeros(len(self.windows), int)

    def get_indices(self, split: Split) -> np.ndarray:
        """Return the indices of the windows in ``split``, ascending."""
        return np.flatnonzero(self.windows["split"] == split)
