"""A trained model's interface, and what both modalities share."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from faultshift.core.errors import FaultshiftError
from faultshift.core.intervals import compute_hop_starts
from faultshift.core.recording import Recording
from faultshift.dsp.resampling import resample_recording
from faultshift.dsp.tachometer import apply_tachometer
from faultshift.inference.diagnosis import Diagnosis, join_caveats
from faultshift.inference.intake import Source, load_recording
from faultshift.inference.measurements import add_measurements
from faultshift.inference.model_file import StoredNetwork
from faultshift.inference.predictor import WindowPredictor
from faultshift.inference.rule import check_options
from faultshift.inference.segments import describe_other_states
from faultshift.io.options import ASSUMED_RATE_HZ, MIN_RATE_RATIO

if TYPE_CHECKING:
    from faultshift.inference.monitoring.process_monitor import ProcessMonitor
    from faultshift.inference.monitoring.vibration_monitor import VibrationMonitor
    from faultshift.models.nets.network import Network


class Model(ABC):
    """Turns a recording into a verdict. There is one subclass for each modality.

    Args:
        predictor: Scores windows.
        network: The predictor's classifier, if that is a torch network.
    """

    def __init__(self, predictor: WindowPredictor, network: StoredNetwork | None = None) -> None:
        self.predictor, self.profile, self._network = predictor, predictor.profile, network
        self.pipeline, self.calibrator = predictor.pipeline, predictor.calibrator
        self.labels, self.classes = predictor.labels, list(predictor.labels.classes)

    def load_network(self) -> Network | None:
        """Return any torch network. The first call builds it, and imports torch."""
        return self._network.torch_module if self._network else None

    network = property(load_network)

    def diagnose(
        self, source: Source, *, machine_group: str | None = None, **options: Any
    ) -> Diagnosis:
        """Return the verdict on a file, an array or a data frame.

        Args:
            source: The path or the samples.
            machine_group: For the ISO 20816-3 zone of vibration.
            **options: Those of ``faultshift.diagnose``. A model reads one vibration ``channel``,
                and ``rpm`` and ``bearing`` default to the target's.
        """
        check_options(options | {"machine_group": machine_group}, needs_speed=False)
        recording = self._load_recording(source, **options)
        return add_measurements(self.diagnose_recording(recording), recording, machine_group)

    def diagnose_recording(self, recording: Recording) -> Diagnosis:
        """Return the verdict on the annotated parts of ``recording``."""
        resampled, notes = self._resample_to_model_rate(recording), [*recording.notes]
        if len(resampled.signal) != len(recording.signal):
            notes.append(f"It was resampled to the model's rate, {resampled.rate_hz:g} Hz.")
        self.load_network()  # before any threads start, or are limited
        diagnosis = self._diagnose_windows(recording, resampled)
        caveats = [*describe_other_states(diagnosis), diagnosis.caveat]
        confidence = diagnosis.confidence
        if (acceptance := self.predictor.acceptance) and acceptance.is_near_chance:
            caveats.insert(0, acceptance.caveat)
            confidence = min(confidence, round(acceptance.balanced_accuracy / 100, 3))
        caveat = join_caveats(*caveats)
        return replace(
            diagnosis, confidence=confidence, caveat=caveat, notes=(*notes, *diagnosis.notes)
        )

    def features(self, source: Source, **options: Any) -> np.ndarray:
        """Return the ONNX export's input for each window. The arguments are ``diagnose``'s."""
        recording = self._resample_to_model_rate(self._load_recording(source, **options))
        window = self.pipeline.window
        starts = compute_hop_starts(recording.contiguous_intervals, window, window)
        return self._compute_export_input(recording, starts).astype(np.float32)

    @abstractmethod
    def create_monitor(self, **options: Any) -> ProcessMonitor | VibrationMonitor:
        """Return a monitor with no past. The ``options`` are those of ``diagnose``."""

    @abstractmethod
    def _diagnose_windows(self, original: Recording, resampled: Recording) -> Diagnosis: ...

    @abstractmethod
    def _compute_export_input(self, recording: Recording, starts: np.ndarray) -> np.ndarray: ...

    def _load_recording(
        self, source: Source, rate: float | None = None, **options: Any
    ) -> Recording:
        recording = load_recording(
            source,
            rate,
            variables=self.pipeline.channels,
            require_rate=self.pipeline.rate_hz != ASSUMED_RATE_HZ,
            baseline_windows=self.profile.baseline_windows,
            **options,
        )
        return apply_tachometer(recording)

    def _resample_to_model_rate(self, recording: Recording) -> Recording:
        window, rate_hz = self.pipeline.window, self.pipeline.rate_hz
        if recording.rate_hz < MIN_RATE_RATIO * rate_hz:
            raise FaultshiftError(
                f"{recording.path} is sampled at {recording.rate_hz:g} Hz, and the model needs "
                f"{rate_hz:g} Hz or more. Check the rate, or fit a model on such files too."
            )
        lengths = [stop - start for start, stop in recording.contiguous_intervals]
        longest_seconds = max(lengths, default=0) / recording.rate_hz
        if longest_seconds * rate_hz < window - 0.01:
            raise FaultshiftError(
                f"{recording.path} is too short: {longest_seconds:.4g} s without a gap, where the "
                f"model needs {window / rate_hz:.4g} s."
            )
        return resample_recording(recording, rate_hz)
