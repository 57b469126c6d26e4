"""A domain whose features are computed from recordings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from faultshift.core.errors import FaultshiftError
from faultshift.core.hashing import compute_hash
from faultshift.core.intervals import (
    Intervals,
    TrainingIntervals,
    find_overlaps,
    merge_intervals,
    subtract_intervals,
)
from faultshift.core.recording import Recording
from faultshift.datamodules.domain import TASKS, Domain
from faultshift.datamodules.memory_cache import iterate_cached_chunks
from faultshift.datamodules.splits import Split
from faultshift.features.layout import FeatureLayout
from faultshift.features.pipeline import FeaturePipeline
from faultshift.io.names import normalize_name


@dataclass(eq=False)
class RecordingDomain(Domain):
    """Windows of ``recordings``, as listed in the table ``windows`` from a ``Splitter``."""

    recordings: Sequence[Recording]
    windows: pd.DataFrame
    pipeline: FeaturePipeline
    max_memory_bytes: float

    def iterate_recordings(
        self, split: Split | None = None
    ) -> Iterator[tuple[Recording, np.ndarray]]:
        """Yield each recording with the starts of its windows in ``split``, or in all splits."""
        windows = self.windows.iloc[self.get_indices(split)] if split else self.windows
        for index, starts in windows.groupby("recording")["start"]:
            yield self.recordings[index], starts.to_numpy()

    @cached_property
    def ground_truth(self) -> pd.DataFrame:
        """Each window's ``path``, ``start`` in seconds, and labels at its center."""
        rows: list[tuple[str, float, str | None, str | None]] = []
        for recording, starts in self.iterate_recordings():
            labels = recording.get_labels(starts + self.pipeline.window // 2)
            seconds = recording.get_seconds(starts).round(6)
            rows += [
                (recording.path, *row, recording.speed) for row in zip(seconds, labels, strict=True)
            ]
        return pd.DataFrame(rows, columns=["path", "start", *TASKS])

    @cached_property
    def subdomain_indices(self) -> np.ndarray:
        """For each window, the index of its recording's ``domain`` among the sorted names."""
        names = np.array([normalize_name(recording.domain) for recording in self.recordings])
        return np.unique_inverse(names[self.windows["recording"]]).inverse_indices

    @property
    def layout(self) -> FeatureLayout:
        """The layout of one window's features."""
        return self.pipeline.layout

    @cached_property
    def cache_key(self) -> str:
        """A hash of the samples, the windows and the pipeline."""
        keys = [self.pipeline.compute_cache_key(*item) for item in self.iterate_recordings()]
        return compute_hash(keys)

    def compute_chunks(self) -> Iterator[np.ndarray]:
        """Yield the features of consecutive windows, bypassing the cache on disk."""
        for recording, starts in self.iterate_recordings():
            yield from iterate_cached_chunks(self.pipeline, recording, starts)

    def compute_features(self, pipeline: FeaturePipeline, indices: np.ndarray) -> np.ndarray:
        """Return the features that ``pipeline`` gives for the windows at ascending ``indices``."""
        if not len(indices):
            return np.empty((0, *pipeline.layout.shape), np.float32)
        if pipeline == self.pipeline:
            return self.features[indices]
        subset = replace(self, windows=self.windows.iloc[indices], pipeline=pipeline)
        return np.concatenate([*subset.compute_chunks()])

    def exclude_label(self, label: str, splits: Sequence[Split]) -> Self:
        """Return a copy without the windows of ``splits`` whose health label is ``label``."""
        has_label = self.ground_truth["health"] == label
        if not has_label.any():
            raise FaultshiftError(f"withhold is {label!r}, but no window has that label.")
        windows = self.windows[~(has_label & self.windows["split"].isin(splits))]
        return replace(self, windows=windows.reset_index(drop=True))

    def get_covered_intervals(self, starts: np.ndarray) -> Intervals:
        """Return the samples that the windows at ``starts`` cover."""
        return merge_intervals((start, start + self.pipeline.window) for start in starts.tolist())

    def find_reference_indices(self) -> np.ndarray:
        """Return the training windows that lie wholly within a healthy reference."""
        is_reference = [np.empty(0, bool)]
        for recording, starts in self.iterate_recordings("train"):
            rest = subtract_intervals(recording.contiguous_intervals, recording.reference_intervals)
            is_reference.append(~find_overlaps(starts, self.pipeline.window, rest))
        return self.get_indices("train")[np.concatenate(is_reference)]

    def get_training_intervals(self) -> TrainingIntervals:
        """Return the seconds of each recording that the training windows cover."""
        intervals: TrainingIntervals = {}
        for recording, starts in self.iterate_recordings("train"):
            intervals.setdefault(recording.content_hash, []).extend(
                (start / recording.rate_hz, stop / recording.rate_hz)
                for start, stop in self.get_covered_intervals(starts)
            )
        return intervals

    def find_leaked_windows(self, trained_on: TrainingIntervals) -> np.ndarray:
        """Return whether each test window shares a sample with ``trained_on``."""
        is_leaked = [np.empty(0, bool)]
        for recording, starts in self.iterate_recordings("test"):
            intervals = [
                (round(start * recording.rate_hz), round(stop * recording.rate_hz))
                for start, stop in trained_on.get(recording.content_hash, [])
            ]
            is_leaked.append(find_overlaps(starts, self.pipeline.window, intervals))
        return np.concatenate(is_leaked)
