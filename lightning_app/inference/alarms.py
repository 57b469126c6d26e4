"""The causal state machine that turns a sequence of scores into alarms."""

import math
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple, Self

import numpy as np

_BLOCK_SIZE = 4096

SUSTAINED_THRESHOLD = 0.8
"""The fault probability that raises a classifier's alarm once it has lasted four windows."""


@dataclass(frozen=True, kw_only=True)
class AlarmRule:
    """The thresholds of an alarm, in the score's unit, and its delays, in the positions' unit.

    Attributes:
        warning_threshold: A score at or above it starts or continues a run of warnings.
        trigger_threshold: A score at or above it raises the alarm, after ``on_delay``.
        on_delay: How long a run of warnings must last before it can raise the alarm.
        off_delay: How long the score must stay under ``warning_threshold`` to clear the alarm.
        sustained_threshold: A score that stays at or above it for ``sustained_delay`` triggers too.
        sustained_delay: See ``sustained_threshold``.
        change_delay: How long another class must last to replace the class of an active alarm.
        latches_class: Whether an alarm's first class is that of the sample that raises it, as a
            live monitor has announced. Otherwise it is the first that lasts ``change_delay``.
    """

    warning_threshold: float
    trigger_threshold: float
    on_delay: float = 0
    off_delay: float = 0
    sustained_threshold: float = math.inf
    sustained_delay: float = math.inf
    change_delay: float = math.inf
    latches_class: bool = False

    @classmethod
    def for_classifier(cls, window: int) -> Self:
        """Return the rule for the fault probabilities of overlapping windows of ``window`` rows.

        The window that raises or clears an alarm shares no row with the first one of its run.
        """
        return cls(
            warning_threshold=0.4,
            trigger_threshold=0.99,
            on_delay=window,
            off_delay=window,
            sustained_threshold=SUSTAINED_THRESHOLD,
            sustained_delay=4 * window,
            change_delay=3 * window,
        )


class TransitionKind(StrEnum):
    """An alarm is raised, changes to another class, or is cleared."""

    RAISED = "raised"
    CHANGED = "changed"
    CLEARED = "cleared"


class StateChange(NamedTuple):
    """A change of the alarm's state. Indices count all the samples since the machine started.

    Attributes:
        kind: What happened.
        index: The sample at which it happened.
        onset_index: The first sample of the run that caused it.
    """

    kind: TransitionKind
    index: int  # type: ignore[assignment]
    onset_index: int


class Alarm(NamedTuple):
    """Sample indices: the alarm's ``onset``, where it was ``raised``, and just after its last."""

    onset: int
    raised: int
    stop: int


@dataclass
class _Run:
    """The current run of equal values: that ``value``, and its first sample."""

    value: int | str | None = None
    index: int = 0
    position: float = 0

    def add_sample(self, value: int | str, index: int, position: float) -> float:
        """Add a sample, and return the distance from the start of its run."""
        if value != self.value:
            self.value, self.index, self.position = value, index, position
        return position - self.position


@dataclass
class AlarmStateMachine:
    """An alarm with hysteresis, an on-delay and an off-delay.

    It uses no later sample, so any division of the input among calls gives the same changes.

    Attributes:
        rule: The thresholds and delays.
        is_active: Whether the alarm is raised.
        sample_count: The number of samples so far.
    """

    rule: AlarmRule
    is_active: bool = False
    sample_count: int = 0
    _warning_run: _Run = field(default_factory=_Run)
    _class_run: _Run = field(default_factory=_Run)
    _alarm_class: int | str | None = None
    _last_low_position: float | None = None

    @property
    def pending_onset_indices(self) -> tuple[int, int]:
        """The past samples that a later change can name as its onset."""
        return self._warning_run.index, self._class_run.index

    def update(
        self,
        scores: np.ndarray,
        positions: np.ndarray | None = None,
        classes: np.ndarray | None = None,
    ) -> list[StateChange]:
        """Consume the next samples, and return the changes that they cause.

        Args:
            scores: Shape ``(n,)``. A NaN leaves the alarm as it is.
            positions: Increasing, such as the first row of each window. By default, the indices.
            classes: The class of each sample, as an index or a name, where the model has classes.
        """
        selection = np.flatnonzero(~np.isnan(scores))
        is_quiet = not self.is_active and not (scores >= self.rule.warning_threshold).any()
        if is_quiet and len(selection) > 2:  # the samples in between change nothing
            selection = selection[[0, -1]]
        indices = (self.sample_count + selection).tolist()
        self.sample_count += len(scores)
        samples = zip(
            indices,
            scores[selection].tolist(),
            indices if positions is None else positions[selection].tolist(),
            [0] * len(indices) if classes is None else classes[selection].tolist(),
            strict=True,
        )
        return [change for sample in samples if (change := self._process_sample(*sample))]

    def clear_history(self) -> list[StateChange]:
        """Reset the state, as after a long gap. An active alarm is cleared at the next index."""
        was_active, self.is_active = self.is_active, False
        self._warning_run, self._last_low_position = _Run(), None
        change = StateChange(TransitionKind.CLEARED, self.sample_count, self.sample_count)
        return [change] if was_active else []

    def get_state(self) -> dict[str, Any]:
        """Return everything but the rule, as values that JSON can hold."""
        return {name: value for name, value in asdict(self).items() if name != "rule"}

    @classmethod
    def from_state(cls, rule: AlarmRule, state: dict[str, Any]) -> Self:
        """Restore a machine with ``rule`` from the result of ``get_state``."""
        runs: dict[str, Any] = {
            name: _Run(**state[name]) for name in ("_warning_run", "_class_run")
        }
        return cls(rule, **state | runs)

    def _process_sample(
        self, index: int, score: float, position: float, sample_class: int | str
    ) -> StateChange | None:
        rule, is_warning = self.rule, score >= self.rule.warning_threshold
        if score < rule.sustained_threshold or self._last_low_position is None:
            self._last_low_position = position
        duration = self._warning_run.add_sample(is_warning, index, position)
        if not self.is_active and duration == 0:
            self._class_run, self._alarm_class = _Run(), None
        previous_class = self._alarm_class
        if (
            self._class_run.add_sample(sample_class, index, position) >= rule.change_delay
            and is_warning
        ):
            self._alarm_class = sample_class

        if not self.is_active:
            is_sustained = position - self._last_low_position >= rule.sustained_delay
            is_triggered = score >= rule.trigger_threshold or is_sustained
            if is_warning and is_triggered and duration >= rule.on_delay:
                self.is_active = True
                if rule.latches_class:
                    self._alarm_class = sample_class
                return StateChange(TransitionKind.RAISED, index, self._warning_run.index)
        elif not is_warning and duration >= rule.off_delay:
            self.is_active = False
            return StateChange(TransitionKind.CLEARED, index, self._warning_run.index)
        elif previous_class not in (None, self._alarm_class):
            return StateChange(TransitionKind.CHANGED, index, self._class_run.index)
        return None


def collect_alarms(changes: list[StateChange], sample_count: int) -> list[Alarm]:
    """Return the alarms that ``changes`` delimit. One that is active ends at ``sample_count``."""
    stops = [*(change.onset_index for change in changes[1:]), sample_count]
    return [
        Alarm(change.onset_index, change.index, stop)
        for change, stop in zip(changes, stops, strict=False)
        if change.kind != TransitionKind.CLEARED
    ]


def find_alarms(
    starts: np.ndarray, window: int, states: np.ndarray, fault_probability: np.ndarray
) -> list[Alarm]:
    """Return a classifier's alarms within one contiguous segment, as indices of windows.

    Args:
        starts: The first row of each window, shape ``(n,)``.
        window: The number of rows in a window.
        states: The class index of each window, or −1 for an unknown state.
        fault_probability: The probability that each window is not healthy.
    """
    machine = AlarmStateMachine(AlarmRule.for_classifier(window))
    changes = []
    for first in range(0, len(starts), _BLOCK_SIZE):  # `update` holds a block as Python objects
        block = slice(first, first + _BLOCK_SIZE)
        changes += machine.update(fault_probability[block], starts[block], states[block])
    return collect_alarms(changes, len(starts))
