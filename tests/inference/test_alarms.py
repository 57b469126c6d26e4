import json

import numpy as np
import pytest

from faultshift.inference.alarms import AlarmRule, AlarmStateMachine, find_alarms


def test_a_classifier_alarm_needs_windows_that_share_no_row():
    # Windows of 3 rows, a row apart: three consecutive ones share a row, and four do not.
    probability = np.array([0, 1, 1, 1, 0, 0.5, 0.5, 0.5, 0.5, 1, 0, 1, 0, 0, 0, 0, 1])
    assert find_alarms(np.arange(17), 3, (probability > 0) * 1, probability) == [(5, 9, 12)]


def test_a_sustained_probability_raises_the_alarm_after_four_windows():
    probability = np.array([0.0] + [0.85] * 12)
    assert find_alarms(np.arange(13), 2, np.ones(13, int), probability) == [(1, 8, 13)]


def test_another_class_divides_the_alarm_after_three_windows():
    classes = np.array([1] * 8 + [2] * 3 + [1] * 2 + [2] * 8)
    assert find_alarms(np.arange(21), 2, classes, np.ones(21)) == [(0, 2, 13), (13, 19, 21)]


def test_hysteresis_and_missing_scores_keep_the_alarm_active():
    machine = AlarmStateMachine(AlarmRule(warning_threshold=0.7, trigger_threshold=1))
    changes = machine.update(np.array([0.1, 0.9, 1.2, 0.8, np.nan, 0.6, 0.9]))
    assert changes == [("raised", 2, 1), ("cleared", 5, 5)]


@pytest.mark.parametrize("seed", range(5))
def test_chunks_with_a_restored_state_give_the_changes_of_the_whole(seed):
    rng = np.random.default_rng(seed)
    scores = np.repeat(rng.choice([0, 0.5, 0.9, 1, 1], 200), rng.integers(1, 15, 200))
    classes = np.repeat(rng.integers(-1, 3, len(scores)), 11)[: len(scores)]
    rule = AlarmRule.for_classifier(3)
    expected = AlarmStateMachine(rule).update(scores, classes=classes)
    machine, actual = AlarmStateMachine(rule), []
    for chunk in np.split(np.arange(len(scores)), np.sort(rng.integers(0, len(scores), 300))):
        actual += machine.update(scores[chunk], classes=classes[chunk])
        machine = AlarmStateMachine.from_state(rule, json.loads(json.dumps(machine.get_state())))
    assert actual == expected
    assert {change.kind for change in expected} == {"raised", "changed", "cleared"}
