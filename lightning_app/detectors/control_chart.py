"""Moving-window control charts for the mean and the variance of each residual."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from faultshift.detectors.limits import split_time_blocks
from faultshift.detectors.streaming import StreamState

SHORT_WINDOW, LONG_WINDOW = 8, 32
"""In rows."""

# Each window, and where its residuals are clipped so that one spike does not hold an alarm long.
_WINDOWS = ((SHORT_WINDOW, 8), (LONG_WINDOW, 4), (2 * LONG_WINDOW, 3))
_MIN_ROWS_FOR_ALL_WINDOWS = 2000  # a shorter history has too few of the last one to calibrate it
_TAIL_QUANTILE, _TAIL_SCORE = 0.999, 3.5
_SHIFT_ALLOWANCE = 0.1  # a shift of the mean this small, in standard deviations, is not a fault
_DRIFT_INFLATION = 4  # in a short history, on a moving mean's variance beyond white noise's


@dataclass(frozen=True)
class ControlChart:
    """Standardizes the moving statistics of residuals by their values on held-out healthy rows.

    Attributes:
        columns: The indices of the residuals that are in use.
        centers: Shape ``(2, windows, 1, len(columns))``: for the mean, then for the RMS.
        scales: Of the same shape.
    """

    columns: np.ndarray
    centers: np.ndarray
    scales: np.ndarray

    @classmethod
    def fit(cls, residuals: np.ndarray) -> tuple[Self, np.ndarray]:
        """Return the chart, and each row's score on a chart fitted without its block of time.

        Args:
            residuals: Held-out residuals of unit variance, or else 0, shape ``(n, residuals)``.
        """
        columns = np.flatnonzero(residuals.any(axis=0))
        window_count = len(_WINDOWS) - (len(residuals) < _MIN_ROWS_FOR_ALL_WINDOWS)
        statistics = _compute_statistics(residuals[:, columns], window_count, StreamState())
        held_out_scores = [
            cls._from_statistics(np.delete(statistics, block, axis=2), columns)
            ._compute_z_scores(statistics[:, :, block])
            .max(axis=1, initial=0)
            for block in split_time_blocks(len(residuals))
        ]
        return cls._from_statistics(statistics, columns), np.concatenate(held_out_scores)

    @classmethod
    def _from_statistics(cls, statistics: np.ndarray, columns: np.ndarray) -> Self:
        means, root_mean_squares = statistics
        is_long_history = len(means) == len(_WINDOWS)
        inflation = 1 if is_long_history else _DRIFT_INFLATION
        noise_variance = 1 / np.array(_WINDOWS)[: len(means), :1]
        excess = ((means**2).mean(axis=1) - noise_variance).clip(min=0)
        mean_scale = np.sqrt(noise_variance + _SHIFT_ALLOWANCE**2 + inflation * excess)
        rms_scale = np.maximum(root_mean_squares.std(axis=1), np.sqrt(noise_variance / 2))
        centers = [np.zeros_like(excess), root_mean_squares.mean(axis=1)]
        scales = np.array([mean_scale, rms_scale])
        if is_long_history:  # regular spikes in one variable must not raise the limit of all
            tails = np.quantile(statistics[:, :, ::4], _TAIL_QUANTILE, axis=2) - centers
            scales = np.maximum(scales, tails / _TAIL_SCORE)
        return cls(columns, *np.array([centers, scales], statistics.dtype)[..., None, :])

    def score_residuals(self, residuals: np.ndarray, stream: StreamState) -> np.ndarray:
        """Return the largest standardized statistic of each of ``residuals``, in their shape."""
        used, scores = residuals.take(self.columns, axis=1), np.zeros_like(residuals)
        statistics = _compute_statistics(used, self.centers.shape[1], stream)
        scores[:, self.columns] = self._compute_z_scores(statistics)
        return scores

    def _compute_z_scores(self, statistics: np.ndarray) -> np.ndarray:
        """Return the largest z-score of each residual. ``statistics`` is overwritten."""
        statistics -= self.centers
        statistics /= self.scales
        return statistics.max(axis=(0, 1))


def _compute_statistics(
    residuals: np.ndarray, window_count: int, stream: StreamState
) -> np.ndarray:
    """Return the absolute mean, and the root mean square, which starts at 1.

    The shape is ``(2, windows, n, residuals)``.
    """
    statistics = np.empty((2, window_count, *residuals.shape), residuals.dtype)
    for index, (window, clip_level) in enumerate(_WINDOWS[:window_count]):
        clipped = residuals.clip(-clip_level, clip_level)
        mean = stream.compute_moving_mean(f"mean_{window}", clipped, window)
        excess_square = stream.compute_moving_mean(f"square_{window}", clipped**2 - 1, window)
        np.abs(mean, out=statistics[0, index])
        np.sqrt(abs(1 + excess_square), out=statistics[1, index])
    return statistics
