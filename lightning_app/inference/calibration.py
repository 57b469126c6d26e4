"""Calibration of the health task's probabilities, without hidden labels."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import scipy

from faultshift.detectors.knn import MIN_EXAMPLE_COUNT, ClassExamples

if TYPE_CHECKING:
    from torch import Tensor

MIN_VERDICT_CONFIDENCE = 0.65
"""For a calibrated network: odds of about two to one."""

_DISTANCE_EXPONENT = -4.0  # on the squared distance between class means, to give a similarity
_UNCAPPED_SIMILARITY = 0.9  # the share of the similarity from which a class has no cap
_MIN_CAP, _MIN_CAP_OVER_CHANCE = 0.5, 1.2


@dataclass(frozen=True)
class Calibrator:
    """Temperature scaling, and an upper bound on each class's confidence.

    Attributes:
        temperature: Divides the logits. It is at least 1, so it never raises the confidence.
        confidence_caps: The highest probability of each class, shape ``(classes,)``.
        min_confidence: A verdict with less confidence is ``unknown``.
        has_unknown_class: Whether the logits are log probabilities whose remainder to 1 is the
            probability of ``unknown``.
    """

    temperature: float
    confidence_caps: np.ndarray
    min_confidence: float = 0.0
    has_unknown_class: bool = False

    def compute_probabilities(self, logits: Tensor) -> Tensor:
        """Return probabilities for ``(n, classes)`` logits, with the classes' order unchanged.

        Probability above a cap is spread evenly over all classes.
        """
        probabilities, uniform = (logits / self.temperature).softmax(dim=1), 1 / logits.shape[1]
        confidence, predicted = probabilities.max(dim=1)
        caps = logits.new_tensor(self.confidence_caps.tolist())[predicted]
        shrinkage = ((caps - uniform) / (confidence - uniform).clamp(min=1e-9)).clamp(1e-3, 1.0)
        return (uniform + shrinkage[:, None] * (probabilities - uniform)).clamp(0.0, 1.0)

    def compute_fault_probability(self, logits: Tensor, healthy_index: int) -> Tensor:
        """Return each window's probability of not being healthy, before any confidence cap."""
        if not (self.min_confidence or self.has_unknown_class):  # those are normalized already
            logits = (logits / self.temperature).log_softmax(dim=1)
        return 1 - logits[:, healthy_index].exp().clamp(max=1)

    def compute_open_set_probabilities(self, logits: Tensor) -> Tensor:
        """Return ``compute_probabilities``, with a last column for any class ``unknown``."""
        import torch  # which reading a model's metadata does not need

        probabilities = self.compute_probabilities(logits)
        if not self.has_unknown_class:
            return probabilities
        known = logits.exp().sum(dim=1, keepdim=True).clamp(max=1)
        return torch.cat([known * probabilities, 1 - known], dim=1)

    def calibrate_output(self, output: Mapping[str, tuple[Tensor, Tensor]]) -> dict[str, Tensor]:
        """Return each task's probabilities from a network's ``output``, with health calibrated."""
        return {
            task: self.compute_open_set_probabilities(logits)
            if task == "health"
            else logits.softmax(dim=1)
            for task, (logits, _) in output.items()
        }


def fit_temperature(logits: np.ndarray, labels: np.ndarray) -> float:
    """Return the temperature, at least 1, with the least cross-entropy on held-out windows.

    Args:
        logits: Shape ``(n, classes)``.
        labels: The ``(n,)`` true class indices.
    """

    def compute_loss(log_temperature: float) -> float:
        scaled = logits.astype(float) / np.exp(log_temperature)
        log_probabilities = scipy.special.log_softmax(scaled, axis=1)
        return 1e-6 * log_temperature - log_probabilities[np.arange(len(labels)), labels].mean()

    return float(np.exp(scipy.optimize.minimize_scalar(compute_loss, bounds=(0, 8)).x))


def fit_confidence_caps(examples: ClassExamples) -> np.ndarray:
    """Return for each class how clearly its target windows lie nearest to its source mean.

    Self-training makes a model confident of its first predictions, so its own confidence cannot
    show that a whole cluster has the wrong class.
    """
    _, source, target = examples.align_domains()
    means, caps = np.array([values.mean(axis=0) for values in source]), np.ones(len(source))
    for index, values in enumerate(target):
        if len(values) >= MIN_EXAMPLE_COUNT:
            distances = np.square(means - values.mean(axis=0)).sum(axis=1) + 1e-9
            similarity = distances**_DISTANCE_EXPONENT
            caps[index] = similarity[index] / similarity.sum() / _UNCAPPED_SIMILARITY
    return caps.clip(max(_MIN_CAP, _MIN_CAP_OVER_CHANCE / len(source)), 1)
