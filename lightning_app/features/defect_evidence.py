"""The probability of each bearing defect in a window, for any bearing and speed."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from scipy.special import expit

from faultshift.core.hashing import compute_hash
from faultshift.physics.bearings import DEFECTS, Bearing
from faultshift.physics.defects import EnvelopeAnalysis, detect_bearing_faults

PRIOR_PATH = Path(__file__).with_name("evidence_weights.npz")
"""The weights that ``make weights`` trains. A model file holds its own copy."""


@dataclass(frozen=True, eq=False)
class DefectPrior:
    """A one-hidden-layer network, trained on simulated machines, that classifies order profiles.

    Attributes:
        weights: The arrays ``first``, ``first_bias``, ``second`` and ``second_bias``.
    """

    weights: dict[str, np.ndarray]

    @classmethod
    def load(cls, path: Path = PRIOR_PATH) -> Self:
        """Read the weights from the NPZ file at ``path``."""
        with np.load(path) as file:
            return cls(dict(file))

    @cached_property
    def content_hash(self) -> str:
        """A hash of the weights."""
        return compute_hash(*(self.weights[name] for name in sorted(self.weights)))

    def predict_probabilities(self, profiles: np.ndarray) -> np.ndarray:
        """Return the ``(n, 3)`` probabilities of ``DEFECTS`` for ``(n, width)`` order profiles."""
        weights = self.weights
        hidden = np.maximum(profiles @ weights["first"] + weights["first_bias"], 0)
        return expit(hidden @ weights["second"] + weights["second_bias"]).astype(np.float32)


def compute_defect_evidence(
    windows: np.ndarray, rate_hz: float, rpm: float, bearing: Bearing, prior: DefectPrior
) -> np.ndarray:
    """Return the ``(n, 3)`` probabilities of ``DEFECTS`` in ``(n, samples)`` windows.

    A window in which envelope analysis detects a fault gets exactly 1 for each detected defect
    and 0 for the others. Any other window gets the output of ``prior``, capped at 0.99.
    """
    analyses = [detect_bearing_faults(window, rate_hz, rpm, bearing) for window in windows]
    profiles = np.array([compute_order_profile(analysis, bearing) for analysis in analyses])
    detected = np.array([[name in a.defects for name in DEFECTS] for a in analyses], np.float32)
    probabilities = prior.predict_probabilities(profiles).clip(max=0.99)
    return np.where(detected.any(axis=1, keepdims=True), detected, probabilities)


def compute_order_profile(analysis: EnvelopeAnalysis, bearing: Bearing) -> np.ndarray:
    """Return a vector of each harmonic series' peaks, sidebands, modulation and test result."""
    profile = [np.log(analysis.spectra.revolutions), np.log1p(analysis.spectra.impulsiveness)]
    for name, series in analysis.candidates.items():
        profile += [
            *np.log1p([*series.peak_to_noise, series.sideband_to_noise]),
            np.sqrt(series.modulation_index),
            30 * abs(series.order / bearing.orders[name] - 1),
            name in analysis.faults,
            name in analysis.ambiguous,
        ]
    return np.array(profile, np.float32)
