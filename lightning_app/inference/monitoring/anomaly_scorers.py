"""Healthy-only detectors, as the monitors use them."""

from dataclasses import dataclass, replace

import numpy as np

from faultshift.core.errors import FaultshiftError
from faultshift.core.labels import UNKNOWN
from faultshift.core.recording import Recording
from faultshift.detectors.limits import CLEAR_RATIO
from faultshift.detectors.residual import ResidualDetector
from faultshift.detectors.spectral import CONFIRMING_SNAPSHOTS, MIN_CYCLE_SECONDS, SpectralDetector
from faultshift.detectors.streaming import StreamState
from faultshift.inference.alarms import AlarmRule
from faultshift.inference.monitoring.tracker import ANOMALY, HEALTHY, ScoredSamples
from faultshift.inference.rule import diagnose_blocks
from faultshift.io.names import ChannelSelection
from faultshift.physics.bearings import Bearing
from faultshift.physics.findings import UNNAMED_FAULT

ROW_RULE = AlarmRule(warning_threshold=CLEAR_RATIO, trigger_threshold=1)
"""The alarm of a process. Its score is already an average over rows, so it needs no delay."""

_MIN_RENAMING_CONFIDENCE = 0.9


def create_snapshot_rule(snapshot_seconds: float) -> AlarmRule:
    """Return the alarm rule for vibration snapshots of ``snapshot_seconds``."""
    is_cycle = snapshot_seconds >= MIN_CYCLE_SECONDS
    return AlarmRule(
        warning_threshold=1 if is_cycle else CLEAR_RATIO,
        trigger_threshold=1,
        on_delay=0 if is_cycle else CONFIRMING_SNAPSHOTS - 1,
        change_delay=0,
        latches_class=True,
    )


class ResidualScorer:
    """Scores the rows of a process with ``detector``."""

    rule, healthy_label = ROW_RULE, HEALTHY

    def __init__(self, detector: ResidualDetector) -> None:
        self.detector, self.variables, self.rate_hz = detector, detector.variables, detector.rate_hz
        self.healthy_ranges = detector.compute_healthy_ranges()
        self.is_varying = detector.is_monitored.copy()
        self.is_varying[detector.is_monitored] = np.isfinite(detector.standstill.stuck_rows)

    def score_rows(
        self, rows: np.ndarray, gap_seconds: np.ndarray, stream: StreamState
    ) -> ScoredSamples:
        """Score the next ``rows``. An alarm continues across a gap."""
        assessment = self.detector.assess_rows(rows, gap_seconds > 0, stream)
        return ScoredSamples(assessment, np.full(len(rows), ANOMALY))


@dataclass
class SpectralScorer:
    """Scores snapshots of vibration, and names an anomaly by envelope analysis if it can.

    Attributes:
        detector: The fitted detector.
        default_channel: The selection with which its history was read.
        rpm: The nominal shaft speed. Without it or a tachometer, no fault is named.
        bearing: The bearing's geometry, if it is known.
    """

    detector: SpectralDetector
    default_channel: ChannelSelection = None
    rpm: float | None = None
    bearing: Bearing | None = None

    def __post_init__(self) -> None:
        self.channels, self.rate_hz = self.detector.channels, self.detector.rate_hz
        self.snapshot_seconds = self.detector.snapshot_samples / self.rate_hz
        self.min_seconds = self.snapshot_seconds * (self.snapshot_seconds < MIN_CYCLE_SECONDS)
        self.unit = self.detector.unit
        self.rule, self.healthy_label = create_snapshot_rule(self.snapshot_seconds), HEALTHY

    def score_snapshot(
        self, snapshot: Recording, alarm_label: str, stream: StreamState
    ) -> ScoredSamples:
        """Score ``snapshot``. An alarm keeps ``alarm_label`` until physics gives a better name."""
        assessment, channel = self.detector.assess_snapshot(snapshot.signal, stream)
        label = alarm_label or ANOMALY
        if assessment.scores[0] >= 1:
            fault, confidence = self._name_fault(snapshot, channel)
            is_better = label == UNNAMED_FAULT or confidence >= _MIN_RENAMING_CONFIDENCE
            if fault != ANOMALY and (label == ANOMALY or (is_better and fault != UNNAMED_FAULT)):
                label = fault
        return ScoredSamples(assessment, np.array([label]))

    def _name_fault(self, snapshot: Recording, channel: int) -> tuple[str, float]:
        if not self.rpm and snapshot.tachometer is None:
            return ANOMALY, 0
        signal, names = snapshot.signal[:, channel], snapshot.channels[channel : channel + 1]
        recording = replace(
            snapshot, signal=signal, channels=names, units=(), rpm=self.rpm, bearing=self.bearing
        )
        try:
            diagnosis = diagnose_blocks([recording])
        except FaultshiftError:  # too few revolutions, or too low a rate; it is still an anomaly
            return ANOMALY, 0
        is_fault = diagnosis.verdict not in (HEALTHY, UNKNOWN)
        return diagnosis.verdict if is_fault else ANOMALY, diagnosis.confidence
