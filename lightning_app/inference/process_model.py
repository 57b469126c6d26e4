"""The verdict of a model on a process table."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from faultshift.core.intervals import count_samples
from faultshift.core.labels import UNKNOWN
from faultshift.core.recording import Recording
from faultshift.core.threads import use_serial_kernels
from faultshift.inference.contributions import rank_variable_contributions, sample_descriptors
from faultshift.inference.diagnosis import MIN_ASSESSED_FRACTION, Diagnosis, join_caveats
from faultshift.inference.events import compute_timeline_starts, find_events
from faultshift.inference.model import Model
from faultshift.inference.predictor import UNKNOWN_INDEX, WindowScores
from faultshift.inference.verdict import aggregate_window_scores

if TYPE_CHECKING:
    from faultshift.inference.monitoring.process_monitor import ProcessMonitor

_MIN_IMPUTATION_PENALTY = 0.1  # of the confidence: a fault may show in that variable alone
_MAX_LISTED_TRANSIENTS = 10
_CHUNK_WINDOW_COUNT = 1024
_MAX_THREAD_COUNT = 4  # more would wait for the GIL


class ProcessModel(Model):
    """Classifies overlapping windows of a table, and finds its alarms."""

    def create_monitor(self, **options: Any) -> ProcessMonitor:
        """Return a monitor with no past. Of the ``options``, it uses ``rate`` and ``encoding``."""
        # These import pandas, which loading a vibration model does not need.
        from faultshift.inference.monitoring.classifier_scorers import WindowScorer
        from faultshift.inference.monitoring.process_monitor import ProcessMonitor

        scorer = WindowScorer(self.predictor)
        return ProcessMonitor(scorer, options.get("rate"), options.get("encoding"))

    def _diagnose_windows(self, original: Recording, resampled: Recording) -> Diagnosis:
        intervals, window = resampled.contiguous_intervals, self.pipeline.window
        starts = compute_timeline_starts(intervals, window)
        scores = self._predict_timeline(resampled, starts)
        events, transients = find_events(self.predictor, resampled, starts, scores)
        diagnosis = aggregate_window_scores(self.predictor, resampled, starts, scores, events)
        reason = f"{diagnosis.reason} Alarms: {len(events) or 'none'}."
        if diagnosis.verdict == UNKNOWN and UNKNOWN in diagnosis.shares:
            anomalous = sample_descriptors(
                self.predictor, resampled, starts[scores.states == UNKNOWN_INDEX]
            )
            contributions = rank_variable_contributions(self.predictor, anomalous)
            listed = ", ".join(f"{name} ({change})" for name, change in contributions.items())
            reason += f" Furthest from healthy: {listed}."
        assessed = [(start, stop) for start, stop in intervals if stop - start >= window]
        assessed_fraction = count_samples(assessed) / count_samples(intervals)
        assessed_fraction *= 1 - original.missing_fraction
        if assessed_fraction < MIN_ASSESSED_FRACTION:
            diagnosis = replace(
                diagnosis,
                caveat=f"{1 - assessed_fraction:.0%} of its rows could not be assessed, because of "
                "missing values and gaps",
                confidence=round(diagnosis.confidence * assessed_fraction, 3),
            )
        if unusable := original.unusable_channels:
            caveat = (
                f"{', '.join(unusable)} had too many bad values, for which healthy ones were used"
            )
            penalty = max(_MIN_IMPUTATION_PENALTY, len(unusable) / len(original.channels))
            diagnosis = replace(
                diagnosis,
                caveat=join_caveats(diagnosis.caveat, caveat),
                confidence=round(diagnosis.confidence * (1 - penalty), 3),
            )
        notes = []
        if transients:
            times = ", ".join(str(event.start) for event in transients[:_MAX_LISTED_TRANSIENTS])
            notes.append(f"{len(transients)} transients were too short to be alarms: {times}.")
        return replace(diagnosis, reason=reason, notes=tuple(notes))

    def _predict_timeline(self, recording: Recording, starts: np.ndarray) -> WindowScores:
        """Return scores without descriptors, which take as much memory as ``recording`` does."""

        def predict_chunk(chunk: np.ndarray) -> WindowScores:
            scores = self.predictor.predict_windows(recording, chunk)
            return scores._replace(descriptors=np.empty((len(chunk), 0)))

        chunks = np.split(starts, range(0, len(starts), _CHUNK_WINDOW_COUNT)[1:])
        # The pools of BLAS and torch would spin against each other, which is slower than one core.
        with (
            use_serial_kernels() as thread_count,
            ThreadPoolExecutor(min(thread_count, _MAX_THREAD_COUNT)) as executor,
        ):
            results = list(executor.map(predict_chunk, chunks))
        return WindowScores(*map(np.concatenate, zip(*results, strict=True)))

    def _compute_export_input(self, recording: Recording, starts: np.ndarray) -> np.ndarray:
        return recording.extract_windows(starts, self.pipeline.window)
