import numpy as np
import pytest

from faultshift.evaluation.monitoring import compute_monitoring_metrics


def parse_flags(text):
    return np.array([character == "#" for character in text])


def test_rows_are_scored_without_point_adjustment_and_events_by_their_first_alarm():
    runs = [("#....#.##.", "...####..."), (".....", "..###")]
    metrics = compute_monitoring_metrics(tuple(map(parse_flags, run)) for run in runs)
    assert metrics == pytest.approx(
        {
            "f1": 2 / (2 + 3 + 6),
            "detection_rate": 100 / 7,
            "false_alarm_rate": 100 * 3 / 8,
            "events": 2,
            "missed_events": 1,
            "false_alarms": 2,
            "median_delay": (2 + 3) / 2,
        }
    )
