"""The interface that the monitors of both modalities share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from faultshift.inference.monitoring.rows import TimeAxis
from faultshift.inference.monitoring.tracker import AlarmTracker, AlarmTransition

ARRAY_NAME = "the array"


@dataclass(frozen=True, kw_only=True)
class MonitorOutput:
    """The result for ``n`` consecutive samples: table rows, or snapshots of vibration.

    Attributes:
        file: The input's name.
        rows: The index of each row in its table, or of the vibration file in the stream.
        times: The time of each sample.
        scores: NaN for a sample that cannot be assessed.
        is_alarm: Whether the alarm is active at each sample.
        states: The name of each sample's state.
        transitions: The alarm transitions among these samples.
        values: What a trend shows, shape ``(n, series)``: the variables, or each channel's RMS.
        spectra: For vibration, the band powers, shape ``(n, channels, bands)``.
        notes: Sentences on what was skipped or could not be assessed.
    """

    file: str
    rows: np.ndarray
    times: TimeAxis
    scores: np.ndarray
    is_alarm: np.ndarray
    states: np.ndarray
    transitions: list[AlarmTransition]
    values: np.ndarray
    spectra: np.ndarray | None = None
    notes: list[str] = field(default_factory=list)


class Monitor(ABC):
    """Scores input as it arrives. Any division of it among calls gives the same alarms.

    It uses no later sample, and its memory does not grow.

    Attributes:
        tracker: The alarm's state machine.
        series_names: The names of the columns of ``MonitorOutput.values``.
        sample_name: What its samples are called in messages: ``rows`` or ``snapshots``.
        encoding: The encoding of text files; None detects it.
    """

    tracker: AlarmTracker
    series_names: list[str]
    sample_name: str
    encoding: str | None

    @property
    def is_alarm_active(self) -> bool:
        """Whether an alarm has been raised and not yet cleared."""
        return self.tracker.machine.is_active

    def update(self, data: Any) -> list[AlarmTransition]:
        """Consume the next ``data``, and return the new alarm transitions.

        Args:
            data: A file's path; for a process, a DataFrame or an array of one or more rows; or
                for vibration, the next samples, shape ``(samples,)`` or ``(samples, channels)``.
        """
        return [item for output in self.score_input(data) for item in output.transitions]

    def score_input(self, data: Any) -> list[MonitorOutput]:
        """Consume ``data`` as ``update`` does, and return the scores as well."""
        is_path = isinstance(data, str | PathLike)
        return list(self.score_file(Path(data)) if is_path else self.score_array(data))

    @abstractmethod
    def score_file(self, path: Path) -> Iterator[MonitorOutput]:
        """Consume the complete file at ``path``."""

    @abstractmethod
    def score_array(self, data: Any) -> Iterator[MonitorOutput]:
        """Consume ``data`` that is in memory."""

    @abstractmethod
    def get_state(self) -> dict[str, Any]:
        """Return what ``set_state`` needs to continue, as plain values and arrays."""

    @abstractmethod
    def set_state(self, state: dict[str, Any]) -> None:
        """Continue from ``get_state`` of a monitor of the same model."""
