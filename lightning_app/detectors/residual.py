"""The healthy-only detector for processes: control charts on autoregression residuals."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import compress
from typing import Any, ClassVar, Self

import numpy as np

from faultshift.core.errors import FaultshiftError
from faultshift.detectors.assessment import Assessment
from faultshift.detectors.autoregression import (
    CONTEXT_ROWS,
    RESIDUAL_KIND_COUNT,
    ModeDynamics,
    Regression,
    clip_deviations,
)
from faultshift.detectors.control_chart import LONG_WINDOW, ControlChart
from faultshift.detectors.detector import Detector
from faultshift.detectors.level_limits import LevelLimits
from faultshift.detectors.limits import Limit, estimate_limit
from faultshift.detectors.operating_modes import OperatingModes
from faultshift.detectors.residual_evidence import HISTORY_ROWS, ResidualEvidence
from faultshift.detectors.standstill import StandstillRule, count_repeats
from faultshift.detectors.streaming import StreamState

MIN_HISTORY_ROWS = 100
CHUNK_ROWS = 256
"""The rows to pass to ``assess_rows`` at a time, so that its arrays stay in the CPU's cache."""


# After a disturbance, a variable that has returned most of the way counts as recovered for a time.
_RECOVERED_FRACTION = 0.35
_MAX_RECOVERY_FACTOR = 3
_RECOVERY_ROWS = 256


@dataclass(frozen=True)
class ResidualDetector(Detector):
    """Scores each row of a process from that row and earlier ones.

    A row is assigned to an operating mode, whose autoregression gives the residuals. The score is
    the largest control chart statistic over the limit, or else the score of a stuck sensor or of a
    level that has left the healthy range.

    Attributes:
        variables: The name of each column.
        rate_hz: The rows in a second, or None if the history had no clock.
        is_monitored: Whether each column varies in the history. The others are ignored.
        standstill: Recognizes stops and stuck sensors.
        modes: The operating modes.
        dynamics: The model of each mode.
        chart: The control chart, shared by the modes.
        limit: The chart's limit.
    """

    name: ClassVar[str] = "residual"
    version: ClassVar[int] = 1

    variables: list[str]
    rate_hz: float | None
    is_monitored: np.ndarray
    standstill: StandstillRule
    modes: OperatingModes
    dynamics: list[ModeDynamics]
    chart: ControlChart
    limit: Limit

    @classmethod
    def fit(
        cls, segments: list[np.ndarray], variables: list[str], rate_hz: float | None, budget: float
    ) -> Self:
        """Fit on a healthy history. Stops and transitions between modes are left out.

        Args:
            segments: Contiguous rows in time order, each of shape ``(n, variables)``, with no NaN.
            variables: The name of each column.
            rate_hz: The rows in a second, if that is known.
            budget: The fraction of healthy rows that may be in alarm.
        """
        rows = np.concatenate(segments, dtype=float)
        is_gap = np.concatenate([np.arange(len(segment)) == 0 for segment in segments])
        _check_row_count(len(rows))
        is_monitored = np.ptp(rows, axis=0) > 1e-9 * abs(rows).max(axis=0)
        if not is_monitored.any():
            raise FaultshiftError("Every variable is constant in the healthy history.")
        rows = rows[:, is_monitored]
        standstill = StandstillRule.fit(rows)
        is_frozen = standstill.detect_freezes(count_repeats(rows, StreamState()))
        is_stopped = is_frozen | standstill.detect_zeros(rows)
        is_running = np.convolve(is_stopped, np.ones(2 * LONG_WINDOW + 1), "same") == 0
        _check_row_count(int(is_running.sum()))
        modes = OperatingModes.fit(rows[is_running])
        mode_indices, is_between = modes.assign_rows(rows, StreamState())
        is_steady = is_running & ~is_between
        indices = np.flatnonzero(_find_context(mode_indices, is_steady, is_gap, StreamState()))
        _check_row_count(len(indices) + CONTEXT_ROWS)

        members = [mode_indices[indices] == index for index in range(len(modes.centers))]
        largest_scale = np.max([rows[indices[member]].std(axis=0) for member in members], axis=0)
        min_scale = np.maximum(0.05 * largest_scale, 1e-3 * rows.std(axis=0))
        dynamics = []
        residuals = np.empty((len(indices), RESIDUAL_KIND_COUNT * rows.shape[1]), np.float32)
        for member in members:
            model, held_out = ModeDynamics.fit(rows, indices[member], min_scale)
            dynamics.append(model)
            residuals[member] = held_out.reshape(len(held_out), -1)

        chart, scores = ControlChart.fit(residuals)
        limit = estimate_limit(scores, budget, is_standardized=True, samples_per_score=LONG_WINDOW)
        return cls(
            list(variables),
            rate_hz and float(rate_hz),
            is_monitored,
            standstill,
            modes,
            dynamics,
            chart,
            limit,
        )

    def get_state(self) -> dict[str, Any]:
        """Return the fitted parameters, as plain values and arrays."""
        return asdict(self)

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        """Restore a detector from the result of ``get_state``."""
        return cls(
            variables=state["variables"],
            rate_hz=state["rate_hz"],
            is_monitored=state["is_monitored"],
            standstill=StandstillRule(**state["standstill"]),
            modes=OperatingModes(**state["modes"]),
            dynamics=[
                ModeDynamics(**mode | {"regression": Regression(**mode["regression"])})
                for mode in state["dynamics"]
            ],
            chart=ControlChart(**state["chart"]),
            limit=Limit(**state["limit"]),
        )

    def compute_healthy_ranges(self) -> np.ndarray:
        """Return two standard deviations around the modes' means, ``(variables, 2)``, or NaN."""
        centers, scales, *_ = self._level_limits
        ranges = np.full((len(self.variables), 2), np.nan)
        ranges[self.is_monitored, 0] = (centers - 2 * scales).min(axis=0)
        ranges[self.is_monitored, 1] = (centers + 2 * scales).max(axis=0)
        return ranges

    def score_samples(self, descriptors: Any, predicted: np.ndarray | None = None) -> np.ndarray:
        """Score ``descriptors``: contiguous rows, ``(n, variables)``. ``predicted`` is unused."""
        stream = StreamState()
        chunks = np.split(descriptors, range(CHUNK_ROWS, len(descriptors), CHUNK_ROWS))
        return np.concatenate(
            [self.assess_rows(chunk, np.zeros(len(chunk), bool), stream).scores for chunk in chunks]
        )

    def assess_rows(self, rows: np.ndarray, is_gap: np.ndarray, stream: StreamState) -> Assessment:
        """Score the next rows of a stream.

        Args:
            rows: Shape ``(n, variables)``. While a variable is NaN, each of the others is checked
                against its own past only. A row that lacks most variables is not assessed.
            is_gap: Whether each row follows a gap in time.
            stream: The state from the previous call, which this call updates.
        """
        rows = rows[:, self.is_monitored].astype(float, copy=False)
        repeats = count_repeats(rows, stream)
        is_zero = self.standstill.detect_zeros(rows)
        is_stopped = is_zero | self.standstill.detect_freezes(repeats)
        is_near_stop = stream.compute_moving_maximum("stopped", is_stopped, LONG_WINDOW)
        mode_indices, is_between = self.modes.assign_rows(rows, stream)
        is_steady = ~(is_near_stop | is_between | (np.isnan(rows).mean(axis=1) > 0.5))
        has_context = _find_context(mode_indices, is_steady, is_gap, stream)
        extended = stream.prepend_history("context", rows, CONTEXT_ROWS, np.nan)
        residuals = np.zeros((len(rows), RESIDUAL_KIND_COUNT, rows.shape[1]), np.float32)
        for index, model in enumerate(self.dynamics):
            if len(members := np.flatnonzero(has_context & (mode_indices == index))):
                mode_residuals = model.compute_residuals(extended, members + CONTEXT_ROWS)
                residuals[members] = clip_deviations(mode_residuals)
        steps = np.where(has_context[:, None], rows - extended[CONTEXT_ROWS - 1 : -1], 0)

        # The charts pause over rows that cannot be assessed, but a stop flushes them with zeros.
        is_used = is_steady | is_near_stop
        evidence = self._collect_evidence(
            np.where(is_steady[:, None], rows, np.nan)[is_used],
            steps[is_used],
            residuals[is_used],
            repeats[is_used] / self.standstill.stuck_rows,
            mode_indices[is_used],
            stream,
        )
        scores = np.zeros(len(rows))
        scores[is_used] = evidence.scores.max(axis=1)
        scores[~is_steady] = np.nan
        scores[is_zero] = 0  # values that froze after a trip keep its alarm
        indices = is_used.cumsum() - 1
        return Assessment(scores, is_stopped, lambda row: evidence.rank_contributions(indices[row]))

    @cached_property
    def _level_limits(self) -> LevelLimits:
        return LevelLimits.from_dynamics(self.dynamics, self.limit.sample_count)

    def _collect_evidence(
        self,
        rows: np.ndarray,
        steps: np.ndarray,
        residuals: np.ndarray,
        stuck_scores: np.ndarray,
        mode_indices: np.ndarray,
        stream: StreamState,
    ) -> ResidualEvidence:
        flat = residuals.reshape(len(rows), RESIDUAL_KIND_COUNT * rows.shape[1])
        chart_scores = self.chart.score_residuals(flat, stream).reshape(residuals.shape).max(axis=1)
        shifts = abs(stream.compute_moving_mean("shift", residuals, LONG_WINDOW))
        shift = shifts.max(axis=1).clip(min=1e-9)
        peak_shift = stream.compute_moving_maximum("peak_shift", shift, _RECOVERY_ROWS)
        recovery = (_RECOVERED_FRACTION * peak_shift / shift).clip(1, _MAX_RECOVERY_FACTOR)

        level_scores, held_steps = self._level_limits.score_levels(
            rows, steps, mode_indices, stream
        )
        scores = np.maximum(chart_scores / (recovery * self.limit.value), level_scores)
        # A sensor that is not yet stuck must not hold an alarm through the hysteresis.
        is_stuck = stuck_scores > 1
        scores = np.maximum(scores, stuck_scores.clip(max=2) * is_stuck)
        return ResidualEvidence(
            names=list(compress(self.variables, self.is_monitored)),
            dynamics=self.dynamics,
            mode_indices=mode_indices,
            scores=scores,
            magnitudes=shifts[:, 0] + self.limit.value * scores,  # shifts order clipped scores
            is_stuck=is_stuck,
            held_steps=held_steps,
            rows=stream.prepend_history("explained_rows", rows, HISTORY_ROWS, np.nan),
        )


def _check_row_count(row_count: int) -> None:
    if row_count < MIN_HISTORY_ROWS:
        raise FaultshiftError(
            f"The healthy history is too short: it has {row_count} usable rows of a running "
            f"process. Give at least {MIN_HISTORY_ROWS}, and preferably thousands."
        )


def _find_context(
    mode_indices: np.ndarray, is_steady: np.ndarray, is_gap: np.ndarray, stream: StreamState
) -> np.ndarray:
    """Return whether each row and its context are steady, in one mode, and span no gap."""
    modes = stream.prepend_history("mode", np.where(is_steady, mode_indices, -1), 1, -1)
    is_continued = is_steady & ~is_gap & (modes[1:] == modes[:-1])
    return stream.count_consecutive("continued", is_continued) >= CONTEXT_ROWS
