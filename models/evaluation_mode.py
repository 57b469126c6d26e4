"""Evaluation mode for the duration of a block."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import nn


@contextmanager
def use_evaluation_mode(model: nn.Module) -> Iterator[None]:
    """Disable gradients and training mode, then restore the mode of each submodule of ``model``."""
    modes = {module: module.training for module in model.modules()}
    model.eval()
    try:
        with torch.no_grad():
            yield
    finally:
        for module, is_training in modes.items():
            module.training = is_training
