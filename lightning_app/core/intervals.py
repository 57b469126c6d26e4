"""Sets of sample indices, stored as sorted lists of half-open ``(start, stop)`` intervals."""

import math
from collections.abc import Iterable

import numpy as np

type Intervals = list[tuple[int, int]]
type TrainingIntervals = dict[str, list[tuple[float, float]]]
"""For each content hash, the seconds of a recording (or rows of an array) that were trained on."""


def merge_intervals(intervals: Iterable[tuple[int, int]]) -> Intervals:
    """Return the union of ``intervals``, with adjacent and overlapping ones joined."""
    merged: Intervals = []
    for start, stop in sorted(intervals):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(stop, merged[-1][1]))
        elif start < stop:
            merged.append((start, stop))
    return merged


def intersect_intervals(first: Intervals, second: Intervals) -> Intervals:
    """Return the samples in both ``first`` and ``second``, keeping the boundaries of both."""
    common: Intervals = []
    i = j = 0
    while i < len(first) and j < len(second):
        start, stop = max(first[i][0], second[j][0]), min(first[i][1], second[j][1])
        if start < stop:
            common.append((start, stop))
        if first[i][1] < second[j][1]:
            i += 1
        else:
            j += 1
    return common


def subtract_intervals(first: Intervals, second: Intervals) -> Intervals:
    """Return the samples in ``first`` that are not in ``second``."""
    inner_edges = (edge for interval in merge_intervals(second) for edge in interval)
    edges = [0, *inner_edges, first[-1][1] if first else 0]
    return intersect_intervals(first, list(zip(edges[::2], edges[1::2], strict=True)))


def find_true_intervals(mask: np.ndarray) -> Intervals:
    """Return the runs of True in the one-dimensional ``mask``."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def count_samples(intervals: Intervals) -> int:
    """Return the total length of ``intervals``."""
    return sum(stop - start for start, stop in intervals)


def slice_intervals(intervals: Intervals, first: int, last: int) -> Intervals:
    """Return samples ``first`` to ``last`` (exclusive), counting only those in ``intervals``."""
    sliced: Intervals = []
    for start, stop in intervals:
        low, high = max(first, 0), min(last, stop - start)
        if low < high:
            sliced.append((start + low, start + high))
        first, last = first - (stop - start), last - (stop - start)
    return sliced


def compute_hop_starts(intervals: Intervals, window: int, hop: int) -> np.ndarray:
    """Return the starts of windows of ``window`` samples, ``hop`` apart, within ``intervals``."""
    starts = [np.arange(start, stop - window + 1, hop) for start, stop in intervals]
    return np.concatenate([np.empty(0, np.int64), *starts])


def compute_even_starts(intervals: Intervals, window: int, count: int) -> np.ndarray:
    """Return the starts of up to ``count`` evenly spaced windows within ``intervals``."""
    candidates = compute_hop_starts(intervals, window, 1)
    indices = np.linspace(0, len(candidates) - 1, min(count, len(candidates)))
    return candidates[indices.round().astype(int)]


def find_overlaps(starts: np.ndarray, window: int, intervals: Intervals) -> np.ndarray:
    """Return whether each window at ``starts`` shares a sample with ``intervals``."""
    lows, highs = np.array(merge_intervals(intervals), np.int64).reshape(-1, 2).T
    return np.searchsorted(lows, starts + window) > np.searchsorted(highs, starts, side="right")


def merge_training_intervals(*stages: TrainingIntervals) -> TrainingIntervals:
    """Return everything that any of ``stages`` trained on."""
    merged: TrainingIntervals = {}
    for stage in stages:
        for content_hash, intervals in stage.items():
            merged.setdefault(content_hash, []).extend(intervals)
    return merged


def subsample_evenly(indices: np.ndarray, max_count: int) -> np.ndarray:
    """Return at most ``max_count`` evenly spaced ``indices``."""
    return indices[:: max(1, math.ceil(len(indices) / max_count))]
