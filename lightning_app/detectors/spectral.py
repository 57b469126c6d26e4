"""The healthy-only detector for vibration: rises of the condition indicators above a baseline."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from faultshift.core.errors import FaultshiftError
from faultshift.detectors.assessment import MAX_CONTRIBUTIONS, Assessment, Contribution
from faultshift.detectors.detector import Detector
from faultshift.detectors.limits import CLEAR_RATIO, Limit, estimate_limit, split_time_blocks
from faultshift.detectors.streaming import StreamState
from faultshift.features.condition_indicators import (
    BAND_COUNT,
    ENVELOPE_BANDS,
    MIN_SAMPLES,
    compute_indicators,
)

MIN_HISTORY_SNAPSHOTS = 8
CONFIRMING_SNAPSHOTS = 3
"""An alarm needs this many consecutive short snapshots, since an impulse can dominate one."""

MIN_CYCLE_SECONDS = 10
"""Snapshots of this length are whole working cycles, each of which is decisive."""

type Indicators = dict[str, np.ndarray]

_FRAME_SECONDS = 0.5
_NEIGHBOR_COUNT = 5
_MAX_BASELINE_SNAPSHOTS = 1000
_MIN_SCALE_DB = {"level": 0.3, "bands": 0.25, "envelope": 0.7, "kurtosis": 0.5}
_POOLED_SECONDS, _MAX_POOLED_SNAPSHOTS = 1.0, 9
_MAX_IMPULSE_RATIO = 2  # of a held-out score to its higher neighbor's
# A band with little of the power changes with the mounting and, over cycles, with the tooling. So
# its rise is measured over a floor, in mean band powers, but keeps a least weight.
_WEAK_BAND_DISCOUNT, _CYCLE_WEAK_BAND_DISCOUNT = (0.25, 0.5), (1, 0.25)
_HISTORY_STOP_DB = 16  # under the history's 90th percentile of the level
_STOP_DB = 10  # under the lowest level of the running machine
_MIN_ENVELOPE_FRACTION = 0.75  # of a snapshot; with fewer frames, chance peaks are higher
_DEAD_CHANNEL_SCORE = 2


@dataclass(frozen=True)
class SpectralDetector(Detector):
    """Scores a snapshot by the largest rise of an indicator over the most similar healthy ones.

    Attributes:
        channels: The name of each channel.
        unit: The signal's unit, or an empty string.
        rate_hz: The sampling rate.
        snapshot_samples: The median length of the healthy snapshots.
        baseline: Their indicators in decibels, each block ``(snapshots, channels, indicators)``.
        scales: The root mean square of their held-out deviations and of those deviations' moving
            medians, each block ``(2, 1, channels, indicators)``.
        limit: The limit on a deviation over its scale.
    """

    name: ClassVar[str] = "spectral"
    version: ClassVar[int] = 1

    channels: list[str]
    unit: str
    rate_hz: float
    snapshot_samples: int
    baseline: Indicators
    scales: Indicators
    limit: Limit

    @classmethod
    def fit(
        cls,
        snapshots: list[np.ndarray],
        channels: list[str],
        rate_hz: float,
        budget: float,
        unit: str = "",
    ) -> Self:
        """Fit on healthy ``snapshots`` in time order. Those of a stopped machine are left out.

        Args:
            snapshots: Each of shape ``(samples, channels)``.
            channels: The name of each channel.
            rate_hz: The sampling rate.
            budget: The fraction of healthy snapshots that may exceed the limit.
            unit: The signal's unit, if it is known.
        """
        snapshot_samples = int(np.median([len(snapshot) for snapshot in snapshots]))
        if snapshot_samples < MIN_SAMPLES:
            raise FaultshiftError(
                f"The snapshots have {snapshot_samples} samples; they need at least {MIN_SAMPLES}."
            )
        frame_samples = get_frame_samples(snapshot_samples, rate_hz)
        min_samples = max(frame_samples, snapshot_samples // 2)
        rows = [compute_indicators(x, frame_samples) for x in snapshots if len(x) >= min_samples]
        history = {name: np.array([row[name] for row in rows]) for name in rows[0]}
        levels = history["level"][..., 0]
        is_running = (levels > np.quantile(levels, 0.9, axis=0) - _HISTORY_STOP_DB).any(axis=1)
        history = _select_snapshots(history, is_running)
        count = int(is_running.sum())
        if count < MIN_HISTORY_SNAPSHOTS:
            raise FaultshiftError(
                f"The healthy history is too short: it has {count} snapshots of a running machine. "
                f"Give at least {MIN_HISTORY_SNAPSHOTS}, and preferably a hundred."
            )
        if not np.ptp(levels, axis=0).any() and (history["kurtosis"] < 0).all():
            raise FaultshiftError("The healthy history is a constant signal. Check --data.channel.")

        kept = np.arange(0, count, -(-count // _MAX_BASELINE_SNAPSHOTS))
        predictions = [
            _predict_indicators(others, _select_snapshots(history, index))
            for block in split_time_blocks(count)
            for others in [_select_snapshots(history, np.setdiff1d(kept, block))]
            for index in block
        ]
        expected = {name: np.array([item[name] for item in predictions]) for name in history}
        seconds = snapshot_samples / rate_hz
        deviations = _compute_deviations(history, expected, seconds, StreamState())
        scales = {name: _estimate_scales(deviations[name], _MIN_SCALE_DB[name]) for name in history}
        rises = _standardize_rises(deviations, expected, scales, seconds)
        scores = np.concatenate([*rises.values()], axis=2).max(axis=(1, 2))
        if seconds < MIN_CYCLE_SECONDS:  # a single impulse raises no alarm, and so sets no limit
            padded = np.pad(scores, 1, "reflect")
            scores = np.minimum(scores, _MAX_IMPULSE_RATIO * np.maximum(padded[:-2], padded[2:]))
        limit = estimate_limit(
            scores, budget, is_standardized=True, samples_per_score=CONFIRMING_SNAPSHOTS
        )
        baseline = _select_snapshots(history, kept)
        return cls(list(channels), unit, float(rate_hz), snapshot_samples, baseline, scales, limit)

    def get_state(self) -> dict[str, Any]:
        """Return the fitted parameters, as plain values and arrays."""
        return asdict(self)

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        """Restore a detector from the result of ``get_state``."""
        fields: dict[str, Any] = {**state, "limit": Limit(**state["limit"])}
        return cls(**fields)

    def score_samples(self, descriptors: Any, predicted: np.ndarray | None = None) -> np.ndarray:
        """Score ``descriptors``: snapshots of ``(samples, channels)``. ``predicted`` is unused."""
        stream = StreamState()
        return np.concatenate([self.assess_snapshot(x, stream)[0].scores for x in descriptors])

    def assess_snapshot(self, snapshot: np.ndarray, stream: StreamState) -> tuple[Assessment, int]:
        """Return the assessment of the next ``snapshot`` of ``stream``, and its leading channel."""
        if len(snapshot) < MIN_SAMPLES:
            return Assessment(np.array([np.nan]), np.array([False]), lambda _: []), 0
        observed = compute_indicators(
            snapshot, get_frame_samples(self.snapshot_samples, self.rate_hz)
        )
        expected = _predict_indicators(self.baseline, observed)
        fraction = min(1, len(snapshot) / self.snapshot_samples)
        seconds = self.snapshot_samples / self.rate_hz
        batch = {name: block[None] for name, block in observed.items()}
        deviations = _compute_deviations(batch, expected, seconds, stream)
        scores = {
            name: rises[0] * np.sqrt(fraction) / self.limit.value
            for name, rises in _standardize_rises(
                deviations, expected, self.scales, seconds
            ).items()
        }
        scores["envelope"] *= fraction >= _MIN_ENVELOPE_FRACTION
        is_silent = observed["level"] < self.baseline["level"].min(axis=0) - _STOP_DB
        scores = {name: block * ~is_silent for name, block in scores.items()}
        if not is_silent.all():
            scores["level"][is_silent] = _DEAD_CHANNEL_SCORE
        channel_scores = np.hstack([*scores.values()]).max(axis=1).clip(min=0)
        rank_contributions = partial(self._rank_contributions, scores, observed, expected)
        assessment = Assessment(
            channel_scores.max(keepdims=True), is_silent.all(axis=0), rank_contributions
        )
        return assessment, int(channel_scores.argmax())

    def _rank_contributions(
        self, scores: Indicators, observed: Indicators, expected: Indicators, _index: int
    ) -> list[Contribution]:
        ranked = sorted(
            (-score, name, position)
            for name, block in scores.items()
            for position, score in np.ndenumerate(block)
        )
        min_score = min(CLEAR_RATIO, -ranked[0][0])
        return [
            self._describe_indicator(
                name, at[0], at[1], observed[name].item(at), expected[name].item(at)
            )
            for score, name, at in ranked[:MAX_CONTRIBUTIONS]
            if -score >= min_score
        ]

    def _describe_indicator(
        self, block: str, channel: int, index: int, observed_db: float, expected_db: float
    ) -> Contribution:
        nyquist_hz, values = self.rate_hz / 2, np.array([observed_db, expected_db])
        if block == "kurtosis":
            name, unit, values = "kurtosis", "", 10 ** (values / 10)
        elif block == "envelope":
            low_hz, high_hz = np.multiply(ENVELOPE_BANDS[index], nyquist_hz)
            name, unit = f"envelope peak {low_hz:.0f}-{high_hz:.0f} Hz", "dB"
        else:
            low_hz, high_hz = np.array([index, index + 1]) * nyquist_hz / BAND_COUNT
            name = "RMS" if block == "level" else f"RMS {low_hz:.0f}-{high_hz:.0f} Hz"
            unit, values = self.unit, 10 ** (values / 20)
        return Contribution(
            name=f"channel {self.channels[channel]} {name}" if len(self.channels) > 1 else name,
            behavior="higher" if observed_db > expected_db else "lower",
            observed=float(values[0]),
            expected=float(values[1]),
            unit=unit,
        )


def get_frame_samples(snapshot_samples: int, rate_hz: float) -> int:
    """Return the frame of the envelope spectrum, for snapshots of ``snapshot_samples``."""
    return min(snapshot_samples, max(MIN_SAMPLES, round(_FRAME_SECONDS * rate_hz)))


def _select_snapshots(indicators: Indicators, selection: np.ndarray) -> Indicators:
    return {name: block[selection] for name, block in indicators.items()}


def _predict_indicators(baseline: Indicators, observed: Indicators) -> Indicators:
    """Return, for each channel, the mean of the healthy snapshots with the nearest band powers.

    This follows the loads and speeds that the history contains.
    """
    distances = np.square(baseline["bands"] - observed["bands"]).sum(axis=2, keepdims=True)
    nearest = distances.argsort(axis=0, kind="stable")[:_NEIGHBOR_COUNT]
    return {
        name: np.take_along_axis(block, nearest, axis=0).mean(axis=0)
        for name, block in baseline.items()
    }


def _compute_deviations(
    observed: Indicators, expected: Indicators, snapshot_seconds: float, stream: StreamState
) -> Indicators:
    """Return blocks of shape ``(2, n, channels, indicators)``, from blocks of ``n`` snapshots.

    They hold each deviation, and then its median over the last second's worth of snapshots.
    """
    count = min(_MAX_POOLED_SNAPSHOTS, round(_POOLED_SECONDS / snapshot_seconds)) | 1
    deviations = {}
    for name in observed:
        own = np.nan_to_num(observed[name] - expected[name])
        recent = sliding_window_view(stream.prepend_history(name, own, count - 1), count, axis=0)
        deviations[name] = np.array([own, np.median(recent, axis=-1)])
    return deviations


def _estimate_scales(deviations: np.ndarray, min_scale: float) -> np.ndarray:
    """A few snapshots underestimate some indicator's variance, so its block's mean is a floor."""
    variances = np.mean(deviations**2, axis=1, keepdims=True)
    return np.sqrt(np.maximum(variances, variances.mean(axis=3, keepdims=True))).clip(min=min_scale)


def _standardize_rises(
    deviations: Indicators, expected: Indicators, scales: Indicators, snapshot_seconds: float
) -> Indicators:
    """Return the larger of the two ``deviations`` over its scale. A weak band counts for less."""
    is_cycle = snapshot_seconds >= MIN_CYCLE_SECONDS
    floor_ratio, min_weight = _CYCLE_WEAK_BAND_DISCOUNT if is_cycle else _WEAK_BAND_DISCOUNT
    power = 10 ** (expected["bands"] / 10)
    floor = floor_ratio * power.mean(axis=-1, keepdims=True)
    over_floor = 10 * np.log10((power * 10 ** (deviations["bands"] / 10) + floor) / (power + floor))
    rises = deviations | {"bands": np.maximum(over_floor, min_weight * deviations["bands"])}
    return {name: (rise / scales[name]).max(axis=0) for name, rise in rises.items()}
