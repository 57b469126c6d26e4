"""Recognizes a stopped process, and stuck sensors in a running one."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from faultshift.detectors.streaming import StreamState

_NEAR_ZERO = 0.1  # of a variable's running level
_MIN_ZERO_FRACTION = 0.4  # temperatures and voltages stay up in a stopped plant
_MIN_FROZEN_FRACTION = 0.8
_MIN_STUCK_ROWS = 8
_STUCK_FACTOR = 4  # times the longest repetition in the history
_MAX_REPEAT_FRACTION = 0.5  # a variable that repeats more often is a set point or a slow analyzer


def count_repeats(rows: np.ndarray, stream: StreamState) -> np.ndarray:
    """Return for how many consecutive rows each variable has repeated its previous value."""
    extended = stream.prepend_history("previous_row", rows, 1, np.nan)
    return stream.count_consecutive("repeats", extended[1:] == extended[:-1])


@dataclass(frozen=True)
class StandstillRule:
    """A process is stopped if many variables are near zero, or if nearly all are constant.

    Attributes:
        zero_thresholds: The magnitude under which each variable is near zero, shape
            ``(variables,)``. It is 0 for a variable that comes near zero in normal running.
        stuck_rows: The repeats after which each variable is stuck; infinite if it often repeats.
    """

    zero_thresholds: np.ndarray
    stuck_rows: np.ndarray

    @classmethod
    def fit(cls, rows: np.ndarray) -> Self:
        """Fit the rule on a history of ``rows``, which may include stops."""
        thresholds = _NEAR_ZERO * np.quantile(abs(rows), 0.9, axis=0)
        is_low = (abs(rows) > thresholds) & (abs(rows) < 3 * thresholds)
        thresholds = thresholds * (is_low.mean(axis=0) < 0.02)
        repeats = count_repeats(rows, StreamState())
        is_varying = (repeats > 0).mean(axis=0) < _MAX_REPEAT_FRACTION
        provisional = cls(thresholds, np.where(is_varying, _MIN_STUCK_ROWS, np.inf))
        is_running = ~(provisional.detect_zeros(rows) | provisional.detect_freezes(repeats))
        longest = repeats[is_running].max(axis=0, initial=0)
        return cls(thresholds, np.maximum(provisional.stuck_rows, _STUCK_FACTOR * longest))

    def detect_zeros(self, rows: np.ndarray) -> np.ndarray:
        """Return whether many of the variables are near zero in each of ``rows``."""
        min_count = max(2, _MIN_ZERO_FRACTION * np.count_nonzero(self.zero_thresholds))
        return (abs(rows) < self.zero_thresholds).sum(axis=1) >= min_count

    def detect_freezes(self, repeats: np.ndarray) -> np.ndarray:
        """Return whether nearly all variables are constant in each row of ``count_repeats``."""
        is_varying = np.isfinite(self.stuck_rows)
        min_count = max(2, _MIN_FROZEN_FRACTION * is_varying.sum())
        return (repeats[:, is_varying] >= _MIN_STUCK_ROWS - 1).sum(axis=1) >= min_count
