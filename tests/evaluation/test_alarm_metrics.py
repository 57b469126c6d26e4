import pytest

from faultshift.core.errors import FaultshiftError
from faultshift.evaluation.alarms import AlarmTimeline, compute_alarm_metrics


def test_false_alarms_and_delay_match_hand_worked_values():
    timeline = AlarmTimeline(
        alarms=[(100, 150), (540, 720), (900, 950)],
        faulty=[(500, 700), (1200, 1300)],
        healthy=[(0, 500), (700, 1200), (1300, 1740)],
    )
    # Two false alarms in 1440 healthy minutes. The delays are 40 and, for the missed event, 100.
    assert compute_alarm_metrics([timeline], 35, 1 / 60) == pytest.approx(
        {"false_alarms_per_day": 2, "delay_minutes": 70, "events_noticed": 50}
    )


def test_timeline_with_no_event_is_rejected():
    with pytest.raises(FaultshiftError, match="an event"):
        compute_alarm_metrics([AlarmTimeline([], [], [(0, 100)])], 35, 1)
