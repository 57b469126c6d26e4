"""``validate``, ``test`` and ``predict``, on a stored model."""

from dataclasses import replace
from pathlib import Path
from typing import Literal

from faultshift.callbacks.postprocessing import describe_model
from faultshift.core.atomic import write_text
from faultshift.core.custom_objects import ExternalClassError
from faultshift.core.errors import FaultshiftError
from faultshift.datamodules.transfer import TransferData
from faultshift.inference.model_file import ModelFile
from faultshift.io.csv_output import write_csv
from faultshift.models.method import Method
from faultshift.models.stored import StoredMethod
from faultshift.training.compatibility import (
    check_checkpoint_compatibility,
    load_weights,
    use_stored_prior,
)
from faultshift.training.config import RunConfig
from faultshift.training.run_directory import create_run_directory
from faultshift.training.scoring import predict_split, write_scores
from faultshift.training.trainer import create_trainer

_ONE_DEVICE = {"devices": 1, "num_nodes": 1, "strategy": "auto", "precision": "32-true"}
"""So that each window counts exactly once, and gets the probabilities that ``diagnose`` gives."""


def evaluate_model(run: RunConfig, command: Literal["validate", "test", "predict"]) -> Path:
    """Run ``command`` with the model at ``run``'s ``ckpt_path``, and return a new directory."""
    if not run.config.ckpt_path:
        raise FaultshiftError("Name the model: --ckpt_path RUN/model.ckpt.")
    file, data = ModelFile.from_path(Path(run.config.ckpt_path)), run.datamodule
    model, leakage = restore_model(run, file), None
    if command == "test" and isinstance(data, TransferData):
        leakage = data.check_leakage(file.metadata.trained_on)
    directory = create_run_directory(run.root_directory, run.config.name)
    write_text(directory / "config.yaml", run.yaml_text)
    calibrator = file.metadata.postprocessors.calibrator if file.metadata.postprocessors else None
    if command == "predict":
        write_csv(
            predict_split(model, data, calibrator, "target", "test"), directory / "predictions.csv"
        )
        return directory
    trainer = create_trainer(run.create_trainer_settings() | _ONE_DEVICE, model, directory, [])
    getattr(trainer, command)(model, datamodule=data, verbose=False)
    write_scores(
        model, data, calibrator, "test" if command == "test" else "val", directory, leakage=leakage
    )
    return directory


def restore_model(run: RunConfig, file: ModelFile) -> Method:
    """Return the model in ``file``, after checking that it fits the data of ``run``."""
    data = run.datamodule
    model: Method
    try:
        model = StoredMethod(file.build_network())
    except ExternalClassError:  # a config, unlike a model file, may import a class
        model = run.create_model()
        load_weights(file, model.load_state_dict)
    use_stored_prior(file, data)
    ignored = ["method"]
    if isinstance(data, TransferData) and "target" not in data.training_roles:
        ignored += ["target", "scaling"]  # it has learned nothing of any target
    expected = replace(describe_model(model, data), classes=data.schema["tasks"])
    check_checkpoint_compatibility(file, expected, ignored)
    return model
