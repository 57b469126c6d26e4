"""Alarm metrics: false alarm rate, detection delay and the fraction of events detected."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from faultshift.core.errors import FaultshiftError
from faultshift.core.intervals import (
    Intervals,
    count_samples,
    find_overlaps,
    intersect_intervals,
    merge_intervals,
)


class AlarmTimeline(NamedTuple):
    """The scored rows of one recording.

    Attributes:
        alarms: For each alarm, the rows from when it is raised to its end.
        faulty: The rows of each true event.
        healthy: The rows that are labelled healthy.
    """

    alarms: Intervals
    faulty: Intervals
    healthy: Intervals


def compute_alarm_metrics(
    timelines: Iterable[AlarmTimeline], window: int, rate_hz: float
) -> dict[str, float]:
    """Return ``false_alarms_per_day``, the median ``delay_minutes``, and ``events_noticed`` in %.

    An alarm is false if no event overlaps the two windows before it. A day is 24 hours of healthy
    rows. The delay of a missed event is its whole length.

    Args:
        timelines: One for each recording.
        window: The rows in a window.
        rate_hz: The rows in a second.
    """
    false_alarm_count = healthy_row_count = 0
    delays, is_detected = [], []
    for alarms, faulty, healthy in timelines:
        raised = np.array([start for start, _ in alarms], int)
        is_true_alarm = find_overlaps(raised - 2 * window, 2 * window + 1, faulty)
        false_alarm_count += int((~is_true_alarm).sum())
        healthy_row_count += count_samples(healthy)
        for start, stop in faulty:
            active = intersect_intervals([(start, stop)], merge_intervals(alarms))
            delays.append((active[0][0] if active else stop) - start)
            is_detected.append(bool(active))
    if not (healthy_row_count and delays):
        raise FaultshiftError("To score `alarms`, the target needs healthy rows and an event.")
    row_minutes = 1 / rate_hz / 60
    return {
        "false_alarms_per_day": false_alarm_count / (healthy_row_count * row_minutes / (24 * 60)),
        "delay_minutes": float(np.median(delays)) * row_minutes,
        "events_noticed": 100 * float(np.mean(is_detected)),
    }
