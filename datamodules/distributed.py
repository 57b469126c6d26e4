"""Communication between the processes of one run. With one process, each call is a no-op."""

from typing import Any

import torch
from lightning.pytorch.utilities import move_data_to_device
from torch import distributed, nn


def gather_from_ranks[T](value: T, device: torch.device) -> list[T]:
    """Return every process's ``value`` in rank order, with its tensors on ``device``."""
    if not distributed.is_initialized():
        return [value]
    values: list[Any] = [None] * distributed.get_world_size()
    distributed.all_gather_object(values, move_data_to_device(value, "cpu"))
    return move_data_to_device(values, device)


def broadcast_buffers(model: nn.Module) -> None:
    """Copy the buffers of ``model`` from rank 0, which DDP itself does only before a step."""
    if distributed.is_initialized():
        for buffer in model.buffers():
            distributed.broadcast(buffer, 0)
