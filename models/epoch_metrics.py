"""Metrics that accumulate over an epoch, since logging every step costs more than the step."""

from collections import defaultdict

import pandas as pd
import torch
from torch import Tensor

from faultshift.core.labels import UNLABELLED
from faultshift.evaluation.classification import compute_class_metrics


class EpochMetrics:
    """The running values of one stage: ``train``, ``val`` or ``test``."""

    def __init__(self) -> None:
        self._values: defaultdict[str, list[Tensor]] = defaultdict(list)
        self._predictions: defaultdict[str, list[Tensor]] = defaultdict(list)

    def add_value(self, name: str, value: Tensor) -> None:
        """Count the scalar ``value`` towards the mean of the metric ``name``."""
        self._values[name].append(value.detach())

    def add_predictions(self, task: str, logits: Tensor, labels: Tensor) -> None:
        """Count ``(n, classes)`` logits and ``(n,)`` labels towards the macro F1 of ``task``."""
        self._predictions[task].append(torch.stack([logits.argmax(dim=1), labels]))

    def pop_results(self) -> dict[str, float]:
        """Return each mean and each ``TASK_f1`` in percent, and start a new epoch."""
        results = {name: torch.stack(x).float().mean().item() for name, x in self._values.items()}
        for task, batches in self._predictions.items():
            pairs = torch.cat(batches, dim=1).cpu().numpy()
            predicted, labels = map(pd.Series, pairs[:, pairs[1] != UNLABELLED])
            if len(labels):
                results[f"{task}_f1"] = compute_class_metrics(labels, predicted)["macro_f1"]
        self._values.clear()
        self._predictions.clear()
        return results
