"""Detection of a process variable that stops changing."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from faultshift.detectors.detector import Detector
from faultshift.features.layout import FeatureLayout
from faultshift.features.process import STD_FLOOR

_MAX_CONSTANT_LOG_STD = np.log(1.1 * STD_FLOOR)
_STUCK_SCORE = 3.0  # well above the threshold of 1, since the test is not a matter of degree


@dataclass(frozen=True)
class StuckSensorDetector(Detector):
    """Flags a window in which a variable is constant, if it never was in training.

    Attributes:
        log_std_columns: The column of each variable's log standard deviation in the descriptors.
        is_nonconstant: Whether each variable changed in every training window.
    """

    name = "stuck_sensor"

    log_std_columns: np.ndarray
    is_nonconstant: np.ndarray

    @classmethod
    def fit(cls, descriptors: np.ndarray, layout: FeatureLayout) -> Self:
        """Fit to ``(n, width)`` descriptors, whose ``layout`` has a block ``log_std``."""
        columns = np.arange(descriptors.shape[1])[layout.get_slice("log_std")]
        return cls(columns, (descriptors[:, columns] >= _MAX_CONSTANT_LOG_STD).all(axis=0))

    def detect_stuck_channels(self, descriptors: np.ndarray) -> np.ndarray:
        """Return a mask of shape ``(n, variables)`` for ``(n, width)`` descriptors."""
        return (descriptors[:, self.log_std_columns] < _MAX_CONSTANT_LOG_STD) & self.is_nonconstant

    def score_samples(self, descriptors: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """Return 3 for a window with a stuck variable, and otherwise 0."""
        return _STUCK_SCORE * self.detect_stuck_channels(descriptors).any(axis=1)

    def get_state(self) -> dict[str, Any]:
        """Return the arrays that ``from_state`` takes."""
        return {"log_std_columns": self.log_std_columns, "is_nonconstant": self.is_nonconstant}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        """Invert ``get_state``."""
        return cls(state["log_std_columns"], state["is_nonconstant"])
