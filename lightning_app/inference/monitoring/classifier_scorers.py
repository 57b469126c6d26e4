"""Classifiers, as the monitors use them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from faultshift.core.labels import UNKNOWN
from faultshift.core.recording import Modality, Recording
from faultshift.detectors.assessment import Assessment, Contribution
from faultshift.detectors.streaming import StreamState
from faultshift.detectors.stuck_sensor import StuckSensorDetector
from faultshift.inference.alarms import AlarmRule
from faultshift.inference.contributions import compute_healthy_ranges, describe_contributions
from faultshift.inference.diagnosis import Diagnosis
from faultshift.inference.events import (
    MAX_BRIDGED_GAP_WINDOWS,
    compute_alarm_probability,
    get_timeline_hop,
)
from faultshift.inference.monitoring.tracker import ScoredSamples
from faultshift.inference.predictor import UNKNOWN_INDEX, WindowPredictor
from faultshift.io.names import ChannelSelection
from faultshift.physics.bearings import Bearing

_SNAPSHOT_SECONDS = 1.0


class WindowScorer:
    """Scores the windows of a process that ``diagnose`` scores, each at its last row."""

    def __init__(self, predictor: WindowPredictor) -> None:
        pipeline, self.predictor = predictor.pipeline, predictor
        self.variables, self.window = list(pipeline.channels or ()), pipeline.window
        self.rate_hz: float | None = pipeline.rate_hz
        self.is_varying = predictor.detector_state.get_detector(StuckSensorDetector).is_nonconstant
        self.rule = replace(AlarmRule.for_classifier(self.window), latches_class=True)
        self.healthy_label = predictor.labels.healthy
        self.healthy_ranges = compute_healthy_ranges(predictor)

    def score_rows(
        self, rows: np.ndarray, gap_seconds: np.ndarray, stream: StreamState
    ) -> ScoredSamples:
        """Score the windows that end in ``rows``. A row between two repeats the earlier score."""
        window, rate_hz = self.window, self.predictor.pipeline.rate_hz
        is_complete = ~np.isnan(rows).any(axis=1)
        was_complete = stream.prepend_history("complete", is_complete, 1)[:-1]
        is_continued = is_complete & was_complete & (gap_seconds == 0)
        first_offsets = stream.count_consecutive("continued", is_continued) - (window - 1)
        is_end = (first_offsets >= 0) & (first_offsets % get_timeline_hop(window) == 0)
        ends = np.flatnonzero(is_end)

        steps = np.clip(gap_seconds * rate_hz, 1, 10 * window)[:, None]
        follows_end = stream.prepend_history("end", is_end, 1)[:-1, None]
        elapsed_rows = stream.compute_running_sum("elapsed", steps, follows_end)[:, 0] + 1
        is_reset = is_end & (elapsed_rows > MAX_BRIDGED_GAP_WINDOWS * window)

        signal = stream.prepend_history("window", rows, window - 1, np.nan)
        scores, labels = np.full(len(rows), np.nan), np.full(len(rows), UNKNOWN, object)
        descriptors = np.zeros((0, 0))
        if len(ends):
            recording = Recording(
                path="",
                signal=signal,
                rate_hz=rate_hz,
                modality=Modality.PROCESS,
                channels=tuple(self.variables),
            )
            window_scores = self.predictor.predict_windows(recording, ends)
            scores[ends] = compute_alarm_probability(window_scores)
            descriptors = window_scores.descriptors
            fault_probabilities = window_scores.probabilities.copy()
            fault_probabilities[:, self.predictor.labels.healthy_index] = -1
            faults = np.array(self.predictor.labels.classes)[fault_probabilities.argmax(axis=1)]
            labels[ends] = np.where(window_scores.states == UNKNOWN_INDEX, UNKNOWN, faults)

        def rank_contributions(index: int) -> list[Contribution]:
            window_descriptors = descriptors[ends == index]
            return describe_contributions(
                self.predictor, window_descriptors, signal[index:][:window]
            )

        shown = stream.fill_forward("score", scores[:, None], np.array(np.inf))[:, 0]
        return ScoredSamples(
            Assessment(scores, np.zeros(len(rows), bool), rank_contributions),
            labels,
            tuple(np.flatnonzero(is_reset).tolist()),
            np.where(first_offsets >= 0, shown, np.nan),
        )


class DiagnosisScorer:
    """Scores a snapshot of vibration by the fraction of its windows that are not healthy.

    Args:
        predictor: The classifier's predictor.
        diagnose_recording: The model's diagnosis of a recording.
        rpm: The shaft speed, if the user gave it.
        bearing: The bearing, if the user gave it.
        unit: The signal's unit, or an empty string.
    """

    rule = AlarmRule(
        warning_threshold=0.4, trigger_threshold=0.5, change_delay=1, latches_class=True
    )
    default_channel: ChannelSelection = None

    def __init__(
        self,
        predictor: WindowPredictor,
        diagnose_recording: Callable[[Recording], Diagnosis],
        rpm: float | None,
        bearing: Bearing | None,
        unit: str,
    ) -> None:
        pipeline, self.healthy_label = predictor.pipeline, predictor.labels.healthy
        self.channels, self.rate_hz = ["signal"], pipeline.rate_hz
        window_count = np.ceil(_SNAPSHOT_SECONDS * self.rate_hz / pipeline.window)
        self.snapshot_seconds = float(window_count * pipeline.window / self.rate_hz)
        self.min_seconds = pipeline.window / self.rate_hz
        self._diagnose_recording = diagnose_recording
        self.rpm, self.bearing, self.unit = rpm, bearing, unit

    def score_snapshot(
        self, snapshot: Recording, alarm_label: str, stream: StreamState
    ) -> ScoredSamples:
        """Score ``snapshot``. One that fails the signal-quality check has no score."""
        diagnosis = self._diagnose_recording(replace(snapshot, rpm=self.rpm, bearing=self.bearing))
        shares = dict(diagnosis.shares)
        score = 1 - shares.pop(self.healthy_label, 0) if diagnosis.shares else np.nan
        label = diagnosis.verdict
        if label == self.healthy_label:
            label = alarm_label or next(iter(shares), UNKNOWN)
        assessment = Assessment(np.array([score]), np.array([False]), lambda _: [])
        return ScoredSamples(assessment, np.array([label]))
