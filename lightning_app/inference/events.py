"""The alarms in a recording's timeline, as events with times and contributing variables."""

from collections.abc import Iterator

import numpy as np

from faultshift.core.intervals import Intervals, compute_hop_starts
from faultshift.core.labels import UNKNOWN
from faultshift.core.recording import Recording
from faultshift.inference.alarms import SUSTAINED_THRESHOLD, Alarm, find_alarms
from faultshift.inference.contributions import describe_contributions, sample_descriptors
from faultshift.inference.diagnosis import Event
from faultshift.inference.predictor import UNKNOWN_INDEX, WindowPredictor, WindowScores

_STEPS_PER_WINDOW = 11
_CERTAIN_ANOMALY_SCORE = 2  # at which a window is surely not healthy, whatever its class
MAX_BRIDGED_GAP_WINDOWS = 2.2  # from start to start: one window, and a gap of about another


def get_timeline_hop(window: int) -> int:
    """Return the rows between the starts of consecutive windows of ``window`` rows."""
    return max(1, window // _STEPS_PER_WINDOW)


def compute_timeline_starts(intervals: Intervals, window: int) -> np.ndarray:
    """Return the starts of windows of ``window`` rows in ``intervals``, about 11 to a window."""
    return compute_hop_starts(intervals, window, get_timeline_hop(window))


def compute_alarm_probability(scores: WindowScores) -> np.ndarray:
    """Return each window's probability of not being healthy, counting anomalies as faults."""
    bounds = [1, _CERTAIN_ANOMALY_SCORE]
    anomaly_probability = np.interp(scores.anomaly_score, bounds, [SUSTAINED_THRESHOLD, 1])
    return np.maximum(anomaly_probability * (scores.anomaly_score > 1), scores.fault_probability)


def find_recording_alarms(
    recording: Recording, starts: np.ndarray, window: int, scores: WindowScores
) -> Iterator[Alarm]:
    """Yield the alarms among the windows at ``starts``, as indices into ``starts``.

    An alarm continues across a gap only if the time axis shows it to be shorter than a window.
    """
    is_gap = np.diff(starts) >= window
    if recording.seconds is not None:
        elapsed_rows = np.diff(recording.seconds[starts]) * recording.rate_hz
        is_gap &= elapsed_rows > MAX_BRIDGED_GAP_WINDOWS * window
    states, probability = scores.states, compute_alarm_probability(scores)
    for indices in np.split(np.arange(len(starts)), np.flatnonzero(is_gap) + 1):
        for alarm in find_alarms(starts[indices], window, states[indices], probability[indices]):
            yield Alarm(*(int(indices[0]) + index for index in alarm))


def find_events(
    predictor: WindowPredictor, recording: Recording, starts: np.ndarray, scores: WindowScores
) -> tuple[list[Event], list[Event]]:
    """Return the lasting alarms, and separately the transients that one window's rows explain.

    Args:
        predictor: The one that gave ``scores``.
        recording: The process table.
        starts: From ``compute_timeline_starts``.
        scores: Of the windows at ``starts``.
    """
    window = predictor.pipeline.window
    events: list[Event] = []
    transients: list[Event] = []
    for alarm in find_recording_alarms(recording, starts, window, scores):
        last_start = starts[alarm.stop - 1]
        has_ended = alarm.stop < len(starts) and starts[alarm.stop] - last_start < window
        is_transient = has_ended and last_start - starts[alarm.onset] < 2 * window
        event = _create_event(predictor, recording, starts, scores, alarm)
        (transients if is_transient else events).append(event)
    return events, transients


def _create_event(
    predictor: WindowPredictor,
    recording: Recording,
    starts: np.ndarray,
    scores: WindowScores,
    alarm: Alarm,
) -> Event:
    window = predictor.pipeline.window
    scores = scores.select_windows(slice(alarm.onset, alarm.stop))
    fault_states = scores.states[scores.states != predictor.labels.healthy_index]
    states, counts = np.unique(fault_states, return_counts=True)
    state = int(states[counts.argmax()]) if len(states) else UNKNOWN_INDEX
    is_anomalous = scores.states == UNKNOWN_INDEX
    confidence = (
        is_anomalous if state == UNKNOWN_INDEX else scores.probabilities[:, state] * ~is_anomalous
    )
    rows = int(starts[alarm.onset] + window // 2), int(starts[alarm.stop - 1] + window)
    start, raised, end = recording.format_times(
        np.array([rows[0], starts[alarm.raised] + window - 1, rows[1] - 1])
    )
    descriptors = sample_descriptors(predictor, recording, starts[alarm.onset : alarm.stop])
    contributions = describe_contributions(predictor, descriptors, recording.signal[slice(*rows)])
    return Event(
        state=UNKNOWN if state == UNKNOWN_INDEX else predictor.labels.classes[state],
        start=start,
        raised=raised,
        end=end,
        confidence=round(float(confidence.mean()), 3),
        variables={item.name: item.behavior for item in contributions},
        contributions=contributions,
        rows=rows,
    )
