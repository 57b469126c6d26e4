"""The metrics that a study file can add with ``also_score``."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from faultshift.core.errors import FaultshiftError
from faultshift.core.labels import UNLABELLED
from faultshift.datamodules.composition import Composition, CompositionKind
from faultshift.datamodules.domain import ROLES
from faultshift.evaluation.alarms import compute_alarm_metrics
from faultshift.evaluation.classification import (
    compute_class_metrics,
    compute_detection_metrics,
    compute_event_recalls,
)
from faultshift.evaluation.model_selection import ModelOutput, compute_selection_criteria
from faultshift.evaluation.open_set import compute_h_score, compute_open_set_metrics
from faultshift.evaluation.selective import count_confident_predictions
from faultshift.evaluation.verdicts import count_verdict_errors

if TYPE_CHECKING:
    from faultshift.study.trial_result import TrialResult

type Scores = dict[str, dict[str, float]]
"""Values by task and metric."""

_MAX_SELECTION_WINDOWS = 2000  # training windows of each domain


def score_fault_detection(result: TrialResult) -> Scores:
    """Return the metrics of the task ``abnormal``: the healthy class against any other."""
    labels, predicted = result.predictions["label"], result.predictions["predicted"]
    return {"abnormal": compute_detection_metrics(labels, predicted, result.labels.healthy)}


def score_events(result: TrialResult) -> Scores:
    """Return the recall of each label in each recording, for recordings of one event each."""
    return {"health": compute_event_recalls(result.predictions)}


def score_unseen_class(result: TrialResult) -> Scores:
    """Return how well the novelty score separates a withheld class from the known classes."""
    is_unseen = ~result.predictions["label"].isin(result.labels.classes).to_numpy()
    if is_unseen.all() or not is_unseen.any():
        raise FaultshiftError(
            "To score `unknown`, set data.withhold to one of the target's classes."
        )
    novelty, table = result.compute_novelty(), result.predictions
    h_score = compute_h_score(novelty, is_unseen, (table["label"] == table["predicted"]).to_numpy())
    return {"health": compute_open_set_metrics(novelty, is_unseen) | {"h_score": h_score}}


def score_alarms(result: TrialResult) -> Scores:
    """Return the metrics of the alarms that ``diagnose`` raises in the target's test rows."""
    pipeline = result.predictor.pipeline
    timelines = result.find_alarms()
    return {"health": compute_alarm_metrics(timelines, pipeline.window, pipeline.rate_hz)}


def score_robustness(result: TrialResult) -> Scores:
    """Return the scores and the counts (``count/NAME``) that the robustness tables pool."""
    table, healthy = result.predictions, result.labels.healthy
    is_known = table["label"].isin(result.labels.classes)
    scores = {}
    if len(known := table[is_known]):
        metrics = compute_class_metrics(known["label"], known["predicted"])
        scores["known_balanced_accuracy"] = metrics["balanced_accuracy"]
    if len(predicted := table["predicted"][table["label"] == healthy]):
        scores["healthy_recall"] = 100 * float((predicted == healthy).mean())
    if source_metrics := result.metrics["source"].get("health"):
        scores["source_balanced_accuracy"] = source_metrics["balanced_accuracy"]
    counts = count_confident_predictions(table)
    kind = Composition.from_text(result.trial.overrides.get("data.composition", "all")).kind
    if kind in (CompositionKind.HEALTHY_ONLY, CompositionKind.ONE_FAULT):
        counts |= count_verdict_errors(result.diagnose_files(set(table["label"])), healthy)
    elif kind is CompositionKind.UNSEEN_FAULT:
        counts |= count_verdict_errors(result.diagnose_files({*table["label"][~is_known]}), healthy)
    return {"health": scores | {f"count/{name}": count for name, count in counts.items()}}


def score_selection_criteria(result: TrialResult) -> Scores:
    """Return each criterion as ``selection/NAME``. No test window or hidden label is read."""
    validation = result.data.get_subset("source", "val")
    labels = validation.labels["health"][validation.indices]
    validation = replace(validation, indices=validation.indices[labels != UNLABELLED])
    if not len(validation.indices):
        raise FaultshiftError(
            "To score `selection`, the source needs validation windows. Use a shorter data.window."
        )
    training = [result.data.get_subset(role, "train") for role in ROLES]
    subsets = [validation, *(subset.sample_windows(_MAX_SELECTION_WINDOWS) for subset in training)]
    outputs = [ModelOutput(*(x.numpy() for x in result.predict_subset(s))) for s in subsets]
    criteria = compute_selection_criteria(labels[labels != UNLABELLED], *outputs)
    return {"health": {f"selection/{name}": value for name, value in criteria.items()}}


EXTRA_METRICS: dict[str, Callable[[TrialResult], Scores]] = {
    "abnormal": score_fault_detection,
    "events": score_events,
    "unknown": score_unseen_class,
    "alarms": score_alarms,
    "robustness": score_robustness,
    "selection": score_selection_criteria,
}
"""By the values of a study's ``also_score``."""
