"""Limits on the levels of slow process variables, since a residual forgets a step in one."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.special import stdtrit

from faultshift.detectors.autoregression import ModeDynamics, clip_deviations
from faultshift.detectors.control_chart import SHORT_WINDOW
from faultshift.detectors.streaming import StreamState

_STEP_THRESHOLD = 8  # in standard deviations of the variable's differences
_HISTORY_MARGIN = 1.5  # over the largest step and the furthest level in the history
_HELD_STEP_LIMIT = 3  # in standard deviations of its level, like the next two
_HELD_LEVEL_LIMIT = 2
_HELD_STEP_RESET = 1
_LEVEL_TAIL_PROBABILITY = 1e-9  # of Student's t, whose degrees of freedom the history gives
_WALK_HORIZON_ROWS = 4000
_MIN_WALK_LIMIT = 10
_MAX_SLOW_STEP = 0.7  # a variable whose differences are larger than this has no slow level


class LevelLimits(NamedTuple):
    """Arrays of shape ``(modes, variables)``. The last two are in units of ``scales``."""

    centers: np.ndarray
    scales: np.ndarray
    step_thresholds: np.ndarray
    max_levels: np.ndarray

    @classmethod
    def from_dynamics(cls, dynamics: Sequence[ModeDynamics], history_rows: int) -> Self:
        """Return the limits for the ``dynamics`` of each mode, fitted on ``history_rows`` rows."""
        rows = [
            (
                model.center,
                model.scale,
                np.maximum(_STEP_THRESHOLD * model.step_scale, _HISTORY_MARGIN * model.max_step),
                _compute_max_levels(model, history_rows),
            )
            for model in dynamics
        ]
        return cls(*np.stack(rows, axis=1))

    def score_levels(
        self, rows: np.ndarray, steps: np.ndarray, mode_indices: np.ndarray, stream: StreamState
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each variable's score, and the sum of its large steps since it left its range.

        Args:
            rows: Shape ``(n, variables)``, like both results. A NaN counts as the mode's center.
            steps: The difference of each row from the previous one.
            mode_indices: The operating mode of each row.
            stream: The state from the previous call, which this call updates.
        """
        center, scale, step_threshold, max_level = (values[mode_indices] for values in self)
        levels, steps = clip_deviations((rows - center) / scale), clip_deviations(steps / scale)
        is_in_range = (abs(levels) < _HELD_STEP_RESET) & ~np.isnan(rows)
        large_steps = steps * (abs(steps) > step_threshold)
        held_steps = stream.compute_running_sum("held", large_steps, is_in_range)
        level = stream.compute_moving_mean("level", levels, SHORT_WINDOW)
        held_scores = np.minimum(
            held_steps * np.sign(level) / _HELD_STEP_LIMIT, abs(level) / _HELD_LEVEL_LIMIT
        )
        return np.maximum(abs(level) / max_level, held_scores), held_steps


def _compute_max_levels(model: ModeDynamics, history_rows: int) -> np.ndarray:
    """Return how far each slow variable may move, in standard deviations of its history.

    That is a prediction limit of Student's t, but no more than a random walk would travel.
    """
    t_limit = -stdtrit((model.independent_counts - 1).clip(1), _LEVEL_TAIL_PROBABILITY)
    walk_limit = max(_MIN_WALK_LIMIT, 4 * np.sqrt(6 * _WALK_HORIZON_ROWS / history_rows))
    limit = np.maximum(np.minimum(t_limit, walk_limit), _HISTORY_MARGIN * model.max_level)
    is_slow = model.is_drifting | (model.step_scale < _MAX_SLOW_STEP)
    return np.where(is_slow & np.isfinite(model.max_step), limit, np.inf)
