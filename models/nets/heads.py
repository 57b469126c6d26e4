"""Small networks on top of an embedding."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize


class CosineClassifiers(nn.Module):
    """One cosine classifier for each view.

    Args:
        view_count: The number of views.
        width: The size of one view.
        class_count: The number of classes.
        temperature: Divides the cosine similarities.
    """

    def __init__(self, view_count: int, width: int, class_count: int, temperature: float) -> None:
        super().__init__()
        prototypes = torch.empty(view_count, class_count, width).normal_().div_(width**0.5)
        self.prototypes = nn.Parameter(prototypes)
        self.temperature = temperature

    def forward(self, embedding: Tensor) -> Tensor:
        """Return ``(views, n, classes)`` logits for an ``(n, views * width)`` embedding."""
        views = embedding.unflatten(1, (len(self.prototypes), -1)).transpose(0, 1)
        return normalize(views, dim=2) @ normalize(self.prototypes, dim=2).mT / self.temperature


def average_probabilities(logits: Tensor) -> Tensor:
    """Return the log of the mean softmax of ``(heads, n, classes)`` logits, over the heads."""
    return logits.log_softmax(dim=2).logsumexp(dim=0) - math.log(len(logits))


class StackedLinear(nn.Module):
    """``count`` independent linear layers from ``input_size`` to ``output_size``, as one matmul."""

    def __init__(self, count: int, input_size: int, output_size: int) -> None:
        super().__init__()
        weight = torch.empty(count, input_size, output_size).uniform_(-1, 1).div_(input_size**0.5)
        self.weight = nn.Parameter(weight)
        self.bias = nn.Parameter(torch.zeros(count, 1, output_size))

    def forward(self, inputs: Tensor) -> Tensor:
        """Map ``(count, n, input_size)`` to ``(count, n, output_size)``."""
        return inputs @ self.weight + self.bias


def create_discriminators(count: int, width: int, input_size: int | None = None) -> nn.Sequential:
    """Return domain discriminators from ``(count, n, input_size)`` to ``(count, n)`` target logits.

    Each has a hidden layer of size ``width``, which is also the default ``input_size``.
    """
    hidden = StackedLinear(count, input_size or width, width)
    return nn.Sequential(hidden, nn.ReLU(), StackedLinear(count, width, 1), nn.Flatten())
