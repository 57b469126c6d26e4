"""Partial adversarial domain adaptation (Cao, Ma, Long and Wang, 2018)."""

from typing import Any

import torch
from torch import Tensor

from faultshift.core.labels import UNLABELLED
from faultshift.datamodules.batch import Batch, Schema
from faultshift.models.baselines.dann import DANN
from faultshift.models.losses.adversarial import compute_weighted_domain_loss
from faultshift.models.losses.classification import compute_row_losses, compute_weighted_mean
from faultshift.models.losses.reversal import reverse_gradient
from faultshift.models.nets.network import Output, TaskOutput
from faultshift.models.schedules import compute_reversal_ramp


class PADA(DANN):
    """DANN in which a source class counts as much as the target seems to hold it.

    A class's weight is its mean probability in the target's batches of the previous epoch, over
    the largest such mean. The model forgets a class that the target lacks.

    Args:
        schema: The feature shape and each task's classes.
    """

    class_weights: Tensor

    def __init__(self, schema: Schema, **kwargs: Any) -> None:
        super().__init__(schema, **kwargs)
        self.register_buffer("class_weights", torch.ones(self.class_counts["health"]))
        self._probability_sums: list[Tensor] = []

    def compute_supervised_loss(self, task: str, output: TaskOutput, batch: Batch) -> Tensor:
        """In training, return the cross-entropy of health under the class weights."""
        if not (self.training and task == "health"):
            return super().compute_supervised_loss(task, output, batch)
        labels = batch.labels[task]
        weights = self._get_row_weights(batch) * (labels != UNLABELLED)
        return compute_weighted_mean(compute_row_losses(output.logits, labels), weights)

    def alignment(self, batch: Batch, output: Output) -> dict[str, Tensor]:
        """Return the discriminator's cross-entropy under the class weights."""
        logits, embedding = output["health"]
        self._probability_sums.append(logits.detach()[batch.is_target].softmax(dim=1).sum(dim=0))
        scale = self.weight * compute_reversal_ramp(self.progress)
        (domain_logits,) = self.discriminator(reverse_gradient(embedding, scale))
        weights = self._get_row_weights(batch)
        return {"domain": compute_weighted_domain_loss(domain_logits, batch.is_target, weights)}

    def on_train_epoch_end(self) -> None:
        """Set the class weights from this epoch's predictions for the target."""
        if self._probability_sums:
            total = torch.stack(self._probability_sums).sum(dim=0)
            self.class_weights = (total / total.max()).to(self.class_weights)
            self._probability_sums.clear()
        super().on_train_epoch_end()

    def _get_row_weights(self, batch: Batch) -> Tensor:
        return self.class_weights[batch.labels["health"]].masked_fill(batch.is_target, 1)
