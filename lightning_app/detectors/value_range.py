"""Detection of a single descriptor far outside its training range."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from faultshift.detectors.descriptors import DescriptorScaler
from faultshift.detectors.detector import Detector

_MIN_MARGIN = 5  # within-class standard deviations


@dataclass(frozen=True)
class RangeDetector(Detector):
    """Finds what a distance over many descriptors would dilute.

    Attributes:
        scaler: Scales descriptors.
        minimum: The lowest scaled value of each descriptor in training, shape ``(width,)``.
        maximum: The highest.
    """

    name = "range"

    scaler: DescriptorScaler
    minimum: np.ndarray
    maximum: np.ndarray

    @classmethod
    def fit(cls, scaler: DescriptorScaler, exemplars: list[np.ndarray]) -> Self:
        """Fit to each class's ``exemplars``, which ``scaler`` has already scaled."""
        pooled = np.vstack(exemplars).astype(float)
        return cls(scaler, pooled.min(axis=0), pooled.max(axis=0))

    def score_samples(self, descriptors: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """Return the largest excess over the range, relative to a margin of half the range."""
        points = self.scaler.transform(descriptors)
        margin = np.maximum(_MIN_MARGIN * self.scaler.weight, (self.maximum - self.minimum) / 2)
        return (np.maximum(self.minimum - points, points - self.maximum) / margin).max(axis=1)

    def get_state(self) -> dict[str, Any]:
        """Return the arrays that ``from_state`` takes."""
        return {"scaler": self.scaler.get_state(), "minimum": self.minimum, "maximum": self.maximum}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        """Invert ``get_state``."""
        return cls(DescriptorScaler.from_state(state["scaler"]), state["minimum"], state["maximum"])
