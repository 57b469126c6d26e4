"""The interface of anomaly detectors."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np


class Detector(ABC):
    """Scores windows by their descriptors. A score over 1 is anomalous.

    A subclass also has a class method ``fit``, which takes the examples that it needs.

    Attributes:
        name: Its key in model files and in ``WindowScores``.
    """

    name: ClassVar[str]

    @abstractmethod
    def score_samples(self, descriptors: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """Return ``(n,)`` scores for ``(n, width)`` descriptors and their predicted classes."""

    @abstractmethod
    def get_state(self) -> dict[str, Any]:
        """Return plain values and arrays, from which ``from_state`` restores the detector."""

    @classmethod
    @abstractmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        """Invert ``get_state``."""
