from types import SimpleNamespace

import pandas as pd
import pytest

from faultshift.core.labels import LabelSet
from faultshift.evaluation.verdicts import FileVerdict
from faultshift.study.extra_metrics import EXTRA_METRICS


def build_result(labels, predicted, classes, **attributes):
    table = pd.DataFrame({"label": labels, "predicted": predicted, "confidence": 0.95})
    label_set = LabelSet.from_classes(classes, classes[0])
    return SimpleNamespace(predictions=table, labels=label_set, **attributes)


@pytest.mark.parametrize("healthy", ["normal", "healthy", "OK"])
def test_abnormal_score_uses_the_models_healthy_class(healthy):
    result = build_result([healthy, "ball"], ["ball", healthy], ["ball", healthy])
    assert EXTRA_METRICS["abnormal"](result)["abnormal"]["balanced_accuracy"] == 0


def test_unseen_fault_counts_against_confidence_but_not_known_accuracy():
    result = build_result(
        ["ok", "ok", "leak", "new"],
        ["ok", "leak", "leak", "ok"],
        ["leak", "ok"],
        metrics={"source": {}},
        trial=SimpleNamespace(overrides={"data.composition": "unseen_fault"}),
        diagnose_files=lambda labels: [FileVerdict(label, "ok", 0.9) for label in labels],
    )
    scores = EXTRA_METRICS["robustness"](result)["health"]
    assert (scores["known_balanced_accuracy"], scores["healthy_recall"]) == (75, 50)
    assert (scores["count/confident"], scores["count/confident_correct"]) == (4, 2)
    assert (scores["count/faulty_files"], scores["count/missed_files"]) == (1, 1)
