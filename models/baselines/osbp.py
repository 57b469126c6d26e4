"""Open-set adaptation by backpropagation (Saito, Yamamoto, Ushiku and Harada, 2018)."""

from typing import Any

import torch
from torch import Tensor

from faultshift.core.validation import check_range
from faultshift.datamodules.batch import Batch, Schema
from faultshift.models.adaptation import Adaptation, split_by_domain
from faultshift.models.losses.classification import compute_cross_entropy
from faultshift.models.losses.reversal import reverse_gradient
from faultshift.models.nets.classifiers import OpenSetClassifier
from faultshift.models.nets.network import Output, TaskOutput


class OSBP(Adaptation):
    """Learns one more class, ``unknown``, for the target's windows that match no source class.

    The classifier pulls each target window's probability of ``unknown`` to ``boundary``, and the
    backbone pushes it away: either to a known class or to ``unknown``.

    Args:
        schema: The feature shape and each task's classes.
        weight: Scales the reversed gradient. The loss is unbounded, so 1 can diverge.
        boundary: A probability; 0.5 is the paper's.
    """

    def __init__(
        self, schema: Schema, weight: float = 0.2, boundary: float = 0.5, **kwargs: Any
    ) -> None:
        super().__init__(schema, **kwargs)
        check_range(0, 1, boundary=boundary)
        self.weight, self.boundary = weight, boundary
        self.net = OpenSetClassifier(**self.net.settings, backbone=kwargs.get("backbone"))

    def forward_batch(self, batch: Batch) -> Output:
        """In training, pass each domain through the network by itself.

        Batch norm then centers each, so the backbone cannot move the whole target to ``unknown``.
        """
        if not self.training or batch.is_target.all() or not batch.is_target.any():
            return super().forward_batch(batch)
        source, target = map(self.net, split_by_domain(batch.features, batch))
        rows = batch.is_target.argsort(stable=True).argsort()
        return {
            task: TaskOutput(
                *(torch.cat(x)[rows] for x in zip(source[task], target[task], strict=True))
            )
            for task in source
        }

    def compute_task_loss(self, task: str, output: TaskOutput, labels: Tensor) -> Tensor:
        """Return the cross-entropy over all outputs of ``task``, including ``unknown``."""
        return compute_cross_entropy(self.net.heads[task](output.embedding), labels)

    def alignment(self, batch: Batch, output: Output) -> dict[str, Tensor]:
        """Return the cross-entropy between ``boundary`` and the target's P(``unknown``)."""
        embedding = reverse_gradient(output["health"].embedding[batch.is_target], self.weight)
        log_probabilities = self.net.heads["health"](embedding).log_softmax(dim=1)
        unknown, known = log_probabilities[:, -1], log_probabilities[:, :-1].logsumexp(dim=1)
        return {"boundary": -(self.boundary * unknown + (1 - self.boundary) * known).mean()}
