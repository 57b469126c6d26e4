"""A summary of a whole stream in constant memory, from which the trend report is drawn."""

from collections import deque
from typing import Any

import numpy as np

from faultshift.core.labels import UNKNOWN
from faultshift.inference.monitoring.monitor import MonitorOutput
from faultshift.inference.monitoring.tracker import STOPPED

MAX_BUCKETS = 1200
MAX_TRANSITIONS = 400

# Each column, and how the samples of a bucket are combined. fmax and fmin ignore NaN.
_REDUCTIONS = {
    "count": np.add,
    "start": np.fmin,
    "end": np.fmax,
    "score": np.fmax,
    "alarm_count": np.add,
    "stopped_count": np.add,
    "unknown_count": np.add,
    "low": np.fmin,
    "high": np.fmax,
    "spectra": np.add,
}


class Trend:
    """Buckets of consecutive samples. When they become too many, neighbors are merged.

    Attributes:
        columns: An array for each key of ``_REDUCTIONS``, with a row for each bucket. Times are
            seconds, of local time since 1970 if ``has_dates``.
        has_dates: Whether every sample had a date.
        is_time_ordered: Whether the times never went back.
        transitions: The latest alarm transitions, as ``AlarmTransition.as_dict`` gives them, with
            ``seconds`` on the axis of ``columns`` and the ``sample`` number.
    """

    def __init__(self) -> None:
        self.columns: dict[str, np.ndarray] = {}
        self.has_dates = self.is_time_ordered = True
        self.transitions: deque[dict[str, Any]] = deque(maxlen=MAX_TRANSITIONS)
        self._bucket_size = 1
        self._last_seconds = -np.inf

    @property
    def sample_count(self) -> int:
        """The number of samples so far."""
        return int(self.columns["count"].sum()) if self.columns else 0

    def get_state(self) -> dict[str, Any]:
        """Return what ``set_state`` needs to continue."""
        return vars(self) | {"transitions": list(self.transitions)}

    def set_state(self, state: dict[str, Any]) -> None:
        """Continue from the result of ``get_state``."""
        vars(self).update(state, transitions=deque(state["transitions"], MAX_TRANSITIONS))

    def add_output(self, output: MonitorOutput) -> None:
        """Add the samples of ``output``."""
        if not len(output.scores):
            return
        times, seconds = output.times, output.times.seconds
        self.has_dates &= times.timestamps is not None
        self.is_time_ordered &= bool(seconds[0] > self._last_seconds)
        self._last_seconds = float(seconds[-1])
        if times.timestamps is not None:
            seconds = times.from_timestamps(times.timestamps).seconds
        for transition in output.transitions:
            index = int(np.argmax(output.rows == transition.row))
            position = {"seconds": float(seconds[index]), "sample": self.sample_count + index}
            self.transitions.append(transition.as_dict() | position)
        values = output.values.astype(np.float32)
        samples = {
            "count": np.ones(len(seconds), int),
            "start": seconds,
            "end": seconds,
            "score": output.scores,
            "alarm_count": output.is_alarm * 1,
            "stopped_count": (output.states == STOPPED) * 1,
            "unknown_count": (np.isnan(output.scores) & (output.states == UNKNOWN)) * 1,
            "low": values,
            "high": values,
            "spectra": np.zeros((len(seconds), 0)) if output.spectra is None else output.spectra,
        }
        if self.columns:
            samples = {
                name: np.concatenate([self.columns[name], samples[name]]) for name in samples
            }
        first_samples = samples["count"].cumsum() - samples["count"]
        while first_samples[-1] >= MAX_BUCKETS * self._bucket_size:
            self._bucket_size *= 2
        starts = np.flatnonzero(np.diff(first_samples // self._bucket_size, prepend=-1))
        self.columns = {
            name: reduction.reduceat(samples[name], starts)
            for name, reduction in _REDUCTIONS.items()
        }
