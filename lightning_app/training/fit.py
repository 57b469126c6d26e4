"""``fit``: training one model, and the files that it writes."""

import logging
import time
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import torch
from lightning import Callback, Trainer
from lightning.pytorch.callbacks import Checkpoint

from faultshift import conf
from faultshift.callbacks.figures import Figures
from faultshift.callbacks.last_checkpoint import LastCheckpoint
from faultshift.callbacks.postprocessing import Postprocessing, describe_model
from faultshift.callbacks.target_scores import TargetScores
from faultshift.core.atomic import write_text
from faultshift.core.errors import DivergenceError, FaultshiftError
from faultshift.core.hashing import compute_hash
from faultshift.core.intervals import TrainingIntervals, merge_training_intervals
from faultshift.core.json_file import read_json, write_json
from faultshift.core.memory import raise_allocator_thresholds
from faultshift.datamodules.healthy import HealthyData
from faultshift.datamodules.transfer import TransferData
from faultshift.inference.model_file import ModelFile
from faultshift.models.method import Method
from faultshift.training.acceptance import start_acceptance_check
from faultshift.training.anomaly import fit_anomaly_model
from faultshift.training.compatibility import (
    check_checkpoint_compatibility,
    load_weights,
    use_stored_prior,
)
from faultshift.training.config import RunConfig
from faultshift.training.hyperparameters import log_hyperparameters
from faultshift.training.run_directory import lock_run_directory
from faultshift.training.scoring import write_scores
from faultshift.training.stages import (
    PROVENANCE_NAME,
    compute_fingerprint,
    create_stage_config,
    find_or_train_stage,
)
from faultshift.training.trainer import (
    create_trainer,
    is_global_rank_zero,
    limit_training_threads,
    translate_interrupts,
    uses_one_device,
)

log = logging.getLogger(__name__)


def fit_model(run: RunConfig, callbacks: Sequence[Callback] = ()) -> Path:
    """Train, score the last epoch, and return the run's directory.

    Args:
        run: The parsed config.
        callbacks: Added to those of the config.
    """
    config, data = run.config, run.datamodule
    if isinstance(data, HealthyData):
        return fit_anomaly_model(run, callbacks)
    if (config.trainer.max_epochs or 0) < 1 and config.trainer.max_steps < 1:
        raise FaultshiftError("Set --trainer.max_epochs to 1 or more: the schedules depend on it.")
    model = run.create_model()  # so that a mistake in the settings shows before any stage trains
    trained_on, leakage = _initialize_weights(run, model), None
    if isinstance(data, TransferData):
        leakage = data.check_leakage(
            merge_training_intervals(trained_on, data.get_training_intervals())
        )
    postprocessing = Postprocessing(trained_on)
    callbacks = [postprocessing, *callbacks]
    if not is_global_rank_zero():  # the other processes of DDP only train
        directory = run.root_directory / config.name
        return _train_model(run, model, directory, callbacks, postprocessing).strategy.broadcast(
            directory
        )
    fingerprint = compute_fingerprint(run)
    with lock_run_directory(
        run.root_directory, config.name, compute_hash(fingerprint, run.yaml_text)
    ) as directory:
        write_text(directory / "config.yaml", run.yaml_text)
        trainer = _train_model(run, model, directory, callbacks, postprocessing)
        assert postprocessing.state
        calibrator, acceptance = postprocessing.state.calibrator, postprocessing.acceptance
        metrics = write_scores(
            model,
            data,
            calibrator,
            "test",
            directory,
            leakage=leakage,
            acceptance=acceptance and acceptance.to_dict(),
        )
        log_hyperparameters(run, trainer, metrics)
        provenance = {
            "fingerprint": fingerprint,
            "seconds": time.perf_counter() - run.start_time,
            "versions": {name: version(name) for name in ("faultshift", "torch", "lightning")},
        }
        write_json(directory / PROVENANCE_NAME, provenance)
    (directory / "last.ckpt").unlink(missing_ok=True)
    return trainer.strategy.broadcast(directory)


def _initialize_weights(run: RunConfig, model: Method) -> TrainingIntervals:
    """Load any ``ckpt_path`` or ``init_from`` into ``model``, and return what it was trained on."""
    is_resumed = bool(run.config.ckpt_path)
    if not (is_resumed or run.config.init_from):
        return {}
    path = Path(run.config.ckpt_path or run.config.init_from)
    file = ModelFile.from_path(_train_first_stage(run, path) if path.suffix == ".yaml" else path)
    use_stored_prior(file, run.datamodule)
    ignored = () if is_resumed else ("classes", "target", "scaling")
    check_checkpoint_compatibility(file, describe_model(model, run.datamodule), ignored)
    load_weights(file, model.load_state_dict if is_resumed else model.transfer_weights)
    return file.metadata.trained_on


def _train_first_stage(run: RunConfig, config_path: Path) -> Path:
    stage = create_stage_config(conf.find_config(config_path), run)
    directory = find_or_train_stage(stage, fit_model)
    # The stage's own duration counts once, whether it was trained now or reused.
    run.start_time += time.perf_counter() - stage.start_time
    run.start_time -= (
        read_json(directory / PROVENANCE_NAME)["seconds"] if is_global_rank_zero() else 0
    )
    run.reset_seed()  # the stage drew random numbers only if it was trained now
    return directory


def _train_model(
    run: RunConfig,
    model: Method,
    directory: Path,
    callbacks: list[Callback],
    postprocessing: Postprocessing,
) -> Trainer:
    config, last_path = run.config, directory / "last.ckpt"
    settings = run.create_trainer_settings()
    if config.trainer.enable_checkpointing is not False:
        callbacks = [*callbacks, LastCheckpoint(last_path, postprocessing)]
    if config.figures and isinstance(run.datamodule, TransferData):
        callbacks = [*callbacks, Figures(directory)]
        if not any(isinstance(callback, TargetScores) for callback in settings["callbacks"]):
            callbacks.append(TargetScores())
    elif config.figures:
        log.warning("Figures need a subclass of TransferData, so only the curves are logged.")
    raise_allocator_thresholds()
    # Deterministic mode would fill each new tensor with NaN, for debugging: 5% of a step.
    torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
    trainer = create_trainer(settings, model, directory, callbacks)
    # Under DDP, the other ranks would not know of a checkpoint in rank 0's directory.
    can_resume = uses_one_device(config.trainer) and _check_resumable(last_path)
    has_acceptance = config.acceptance and is_global_rank_zero()
    finish_acceptance_check = start_acceptance_check(run, model) if has_acceptance else lambda: None
    try:
        with translate_interrupts(), limit_training_threads(model):
            trainer.fit(
                model,
                datamodule=run.datamodule,
                ckpt_path=last_path if can_resume else config.ckpt_path,
                weights_only=True,
            )
    except DivergenceError:
        last_path.unlink(missing_ok=True)
        raise
    postprocessing.acceptance = finish_acceptance_check()
    # A ModelCheckpoint's state would put absolute paths into the model file.
    trainer.callbacks = [item for item in trainer.callbacks if not isinstance(item, Checkpoint)]  # type: ignore[attr-defined]
    trainer.save_checkpoint(directory / "model.ckpt", weights_only=False)
    return trainer


def _check_resumable(path: Path) -> bool:
    if not path.exists():
        return False
    try:
        ModelFile.from_path(path).read_state_dict()
    except FaultshiftError:
        log.warning("%s is damaged, so the run starts again.", path)
        return False
    log.warning("Resuming from %s.", path)
    return True
