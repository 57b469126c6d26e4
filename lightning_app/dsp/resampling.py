"""Polyphase resampling, through an anti-alias filter that spans no gap."""

import math
from dataclasses import replace
from fractions import Fraction
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from faultshift.core.recording import Modality, Recording

type _Padding = Literal["constant", "edge"]

# Beyond its ends, vibration returns to its mean, and a process variable keeps its last value.
_PADDING: dict[Modality, _Padding] = {Modality.VIBRATION: "constant", Modality.PROCESS: "edge"}
_ZERO_CROSSING_COUNT = 10  # on each side of the filter's center
_KAISER_BETA = 5.0


def resample_recording(recording: Recording, rate_hz: float) -> Recording:
    """Return ``recording`` at ``rate_hz``, with its annotations, gaps and times moved to match."""
    max_denominator = max(2000, int(2 * recording.rate_hz / rate_hz))
    ratio = Fraction(rate_hz / recording.rate_hz).limit_denominator(max_denominator)
    if abs(ratio - 1) < 0.001:
        return replace(recording, rate_hz=rate_hz)
    old_edges = np.array([0, *recording.gap_indices, len(recording.signal)])
    segments = [
        _resample_segment(segment, ratio, _PADDING[recording.modality])
        for segment in np.split(recording.signal, old_edges[1:-1])
    ]
    new_edges = np.cumsum([0, *map(len, segments)])

    def convert_index(index: int) -> int:
        segment_index = np.searchsorted(old_edges, index, "right") - 1
        return int(new_edges[segment_index] + int((index - old_edges[segment_index]) * ratio))

    seconds, timestamps, offsets = recording.seconds, recording.timestamps, recording.utc_offsets
    if seconds is not None:
        old_indices = np.interp(np.arange(new_edges[-1]), new_edges, old_edges).astype(int)
        seconds = seconds[old_indices]
        timestamps = None if timestamps is None else timestamps[old_indices]
        offsets = None if offsets is None else offsets[old_indices]
    return replace(
        recording,
        signal=np.concatenate(segments),
        rate_hz=rate_hz,
        annotations=tuple(
            item._replace(start=convert_index(item.start), stop=convert_index(item.stop))
            for item in recording.annotations
        ),
        gap_indices=tuple(new_edges[1:-1].tolist()),
        seconds=seconds,
        timestamps=timestamps,
        utc_offsets=offsets,
        tachometer=None,
    )


def _resample_segment(segment: np.ndarray, ratio: Fraction, padding: _Padding) -> np.ndarray:
    """Compute SciPy's ``resample_poly`` about the mean, without its half a second of imports."""
    up, down = ratio.as_integer_ratio()
    mean = segment.mean(axis=0)
    filters = _design_filter_bank(up, down).astype(mean.dtype)
    margin = filters.shape[1] // 2
    padded = np.pad(np.ascontiguousarray((segment - mean).T), [(0, 0), (margin, margin)], padding)
    windows = sliding_window_view(padded, filters.shape[1], axis=1)
    resampled = np.empty((math.ceil(len(segment) * ratio), len(mean)), mean.dtype)
    for index in range(up):
        center, phase = divmod(index * down, up)
        resampled[index::up] = np.vecdot(windows[:, center::down], filters[phase]).T
    return mean + resampled


def _design_filter_bank(up: int, down: int) -> np.ndarray:
    """Return a Kaiser-windowed sinc for each delay of ``row / up`` samples, one in each row."""
    half_length = _ZERO_CROSSING_COUNT * max(up, down)
    taps = np.sinc(np.arange(-half_length, half_length + 1) / max(up, down))
    taps *= np.kaiser(len(taps), _KAISER_BETA)
    margin = half_length // up + 1
    offsets = np.arange(up)[:, None] - up * np.arange(-margin, margin + 1)
    return np.pad(taps * up / taps.sum(), 1).take(offsets + half_length + 1, mode="clip")
