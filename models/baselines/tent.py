"""Test-time entropy minimization (Wang, Shelhamer, Liu, Olshausen and Darrell, 2021)."""

from collections.abc import Iterable
from typing import Any

from torch import Tensor, nn

from faultshift.datamodules.batch import Batch, Schema
from faultshift.models.baselines.adabn import AdaBN
from faultshift.models.losses.minimax import entropy
from faultshift.models.nets.network import Output


class Tent(AdaBN):
    """AdaBN that also trains batch norm's scales and shifts, to minimize the target's entropy.

    It adapts on the target's training windows, so no test window changes the model.

    Args:
        schema: The feature shape and each task's classes.
        weight: Of the entropy.
        pretraining: The fraction of the epochs that train on the source.
    """

    def __init__(
        self, schema: Schema, weight: float = 1.0, pretraining: float = 0.7, **kwargs: Any
    ) -> None:
        super().__init__(schema, pretraining, **kwargs)
        self.weight = weight

    def get_adapted_parameters(self) -> Iterable[nn.Parameter]:
        """Return the scales and shifts of the batch norms."""
        return [parameter for norm in self.norms for parameter in norm.parameters()]

    def alignment(self, batch: Batch, output: Output) -> dict[str, Tensor]:
        """Return each task's weighted mean entropy."""
        return {
            f"{task}_entropy": self.weight * entropy(logits) for task, (logits, _) in output.items()
        }
