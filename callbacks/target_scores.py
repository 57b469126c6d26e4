"""Curves that are computed from the target's hidden labels, for the researcher alone."""

from collections.abc import Iterator, Sequence
from typing import cast

import numpy as np
import pandas as pd
from lightning import Callback, LightningModule, Trainer

from faultshift.callbacks.protocols import TrainedMethod
from faultshift.callbacks.pseudo_labels import PseudoLabels
from faultshift.core.errors import FaultshiftError
from faultshift.core.labels import UNLABELLED
from faultshift.core.validation import check_range
from faultshift.datamodules.loaders import SequentialLoader
from faultshift.datamodules.transfer import TransferData
from faultshift.evaluation.classification import PRIMARY_METRICS, compute_class_metrics

type NamedValues = Iterator[tuple[str, float]]


class TargetScores(Callback):
    """Logs the target's test scores, and the accuracy of any pseudo-labels, for every epoch.

    The values go directly to the loggers, and the callback keeps none. They never enter
    ``trainer.callback_metrics``, so no method, scheduler, ``EarlyStopping`` or ``ModelCheckpoint``
    can monitor them.

    Args:
        max_window_count: A larger test split is scored on one fixed random sample of this size.
    """

    def __init__(self, max_window_count: int = 500) -> None:
        check_range(1, max_window_count=max_window_count)
        self.max_window_count = max_window_count

    def on_fit_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Reject a data module that holds no hidden labels."""
        if not isinstance(trainer.datamodule, TransferData):  # type: ignore[attr-defined]
            raise FaultshiftError("TargetScores needs a data module that is a TransferData.")

    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Log the previous epoch, whose pool was updated by a callback after this one."""
        self._log_finished_epoch(trainer, cast(TrainedMethod, pl_module))

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Log the last epoch."""
        self._log_finished_epoch(trainer, cast(TrainedMethod, pl_module))

    def _log_finished_epoch(self, trainer: Trainer, model: TrainedMethod) -> None:
        if not (trainer.current_epoch and trainer.is_global_zero):
            return
        values = dict(self._score_target(trainer, model), epoch=trainer.current_epoch - 1)
        for logger in trainer.loggers:
            logger.log_metrics(values, step=trainer.global_step - 1)

    def _score_target(self, trainer: Trainer, model: TrainedMethod) -> NamedValues:
        data, tasks = trainer.datamodule, model.schema["tasks"]  # type: ignore[attr-defined]
        ground_truth = data.domains["target"].ground_truth
        test = data.get_subset("target", "test").sample_windows(self.max_window_count)
        for task, (logits, _) in model.predict_batches(SequentialLoader([test])).items():
            labels, predicted = ground_truth[task].iloc[test.indices], logits.argmax(dim=1).numpy()
            yield from score_predictions(f"target_test/{task}", labels, predicted, tasks[task])
        for callback in trainer.callbacks:  # type: ignore[attr-defined]
            for task, pool in callback.pool.items() if isinstance(callback, PseudoLabels) else ():
                yield from score_predictions(
                    f"pool/{task}", ground_truth[task], pool.numpy(), tasks[task]
                )


def score_predictions(
    prefix: str, labels: pd.Series, predicted: np.ndarray, classes: Sequence[str]
) -> NamedValues:
    """Yield ``PREFIX_count/CLASS`` and, if a predicted window has a label, ``PREFIX_METRIC``.

    Args:
        prefix: The start of each name.
        labels: The true class name of each window, or NaN.
        predicted: An index into ``classes`` for each window, or ``UNLABELLED`` to omit the window.
        classes: The model's class names.
    """
    is_predicted = predicted != UNLABELLED
    names = pd.Series(np.take(classes, predicted[is_predicted]), labels.index[is_predicted])
    for name in classes:
        yield f"{prefix}_count/{name}", float((names == name).sum())
    if len(labels := labels[is_predicted].dropna()):
        metrics = compute_class_metrics(labels, names[labels.index])
        yield from ((f"{prefix}_{name}", metrics[name]) for name in PRIMARY_METRICS)
