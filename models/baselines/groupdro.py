"""Group distributionally robust optimization (Sagawa, Koh, Hashimoto and Liang, 2020)."""

from typing import Any

import torch
from torch import Tensor

from faultshift.core.validation import check_range
from faultshift.datamodules.batch import Batch, Schema
from faultshift.models.baselines.source_only import SourceOnly
from faultshift.models.multi_source import compute_domain_risks, get_source_count
from faultshift.models.nets.network import TaskOutput


class GroupDRO(SourceOnly):
    """Minimizes a weighted mean of the sources' risks, whose weights move to the worst source.

    Args:
        schema: The feature shape, each task's classes, and the number of sources.
        step_size: Each step multiplies a source's weight by ``exp(step_size × risk)``.
    """

    log_weights: Tensor

    def __init__(self, schema: Schema, step_size: float = 0.01, **kwargs: Any) -> None:
        super().__init__(schema, **kwargs)
        check_range(0, step_size=step_size)
        self.step_size = step_size
        self.register_buffer("log_weights", torch.zeros(get_source_count(schema)))

    def compute_supervised_loss(self, task: str, output: TaskOutput, batch: Batch) -> Tensor:
        """In training, update the weights and return the weighted risk of health."""
        if not (self.training and task == "health"):
            return super().compute_supervised_loss(task, output, batch)
        risks, _ = compute_domain_risks(output.logits, batch, len(self.log_weights))
        self.log_weights = (self.log_weights + self.step_size * risks.detach()).log_softmax(dim=0)
        return (self.log_weights.exp() * risks).sum()
