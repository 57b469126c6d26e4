"""Criteria that rank trained models without any target label. For each, higher is better."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax
from scipy.stats import entropy
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

_MAX_LOG_WEIGHT = 50  # keeps every weight finite and above 0


class ModelOutput(NamedTuple):
    """A model's ``(n, classes)`` logits and ``(n, width)`` embedding for some windows."""

    logits: np.ndarray
    embedding: np.ndarray


def compute_selection_criteria(
    labels: np.ndarray, validation: ModelOutput, source: ModelOutput, target: ModelOutput
) -> dict[str, float]:
    """Return each criterion, by name.

    - ``source_validation``: the balanced accuracy on ``validation``, in percent.
    - ``importance_weighted``: the same, with each window weighted by the density ratio of the
      target to the source (Sugiyama, Krauledat and Müller, 2007).
    - ``negative_entropy``: minus the mean entropy of the target's predictions, in nats.
    - ``infomax``: that, plus the entropy of their mean, which penalizes predicting one class.

    Args:
        labels: The class index of each window of ``validation``.
        validation: For source windows that the model did not train on.
        source: For the source's training windows.
        target: For the target's training windows.
    """
    predicted = validation.logits.argmax(axis=1)
    weights = estimate_density_ratio(source.embedding, target.embedding, validation.embedding)
    probabilities = softmax(target.logits.astype(float), axis=1)
    mean_entropy = float(entropy(probabilities, axis=1).mean())

    def compute_balanced_accuracy(sample_weight: np.ndarray | None) -> float:
        options = {"labels": np.unique(labels), "average": "macro", "sample_weight": sample_weight}
        return 100 * float(recall_score(labels, predicted, **options))

    return {
        "source_validation": compute_balanced_accuracy(None),
        "importance_weighted": compute_balanced_accuracy(weights),
        "negative_entropy": -mean_entropy,
        "infomax": float(entropy(probabilities.mean(axis=0))) - mean_entropy,
    }


def estimate_density_ratio(
    source: np.ndarray, target: np.ndarray, points: np.ndarray
) -> np.ndarray:
    """Return ``p_target(x) / p_source(x)`` at ``points``: the odds of a logistic domain classifier.

    Args:
        source: Samples of the source, shape ``(n, width)``.
        target: Samples of the target, shape ``(m, width)``.
        points: Shape ``(k, width)``.
    """
    classifier = make_pipeline(
        StandardScaler(), LogisticRegression(class_weight="balanced", max_iter=1000)
    )
    is_target = np.arange(len(source) + len(target)) >= len(source)
    classifier.fit(np.vstack([source, target]).astype(float), is_target)
    return np.exp(classifier.decision_function(points).clip(-_MAX_LOG_WEIGHT, _MAX_LOG_WEIGHT))
