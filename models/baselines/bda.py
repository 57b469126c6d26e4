"""Balanced distribution adaptation. The original is not a deep method, so this interprets it."""

from typing import Any

from torch import Tensor

from faultshift.core.labels import UNLABELLED
from faultshift.datamodules.batch import Batch, Schema
from faultshift.models.adaptation import Adaptation, split_by_domain
from faultshift.models.losses.discrepancy import compute_conditional_mmd, compute_linear_mmd
from faultshift.models.nets.network import Output


class BDA(Adaptation):
    """Minimizes ``(1 − mu) marginal + mu conditional`` MMD, with predicted target classes.

    Args:
        schema: The feature shape and each task's classes.
        weight: Of the balanced MMD.
        mu: The conditional term's fraction of it.
    """

    def __init__(
        self, schema: Schema, weight: float = 0.001, mu: float = 0.5, **kwargs: Any
    ) -> None:
        super().__init__(schema, **kwargs)
        self.weight, self.mu = weight, mu

    def alignment(self, batch: Batch, output: Output) -> dict[str, Tensor]:
        """Return the weighted, balanced MMD of the health embedding."""
        (logits, embedding), labels = output["health"], batch.labels["health"]
        classes = labels.where(labels != UNLABELLED, logits.argmax(dim=1))
        source_classes, target_classes = split_by_domain(classes, batch)
        source, target = split_by_domain(embedding, batch)
        conditional = compute_conditional_mmd(source, source_classes, target, target_classes)
        balanced = (1 - self.mu) * compute_linear_mmd(source, target) + self.mu * conditional
        return {"mmd": self.weight * balanced}
