"""What the methods for several source domains share."""

import torch
from torch import Tensor

from faultshift.core.errors import FaultshiftError
from faultshift.core.labels import UNLABELLED
from faultshift.datamodules.batch import Batch, Schema
from faultshift.models.losses.classification import compute_row_losses, compute_weighted_mean


def get_source_count(schema: Schema) -> int:
    """Return the number of source domains in ``schema``, which must be at least 2."""
    if (count := schema.get("source_count", 1)) < 2:
        raise FaultshiftError(
            "This method needs several source domains. Join their names with commas, as in "
            "--data.source 0,1,2, or set `source_count` in your data module's schema."
        )
    return count


def get_domain_indices(batch: Batch) -> Tensor:
    """Return ``batch.domain``, which a user's data loader may have left out."""
    if batch.domain is None:
        raise FaultshiftError(
            "This method needs each window's source domain. Give the batches a field `domain`."
        )
    return batch.domain


def compute_domain_risks(logits: Tensor, batch: Batch, source_count: int) -> tuple[Tensor, Tensor]:
    """Return each source's mean cross-entropy of health, and whether it has a labelled row.

    Args:
        logits: Shape ``(n, classes)``.
        batch: Their labels and domains.
        source_count: The length of both results. The risk of a source without rows is 0.
    """
    labels, sources = batch.labels["health"], torch.arange(source_count, device=logits.device)
    is_member = (get_domain_indices(batch) == sources[:, None]) & (labels != UNLABELLED)
    losses = compute_row_losses(logits, labels)
    return compute_weighted_mean(losses, is_member.to(losses)), is_member.any(dim=1)
