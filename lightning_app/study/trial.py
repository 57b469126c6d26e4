"""Training and scoring one trial of a study."""

import gc
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from faultshift.callbacks.figures import save_samples
from faultshift.core.errors import FaultshiftError
from faultshift.core.json_file import read_json
from faultshift.core.labels import UNLABELLED
from faultshift.core.threads import use_serial_kernels
from faultshift.datamodules.domain import ROLES
from faultshift.datamodules.loaders import SequentialLoader, WindowSubset
from faultshift.datamodules.memory_cache import enable_memory_cache
from faultshift.datamodules.postprocessors import fit_postprocessors
from faultshift.datamodules.predictions import tabulate_predictions
from faultshift.evaluation.classification import compute_task_metrics
from faultshift.inference.loading import load_predictor
from faultshift.inference.model_file import ModelFile
from faultshift.inference.predictor import WindowPredictor
from faultshift.io.csv_output import write_csv
from faultshift.models.nets.network import TaskOutput
from faultshift.study.estimators import fit_estimator, select_estimator_inputs
from faultshift.study.extra_metrics import EXTRA_METRICS, Scores
from faultshift.study.spec import Trial
from faultshift.study.trial_result import TrialResult
from faultshift.training import console, stages
from faultshift.training.config import RunConfig, format_arguments
from faultshift.training.evaluate import restore_model
from faultshift.training.fit import fit_model
from faultshift.training.run_directory import create_run_directory


def parse_trial_config(trial: Trial, directory: Path) -> RunConfig:
    """Return the run configuration of ``trial``, for a study in ``directory``."""
    output_options = {
        "name": trial.name,
        "figures": trial.has_figures,
        "acceptance": False,
        "trainer.default_root_dir": str(directory / "runs"),
        "trainer.enable_progress_bar": False,
        "trainer.enable_checkpointing": False,
    }
    # Each job would take 0.8 GB of GPU memory, and all the cores together are faster.
    default_device = "--trainer.accelerator=cpu"
    options = format_arguments(trial.overrides | output_options)
    return RunConfig([default_device, f"--config={trial.config}", *options])


def run_trial(trial: Trial, directory: Path) -> dict[str, Any]:
    """Run ``trial`` in the study ``directory``, and return the outcome for its record."""
    with _isolate_trial():
        config = parse_trial_config(trial, directory)
        result = (
            _train_estimator(trial, config) if trial.estimator else _train_method(trial, config)
        )
        if trial.is_illustrated:
            save_samples(result.data.domains["source"], result.directory)
        return {
            "scores": _compute_scores(result),
            "seconds": result.seconds,
            "folder": result.directory.relative_to(directory).as_posix(),
        }


@contextmanager
def _isolate_trial() -> Iterator[None]:
    """Silence warnings, and use one thread so that the number of jobs changes no result."""
    console.suppress_lightning_warnings()
    logging.getLogger("faultshift").setLevel(logging.ERROR)
    gc.freeze()  # so that the collection below scans this trial's objects only
    try:
        with use_serial_kernels(), enable_memory_cache():
            yield
    finally:
        gc.collect()  # a trainer's reference cycles would keep its features in memory
        gc.unfreeze()
        logging.getLogger("faultshift").setLevel(logging.NOTSET)


def _compute_scores(result: TrialResult) -> Scores:
    scores = result.metrics["target"]
    if not scores:
        raise FaultshiftError(
            f"The target {result.trial.target!r} has no labels, so a study cannot score it."
        )
    for name in result.trial.extra_metrics:
        for task, values in EXTRA_METRICS[name](result).items():
            scores.setdefault(task, {}).update(values)
    scores["health"]["leakage"] = result.metrics["leakage"]["target"]
    return scores


def _train_method(trial: Trial, config: RunConfig) -> TrialResult:
    directory = fit_model(config)
    metrics = read_json(directory / "metrics.json")
    seconds = read_json(directory / stages.PROVENANCE_NAME)["seconds"]
    load_model = cache(lambda: restore_model(config, ModelFile.from_path(directory)))
    return TrialResult(
        trial,
        directory,
        metrics,
        seconds,
        config.datamodule,
        lambda: load_predictor(directory),
        lambda subset: load_model().predict_batches(SequentialLoader([subset]))["health"],
    )


def _train_estimator(trial: Trial, config: RunConfig) -> TrialResult:
    """Fit a scikit-learn baseline to the labelled windows that the config's model would get."""
    assert trial.estimator
    data, estimators = config.datamodule, {}
    subsets, tasks = data.get_training_subsets(), data.schema["tasks"]
    select_inputs = partial(select_estimator_inputs, trial.estimator, data.domains["source"].layout)
    features = np.concatenate([subset.features[subset.indices] for subset in subsets])
    for task, classes in tasks.items():
        labels = np.concatenate([subset.labels[task][subset.indices] for subset in subsets])
        is_labelled, start_time = labels != UNLABELLED, time.perf_counter()
        estimators[task], fit_seconds = fit_estimator(
            trial.estimator,
            trial.seed,
            classes,
            select_inputs(features[is_labelled]),
            labels[is_labelled],
        )
        config.start_time -= fit_seconds - (time.perf_counter() - start_time)  # a reused fit counts

    def predict_probabilities(task: str, values: np.ndarray) -> np.ndarray:
        probabilities, estimator = np.zeros((len(values), len(tasks[task]))), estimators[task]
        if len(values):
            probabilities[:, estimator.classes_] = estimator.predict_proba(select_inputs(values))
        return probabilities

    def compute_logits(values: np.ndarray) -> np.ndarray:
        return np.log(predict_probabilities("health", values) + 1e-9)

    def predict_subset(subset: WindowSubset) -> TaskOutput:
        values = np.asarray(subset.features[subset.indices])
        return TaskOutput(*map(torch.tensor, (compute_logits(values), select_inputs(values))))

    def create_predictor() -> WindowPredictor:
        state = fit_postprocessors(lambda subset: predict_subset(subset).logits.numpy(), data)
        pipeline = data.domains["target"].pipeline
        return WindowPredictor.from_state(pipeline, compute_logits, state)

    tables = {}
    for role in ROLES:
        domain = data.domains[role]
        values = domain.features[indices := domain.get_indices("test")]
        probabilities = {task: predict_probabilities(task, values) for task in tasks}
        tables[role] = tabulate_predictions(
            probabilities, domain.ground_truth.iloc[indices], data.schema
        )
    directory = create_run_directory(config.root_directory, trial.name)
    write_csv(tables["target"], directory / "predictions.csv")
    metrics: dict[str, Any] = {role: compute_task_metrics(table) for role, table in tables.items()}
    metrics["leakage"] = data.check_leakage(data.get_training_intervals())
    seconds = time.perf_counter() - config.start_time
    return TrialResult(trial, directory, metrics, seconds, data, create_predictor, predict_subset)
