"""Scaling: robust standardisation of process variables, and unit power for vibration."""

from dataclasses import dataclass
from typing import Self

import numpy as np

_NORMAL_IQR = 1.349


@dataclass(frozen=True)
class Scaling:
    """A location and a scale for each variable. A scale of 0 maps the variable to 0."""

    location: list[float]
    scale: list[float]

    @classmethod
    def fit(cls, rows: np.ndarray, all_rows: np.ndarray | None = None) -> Self:
        """Measure the median and normalised IQR of ``rows``, of shape ``(n, variables)``.

        A variable whose IQR is 0, such as a set point, gets its standard deviation over
        ``all_rows``, which defaults to ``rows``.
        """
        low, location, high = np.percentile(rows.astype(float), [25, 50, 75], axis=0)
        rounding_error = 1e-7 * abs(location)
        scale = (high - low) / _NORMAL_IQR
        std = (rows if all_rows is None else all_rows).std(axis=0, dtype=float)
        scale = np.where(scale > rounding_error, scale, std)
        return cls(location.tolist(), np.where(scale > rounding_error, scale, 0).tolist())

    def mask_constant_variables(self, other: Scaling) -> Self:
        """Return a copy whose scale is 0 wherever the scale of ``other`` is."""
        return type(self)(self.location, np.where(other.scale, self.scale, 0).tolist())

    def get_arrays(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the offsets and divisors, each of shape ``(variables, 1)``."""
        location, scale = np.array([self.location, self.scale])[..., None]
        return location, np.where(scale > 0, scale, np.inf)

    def transform(self, windows: np.ndarray) -> np.ndarray:
        """Standardise ``(n, variables, steps)`` windows, and return them as float32."""
        location, scale = self.get_arrays()
        return ((windows - location) / scale).astype(np.float32)

    def to_dict(self) -> dict[str, list[float]]:
        """Return the form that model files and ONNX metadata store."""
        return {"centre": self.location, "spread": self.scale}

    @classmethod
    def from_dict(cls, stored: dict[str, list[float]]) -> Self:
        """Invert ``to_dict``."""
        return cls(stored["centre"], stored["spread"])


def normalize_power(windows: np.ndarray) -> np.ndarray:
    """Return ``(..., samples)`` windows with zero mean and unit variance."""
    centered = windows - windows.mean(axis=-1, keepdims=True)
    return centered / centered.std(axis=-1, keepdims=True).clip(min=1e-30)
