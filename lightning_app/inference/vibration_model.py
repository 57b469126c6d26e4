"""The verdict of a model on vibration."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from faultshift.core.errors import FaultshiftError
from faultshift.core.intervals import compute_hop_starts, subsample_evenly
from faultshift.core.labels import UNKNOWN
from faultshift.core.recording import Recording
from faultshift.core.validation import check_positive
from faultshift.detectors.signal_quality import (
    QUALITY_ISSUES,
    check_signal_quality,
    describe_clipping,
)
from faultshift.features.pipeline import FeaturePipeline
from faultshift.inference.diagnosis import Diagnosis
from faultshift.inference.model import Model
from faultshift.inference.segments import find_fault_segments
from faultshift.inference.verdict import aggregate_window_scores
from faultshift.physics.bearings import resolve_bearing

if TYPE_CHECKING:
    from faultshift.inference.monitoring.vibration_monitor import VibrationMonitor

MAX_WINDOW_COUNT = 2000
"""In one verdict. They are evenly spaced over a recording that has more."""


class VibrationModel(Model):
    """Classifies non-overlapping windows of a waveform, and checks the signal's quality."""

    def create_monitor(self, **options: Any) -> VibrationMonitor:
        """Return a monitor with no past. The ``options`` are those of ``diagnose``."""
        # These import pandas, which a diagnosis of a binary file does not need.
        from faultshift.inference.monitoring.classifier_scorers import DiagnosisScorer
        from faultshift.inference.monitoring.vibration_monitor import VibrationMonitor

        rpm, bearing, unit = (options.pop(name, None) for name in ("rpm", "bearing", "unit"))
        check_positive(rpm=rpm)
        bearing = resolve_bearing(bearing)
        scorer = DiagnosisScorer(self.predictor, self.diagnose_recording, rpm, bearing, unit or "")
        return VibrationMonitor(scorer, **options)

    def _diagnose_windows(self, original: Recording, resampled: Recording) -> Diagnosis:
        window, signal = self.pipeline.window, original.signal[:, 0]
        starts = compute_hop_starts(resampled.contiguous_intervals, window, window)
        starts = subsample_evenly(starts, MAX_WINDOW_COUNT)
        recording, predictor = self._fill_machine_settings(resampled, starts), self.predictor
        assumptions = _describe_assumptions(resampled, recording, self.pipeline)
        if assumptions:
            # The fault frequencies of another machine or speed would name the wrong part.
            detector_state = replace(predictor.detector_state, defect_signatures=None)
            predictor = replace(predictor, detector_state=detector_state)
        scores = predictor.predict_windows(recording, starts)
        events = find_fault_segments(predictor, recording, starts, scores)
        diagnosis = aggregate_window_scores(predictor, recording, starts, scores, events)
        notes, listed = describe_clipping(signal), " and ".join(assumptions)
        if assumptions and diagnosis.verdict == UNKNOWN:
            remedy = (
                f"The model's own {listed} may not apply to this machine: give the true values."
            )
            diagnosis = replace(
                diagnosis, reason=f"{diagnosis.reason} {remedy}", recording=resampled
            )
        elif assumptions:
            notes.append(
                f"It resembles the model's own machine, so it was assumed to have {listed}."
            )
        issue = check_signal_quality(signal, original.rate_hz)
        if issue and issue not in self.profile.disabled_quality_checks:
            reason = QUALITY_ISSUES[issue]
            diagnosis = replace(
                diagnosis, verdict=UNKNOWN, confidence=1.0, reason=reason, shares={}, events=[]
            )
        return replace(diagnosis, notes=tuple(notes))

    def _compute_export_input(self, recording: Recording, starts: np.ndarray) -> np.ndarray:
        recording = self._fill_machine_settings(recording, starts)
        return np.concatenate([*self.pipeline.iterate_chunks(recording, starts)])

    def _fill_machine_settings(self, recording: Recording, starts: np.ndarray) -> Recording:
        """Return ``recording`` with the target's bearing and speed, where it lacks its own."""
        if not recording.bearing:
            recording = replace(recording, bearing=resolve_bearing(self.profile.bearing))
        if self.pipeline.prior and not recording.bearing:
            raise FaultshiftError(f"{recording.path}: this model needs its --bearing.")
        if recording.rpm or not self.pipeline.needs_rpm:
            return recording
        candidates = [replace(recording, rpm=rpm) for rpm in self.profile.rpms]
        if len(candidates) == 1:
            return candidates[0]
        sampled = starts[:: len(starts) // 4 + 1]
        return min(
            candidates,
            key=lambda item: self.predictor.predict_windows(item, sampled).anomaly_score.mean(),
        )


def _describe_assumptions(
    provided: Recording, completed: Recording, pipeline: FeaturePipeline
) -> list[str]:
    """Return the options that the features depend on, and that only ``completed`` has."""
    assumptions = [f"--rpm {completed.rpm:g}"] if completed.rpm != provided.rpm else []
    if pipeline.prior and not provided.bearing:
        assumptions.append(f"--bearing {completed.bearing}")
    return assumptions
