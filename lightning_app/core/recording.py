"""The type that public data sets, simulators and users' files are all loaded into."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from faultshift.core.hashing import compute_hash
from faultshift.core.intervals import (
    Intervals,
    intersect_intervals,
    merge_intervals,
    subtract_intervals,
)

if TYPE_CHECKING:
    from faultshift.physics.bearings import Bearing


class Modality(StrEnum):
    """The kind of data: a vibration waveform, or a table of slow process variables."""

    VIBRATION = "vibration"
    PROCESS = "process"


class Annotation(NamedTuple):
    """The ``label`` of samples ``start`` to ``stop``. A reference is known to be healthy."""

    start: int
    stop: int
    label: str | None
    is_reference: bool = False


@dataclass(frozen=True, eq=False, kw_only=True)
class Recording:
    """A signal, and what is known of the machine that produced it.

    Attributes:
        path: Its name in predictions and messages.
        signal: Shape ``(samples, channels)``; one channel may be passed as ``(samples,)``.
        rate_hz: The sampling rate.
        modality: Whether it is vibration or a process table.
        domain: The operating condition, period or machine that it belongs to.
        label: The health state of the whole signal, unless it has ``annotations``.
        annotations: The segments to use, in order, each with its label.
        channels: The name of each column of ``signal``.
        units: The unit of each channel, or None where the file states none. It may be empty.
        tachometer: A speed or pulse channel, with shape ``(samples,)``, until it is resampled.
        is_rate_assumed: Whether neither the file nor the user states a rate, so that 1 Hz is used.
        unusable_channels: Process variables with many missing values, which are NaN or imputed.
        seconds: The time of each sample since the first, where the file has a time axis.
        timestamps: The local date and time of each sample, where the time axis has them.
        utc_offsets: Each timestamp's offset from UTC as ``timedelta64``, where the file states one.
        gap_indices: The samples that follow a gap in time.
        rpm: The shaft speed.
        bearing: The bearing's geometry.
        asset: The name of the physical part.
        notes: Sentences on what the reader changed or dropped.
        missing_fraction: The fraction of the file's rows that were dropped for missing values.
        content_hash: A hash of the signal as first read. Resampling and added noise preserve it,
            so that the leakage check recognizes the samples in another domain or training stage.
    """

    path: str
    signal: np.ndarray
    rate_hz: float
    modality: Modality
    domain: str = ""
    label: str | None = None
    annotations: tuple[Annotation, ...] = ()
    channels: tuple[str, ...] = ("signal",)
    units: tuple[str | None, ...] = ()
    tachometer: np.ndarray | None = None
    is_rate_assumed: bool = False
    unusable_channels: tuple[str, ...] = ()
    seconds: np.ndarray | None = None
    timestamps: np.ndarray | None = None
    utc_offsets: np.ndarray | None = None
    gap_indices: tuple[int, ...] = ()
    rpm: float | None = None
    bearing: Bearing | None = None
    asset: str | None = None
    notes: tuple[str, ...] = ()
    missing_fraction: float = 0.0
    content_hash: str = ""

    def __post_init__(self) -> None:
        signal = self.signal.reshape(len(self.signal), len(self.channels))
        object.__setattr__(self, "signal", signal)
        if not self.annotations:
            object.__setattr__(self, "annotations", (Annotation(0, len(signal), self.label),))
        if not self.content_hash:
            object.__setattr__(self, "content_hash", compute_hash(signal))

    @property
    def speed(self) -> str | None:
        """The recording's class in the speed task."""
        return f"{self.rpm:g}" if self.rpm else None

    @property
    def contiguous_intervals(self) -> Intervals:
        """The annotated samples, divided at gaps in time but not where the label changes."""
        annotated = merge_intervals(annotation[:2] for annotation in self.annotations)
        edges = [0, *self.gap_indices, len(self.signal)]
        return intersect_intervals(annotated, list(pairwise(edges)))

    @property
    def reference_intervals(self) -> Intervals:
        """The samples that are known to be healthy."""
        return merge_intervals(item[:2] for item in self.annotations if item.is_reference)

    def find_label_intervals(self, label: str | None) -> Intervals:
        """Return the samples that have ``label``, divided at gaps in time."""
        labelled = merge_intervals(item[:2] for item in self.annotations if item.label == label)
        return intersect_intervals(labelled, self.contiguous_intervals)

    def get_labels(self, indices: np.ndarray) -> list[str | None]:
        """Return the label of the samples at ``indices``."""
        starts = [annotation.start for annotation in self.annotations]
        return [self.annotations[i].label for i in np.searchsorted(starts, indices, "right") - 1]

    def get_seconds(self, indices: np.ndarray) -> np.ndarray:
        """Return the seconds from the start of the file to the samples at ``indices``."""
        return indices / self.rate_hz if self.seconds is None else self.seconds[indices]

    def format_times(self, indices: np.ndarray) -> list[str] | list[float]:
        """Return the timestamps at ``indices`` as text, or seconds if there are no timestamps."""
        if self.timestamps is None:
            return self.get_seconds(indices).round(3).tolist()
        offsets = None if self.utc_offsets is None else self.utc_offsets[indices]
        return format_timestamps(self.timestamps[indices], offsets)

    def extract_windows(self, starts: np.ndarray, length: int) -> np.ndarray:
        """Return the windows at ``starts``, with shape ``(len(starts), channels, length)``."""
        return sliding_window_view(self.signal, length, axis=0)[starts]


def format_timestamps(timestamps: np.ndarray, utc_offsets: np.ndarray | None) -> list[str]:
    """Return local ``timestamps`` as ``2024-01-31 08:00:00``, and any offset as ``+08:00``."""
    texts = [text.replace("T", " ") for text in np.datetime_as_string(timestamps, "s").tolist()]
    if utc_offsets is None:
        return texts
    offset_minutes = (utc_offsets // np.timedelta64(1, "m")).tolist()
    return [
        f"{text}{'-' if minutes < 0 else '+'}{abs(minutes) // 60:02}:{abs(minutes) % 60:02}"
        for text, minutes in zip(texts, offset_minutes, strict=True)
    ]


def format_time(time: str | float) -> str:
    """Return a timestamp as it is, or seconds with their unit."""
    return time if isinstance(time, str) else f"{time:.10g} s"


def find_gap_indices(seconds: np.ndarray, step_seconds: float) -> tuple[int, ...]:
    """Return the indices of ``seconds`` that are over 1.5 ``step_seconds`` after the previous."""
    return tuple((np.flatnonzero(np.diff(seconds) > 1.5 * step_seconds) + 1).tolist())


def merge_references(
    annotations: Sequence[Annotation], references: Sequence[Annotation]
) -> tuple[Annotation, ...]:
    """Return ``references`` and the parts of ``annotations`` outside them, in time order."""
    reference_intervals = merge_intervals(reference[:2] for reference in references)
    remaining = [
        annotation._replace(start=start, stop=stop)
        for annotation in annotations
        for start, stop in subtract_intervals([annotation[:2]], reference_intervals)
    ]
    return tuple(sorted([*remaining, *references], key=lambda annotation: annotation.start))
