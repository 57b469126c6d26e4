"""The acceptance check: the method and a baseline, on source data that neither trained on."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from faultshift.core.errors import FaultshiftError
from faultshift.core.process_pool import start_in_background
from faultshift.core.recording import Modality
from faultshift.datamodules.holdout import hold_out_events
from faultshift.datamodules.loaders import SequentialLoader, WindowSubset
from faultshift.datamodules.recordings import RecordingData
from faultshift.evaluation.baselines import create_logistic_regression, create_random_forest
from faultshift.evaluation.classification import compute_recalls
from faultshift.features.registry import create_extractor
from faultshift.inference.acceptance import AcceptanceResult
from faultshift.models.method import Method
from faultshift.training.config import RunConfig
from faultshift.training.trainer import create_trainer

_MAX_WINDOW_COUNT = 2000  # to score, and to train the baseline on
_BASELINES = {
    Modality.VIBRATION: ("welch_linear", "welch", create_logistic_regression),
    Modality.PROCESS: ("forest", "statistics", create_random_forest),
}
_SILENT_TRAINER = {
    **{"devices": 1, "num_nodes": 1, "strategy": "auto", "callbacks": [], "logger": False},
    **{"enable_checkpointing": False, "enable_progress_bar": False, "limit_val_batches": 0},
}

log = logging.getLogger(__name__)


def start_acceptance_check(run: RunConfig, model: Method) -> Callable[[], AcceptanceResult | None]:
    """Start training the baseline, and return a function to call once ``model`` is trained.

    That function scores both on held-out source data, or returns None if there is too little.
    A method that sets ``is_refitted_for_acceptance`` is trained again without some recordings or
    events. Any other is scored as it is, on the end of each of the source's recordings.
    """
    data, held_out = run.datamodule, "the last tenth of each of the source's recordings"
    if not (isinstance(data, RecordingData) and "source" in data.training_roles):
        return lambda: None
    if model.is_refitted_for_acceptance:
        data, single_event_classes = hold_out_events(data)
        held_out = "the last third of the source's recordings or events of each class"
        if single_event_classes:
            held_out += f" (in time for {', '.join(single_event_classes)}: one event each)"
    label_set, all_labels = data.label_set, data.domains["source"].ground_truth["health"]
    train, test = (
        data.get_subset("source", split).sample_windows(_MAX_WINDOW_COUNT)
        for split in ("train", "test")
    )
    if min(all_labels.iloc[subset.indices].nunique() for subset in (train, test)) < 2:
        return lambda: None
    wait_for_baseline = start_in_background(partial(_predict_with_baseline, data, train, test))

    def finish_check() -> AcceptanceResult | None:
        scored = _refit_model(run, data) if model.is_refitted_for_acceptance else model
        if scored is None:
            return None
        logits, _ = scored.predict_batches(SequentialLoader([test]))["health"]
        predicted = np.array(label_set.classes)[logits.argmax(dim=1).numpy()]
        recalls, baseline_recalls = (
            compute_recalls(all_labels.iloc[test.indices], values).to_dict()
            for values in (predicted, wait_for_baseline())
        )
        return AcceptanceResult(
            held_out=held_out,
            chance=100 / len(label_set.classes),
            balanced_accuracy=float(np.mean([*recalls.values()])),
            healthy_recall=recalls.get(label_set.healthy),
            baseline=_BASELINES[data.modality][0],
            baseline_balanced_accuracy=float(np.mean([*baseline_recalls.values()])),
            baseline_healthy_recall=baseline_recalls.get(label_set.healthy),
        )

    return finish_check


def _refit_model(run: RunConfig, data: RecordingData) -> Method | None:
    model = run.create_model()
    settings = run.create_trainer_settings() | _SILENT_TRAINER
    try:
        create_trainer(settings, model, run.root_directory, []).fit(model, datamodule=data)
    except FaultshiftError as error:  # the main fit, with more data, has succeeded
        log.warning("Too little data is left for the acceptance check: %s", error)
        return None
    return model


def _predict_with_baseline(
    data: RecordingData, train: WindowSubset, test: WindowSubset
) -> np.ndarray:
    """Fit the baseline to the source's ``train`` windows, and return its labels for ``test``."""
    _, features, create_estimator = _BASELINES[data.modality]
    domain = data.domains["source"]
    pipeline = replace(domain.pipeline, extractor=create_extractor(features), prior=None)
    baseline = create_estimator(data.seed, list(data.label_set.classes))
    labels = domain.ground_truth["health"].iloc[train.indices]
    baseline.fit(domain.compute_features(pipeline, train.indices), labels)
    return baseline.predict(domain.compute_features(pipeline, test.indices))
