"""The healthy-only method, which is fitted in closed form."""

from typing import Any

from lightning import LightningModule

from faultshift.core.recording import Modality
from faultshift.datamodules.healthy import HealthyHistory
from faultshift.detectors.limits import check_budget
from faultshift.detectors.residual import ResidualDetector
from faultshift.detectors.spectral import SpectralDetector
from faultshift.inference.anomaly_model import AnomalyModel
from faultshift.inference.model_file import write_metadata


class AnomalyDetection(LightningModule):
    """Fits the detector of its data's modality in one training step, on a ``HealthyData``.

    Args:
        false_alarm_rate: The false-alarm budget: the fraction of healthy rows or snapshots that
            may be in alarm, such as 0.01 for 1%.

    Attributes:
        fitted_model: The result, which every checkpoint holds.
    """

    def __init__(self, false_alarm_rate: float = 0.01) -> None:
        super().__init__()
        check_budget(false_alarm_rate)
        self.false_alarm_rate = false_alarm_rate
        self.automatic_optimization = False
        self.fitted_model: AnomalyModel | None = None

    def configure_optimizers(self) -> None:
        """There is no optimizer."""

    def training_step(self, history: HealthyHistory) -> None:
        """Fit the detector and its limit on ``history``."""
        example, budget = history.example, self.false_alarm_rate
        channels = list(example.channels)
        if example.modality is Modality.PROCESS:
            rate_hz = None if example.is_rate_assumed else example.rate_hz
            self.fitted_model = AnomalyModel(
                ResidualDetector.fit(history.segments, channels, rate_hz, budget)
            )
            return
        unit = example.units[0] if len(set(example.units)) == 1 else None
        detector = SpectralDetector.fit(
            history.segments, channels, example.rate_hz, budget, unit or ""
        )
        bearing = str(example.bearing) if example.bearing else None
        self.fitted_model = AnomalyModel(detector, history.channel, example.rpm, bearing)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Make ``checkpoint`` a model file."""
        if self.fitted_model:
            write_metadata(checkpoint, self.fitted_model.to_metadata(type(self).__name__))
