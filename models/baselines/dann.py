"""Domain-adversarial training."""

from typing import Any

from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from faultshift.datamodules.batch import Batch, Schema
from faultshift.models.adaptation import Adaptation
from faultshift.models.losses.reversal import reverse_gradient
from faultshift.models.nets.heads import create_discriminators
from faultshift.models.nets.network import Output
from faultshift.models.schedules import compute_reversal_ramp


class DANN(Adaptation):
    """A discriminator predicts the domain, and the backbone is trained to make it fail.

    Args:
        schema: The feature shape and each task's classes.
        weight: With the ramp, it scales only the reversed gradient, so the discriminator trains at
            the full rate from the start.
    """

    def __init__(self, schema: Schema, weight: float = 0.1, **kwargs: Any) -> None:
        super().__init__(schema, **kwargs)
        self.weight = weight
        self.discriminator = create_discriminators(1, self.width)

    def alignment(self, batch: Batch, output: Output) -> dict[str, Tensor]:
        """Return the discriminator's cross-entropy on the health embedding."""
        scale = self.weight * compute_reversal_ramp(self.progress)
        (logits,) = self.discriminator(reverse_gradient(output["health"].embedding, scale))
        return {"domain": binary_cross_entropy_with_logits(logits, batch.is_target.to(logits))}
