"""The variables behind a score of the residual detector, and how each differs from healthy."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from faultshift.detectors.assessment import MAX_CONTRIBUTIONS, Contribution
from faultshift.detectors.autoregression import ModeDynamics
from faultshift.detectors.control_chart import LONG_WINDOW, SHORT_WINDOW
from faultshift.detectors.limits import CLEAR_RATIO

HISTORY_ROWS = 2 * LONG_WINDOW
"""The rows up to a scored one from which its variables are described."""


@dataclass(frozen=True, kw_only=True)
class ResidualEvidence:
    """The detector's intermediate values for ``n`` assessed rows.

    Attributes:
        names: The monitored variables.
        dynamics: The model of each operating mode.
        mode_indices: The mode of each row, shape ``(n,)``.
        scores: Shape ``(n, variables)``, like the next three.
        magnitudes: The order in which to report the variables, the largest first.
        is_stuck: Whether a sensor is stuck.
        held_steps: From ``LevelLimits.score_levels``.
        rows: The assessed rows, after the ``HISTORY_ROWS`` that precede them.
    """

    names: Sequence[str]
    dynamics: Sequence[ModeDynamics]
    mode_indices: np.ndarray
    scores: np.ndarray
    magnitudes: np.ndarray
    is_stuck: np.ndarray
    held_steps: np.ndarray
    rows: np.ndarray

    def rank_contributions(self, index: int) -> list[Contribution]:
        """Return the variables that contribute most to the score of the assessed row ``index``."""
        history = self.rows[index + 1 : index + 1 + HISTORY_ROWS]
        scores = np.where(np.isnan(history[-1]), -1, self.scores[index])
        order = np.argsort(-self.magnitudes[index], kind="stable")
        columns = order[scores[order] >= max(0, min(CLEAR_RATIO, scores.max()))]
        return [
            self._describe_variable(index, column, history)
            for column in columns[:MAX_CONTRIBUTIONS]
        ]

    def _describe_variable(self, index: int, column: int, history: np.ndarray) -> Contribution:
        """Compare the latest of a variable's ``history`` with its healthy value."""
        model = self.dynamics[self.mode_indices[index]]
        row, history = history[-1], history[~np.isnan(history[:, column]), column]
        observed, scale = history[-1], model.scale[column]
        expected, std = model.center[column], scale
        if (weight := model.residual_weights[2, column]) and not np.isnan(row).any():
            std = scale / weight
            expected = observed - model.compute_level_error(row, column)
        elif model.is_drifting[column]:
            std = scale * min(1, model.step_scale[column] * np.sqrt(SHORT_WINDOW))
            held_step = self.held_steps[index, column] * scale
            expected = observed - held_step if held_step else np.median(history[:LONG_WINDOW])
        recent = history[-SHORT_WINDOW:]
        deviations = (recent - expected) * np.sign(observed - expected) / std
        is_shifted = (deviations[-1] > 3 or deviations.mean() > 1) and deviations.min() > -2.5
        variability = np.diff(recent).std() / np.sqrt(2) if len(recent) > 1 else 0
        healthy_variability = model.step_scale[column] * scale / np.sqrt(2)

        if self.is_stuck[index, column]:
            behavior = "frozen"
        elif is_shifted:
            behavior = "higher" if observed > expected else "lower"
        elif variability > 1.5 * healthy_variability:
            behavior, observed, expected = "more variable", variability, healthy_variability
        else:
            behavior = "inconsistent with other variables"
        return Contribution(
            name=self.names[column],
            behavior=behavior,
            observed=float(observed),
            expected=float(expected),
        )
