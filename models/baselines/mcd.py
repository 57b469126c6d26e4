"""Maximum classifier discrepancy (Saito, Watanabe, Ushiku and Harada, 2018)."""

from typing import Any

from torch import Tensor

from faultshift.datamodules.batch import Batch, Schema
from faultshift.models.adaptation import Adaptation
from faultshift.models.losses.classification import compute_cross_entropy
from faultshift.models.losses.reversal import reverse_gradient
from faultshift.models.nets.classifiers import MultiHeadClassifier
from faultshift.models.nets.network import Output, TaskOutput


class MCD(Adaptation):
    """Two classifiers learn to disagree on the target, and the backbone to make them agree.

    Gradient reversal does in one step what the paper does in three alternating ones.

    Args:
        schema: The feature shape and each task's classes.
        weight: Of the discrepancy.
    """

    def __init__(self, schema: Schema, weight: float = 1.0, **kwargs: Any) -> None:
        super().__init__(schema, **kwargs)
        self.weight = weight
        self.net = MultiHeadClassifier(2, **self.net.settings, backbone=kwargs.get("backbone"))

    def compute_task_loss(self, task: str, output: TaskOutput, labels: Tensor) -> Tensor:
        """Return the mean cross-entropy of both classifiers of ``task``."""
        logits = self.net.heads[task](output.embedding)
        return compute_cross_entropy(logits.flatten(0, 1), labels.repeat(2))

    def alignment(self, batch: Batch, output: Output) -> dict[str, Tensor]:
        """Return the weighted, negative mean absolute difference of the target's probabilities."""
        embedding = reverse_gradient(output["health"].embedding[batch.is_target])
        first, second = self.net.heads["health"](embedding).softmax(dim=2)
        return {"discrepancy": -self.weight * (first - second).abs().mean()}
