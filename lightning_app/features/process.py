"""Features of standardised ``(n, variables, steps)`` process windows."""

from abc import abstractmethod
from dataclasses import dataclass
from types import ModuleType

import numpy as np

from faultshift.core.recording import Modality
from faultshift.features.extractor import FeatureExtractor, SignalContext
from faultshift.features.layout import FeatureLayout

STD_FLOOR = 1e-3
"""Added to a standard deviation before its logarithm is taken."""

DYNAMICS_BLOCKS = (
    *("level", "slope", "log_std", "log_slow_std"),
    *("log_difference_std", "log_second_difference_std"),
)
_SLOW_SEGMENT_COUNT = 7


@dataclass(frozen=True)
class ProcessExtractor(FeatureExtractor):
    """An extractor that also runs on torch tensors, so that an ONNX export can include it."""

    modality = Modality.PROCESS

    @abstractmethod
    def compute_features(self, windows: np.ndarray, xp: ModuleType) -> np.ndarray:
        """Return the features of ``windows``, using the array module ``xp``: NumPy or torch."""

    def transform(self, windows: np.ndarray, context: SignalContext) -> np.ndarray:
        """Return the features of ``(n, variables, steps)`` windows."""
        return self.compute_features(windows, np)


@dataclass(frozen=True)
class CompressedWindow(ProcessExtractor):
    """The window through asinh, which is linear near 0 and logarithmic for outliers."""

    name = "window"

    def compute_features(self, windows: np.ndarray, xp: ModuleType) -> np.ndarray:
        """Return features of shape ``(n, variables, steps)``."""
        return xp.asinh(windows)


@dataclass(frozen=True)
class WindowStatistics(ProcessExtractor):
    """The mean, standard deviation, extremes, slope and roughness of each compressed variable."""

    name = "statistics"

    def compute_features(self, windows: np.ndarray, xp: ModuleType) -> np.ndarray:
        """Return features of shape ``(n, 6 * variables)``."""
        windows = xp.asinh(windows)
        statistics = [
            _compute_mean(windows, xp),
            _compute_std(windows, xp),
            xp.amin(windows, 2),
            xp.amax(windows, 2),
            _compute_slope(windows, xp),
            _compute_std(_compute_differences(windows), xp),
        ]
        return xp.concat(statistics, axis=1)


@dataclass(frozen=True)
class WindowDynamics(ProcessExtractor):
    """The level, slope, and log standard deviation at four time scales of each variable.

    A change of operating point adds a constant to each.
    """

    name = "dynamics"

    def get_layout(self, channel_count: int, window: int, context: SignalContext) -> FeatureLayout:
        """Return one block of ``channel_count`` columns for each of ``DYNAMICS_BLOCKS``."""
        shape = (len(DYNAMICS_BLOCKS), channel_count)
        return FeatureLayout(shape, dict.fromkeys(DYNAMICS_BLOCKS, channel_count))

    def compute_features(self, windows: np.ndarray, xp: ModuleType) -> np.ndarray:
        """Return features of shape ``(n, 6, variables)``."""
        step_count = windows.shape[2]
        segment_indices = np.arange(step_count) * _SLOW_SEGMENT_COUNT // step_count
        segments = np.eye(_SLOW_SEGMENT_COUNT)[segment_indices]
        segment_means = _apply_weights(windows, segments / segments.sum(axis=0), xp)
        differences = _compute_differences(windows)
        time_scales = windows, segment_means, differences, _compute_differences(differences)
        log_stds = [xp.log(_compute_std(values, xp) + STD_FLOOR) for values in time_scales]
        return xp.stack([_compute_mean(windows, xp), _compute_slope(windows, xp), *log_stds], 1)


def _compute_differences(windows: np.ndarray) -> np.ndarray:
    return windows[..., 1:] - windows[..., :-1]


def _apply_weights(windows: np.ndarray, weights: np.ndarray, xp: ModuleType) -> np.ndarray:
    # Over so short an axis, a matrix product is several times as fast as a reduction.
    products = windows.reshape(-1, windows.shape[2]) @ xp.asarray(weights, dtype=windows.dtype)
    return products.reshape(-1, windows.shape[1], *weights.shape[1:])


def _compute_mean(windows: np.ndarray, xp: ModuleType) -> np.ndarray:
    return _apply_weights(windows, np.full(windows.shape[2], 1 / windows.shape[2]), xp)


def _compute_std(windows: np.ndarray, xp: ModuleType) -> np.ndarray:
    return _compute_mean((windows - _compute_mean(windows, xp)[..., None]) ** 2, xp) ** 0.5


def _compute_slope(windows: np.ndarray, xp: ModuleType) -> np.ndarray:
    time = np.linspace(-1, 1, windows.shape[2])
    return _apply_weights(windows, time / (time @ time), xp)
