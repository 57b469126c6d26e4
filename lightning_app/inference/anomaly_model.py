"""A model that was fitted on healthy data alone."""

from dataclasses import replace
from typing import Any

from faultshift.core.errors import FaultshiftError
from faultshift.core.labels import LabelSet
from faultshift.core.validation import check_positive
from faultshift.detectors.residual import ResidualDetector
from faultshift.detectors.spectral import SpectralDetector
from faultshift.detectors.state import DETECTOR_CLASSES
from faultshift.inference.anomaly_diagnosis import diagnose_table, diagnose_vibration
from faultshift.inference.diagnosis import Diagnosis
from faultshift.inference.metadata import ModelMetadata
from faultshift.inference.monitoring.anomaly_scorers import ResidualScorer, SpectralScorer
from faultshift.inference.monitoring.process_monitor import ProcessMonitor
from faultshift.inference.monitoring.tracker import ANOMALY, HEALTHY
from faultshift.inference.monitoring.vibration_monitor import VibrationMonitor
from faultshift.io.reader import Source
from faultshift.physics.bearings import Bearing, resolve_bearing


class AnomalyModel:
    """Reports ``healthy``, ``anomaly``, a bearing fault that physics names, or ``unknown``.

    Args:
        detector: The fitted detector.
        channel: The vibration channels that its history was read with.
        rpm: The nominal shaft speed in that history, if it was given.
        bearing: The bearing, if it was given.
    """

    labels = LabelSet((HEALTHY, ANOMALY), healthy_index=0)
    predictor = None  # the detector scores a sequence, and not each window by itself

    def __init__(
        self,
        detector: ResidualDetector | SpectralDetector,
        channel: list[str] | None = None,
        rpm: float | None = None,
        bearing: str | None = None,
    ) -> None:
        self.detector, self.channel, self.rpm, self.bearing = detector, channel, rpm, bearing
        self.classes = list(self.labels.classes)

    def to_metadata(self, method: str) -> ModelMetadata:
        """Return the metadata of a model file, which has no network. ``method`` fitted it."""
        return ModelMetadata(
            method=method,
            target=None,
            classes={"health": self.classes},
            pipeline={
                "detector": self.detector.name,
                "detector_version": self.detector.version,
                "detector_state": self.detector.get_state(),
                "machine": {"channel": self.channel, "rpm": self.rpm, "bearing": self.bearing},
            },
            network=None,
            trained_on={},
        )

    @classmethod
    def from_metadata(cls, metadata: ModelMetadata) -> AnomalyModel:
        """Invert ``to_metadata``."""
        stored = metadata.pipeline
        detector_class = DETECTOR_CLASSES[stored["detector"]]
        assert issubclass(detector_class, ResidualDetector | SpectralDetector)
        if stored["detector_version"] != detector_class.version:
            raise FaultshiftError(
                f"it needs version {stored['detector_version']} of the {detector_class.name} "
                f"detector, not {detector_class.version}. Upgrade faultshift."
            )
        return cls(detector_class.from_state(stored["detector_state"]), **stored["machine"])

    def create_monitor(
        self,
        *,
        rate: float | None = None,
        encoding: str | None = None,
        rpm: float | None = None,
        bearing: str | Bearing | None = None,
        unit: str | None = None,
        **options: Any,
    ) -> ProcessMonitor | VibrationMonitor:
        """Return a monitor with no past.

        Args:
            rate: Samples a second, where the input does not state that. By default, the model's.
            encoding: The encoding of text files; None detects it.
            rpm: The nominal shaft speed, with which physics names a fault. By default, the model's.
            bearing: The bearing's name or geometry. By default, the model's.
            unit: The unit of the vibration, which must be that of the history.
            **options: For vibration, ``channel`` and ``tachometer``.
        """
        detector = self.detector
        if isinstance(detector, ResidualDetector):
            return ProcessMonitor(ResidualScorer(detector), rate, encoding)
        check_positive(rpm=rpm)
        if unit and detector.unit and unit != detector.unit:
            raise FaultshiftError(
                f"unit is {unit!r}, but the model's history was in {detector.unit!r}. Convert the "
                "signal, or fit a model on such files."
            )
        scorer = SpectralScorer(
            replace(detector, unit=unit or detector.unit),
            self.channel,
            rpm or self.rpm,
            resolve_bearing(bearing or self.bearing),
        )
        return VibrationMonitor(scorer, rate, encoding=encoding, **options)

    def diagnose(self, source: Source, **options: Any) -> Diagnosis:
        """Return the verdict on a file, an array or a DataFrame, by itself.

        Args:
            source: The path or the samples.
            **options: Those of ``create_monitor``.
        """
        if options.pop("machine_group", None):
            raise FaultshiftError("--machine-group is for a diagnosis with no --model.")
        monitor = self.create_monitor(**options)
        if isinstance(monitor, ProcessMonitor):
            return diagnose_table(monitor, source, self.detector.limit.budget)
        return diagnose_vibration(monitor, source)
