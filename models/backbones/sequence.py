"""The base of the 1-D backbones, and the layers that they share."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

_MIN_STEM_LENGTH = 64


class SequenceBackbone(nn.Module):
    """Applies its layers along the last axis, with all other axes of a window as channels.

    A waveform or a spectrum has one channel, and a process window one for each variable. The
    layers are 2-D with a height of 1, since only those have the faster channels-last kernels.

    Args:
        stem: The first layer.
        layers: The others, which map ``(n, channels, 1, length)`` to ``(n, ...)``.
        **arguments: Those of the subclass's constructor, which a model file stores.
    """

    def __init__(self, stem: nn.Module, layers: Iterable[nn.Module], **arguments: Any) -> None:
        super().__init__()
        self.stem, self.arguments = stem, arguments
        self.layers = nn.Sequential(*layers, nn.Flatten())

    def forward(self, features: Tensor) -> Tensor:
        """Return the ``(n, size)`` embedding of ``(n, ..., length)`` features."""
        outputs = self.stem(features.unsqueeze(1).flatten(1, -2).unsqueeze(2))
        return self.layers(outputs.contiguous(memory_format=torch.channels_last))


class LazyStem(nn.LazyConv2d):
    """A first convolution that takes its channel count and its stride from the first input.

    An input too short to leave 64 positions gets a smaller stride, and a kernel in proportion.

    Args:
        width: The number of output channels.
        kernel_size: In samples, at the full ``stride``.
        stride: The largest stride.
    """

    def __init__(self, width: int, kernel_size: int, stride: int) -> None:
        super().__init__(width, (1, kernel_size), (1, stride), bias=False)

    def initialize_parameters(self, input: Tensor, *args: Any, **kwargs: Any) -> None:
        """Set the stride, kernel and padding for ``input``, and allocate the weights."""
        stride = min(self.stride[1], max(1, input.shape[-1] // _MIN_STEM_LENGTH))
        kernel_size = max(3, self.kernel_size[1] * stride // self.stride[1])
        self.stride, self.kernel_size = (1, stride), (1, kernel_size)
        self.padding = (0, (kernel_size - stride + 1) // 2)
        super().initialize_parameters(input, *args, **kwargs)


class Residual(nn.Module):
    """Computes ``relu(branch(x) + shortcut(x))``. The default ``shortcut`` is the identity."""

    def __init__(self, branch: Iterable[nn.Module], shortcut: Iterable[nn.Module] = ()) -> None:
        super().__init__()
        self.branch, self.shortcut = nn.Sequential(*branch), nn.Sequential(*shortcut)

    def forward(self, inputs: Tensor) -> Tensor:
        """Return the block's output for ``(n, channels, 1, length)`` inputs."""
        return (self.branch(inputs) + self.shortcut(inputs)).relu()


def create_convolution(
    input_width: int, width: int, kernel_size: int = 3, stride: int = 1
) -> list[nn.Module]:
    """Return a padded convolution from ``input_width`` to ``width`` channels, and batch norm."""
    padding = (0, kernel_size // 2)
    convolution = nn.Conv2d(input_width, width, (1, kernel_size), (1, stride), padding, bias=False)
    return [convolution, nn.BatchNorm2d(width)]
