import numpy as np
import pandas as pd
import pytest

from faultshift.evaluation.open_set import compute_h_score, compute_open_set_metrics
from faultshift.evaluation.selective import compute_risk_coverage, count_confident_predictions
from faultshift.evaluation.verdicts import FileVerdict, count_verdict_errors

PREDICTIONS = pd.DataFrame(
    {
        "label": "a",
        "predicted": ["a", "b", "a", "a", "unknown"],
        "confidence": [0.5, 0.9, 0.9, 0.99, 1.0],
    }
)


def test_threshold_is_inclusive_and_unknown_is_an_abstention():
    expected = {"correct": 3, "confident": 3, "confident_correct": 2}
    assert count_confident_predictions(PREDICTIONS) == expected


def test_risk_coverage_treats_equal_confidences_as_one_point():
    curve = compute_risk_coverage(PREDICTIONS)
    assert curve.index.tolist() == [0.99, 0.9, 0.5]
    assert curve["coverage"].tolist() == [20, 60, 80]
    assert curve["risk"].tolist() == pytest.approx([0, 100 / 3, 25])


def test_unknown_verdict_is_neither_a_false_fault_nor_a_miss():
    verdicts = [
        *(("ok", "ok", 1), ("ok", "unknown", 1), ("ok", "leak", 0.4)),
        *(("leak", "ok", 0.7), ("leak", "ok", 0.69), ("leak", "unknown", 1), ("leak", "wear", 1)),
    ]
    assert count_verdict_errors(map(FileVerdict._make, verdicts), "ok") == {
        "healthy_files": 3,
        "false_fault_files": 1,
        "faulty_files": 4,
        "missed_files": 1,
    }


def test_h_score_counts_a_flagged_known_window_as_an_error():
    novelty, is_correct = np.array([0, 0, 2, 0, 3]), np.array([1, 1, 1, 0, 0], bool)
    assert compute_h_score(novelty, np.arange(5) == 4, is_correct) == pytest.approx(200 / 3)
    assert compute_h_score(0 * novelty, np.arange(5) == 4, is_correct) == 0


def test_open_set_metrics_match_hand_worked_values():
    novelty = np.array([0.1, 1.0, 0.2, 2.0, 1.5, np.inf])
    assert compute_open_set_metrics(novelty, np.arange(6) >= 4) == {
        "auroc": 87.5,  # 7 of the 8 pairs are in order
        "known_called_unknown": 25,
        "untaught_called_unknown": 100,
    }
