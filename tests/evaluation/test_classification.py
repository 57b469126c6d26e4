import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from faultshift.evaluation.classification import (
    compute_calibration_error,
    compute_class_metrics,
    compute_detection_metrics,
    compute_event_recalls,
)

PREDICTIONS = pd.DataFrame(
    {
        "path": list("aabb"),
        "label": ["normal", "normal", "hanging", "hanging"],
        "predicted": ["normal", "hanging", "channeling", "channeling"],
    }
)


@pytest.mark.filterwarnings("ignore:y_pred contains classes")
@pytest.mark.parametrize("seed", range(5))
def test_metrics_match_scikit_learn_over_the_true_classes(seed):
    rng = np.random.default_rng(seed)
    labels = pd.Series(rng.choice(list("abc"), 200, p=[0.7, 0.2, 0.1]))
    predicted = pd.Series(rng.choice(list("abd"), 200))
    f1 = metrics.f1_score(labels, predicted, labels=list("abc"), average=None)
    assert compute_class_metrics(labels, predicted) == pytest.approx(
        {
            "accuracy": 100 * metrics.accuracy_score(labels, predicted),
            "balanced_accuracy": 100 * metrics.balanced_accuracy_score(labels, predicted),
            "macro_f1": 100 * f1.mean(),
            **{f"f1/{name}": 100 * value for name, value in zip("abc", f1, strict=True)},
        }
    )


def test_detection_counts_a_wrong_fault_as_detected():
    scores = compute_detection_metrics(PREDICTIONS["label"], PREDICTIONS["predicted"], "normal")
    assert scores["balanced_accuracy"] == 75


def test_event_recalls_are_by_path_and_label():
    assert compute_event_recalls(PREDICTIONS) == {"recall/a normal": 50, "recall/b hanging": 0}


def test_calibration_errors_cancel_within_a_bin_only():
    confidence, is_correct = pd.Series([0.5, 0.5, 0.9, 1.0]), pd.Series([True, False, True, False])
    assert compute_calibration_error(confidence, is_correct) == pytest.approx(100 * 1.1 / 4)
