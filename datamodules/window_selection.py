"""Choosing the length of a process window from the source's labelled rows."""

import logging
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import scipy

from faultshift.core.recording import Recording

DEFAULT_WINDOW_ROWS = 35
MIN_WINDOW_ROWS = 8

_MIN_CYCLE_WINDOW_ROWS = 24  # a shorter cycle is taken several times
_MAX_CYCLE_ROWS = 600
_MIN_CYCLES_PER_CLASS = 8
_MIN_AUTOCORRELATION = 0.2
_MAX_ANALYZED_ROWS = 20_000

log = logging.getLogger(__name__)


def select_window(recordings: Sequence[Recording]) -> int:
    """Return the rows of a window: a whole cycle if the process repeats one, or else the default.

    Statistics over part of a cycle depend more on its phase than on the machine's health. The
    default shrinks to half of the longest segment of any class, if that is shorter.
    """
    segments: defaultdict[str | None, list[np.ndarray]] = defaultdict(list)
    for recording in recordings:
        for label in {annotation.label for annotation in recording.annotations} - {None}:
            intervals = recording.find_label_intervals(label)
            segments[label] += [recording.signal[start:stop] for start, stop in intervals]
    lengths = [list(map(len, items)) for items in segments.values() if items]
    if not lengths:
        return DEFAULT_WINDOW_ROWS
    segment_rows = min(map(max, lengths))
    max_lag = min(segment_rows, min(map(sum, lengths)) // _MIN_CYCLES_PER_CLASS, _MAX_CYCLE_ROWS)
    largest_class = max(segments.values(), key=lambda items: sum(map(len, items)))
    signal = np.vstack([item[:_MAX_ANALYZED_ROWS] for item in largest_class])[:_MAX_ANALYZED_ROWS]
    if cycle_rows := find_cycle(signal, max_lag):
        log.info("The source repeats every %d rows, so that is the window.", cycle_rows)
        return cycle_rows
    window = int(np.clip(segment_rows // 2, MIN_WINDOW_ROWS, DEFAULT_WINDOW_ROWS))
    if window != DEFAULT_WINDOW_ROWS:
        log.info("A class lasts only %d rows, so the window is %d rows.", segment_rows, window)
    return window


def find_cycle(signal: np.ndarray, max_lag: int) -> int | None:
    """Return the first strong peak in the variables' mean autocorrelation, or None.

    Args:
        signal: Shape ``(rows, variables)``. It is differenced, which removes drift.
        max_lag: The longest cycle to consider, in rows.
    """
    differences = np.diff(signal.astype(float), axis=0)
    if max_lag < _MIN_CYCLE_WINDOW_ROWS or not (is_varying := differences.std(axis=0) > 0).any():
        return None
    # Clipping keeps a few spikes from dominating the correlation.
    scores = scipy.stats.zscore(scipy.stats.zscore(differences[:, is_varying]).clip(-5, 5))
    products = scipy.signal.fftconvolve(scores, scores[::-1], axes=0)[len(scores) - 1 :]
    autocorrelation = products[: max_lag + 2].mean(axis=1) / len(scores)
    threshold = max(_MIN_AUTOCORRELATION, 5 / np.sqrt(len(scores)))
    lags, _ = scipy.signal.find_peaks(autocorrelation, threshold, prominence=threshold)
    lags = lags[lags >= _MIN_CYCLE_WINDOW_ROWS]
    is_strong = autocorrelation[lags] >= 0.8 * autocorrelation[lags].max(initial=0)
    return int(lags[is_strong][0]) if len(lags) else None
