"""Deep correlation alignment."""

from typing import Any

from torch import Tensor

from faultshift.datamodules.batch import Batch, Schema
from faultshift.models.adaptation import Adaptation, split_by_domain
from faultshift.models.losses.discrepancy import compute_coral_loss
from faultshift.models.nets.network import Output


class CORAL(Adaptation):
    """Minimizes the distance between the covariances of the domains' embeddings.

    Args:
        schema: The feature shape and each task's classes.
        weight: Of the CORAL loss.
    """

    def __init__(self, schema: Schema, weight: float = 0.1, **kwargs: Any) -> None:
        super().__init__(schema, **kwargs)
        self.weight = weight

    def alignment(self, batch: Batch, output: Output) -> dict[str, Tensor]:
        """Return the weighted CORAL loss of the health embedding."""
        source, target = split_by_domain(output["health"].embedding, batch)
        return {"coral": self.weight * compute_coral_loss(source, target)}
