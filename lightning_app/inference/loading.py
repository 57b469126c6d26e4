"""``faultshift.load``: a trained model, from its file alone."""

from __future__ import annotations  # so that `inspect.signature` imports no lazy name

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from faultshift.core.custom_objects import CustomObjects
from faultshift.core.errors import FaultshiftError
from faultshift.core.hashing import compute_hash
from faultshift.core.recording import Modality
from faultshift.features.pipeline import FeaturePipeline
from faultshift.features.precomputed import PrecomputedInput
from faultshift.features.registry import restore_extractor
from faultshift.inference.model import Model
from faultshift.inference.model_file import ModelFile, StoredNetwork, find_model_file, report_damage
from faultshift.inference.precomputed_model import PrecomputedModel
from faultshift.inference.predictor import WindowPredictor
from faultshift.inference.process_model import ProcessModel
from faultshift.inference.vibration_model import VibrationModel

if TYPE_CHECKING:
    from faultshift.inference.anomaly_model import AnomalyModel

_MODEL_CLASSES: dict[Modality, type[Model]] = {
    Modality.VIBRATION: VibrationModel,
    Modality.PROCESS: ProcessModel,
}


def load(
    checkpoint: str | PathLike[str], custom_objects: CustomObjects = ()
) -> Model | AnomalyModel | PrecomputedModel:
    """Open a model. No code in the file is run, and nothing that it names is imported.

    Args:
        checkpoint: A ``model.ckpt``, or the run directory that holds it.
        custom_objects: The model's backbone, network or feature extractor classes, if they are
            from outside faultshift. An instance may stand for its class.
    """
    model = _open_model(Path(checkpoint), list(custom_objects))
    if isinstance(model, Model):
        model.load_network()
    return model


def load_recording_model(checkpoint: Path, is_lazy: bool = False) -> Model | AnomalyModel:
    """Return the model at ``checkpoint``, which must be able to read recordings.

    If ``is_lazy``, torch is imported after the first input is parsed, so that the memory of the
    two does not add up. Any error in the weights then shows in that diagnosis.
    """
    model = _open_model(checkpoint, []) if is_lazy else load(checkpoint)
    return model.diagnose() if isinstance(model, PrecomputedModel) else model


def _open_model(
    checkpoint: Path, custom_objects: CustomObjects
) -> Model | AnomalyModel | PrecomputedModel:
    file = ModelFile.from_path(checkpoint, needs_network=False)
    if not file.metadata.network:
        from faultshift.inference.anomaly_model import AnomalyModel  # imports pandas

        with report_damage(file.path):
            return AnomalyModel.from_metadata(file.metadata)
    network, stored = StoredNetwork(file, custom_objects), file.metadata.pipeline
    with report_damage(file.path):
        if not (state := file.metadata.postprocessors):
            raise FaultshiftError("it is from an unfinished run. Give that run's model.ckpt.")
        if stored["modality"]:
            pipeline = FeaturePipeline.from_dict(stored, restore_extractor(stored, custom_objects))
            predictor = WindowPredictor.from_state(pipeline, network.compute_logits, state)
            return create_model(predictor, network)
        precomputed_input = PrecomputedInput.from_dict(stored)
    return PrecomputedModel(precomputed_input, state.calibrator, network.torch_module)


def load_predictor(checkpoint: Path) -> WindowPredictor:
    """Return the predictor of the classifier at ``checkpoint``."""
    model = load_recording_model(checkpoint)
    assert isinstance(model, Model)
    return model.predictor


def compute_model_hash(checkpoint: Path) -> str:
    """Return a hash of the content of the model file ``checkpoint``."""
    return compute_hash(np.fromfile(find_model_file(checkpoint), np.uint8))


def create_model(predictor: WindowPredictor, network: StoredNetwork | None = None) -> Model:
    """Return the ``Model`` for the modality of ``predictor``, whose classifier is ``network``."""
    return _MODEL_CLASSES[predictor.pipeline.modality](predictor, network)
