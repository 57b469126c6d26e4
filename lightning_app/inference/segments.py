"""The parts of a recording that differ from its verdict."""

from itertools import pairwise

import numpy as np

from faultshift.core.labels import UNKNOWN
from faultshift.core.recording import Modality, Recording, format_time
from faultshift.inference.diagnosis import Diagnosis, Event
from faultshift.inference.predictor import UNKNOWN_INDEX, WindowPredictor, WindowScores

_MIN_SEGMENT_WINDOWS = 2
_MIN_SEGMENT_SECONDS = 1.0
_MIN_CAVEAT_FRACTION = 0.15


def find_fault_segments(
    predictor: WindowPredictor, recording: Recording, starts: np.ndarray, scores: WindowScores
) -> list[Event]:
    """Return each run of non-overlapping windows in one state other than healthy.

    A run needs two windows and one second, so that a single misclassified window is not one.

    Args:
        predictor: The one that gave ``scores``.
        recording: The vibration recording.
        starts: The windows' first samples.
        scores: Of those windows.
    """
    states, window, labels = scores.states, predictor.pipeline.window, predictor.labels
    min_length = max(_MIN_SEGMENT_WINDOWS * window, round(_MIN_SEGMENT_SECONDS * recording.rate_hz))
    events = []
    for first, stop in pairwise([0, *np.flatnonzero(np.diff(states)) + 1, len(states)]):
        state, rows = int(states[first]), (int(starts[first]), int(starts[stop - 1] + window))
        confidence = (
            1.0 if state == UNKNOWN_INDEX else scores.probabilities[first:stop, state].mean()
        )
        is_long = rows[1] - rows[0] >= min_length
        if (
            state != labels.healthy_index
            and is_long
            and confidence >= predictor.calibrator.min_confidence
        ):
            indices = np.array([rows[0], rows[0] + min_length - 1, rows[1] - 1])
            start, raised, end = recording.format_times(indices)
            name = UNKNOWN if state == UNKNOWN_INDEX else labels.classes[state]
            events.append(
                Event(
                    state=name,
                    start=start,
                    raised=raised,
                    end=end,
                    confidence=round(float(confidence), 3),
                    variables={},
                    rows=rows,
                )
            )
    return events


def describe_other_states(diagnosis: Diagnosis) -> list[str]:
    """Return a caveat for each state that the verdict alone would hide.

    A state with events gets the times of its longest one or, for a process, the time at which its
    first alarm was raised. A state without events is mentioned if
    it has 15% of the windows. A fault that is the verdict gets its times if it is absent as often.
    """
    is_partial = 1 - diagnosis.shares.get(diagnosis.verdict, 1) >= _MIN_CAVEAT_FRACTION
    events_by_state: dict[str, list[Event]] = {}
    for event in sorted(diagnosis.events, key=lambda event: event.rows[0] - event.rows[1]):
        if event.state != diagnosis.verdict or is_partial:
            events_by_state.setdefault(event.state, []).append(event)
    is_process = diagnosis.recording.modality is Modality.PROCESS
    caveats = list(
        map(_describe_alarms if is_process else _describe_events, events_by_state.values())
    )
    caveats += [
        f"it is {state} in {fraction:.0%} of the windows"
        for state, fraction in diagnosis.shares.items()
        if fraction >= _MIN_CAVEAT_FRACTION and state not in (diagnosis.verdict, *events_by_state)
    ]
    return caveats


def _describe_alarms(events: list[Event]) -> str:
    first, other_count = min(events, key=lambda event: event.rows), len(events) - 1
    others = f" and {other_count} more time{'s' * (other_count > 1)}" if other_count else ""
    return f"an alarm for {first.state} was raised at {format_time(first.raised)}{others}"


def _describe_events(events: list[Event]) -> str:
    longest, other_count = events[0], len(events) - 1
    start, end = (
        time if isinstance(time, str) else f"{round(time, 1):.10g} s"
        for time in (longest.start, longest.end)
    )
    others = f" and in {other_count} other period{'s' * (other_count > 1)}" if other_count else ""
    return f"it is {longest.state} from {start} to {end}{others}"
