"""Making every checkpoint a model file that ``diagnose`` opens."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from lightning import Callback, LightningModule, Trainer

from faultshift.callbacks.protocols import TrainedMethod
from faultshift.core.intervals import TrainingIntervals, merge_training_intervals
from faultshift.core.labels import LabelSet
from faultshift.datamodules.loaders import SequentialLoader, WindowSubset
from faultshift.datamodules.postprocessors import fit_postprocessors
from faultshift.datamodules.recordings import RecordingData
from faultshift.datamodules.transfer import TransferData
from faultshift.features.pipeline import FeaturePipeline
from faultshift.features.precomputed import PrecomputedInput
from faultshift.inference.acceptance import AcceptanceResult
from faultshift.inference.calibration import Calibrator
from faultshift.inference.metadata import ModelMetadata, PostprocessorState
from faultshift.inference.model_file import METADATA_KEY, read_metadata, write_metadata

log = logging.getLogger(__name__)


class Postprocessing(Callback):
    """Fits the calibrator and the detectors whenever a checkpoint is saved, and adds the metadata.

    Args:
        trained_on: What earlier training stages used, which the leakage check includes.

    Attributes:
        state: The postprocessors in the latest checkpoint.
        acceptance: A result to store in later checkpoints.
    """

    def __init__(self, trained_on: TrainingIntervals | None = None) -> None:
        self.trained_on = trained_on or {}
        self.state: PostprocessorState | None = None
        self.acceptance: AcceptanceResult | None = None
        self._data: object = None
        self._is_fitting_enabled = True

    def on_load_checkpoint(
        self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        """Take over what the resumed run had trained on."""
        if METADATA_KEY in checkpoint:
            self.trained_on = read_metadata(checkpoint).trained_on

    def on_fit_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Record the training data, and warn if no class is recognizably healthy."""
        self._data = data = trainer.datamodule  # type: ignore[attr-defined]
        if not isinstance(data, TransferData):
            return
        self.trained_on = merge_training_intervals(self.trained_on, data.get_training_intervals())
        if isinstance(data, RecordingData) and not data.label_set.is_healthy_named:
            log.warning(
                "No class is called healthy or normal, so alarms and reports compare with %r. If "
                "that is a fault, rename the healthy class or give it a `reference` row.",
                data.label_set.healthy,
            )

    @contextmanager
    def disable_fitting(self) -> Iterator[None]:
        """Within the block, save checkpoints that can only resume training, which is faster."""
        self._is_fitting_enabled = False
        try:
            yield
        finally:
            self._is_fitting_enabled = True

    def add_metadata(
        self, trainer: Trainer, model: TrainedMethod, checkpoint: dict[str, Any]
    ) -> None:
        """Write the metadata of ``model`` into ``checkpoint``."""
        data = self._data or trainer.datamodule  # type: ignore[attr-defined]
        is_fitted = self._is_fitting_enabled and trainer.is_global_zero
        self.state = None
        if is_fitted:
            state = _fit_state(model, data)
            calibrator = replace(state.calibrator, has_unknown_class=model.net.has_unknown_class)
            self.state = replace(state, calibrator=calibrator, acceptance=self.acceptance)
        metadata = describe_model(model, data)
        write_metadata(
            checkpoint, replace(metadata, trained_on=self.trained_on, postprocessors=self.state)
        )


def describe_model(model: TrainedMethod, data: object) -> ModelMetadata:
    """Return the metadata of ``model`` before training on the data module ``data``."""
    pipeline: FeaturePipeline | PrecomputedInput = PrecomputedInput(tuple(model.schema["shape"]))
    if isinstance(data, TransferData):
        pipeline = data.domains["target"].pipeline
    return ModelMetadata(
        method=type(model).__name__,
        target=data.target_name if isinstance(data, TransferData) else None,
        classes=model.schema["tasks"],
        pipeline=pipeline.to_dict(),
        network=model.net.to_dict(),
        trained_on={},
    )


def _fit_state(model: TrainedMethod, data: object) -> PostprocessorState:
    if not isinstance(data, TransferData):
        classes = model.schema["tasks"]["health"]
        calibrator = Calibrator(1.0, np.ones(len(classes)))
        return PostprocessorState(
            labels=LabelSet.from_classes(classes, classes[0]), calibrator=calibrator
        )

    def compute_logits(subset: WindowSubset) -> np.ndarray:
        logits, _ = model.predict_batches(SequentialLoader([subset]))["health"]
        return logits.numpy()

    return fit_postprocessors(compute_logits, data, model.net.is_calibrated)
