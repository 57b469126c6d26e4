"""A domain whose features are stored in an HDF5 or NPZ file."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from faultshift.core.errors import InputError
from faultshift.core.hashing import compute_hash
from faultshift.core.intervals import TrainingIntervals, find_overlaps, merge_intervals
from faultshift.datamodules.domain import TASKS, Domain
from faultshift.features.layout import FeatureLayout
from faultshift.features.precomputed import PrecomputedInput
from faultshift.io.feature_file import FeatureFile


@dataclass(eq=False)
class ArrayDomain(Domain):
    """The samples of one feature file.

    Attributes:
        file: The feature file.
        features_key: The key of its features.
        windows: Each sample's ``split``, and its label in each of ``TASKS``.
        pipeline: Reshapes and scales the stored samples.
        max_memory_bytes: Larger features stay on disk.
    """

    file: FeatureFile
    features_key: str
    windows: pd.DataFrame
    pipeline: PrecomputedInput
    max_memory_bytes: float

    @cached_property
    def ground_truth(self) -> pd.DataFrame:
        """Each sample's file name as ``path``, its row in the file as ``start``, and its labels."""
        table = self.windows.assign(path=self.file.path.name, start=self.windows.index)
        return table[["path", "start", *TASKS]]

    @property
    def layout(self) -> FeatureLayout:
        """The shape of one sample."""
        return FeatureLayout.from_shape(*self.pipeline.shape)

    @cached_property
    def content_hash(self) -> str:
        """A hash of the stored features. Computing it also checks that they are finite."""
        hashes, first = [], 0
        for chunk in self.file.iterate_chunks(self.features_key):
            is_finite = np.isfinite(chunk).reshape(len(chunk), -1).all(axis=1)
            if not is_finite.all():
                raise InputError(
                    f"{self.file.path}: sample {first + is_finite.argmin()} of "
                    f"{self.features_key!r} holds NaN or infinity. Remove or impute it."
                )
            hashes.append(compute_hash(chunk))
            first += len(chunk)
        return compute_hash(hashes)

    @property
    def cache_key(self) -> str:
        """A hash of the stored features and their scaling."""
        return compute_hash(self.content_hash, self.pipeline.to_dict())

    def compute_chunks(self) -> Iterator[np.ndarray]:
        """Yield consecutive samples as the network takes them, in native byte order."""
        for chunk in self.file.iterate_chunks(self.features_key):
            yield self.pipeline.transform(chunk.astype(np.promote_types(chunk.dtype, np.float16)))

    def read_samples(self, indices: np.ndarray) -> np.ndarray:
        """Return the stored, unscaled samples at ascending ``indices``."""
        samples, first = [], 0
        for chunk in self.file.iterate_chunks(self.features_key):
            samples.append(chunk[np.isin(first + np.arange(len(chunk)), indices)])
            first += len(chunk)
        return np.concatenate(samples)

    def get_training_intervals(self) -> TrainingIntervals:
        """Return the ranges of rows that train."""
        indices = self.get_indices("train").tolist()
        return {self.content_hash: [*merge_intervals((index, index + 1) for index in indices)]}

    def find_leaked_windows(self, trained_on: TrainingIntervals) -> np.ndarray:
        """Return whether each test sample is in ``trained_on``."""
        rows = [(int(start), int(stop)) for start, stop in trained_on.get(self.content_hash, [])]
        return find_overlaps(self.get_indices("test"), 1, rows)
