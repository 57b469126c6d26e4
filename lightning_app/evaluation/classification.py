"""Classification metrics, in percent."""

import numpy as np
import pandas as pd

PRIMARY_METRICS = ("accuracy", "balanced_accuracy", "macro_f1")
CALIBRATION_BIN_COUNT = 15


def compute_task_metrics(table: pd.DataFrame) -> dict[str, dict[str, float]]:
    """Return each task's class metrics and ``ece``, over the labelled windows.

    Args:
        table: One row for each window and task, with the columns ``task``, ``label``,
            ``predicted`` and ``confidence``.
    """
    labelled = table.dropna(subset="label")
    return {
        task: compute_class_metrics(rows["label"], rows["predicted"])
        | {"ece": compute_calibration_error(rows["confidence"], rows["label"] == rows["predicted"])}
        for task, rows in labelled.groupby("task")
    }


def compute_recalls(labels: pd.Series, predicted: pd.Series | np.ndarray) -> pd.Series:
    """Return the recall in percent of each class in ``labels``, given the ``predicted`` classes."""
    return 100 * (labels == predicted).groupby(labels).mean()


def compute_class_metrics(labels: pd.Series, predicted: pd.Series) -> dict[str, float]:
    """Return ``PRIMARY_METRICS`` and ``f1/CLASS``, over the classes that occur in ``labels``.

    Args:
        labels: The true class of each window.
        predicted: The predicted class of each window, with the same index.
    """
    classes = np.sort(np.asarray(labels.unique()))
    is_label, is_predicted = (
        values.to_numpy() == classes[:, None] for values in (labels, predicted)
    )
    support, true_positives = is_label.sum(axis=1), (is_label & is_predicted).sum(axis=1)
    f1 = 200 * true_positives / (support + is_predicted.sum(axis=1))
    return {
        "accuracy": float(100 * true_positives.sum() / support.sum()),
        "balanced_accuracy": float(100 * (true_positives / support).mean()),
        "macro_f1": float(f1.mean()),
        **{f"f1/{label}": float(value) for label, value in zip(classes, f1, strict=True)},
    }


def compute_detection_metrics(
    labels: pd.Series, predicted: pd.Series, healthy: str
) -> dict[str, float]:
    """Return the class metrics of the class ``healthy`` against all others, as ``abnormal``."""
    fault = "abnormal" if healthy != "abnormal" else "fault"
    return compute_class_metrics(
        labels.where(labels == healthy, fault), predicted.where(predicted == healthy, fault)
    )


def compute_event_recalls(table: pd.DataFrame) -> dict[str, float]:
    """Return ``recall/PATH LABEL`` for each ``path`` and ``label`` in a table of predictions."""
    is_correct = table["label"] == table["predicted"]
    recalls = is_correct.groupby([table["path"], table["label"]]).mean()
    return {f"recall/{path} {label}": 100 * recall for (path, label), recall in recalls.items()}


def compute_calibration_error(confidence: pd.Series, is_correct: pd.Series) -> float:
    """Return the expected calibration error in points, over bins of equal width.

    Args:
        confidence: The probability of each window's predicted class, from 0 to 1.
        is_correct: Whether that class is the true one, with the same index.
    """
    bins = (CALIBRATION_BIN_COUNT * confidence.astype(float)).astype(int)
    bin_errors = (confidence - is_correct).groupby(bins.clip(upper=CALIBRATION_BIN_COUNT - 1)).sum()
    return float(100 * bin_errors.abs().sum() / len(is_correct))
