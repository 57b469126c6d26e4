"""Conditional domain-adversarial training (Long, Cao, Wang and Jordan, 2018)."""

from typing import Any

from torch import Tensor

from faultshift.datamodules.batch import Batch, Schema
from faultshift.models.adaptation import Adaptation
from faultshift.models.losses.adversarial import compute_weighted_domain_loss
from faultshift.models.losses.minimax import compute_certainty_weights
from faultshift.models.losses.reversal import reverse_gradient
from faultshift.models.nets.heads import create_discriminators
from faultshift.models.nets.network import Output
from faultshift.models.schedules import compute_reversal_ramp


class CDAN(Adaptation):
    """DANN on the outer product of the prediction and the embedding: the paper's CDAN+E.

    Each window has the weight ``1 + exp(−entropy)``, so that uncertain ones count for less.

    Args:
        schema: The feature shape and each task's classes.
        weight: With the ramp, it scales the reversed gradient.
    """

    def __init__(self, schema: Schema, weight: float = 1.0, **kwargs: Any) -> None:
        super().__init__(schema, **kwargs)
        self.weight = weight
        input_size = self.class_counts["health"] * self.width
        self.discriminator = create_discriminators(1, self.width, input_size)

    def alignment(self, batch: Batch, output: Output) -> dict[str, Tensor]:
        """Return the discriminator's weighted cross-entropy."""
        logits, embedding = output["health"]
        product = (logits.detach().softmax(dim=1)[:, :, None] * embedding[:, None]).flatten(1)
        scale = self.weight * compute_reversal_ramp(self.progress)
        (domain_logits,) = self.discriminator(reverse_gradient(product, scale))
        weights = compute_certainty_weights(logits)
        return {"domain": compute_weighted_domain_loss(domain_logits, batch.is_target, weights)}
