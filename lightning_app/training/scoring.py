"""A trained model's ``predictions.csv`` and ``metrics.json``."""

import logging
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from lightning import LightningDataModule
from lightning.pytorch.utilities.model_helpers import is_overridden

from faultshift.core.json_file import write_json
from faultshift.datamodules.batch import Batch, Schema, concatenate_batches
from faultshift.datamodules.domain import ROLES, DomainRole
from faultshift.datamodules.loaders import SequentialLoader
from faultshift.datamodules.predictions import tabulate_predictions
from faultshift.datamodules.splits import Split
from faultshift.datamodules.transfer import TransferData
from faultshift.evaluation.classification import compute_task_metrics
from faultshift.inference.calibration import Calibrator
from faultshift.io.csv_output import write_csv
from faultshift.models.method import Method

log = logging.getLogger(__name__)


def predict_split(
    model: Method, data: Any, calibrator: Calibrator | None, role: DomainRole, split: Split
) -> pd.DataFrame:
    """Return the prediction table for ``split`` of the domain ``role`` in the module ``data``."""
    batches: Iterable[Batch]
    if isinstance(data, TransferData):
        domain, batches = data.domains[role], SequentialLoader([data.get_subset(role, split)])
        ground_truth = domain.ground_truth.iloc[domain.get_indices(split)]
    else:
        batches = _select_batches(data, role, split)
        ground_truth = _tabulate_labels(batches, model.schema, role)
    output = model.predict_batches(batches)
    probabilities = {task: logits.softmax(dim=1) for task, (logits, _) in output.items()}
    if output and calibrator:
        probabilities = calibrator.calibrate_output(output)
    arrays = {task: values.numpy() for task, values in probabilities.items()}
    return tabulate_predictions(arrays, ground_truth, model.schema)


def write_scores(
    model: Method,
    data: Any,
    calibrator: Calibrator | None,
    split: Split,
    directory: Path,
    **extra: Any,
) -> dict[str, Any]:
    """Write the target's predictions and both domains' metrics for ``split`` to ``directory``.

    Returns:
        The metrics, with those entries of ``extra`` that are not None.
    """
    tables = {role: predict_split(model, data, calibrator, role, split) for role in ROLES}
    labels = tables["target"].query("task == 'health'")["label"].dropna()
    if unseen := set(labels) - set(model.schema["tasks"]["health"]):
        log.warning(
            "The model was not trained on %s, so those windows of the target count as errors.",
            ", ".join(sorted(unseen)),
        )
    metrics: dict[str, Any] = {role: compute_task_metrics(tables[role]) for role in ROLES}
    metrics |= {name: value for name, value in extra.items() if value is not None}
    write_csv(tables["target"], directory / "predictions.csv")
    write_json(directory / "metrics.json", metrics)
    return metrics


def _select_batches(data: LightningDataModule, role: DomainRole, split: Split) -> list[Batch]:
    """Return one domain's windows from any data module's ``val`` or ``test`` loader."""
    if not is_overridden(f"{split}_dataloader", data, LightningDataModule):
        return []
    data.setup("test" if split == "test" else "validate")
    loader = getattr(data, f"{split}_dataloader")()
    batches = (batch.select_rows(batch.is_target == (role == "target")) for batch in loader)
    return [batch for batch in batches if len(batch.indices)]


def _tabulate_labels(batches: list[Batch], schema: Schema, role: DomainRole) -> pd.DataFrame:
    if not batches:
        return pd.DataFrame()
    windows = concatenate_batches(batches)
    labels = {
        task: pd.Series(classes).reindex(windows.labels[task].numpy()).to_numpy()
        for task, classes in schema["tasks"].items()
    }
    return pd.DataFrame({"path": role, "start": np.asarray(windows.indices), **labels})
