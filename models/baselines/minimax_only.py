"""MMEC without co-training: one of the paper's two ablations."""

from typing import Any

from torch import Tensor

from faultshift.datamodules.batch import Batch, Schema
from faultshift.models.adaptation import Adaptation
from faultshift.models.mmec import compute_minimax_entropy
from faultshift.models.nets.network import Output


class MinimaxOnly(Adaptation):
    """Minimax entropy with one softmax classifier and no pseudo-labels.

    Args:
        schema: The feature shape and each task's classes.
        mu: The weight of the entropy.
    """

    def __init__(self, schema: Schema, mu: float = 0.6, **kwargs: Any) -> None:
        super().__init__(schema, **kwargs)
        self.mu = mu

    def alignment(self, batch: Batch, output: Output) -> dict[str, Tensor]:
        """Return each task's minimax entropy."""
        return compute_minimax_entropy(self.net.heads, batch, output, self.mu)
