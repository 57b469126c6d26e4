"""The dynamics of a process in one operating mode, and the residuals of rows under them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import fft

from faultshift.detectors.limits import split_time_blocks

LAG_COUNT = 3
CONTEXT_ROWS = LAG_COUNT + 1
"""The rows before a row that its residuals use: the lags, and one more to take differences."""

RESIDUAL_KIND_COUNT = 3

_MIN_STATIONARY_SAMPLES = 12  # with fewer independent samples, a variable's range is unknown
_MIN_TRACKED_SAMPLES = 60  # of a level's residual; with fewer, its relation may be spurious
_MIN_SET_POINT_REPEATS = 0.98  # of the rows; operators move such a variable in steps
_CROSS_PENALTY = 10  # ridge penalty on the other variables' first lag; it grows as the lag squared
_INNOVATION_SHRINKAGE = 1e-3
_LEVEL_SHRINKAGE = 3e-3
_EXTRAPOLATION_LEVEL = 4  # in standard deviations; a relation between levels is less sure beyond
_MIN_RESIDUAL_SCALE = 1e-3
_TRIMMED_FRACTION = 0.002
_MAX_FIT_DEVIATION = 8  # spikes in the history are clipped to this many standard deviations
_MAX_DEVIATION = 1e4  # in standard deviations; keeps running sums precise


def estimate_independent_samples(values: np.ndarray) -> np.ndarray:
    """Return the effective sample size of each column: rows over its autocorrelation time."""
    count = len(values)
    power = abs(fft.rfft(values - values.mean(axis=0), 2 * count, axis=0)) ** 2
    covariance = fft.irfft(power, axis=0)[:count]
    correlation = covariance / covariance[0].clip(min=1e-300)
    initial_positive = correlation * np.logical_and.accumulate(correlation > 0, axis=0)
    return count / (2 * initial_positive.sum(axis=0) - 1).clip(min=1)


def compute_trimmed_std(values: np.ndarray) -> np.ndarray:
    """Return the standard deviation of each column, with its rare spikes clipped."""
    bounds = np.quantile(values, [_TRIMMED_FRACTION, 1 - _TRIMMED_FRACTION], axis=0)
    return values.clip(*bounds).std(axis=0)


def clip_deviations(values: np.ndarray) -> np.ndarray:
    """Return standardized ``values`` with their magnitude bounded, and 0 in place of NaN."""
    clipped = values.clip(-_MAX_DEVIATION, _MAX_DEVIATION)
    clipped[np.isnan(clipped)] = 0
    return clipped


@dataclass(frozen=True)
class Regression:
    """The linear maps from standardized rows to the three kinds of residual.

    Attributes:
        own_coefficients: Of each variable on its own lags, shape ``(LAG_COUNT, variables)``.
        own_intercept: Shape ``(variables,)``.
        joint_weights: From all lags and the current row to each variable's prediction error
            given the other variables, shape ``((LAG_COUNT + 1) * variables, variables)``.
        joint_intercept: Shape ``(variables,)``.
        level_weights: From the current levels to each one's error given the others.
        level_intercept: Shape ``(variables,)``.
    """

    own_coefficients: np.ndarray
    own_intercept: np.ndarray
    joint_weights: np.ndarray
    joint_intercept: np.ndarray
    level_weights: np.ndarray
    level_intercept: np.ndarray

    @classmethod
    def fit(cls, series: np.ndarray, levels: np.ndarray) -> Self:
        """Fit a vector autoregression that is shrunk toward each variable's own autoregression.

        Args:
            series: Each row after its lags, shape ``(n, LAG_COUNT + 1, variables)``.
            levels: Each row, shape ``(n, variables)``.
        """
        variable_count, identity = levels.shape[1], np.eye(levels.shape[1])
        flat = series.reshape(len(series), -1).clip(-_MAX_FIT_DEVIATION, _MAX_FIT_DEVIATION)
        mean = flat.mean(axis=0)
        gram = (flat - mean).T @ (flat - mean)
        lags, current = slice(-variable_count), slice(-variable_count, None)

        own_gram = np.einsum("avbv->vab", gram.reshape(*series.shape[1:], *series.shape[1:]))
        own = np.linalg.solve(own_gram[:, :-1, :-1] + np.eye(LAG_COUNT), own_gram[:, :-1, -1:])
        own = own[..., 0].T
        prior = (own[:, :, None] * identity).reshape(-1, variable_count)
        penalty = _CROSS_PENALTY * np.repeat(np.arange(LAG_COUNT, 0, -1) ** 2, variable_count)
        coefficients = prior + np.linalg.solve(
            gram[lags, lags] + np.diag(penalty), gram[lags, current] - gram[lags, lags] @ prior
        )
        to_innovations = np.vstack([-coefficients, identity])
        covariance = to_innovations.T @ gram @ to_innovations / len(flat)
        joint = to_innovations @ _regress_on_others(covariance, _INNOVATION_SHRINKAGE)
        level = _regress_on_others(np.atleast_2d(np.cov(levels.T)), _LEVEL_SHRINKAGE)
        own_intercept = mean[lags] @ prior - mean[current]
        return cls(own, own_intercept, joint, -mean @ joint, level, -levels.mean(axis=0) @ level)

    def compute_residuals(self, series: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """Return shape ``(n, RESIDUAL_KIND_COUNT, variables)``, from inputs as ``fit`` takes."""
        own = series[:, -1] - (series[:, :-1] * self.own_coefficients).sum(axis=1)
        joint = series.reshape(len(series), -1) @ self.joint_weights + self.joint_intercept
        level = levels @ self.level_weights + self.level_intercept
        level /= np.sqrt(1 + (levels / _EXTRAPOLATION_LEVEL) ** 2)
        return np.stack([own + self.own_intercept, joint, level], axis=1)


def _regress_on_others(covariance: np.ndarray, shrinkage: float) -> np.ndarray:
    """Return the matrix that gives each variable's residual given all others (Hawkins, 1991)."""
    ridge = shrinkage * np.diag(covariance) + _MIN_RESIDUAL_SCALE**2
    precision = np.linalg.inv(covariance + np.diag(ridge))
    return precision / np.diag(precision)


@dataclass(frozen=True)
class ModeDynamics:
    """Gives each variable three residuals, which have unit variance on held-out healthy rows.

    They are its error given its own past; given the past and present of all variables; and, for a
    drifting variable that the others track, the error of its level given their levels. A drifting
    variable enters the first two through its differences.

    Attributes:
        center: The mean of each variable, shape ``(variables,)`` like the next five.
        scale: Its standard deviation.
        step_scale: The standard deviation of its standardized differences.
        max_step: The largest of those differences, apart from spikes. It is infinite for a set
            point or a totalizer.
        max_level: Its largest standardized deviation, apart from spikes.
        independent_counts: The effective sample size of its history.
        residual_weights: The inverse standard deviation of each residual, or 0 if it is not
            used, shape ``(RESIDUAL_KIND_COUNT, variables)``.
        regression: The fitted coefficients.
    """

    center: np.ndarray
    scale: np.ndarray
    step_scale: np.ndarray
    max_step: np.ndarray
    max_level: np.ndarray
    independent_counts: np.ndarray
    residual_weights: np.ndarray
    regression: Regression

    @property
    def is_drifting(self) -> np.ndarray:
        """Whether each variable moves too slowly for the history to show its range."""
        return self.independent_counts < _MIN_STATIONARY_SAMPLES

    @classmethod
    def fit(
        cls, history: np.ndarray, indices: np.ndarray, min_scale: np.ndarray
    ) -> tuple[Self, np.ndarray]:
        """Return the model, and each row's residuals from a fit without that row's block of time.

        Args:
            history: Shape ``(rows, variables)``.
            indices: The rows of this mode. The ``CONTEXT_ROWS`` before each are of this mode too.
            min_scale: A floor on the scale of each variable, which may be constant in this mode.
        """
        rows = history[indices]
        center, scale = rows.mean(axis=0), np.maximum(compute_trimmed_std(rows), min_scale)
        steps = (rows - history[indices - 1]) / scale
        step_scale = np.maximum(steps.std(axis=0), _MIN_RESIDUAL_SCALE)
        # Medians of three rows remove single spikes, and keep the steps that last.
        earlier, later = (
            np.median([history[indices - lag - age] for age in range(3)], axis=0) for lag in (1, 0)
        )
        max_step = abs(later - earlier).max(axis=0) / scale
        max_level = abs(later - center).max(axis=0) / scale
        # Neither a set point nor a totalizer has a healthy range.
        is_unbounded = (steps == 0).mean(axis=0) > _MIN_SET_POINT_REPEATS
        is_unbounded |= (steps >= 0).all(axis=0)
        max_step[is_unbounded] = np.inf
        counts = estimate_independent_samples(rows)
        is_drifting = counts < _MIN_STATIONARY_SAMPLES
        series, levels = _extract_inputs(history, indices, center, scale, step_scale, is_drifting)
        held_out = np.concatenate(
            [
                Regression.fit(
                    np.delete(series, block, axis=0), np.delete(levels, block, axis=0)
                ).compute_residuals(series[block], levels[block])
                for block in split_time_blocks(len(rows))
            ]
        )
        weights = 1 / (compute_trimmed_std(held_out) + _MIN_RESIDUAL_SCALE)
        is_tracked = estimate_independent_samples(held_out[:, 2]) >= _MIN_TRACKED_SAMPLES
        weights[2] *= is_drifting & is_tracked & ~is_unbounded
        regression = Regression.fit(series, levels)
        model = cls(center, scale, step_scale, max_step, max_level, counts, weights, regression)
        return model, held_out * weights

    def compute_level_error(self, row: np.ndarray, column: int) -> float:
        """Return how far a tracked variable of ``row`` is from what the others imply."""
        levels, regression = (row - self.center) / self.scale, self.regression
        error = levels @ regression.level_weights[:, column] + regression.level_intercept[column]
        return float(error * self.scale[column])

    def compute_residuals(self, rows: np.ndarray, indices: np.ndarray) -> np.ndarray:
        """Return shape ``(len(indices), RESIDUAL_KIND_COUNT, variables)``; NaN inputs give NaN."""
        inputs = _extract_inputs(
            rows, indices, self.center, self.scale, self.step_scale, self.is_drifting
        )
        return self.regression.compute_residuals(*inputs) * self.residual_weights


def _extract_inputs(
    rows: np.ndarray,
    indices: np.ndarray,
    center: np.ndarray,
    scale: np.ndarray,
    step_scale: np.ndarray,
    is_drifting: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the stationary series and the current levels, as ``Regression`` takes them."""
    levels = (rows - center) / scale
    series = levels.copy()
    series[1:, is_drifting] = np.diff(levels[:, is_drifting], axis=0) / step_scale[is_drifting]
    return series[indices[:, None] + np.arange(-LAG_COUNT, 1)], levels[indices]
