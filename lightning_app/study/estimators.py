"""Baselines with scikit-learn's interface. They run in studies only, and write no model file."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import softmax

from faultshift.core.errors import FaultshiftError
from faultshift.core.hashing import compute_hash
from faultshift.evaluation.baselines import create_logistic_regression, create_random_forest
from faultshift.features.layout import FeatureLayout
from faultshift.features.pipeline import DEFECTS_BLOCK
from faultshift.physics.bearings import DEFECTS

_MISMATCH_LOGIT = -9.0


class EnvelopeRuleClassifier:
    """Envelope analysis of each window, with no training.

    It must predict a class, so a window with no confirmed defect is healthy.

    Args:
        seed: Unused, since it is deterministic.
        classes: ``healthy``, and defects or several joined by ``+``.
    """

    def __init__(self, seed: int, classes: list[str]) -> None:
        if "healthy" not in classes or not set(classes) & set(DEFECTS):
            raise FaultshiftError(f"`physics` needs the classes healthy, {', '.join(DEFECTS)}.")
        self.classes_ = np.arange(len(classes))
        self.class_defects = np.array(
            [[defect in name.split("+") for defect in DEFECTS] for name in classes]
        )

    def fit(self, features: np.ndarray, labels: np.ndarray) -> Self:
        """Return the classifier unchanged."""
        return self

    def predict_proba(self, features: np.ndarray) -> np.ndarray:
        """Return ``(n, classes)`` probabilities from the rule's ``(n, defects)`` flags."""
        is_confirmed = features[:, None] == 1
        return softmax(_MISMATCH_LOGIT * (is_confirmed != self.class_defects).sum(axis=2), axis=1)


ESTIMATORS: dict[str, Callable[[int, list[str]], Any]] = {
    "logistic": create_logistic_regression,
    "forest": create_random_forest,
    "physics": EnvelopeRuleClassifier,
}
"""By the values of a method's ``estimator``. Each takes the seed and the task's class names."""


def select_estimator_inputs(name: str, layout: FeatureLayout, features: np.ndarray) -> np.ndarray:
    """Return the ``(n, width)`` input of estimator ``name``, from ``features`` in ``layout``."""
    if name != "physics":
        return layout.select_blocks(features, *layout.blocks)
    if DEFECTS_BLOCK not in layout.blocks:
        raise FaultshiftError(
            "`physics` needs the `views` features, rpm, a bearing and no speed task."
        )
    return layout.select_blocks(features, DEFECTS_BLOCK)


class FittedEstimator(NamedTuple):
    """An ``estimator``, and the ``seconds`` that fitting it took."""

    estimator: Any
    seconds: float


_MAX_CACHED_FITS = 4
_cached_fits: dict[str, FittedEstimator] = {}


def fit_estimator(
    name: str, seed: int, classes: list[str], features: np.ndarray, labels: np.ndarray
) -> FittedEstimator:
    """Fit the estimator ``name``, or return a recent fit to the same input.

    Trials that differ only in their unlabelled target have the same training set.

    Args:
        name: A key of ``ESTIMATORS``.
        seed: For the estimator's random choices.
        classes: The task's class names.
        features: Shape ``(n, feature_count)``.
        labels: Class indices, shape ``(n,)``.
    """
    key = compute_hash(name, seed, classes, features, labels)
    if (fitted := _cached_fits.pop(key, None)) is None:
        start_time = time.perf_counter()
        estimator = ESTIMATORS[name](seed, classes).fit(features, labels)
        fitted = FittedEstimator(estimator, time.perf_counter() - start_time)
    _cached_fits[key] = fitted
    if len(_cached_fits) > _MAX_CACHED_FITS:
        del _cached_fits[next(iter(_cached_fits))]
    return fitted
