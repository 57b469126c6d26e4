import numpy as np

from faultshift.study.estimators import fit_estimator


def test_fit_is_reused_only_for_identical_input():
    features, labels = np.arange(8.0)[:, None], np.arange(8) // 4
    first = fit_estimator("logistic", 0, ["a", "b"], features, labels)
    assert fit_estimator("logistic", 0, ["a", "b"], features.copy(), labels) is first
    assert fit_estimator("logistic", 1, ["a", "b"], features, labels) is not first
    flipped = fit_estimator("logistic", 0, ["a", "b"], features, 1 - labels)
    assert flipped.estimator.predict(features).tolist() == (1 - labels).tolist()
