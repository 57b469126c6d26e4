"""Alarm transitions for an operator: the state machine's changes, with times and causes."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

import numpy as np

from faultshift.core.labels import UNKNOWN
from faultshift.core.recording import format_time
from faultshift.detectors.assessment import Assessment, Contribution
from faultshift.inference.alarms import AlarmRule, AlarmStateMachine, StateChange, TransitionKind

HEALTHY, ANOMALY, STOPPED = "healthy", "anomaly", "stopped"


@dataclass(frozen=True, kw_only=True)
class AlarmTransition:
    """An alarm that is raised, changes its state or is cleared.

    Attributes:
        time: When that happened: a timestamp, or else seconds.
        event: ``raised``, ``changed`` or ``cleared``.
        state: From then on: ``anomaly``, a fault, ``unknown``, ``healthy`` or ``stopped``.
        score: At that time, if there is one.
        onset: The time of the first of the scores that led to it.
        file: The input's name.
        row: The index of the row in that table, or of the vibration file in the stream.
        sequence: Counts the transitions of a stream from 1, across restarts.
        contributions: The variables or bands behind an alarm, the strongest first.
    """

    time: str | float
    event: TransitionKind
    state: str
    score: float | None
    onset: str | float
    file: str
    row: int
    sequence: int
    contributions: list[Contribution] = field(default_factory=list)

    def as_dict(self) -> dict[str, Any]:
        """Return the fields as values that JSON can hold."""
        return asdict(self)

    def format_text(self) -> str:
        """Return the transition as text, with each contribution on a line of its own."""
        time, onset = format_time(self.time), format_time(self.onset)
        details = [] if self.score is None else [f"score {self.score:.2f}"]
        details += [f"since {onset}"] * (onset != time) + [f"{self.file}, row {self.row}"]
        heading = f"{time}  alarm {self.event}: {self.state} ({'; '.join(details)})"
        return "\n".join([heading, *(f"    {item.format_text()}" for item in self.contributions)])


class ScoredSamples(NamedTuple):
    """What a model says of consecutive samples.

    Attributes:
        assessment: The scores, which drive the alarm.
        fault_labels: The state that each sample has if it is in alarm.
        reset_indices: The samples before which the alarm is reset, as after a long gap.
        shown_scores: The scores to report, where a sample has none of its own and repeats one.
    """

    assessment: Assessment
    fault_labels: np.ndarray
    reset_indices: tuple[int, ...] = ()
    shown_scores: np.ndarray | None = None

    def get_shown_scores(self) -> np.ndarray:
        """Return the score to report for each sample."""
        return self.assessment.scores if self.shown_scores is None else self.shown_scores


type Locator = Callable[[int], tuple[str | float, str, int]]
"""From the index of a sample in the current call to its time, its file and its row."""


class AlarmTracker:
    """Runs the alarm state machine, and describes each of its changes.

    Args:
        rule: The alarm's thresholds and delays.
        healthy_label: The state of a sample that is not in alarm.
    """

    def __init__(self, rule: AlarmRule, healthy_label: str) -> None:
        self.machine, self.healthy_label = AlarmStateMachine(rule), healthy_label
        self.alarm_label = ""
        self._sequence = 0
        self._onset_times: dict[int, str | float] = {}

    def get_state(self) -> dict[str, Any]:
        """Return what ``set_state`` needs to continue."""
        return {
            "machine": self.machine.get_state(),
            "alarm_label": self.alarm_label,
            "sequence": self._sequence,
            "onset_times": list(self._onset_times.items()),
        }

    def set_state(self, state: dict[str, Any]) -> None:
        """Continue from the result of ``get_state``."""
        self.machine = AlarmStateMachine.from_state(self.machine.rule, state["machine"])
        self.alarm_label, self._sequence = state["alarm_label"], state["sequence"]
        self._onset_times = dict(state["onset_times"])

    def track_samples(
        self, samples: ScoredSamples, locate: Locator
    ) -> tuple[list[AlarmTransition], np.ndarray, np.ndarray]:
        """Return the transitions that ``samples`` cause, and each one's alarm flag and state."""
        scores, first_index = samples.assessment.scores, self.machine.sample_count
        changes, edges = [], [0, *samples.reset_indices, len(scores)]
        for number, selection in enumerate(map(slice, edges, edges[1:], strict=False)):
            changes += self.machine.clear_history() if number else []
            changes += self.machine.update(
                scores[selection], classes=samples.fault_labels[selection]
            )

        def get_time(index: int) -> str | float:
            if index < first_index:
                return self._onset_times[index]
            return locate(index - first_index)[0]

        states = np.full(len(scores), self.healthy_label, object)
        states[np.isnan(samples.get_shown_scores())] = UNKNOWN
        states[samples.assessment.is_stopped] = STOPPED
        alarm_labels = np.full(len(scores), self.alarm_label, object)
        transitions = []
        for change in changes:
            index, is_clear = change.index - first_index, change.kind == TransitionKind.CLEARED
            self.alarm_label = "" if is_clear else str(samples.fault_labels[index])
            alarm_labels[index:] = self.alarm_label
            state = self.alarm_label or states[index]
            onset = get_time(change.onset_index)
            transitions.append(self._describe_change(change, samples, index, state, onset, locate))
        self._onset_times = {
            index: get_time(index)
            for index in self.machine.pending_onset_indices
            if index >= first_index or index in self._onset_times
        }
        is_alarm = alarm_labels != ""
        return transitions, is_alarm, np.where(is_alarm, alarm_labels, states)

    def _describe_change(
        self,
        change: StateChange,
        samples: ScoredSamples,
        index: int,
        state: str,
        onset: str | float,
        locate: Locator,
    ) -> AlarmTransition:
        self._sequence += 1
        (time, file, row), score = locate(index), float(samples.assessment.scores[index])
        return AlarmTransition(
            time=time,
            event=change.kind,
            state=state,
            score=None if np.isnan(score) else round(score, 3),
            onset=onset,
            file=file,
            row=row,
            sequence=self._sequence,
            contributions=samples.assessment.rank_contributions(index) if self.alarm_label else [],
        )
