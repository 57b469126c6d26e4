"""Minimum class confusion (Jin, Wang, Long and Wang, 2020)."""

from typing import Any

from torch import Tensor

from faultshift.core.validation import check_positive
from faultshift.datamodules.batch import Batch, Schema
from faultshift.models.adaptation import Adaptation
from faultshift.models.losses.minimax import compute_certainty_weights
from faultshift.models.nets.network import Output


class MCC(Adaptation):
    """Minimizes the correlation between different classes' probabilities on the target.

    Args:
        schema: The feature shape and each task's classes.
        weight: Of the class confusion.
        temperature: Divides the logits; 2.5 is the paper's.
    """

    def __init__(
        self, schema: Schema, weight: float = 1.0, temperature: float = 2.5, **kwargs: Any
    ) -> None:
        super().__init__(schema, **kwargs)
        check_positive(temperature=temperature)
        self.weight, self.temperature = weight, temperature

    def alignment(self, batch: Batch, output: Output) -> dict[str, Tensor]:
        """Return the weighted class confusion of the target's health."""
        logits = output["health"].logits[batch.is_target] / self.temperature
        return {"confusion": self.weight * compute_class_confusion(logits)}


def compute_class_confusion(logits: Tensor) -> Tensor:
    """Return the mean off-diagonal mass of the row-normalized ``Pᵀ W P``.

    P is the softmax of ``(n, classes)`` logits, and W gives a row the weight ``1 + exp(−entropy)``.
    """
    probabilities = logits.softmax(dim=1)
    confusion = (probabilities.T * compute_certainty_weights(logits)) @ probabilities
    return 1 - (confusion.diagonal() / confusion.sum(dim=1).clamp(min=1e-12)).mean()
