"""Deep domain confusion."""

from typing import Any

from torch import Tensor

from faultshift.datamodules.batch import Batch, Schema
from faultshift.models.adaptation import Adaptation, split_by_domain
from faultshift.models.losses.discrepancy import compute_linear_mmd
from faultshift.models.nets.network import Output


class DDC(Adaptation):
    """Minimizes the distance between the domains' mean embeddings.

    Args:
        schema: The feature shape and each task's classes.
        weight: Of the linear MMD.
    """

    def __init__(self, schema: Schema, weight: float = 0.001, **kwargs: Any) -> None:
        super().__init__(schema, **kwargs)
        self.weight = weight

    def alignment(self, batch: Batch, output: Output) -> dict[str, Tensor]:
        """Return the weighted linear MMD of the health embedding."""
        source, target = split_by_domain(output["health"].embedding, batch)
        return {"mmd": self.weight * compute_linear_mmd(source, target)}
