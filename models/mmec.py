"""Minimax entropy with co-training (Gao, Yang, Yang, Chen and Deng)."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from faultshift.callbacks.co_training import CoTraining
from faultshift.callbacks.postprocessing import Postprocessing
from faultshift.core.labels import UNLABELLED
from faultshift.core.validation import check_positive
from faultshift.datamodules.batch import Batch, Schema
from faultshift.models.adaptation import Adaptation
from faultshift.models.losses.classification import compute_cross_entropy
from faultshift.models.losses.minimax import compute_view_overlap, entropy
from faultshift.models.losses.reversal import reverse_gradient
from faultshift.models.nets.classifiers import TwoViewCosineClassifier
from faultshift.models.nets.network import Output, TaskOutput


class MMEC(Adaptation):
    """Two views, Fc2 and Fc3, each with a cosine classifier, and the callback ``CoTraining``.

    With L the cross-entropy of labelled windows and H the entropy of the others, the backbone and
    the views minimize ``L + mu H``, and the classifiers ``L − mu H``.

    Args:
        schema: The feature shape and each task's classes.
        mu: The weight of the entropy; 0.6 is the paper's.
        temperature: Divides the cosine similarities.
        threshold: The confidence above which a class that both views predict becomes a label.
        backbone: Any module from ``(n, *shape)`` features to an ``(n, ...)`` embedding.
    """

    net: TwoViewCosineClassifier
    required_callbacks = (CoTraining, Postprocessing)

    def __init__(
        self,
        schema: Schema,
        mu: float = 0.6,
        temperature: float = 0.05,
        threshold: float = 0.8,
        backbone: nn.Module | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(schema, backbone=backbone, **kwargs)
        check_positive(temperature=temperature)
        self.mu, self.threshold = mu, threshold
        self.net = TwoViewCosineClassifier(
            **self.net.settings, temperature=temperature, backbone=backbone
        )

    def compute_task_loss(self, task: str, output: TaskOutput, labels: Tensor) -> Tensor:
        """Return the mean cross-entropy of both classifiers of ``task``."""
        logits = self.net.heads[task](output.embedding)
        return compute_cross_entropy(logits.flatten(0, 1), labels.repeat(2))

    def compute_auxiliary_losses(self, batch: Batch, output: Output) -> dict[str, Tensor]:
        """Return the penalty that keeps the views different, and any minimax entropy."""
        overlap = compute_view_overlap(*self.net.views.weight.chunk(2))
        return {"view_overlap": overlap, **super().compute_auxiliary_losses(batch, output)}

    def alignment(self, batch: Batch, output: Output) -> dict[str, Tensor]:
        """Return each task's minimax entropy."""
        return compute_minimax_entropy(self.net.heads, batch, output, self.mu)

    @torch.no_grad()
    def predict_view_probabilities(self, batches: Iterable[Batch]) -> dict[str, Tensor]:
        """Return each task's ``(2, n, classes)`` probabilities for ``batches``, on the CPU."""
        return {
            task: self.net.heads[task](views.to(self.net.views.weight)).float().softmax(2).cpu()
            for task, (_, views) in self.predict_batches(batches).items()
        }


def compute_minimax_entropy(
    heads: nn.ModuleDict, batch: Batch, output: Output, mu: float
) -> dict[str, Tensor]:
    """Return ``−mu H`` of each task's unlabelled target windows.

    The gradient is reversed between ``heads`` and the embedding, so the heads maximize the entropy
    and the layers before them minimize it.
    """
    losses = {}
    for task, head in heads.items():
        unlabelled = output[task].embedding[batch.is_target & (batch.labels[task] == UNLABELLED)]
        losses[f"{task}_minimax"] = -mu * entropy(head(reverse_gradient(unlabelled)))
    return losses
