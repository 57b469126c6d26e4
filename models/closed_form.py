"""The base of methods that are fitted without gradients."""

import torch
from torch import Tensor, nn
from torch.optim import SGD, Optimizer

from faultshift.datamodules.batch import Batch, Schema
from faultshift.models.method import Method


class ClosedFormMethod(Method):
    """A subclass fits its ``net`` in ``on_train_start``, and the training steps only log scores.

    Checkpointing, ``max_steps``, mixed precision and DDP all rely on optimizer steps. So it
    optimizes one placeholder parameter, and those of ``net`` must not require gradients.

    Args:
        schema: The feature shape and each task's classes, from the data module.
    """

    def __init__(self, schema: Schema) -> None:
        super().__init__(schema)
        self.placeholder = nn.Parameter(torch.zeros(()))

    def optimiser(self) -> Optimizer:
        """Create an optimizer of the placeholder alone."""
        return SGD([self.placeholder])

    def training_step(self, batch: Batch) -> Tensor:
        """Return the loss on ``batch``, whose gradient is zero."""
        return super().training_step(batch) + 0 * self.placeholder
