"""The table of predictions, which joins a model's output with the hidden labels."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from faultshift.core.labels import UNKNOWN
from faultshift.datamodules.batch import Schema

PREDICTION_COLUMNS = ["path", "start", "task", "label", "predicted", "confidence"]


def tabulate_predictions(
    probabilities: Mapping[str, np.ndarray], ground_truth: pd.DataFrame, schema: Schema
) -> pd.DataFrame:
    """Return one row of ``PREDICTION_COLUMNS`` for each window and task.

    Args:
        probabilities: For each task, an array of shape ``(windows, classes)``. One more
            column is the class ``unknown``.
        ground_truth: The same windows' rows of ``Domain.ground_truth``.
        schema: Names the classes.
    """
    tables = [
        ground_truth.assign(
            task=task,
            label=ground_truth[task],
            predicted=np.array([*schema["tasks"][task], UNKNOWN])[values.argmax(axis=1)],
            confidence=values.max(axis=1).astype(float).round(6),
        )[PREDICTION_COLUMNS]
        for task, values in probabilities.items()
    ]
    if not tables:
        return pd.DataFrame(columns=PREDICTION_COLUMNS)
    return pd.concat(tables, ignore_index=True)
