import numpy as np
import pytest

from faultshift.core.errors import FaultshiftError
from faultshift.detectors.limits import Limit, apply_hysteresis, check_budget, estimate_limit
from faultshift.inference.alarms import AlarmStateMachine, collect_alarms
from faultshift.inference.monitoring.anomaly_scorers import ROW_RULE


@pytest.mark.parametrize("limit", [1.0, 2.0, 3.5])
def test_hysteresis_gives_the_rows_that_the_state_machine_has_in_alarm(limit):
    scores = np.random.default_rng(0).exponential(size=2000)
    expected = np.zeros(len(scores), bool)
    for alarm in collect_alarms(AlarmStateMachine(ROW_RULE).update(scores / limit), len(scores)):
        expected[alarm.raised : alarm.stop] = True
    np.testing.assert_array_equal(apply_hysteresis(scores) >= limit, expected)


def test_the_limit_extrapolates_an_exponential_tail_past_the_history():
    scores = np.random.default_rng(0).exponential(size=5000)
    assert estimate_limit(scores, 1e-6).value == pytest.approx(-np.log(1e-6), rel=0.1)
    assert estimate_limit(scores, 0.05).held_out_rate == pytest.approx(0.05, abs=0.005)


def test_a_short_history_is_reported_with_the_length_that_it_needs():
    short, long = (Limit(5, 0.01, 0, count, count / 32) for count in (640, 9600))
    assert "too short" in short.describe_false_alarm_rate("rows")
    assert "9,600 rows" in short.describe_false_alarm_rate("rows")
    assert "too short" not in long.describe_false_alarm_rate("rows")


@pytest.mark.parametrize("budget", [0, -0.01, 1, 5, np.nan])
def test_a_budget_must_be_a_small_fraction(budget):
    with pytest.raises(FaultshiftError, match=r"0\.01 for 1%"):
        check_budget(budget)
