"""Moment matching for multi-source adaptation (Peng, Bai, Xia, Huang, Saenko and Wang, 2019)."""

from typing import Any

import torch
from torch import Tensor

from faultshift.datamodules.batch import Batch, Schema
from faultshift.models.adaptation import Adaptation
from faultshift.models.multi_source import get_domain_indices, get_source_count
from faultshift.models.nets.classifiers import MultiHeadClassifier
from faultshift.models.nets.network import Output, TaskOutput


class M3SDA(Adaptation):
    """One classifier for each source, on an embedding whose moments match between all domains.

    The target gets the mean of the classifiers' probabilities.

    Args:
        schema: The feature shape, each task's classes, and the number of sources.
        weight: Of the moment distance.
    """

    def __init__(self, schema: Schema, weight: float = 0.01, **kwargs: Any) -> None:
        super().__init__(schema, **kwargs)
        self.weight = weight
        self.net = MultiHeadClassifier(
            get_source_count(schema), **self.net.settings, backbone=kwargs.get("backbone")
        )

    def compute_supervised_loss(self, task: str, output: TaskOutput, batch: Batch) -> Tensor:
        """Return the cross-entropy in which each source's rows go through its own classifier."""
        if self.training:
            rows = torch.arange(len(batch.indices), device=self.device)
            own_logits = self.net.heads[task](output.embedding)[get_domain_indices(batch), rows]
            output = output._replace(
                logits=output.logits.where(batch.is_target[:, None], own_logits)
            )
        return super().compute_supervised_loss(task, output, batch)

    def alignment(self, batch: Batch, output: Output) -> dict[str, Tensor]:
        """Return the weighted moment distance of the health embedding."""
        distance = compute_moment_distance(output["health"].embedding, get_domain_indices(batch))
        return {"moments": self.weight * distance}


def compute_moment_distance(embedding: Tensor, domain: Tensor) -> Tensor:
    """Return the mean distance from source to target, plus the mean between two sources.

    A distance is Euclidean, and summed over the first and the second moment.

    Args:
        embedding: Shape ``(n, width)``.
        domain: The ``(n,)`` values of ``Batch.domain``, with the target and at least one source.
    """
    powers = torch.stack([embedding, embedding.square()], dim=1)
    moments = torch.stack([powers[domain == index].mean(dim=0) for index in domain.unique()])
    distances = (moments[:, None] - moments).norm(dim=3).sum(dim=2)  # the target sorts first
    source_count = len(moments) - 1
    pair_count = max(1, source_count * (source_count - 1))
    return distances[0, 1:].mean() + distances[1:, 1:].sum() / pair_count
