"""A model that was trained on precomputed features."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from faultshift.core.errors import FaultshiftError
from faultshift.core.labels import UNKNOWN
from faultshift.features.precomputed import PrecomputedInput
from faultshift.inference.calibration import Calibrator

if TYPE_CHECKING:
    from faultshift.models.nets.network import Network

_BATCH_SIZE = 256


@dataclass(frozen=True)
class PrecomputedModel:
    """Classifies arrays like those that it was trained on. It cannot read recordings.

    Attributes:
        pipeline: Reshapes and scales the arrays.
        calibrator: Calibrates the health task.
        network: The trained network.
    """

    pipeline: PrecomputedInput
    calibrator: Calibrator
    network: Network

    @property
    def classes(self) -> list[str]:
        """The health classes, in the order of the probabilities."""
        classes = self.network.settings["schema"]["tasks"]["health"]
        return [*classes, UNKNOWN] if self.calibrator.has_unknown_class else classes

    def predict_probabilities(self, features: ArrayLike) -> dict[str, np.ndarray]:
        """Return each task's ``(n, classes)`` probabilities for ``(n, ...)`` features."""
        import torch

        inputs = torch.tensor(self.pipeline.transform(np.asarray(features))).float()
        with torch.inference_mode():
            batches = [
                self.calibrator.calibrate_output(self.network(batch))
                for batch in inputs.split(_BATCH_SIZE)
            ]
        return {task: torch.cat([batch[task] for batch in batches]).numpy() for task in batches[0]}

    def diagnose(self, *args: Any, **kwargs: Any) -> NoReturn:
        """Reject any recording, since the way from its samples to the features is not known."""
        raise FaultshiftError(
            "The model was trained on precomputed features, so it cannot read a recording. Use "
            "`faultshift predict`, or faultshift.load(path).predict_probabilities(features)."
        )

    create_monitor = diagnose
