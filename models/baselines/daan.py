"""Dynamic adversarial adaptation."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from faultshift.datamodules.batch import Batch, Schema
from faultshift.models.adaptation import Adaptation
from faultshift.models.losses.reversal import reverse_gradient
from faultshift.models.nets.heads import create_discriminators
from faultshift.models.nets.network import Output
from faultshift.models.schedules import compute_reversal_ramp


class DAAN(Adaptation):
    """DANN with one more discriminator for each class, whose weight ``omega`` is set every epoch.

    Args:
        schema: The feature shape and each task's classes.
        weight: With the ramp, it scales the reversed gradient.
    """

    omega: Tensor

    def __init__(self, schema: Schema, weight: float = 0.1, **kwargs: Any) -> None:
        super().__init__(schema, **kwargs)
        self.weight = weight
        self.discriminators = create_discriminators(1 + self.class_counts["health"], self.width)
        self.register_buffer("omega", torch.tensor(0.5))
        self._error_rates: list[Tensor] = []

    def alignment(self, batch: Batch, output: Output) -> dict[str, Tensor]:
        """Return the global and the per-class discriminators' weighted cross-entropies."""
        logits, embedding = output["health"]
        # A window's weight is 1 for the global discriminator, and else its class probability.
        weights = torch.cat([torch.ones_like(logits[:, :1]), logits.detach().softmax(dim=1)], 1).T
        embedding = reverse_gradient(embedding, self.weight * compute_reversal_ramp(self.progress))
        domain_logits = self.discriminators(weights[..., None] * embedding)
        is_target = batch.is_target.expand_as(domain_logits)
        errors = weights.float() * ((domain_logits > 0) != is_target)
        self._error_rates.append(torch.stack([errors[0].mean(), errors[1:].sum(0).mean()]))
        losses = binary_cross_entropy_with_logits(
            domain_logits, is_target.to(domain_logits), reduction="none"
        ).mean(1)
        return {"global": (1 - self.omega) * losses[0], "local": self.omega * losses[1:].mean()}

    def on_train_epoch_end(self) -> None:
        """Set ``omega`` from the discriminators' error rates in this epoch."""
        if self._error_rates:
            self.omega = compute_local_weight(*torch.stack(self._error_rates).mean(dim=0))
            self._error_rates.clear()
        self.epoch_metrics["train"].add_value("omega", self.omega)
        super().on_train_epoch_end()


def compute_local_weight(global_error: Tensor, local_error: Tensor) -> Tensor:
    """Return ``d_local / (d_global + d_local)``, with ``d = max(0, 2 (1 − 2 error))``."""
    d_global, d_local = (2 * (1 - 2 * torch.stack([global_error, local_error]))).clamp(min=0)
    return torch.where(d_global + d_local > 0, d_local / (d_global + d_local), 0.5)
