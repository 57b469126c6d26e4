"""The MMEC paper's feature extractor, up to Fc1, for features of any shape."""

import math
from collections.abc import Sequence
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d

type ConvolutionMode = Literal["time", "grid"]

_MAX_UNSTRIDED_SIZE = 64  # a larger input gets a first stride, which keeps the cost similar


class ConvBackbone(nn.Module):
    """Conv1 Pool1 Conv2 Pool2 Conv3 Pool3, and Fc1, which flattens them to ``output_size``.

    Args:
        shape: The shape of one window's features.
        convolve: For a ``(variables, steps)`` window: over ``time`` with the variables as channels,
            or as a 2-D ``grid``. An image or a vector is convolved along its own axes.
    """

    def __init__(self, shape: Sequence[int], convolve: ConvolutionMode = "time") -> None:
        super().__init__()
        has_channel_axis = len(shape) == 3 or (len(shape) == 2 and convolve == "time")
        channel_count, *sizes = shape if has_channel_axis else (1, *shape)
        self.input_shape = (channel_count, *[1, *sizes][-2:])
        convolution, widths = (
            (_RowConvolution, (32, 32, 32)) if len(sizes) == 1 else (nn.Conv2d, (8, 16, 16))
        )
        stride = min(math.ceil(max(sizes) / _MAX_UNSTRIDED_SIZE), 4)
        layers: list[nn.Module] = []
        for width in widths:
            layers += [
                convolution(channel_count, width, 2 * stride + 1, stride, stride, bias=False),
                nn.MaxPool2d(2, ceil_mode=True),
                nn.BatchNorm2d(width),
                nn.ReLU(inplace=True),
            ]
            sizes = [math.ceil(size / (2 * stride)) for size in sizes]
            channel_count, stride = width, 1
        self.layers = nn.Sequential(*layers, nn.Flatten())
        self.output_size = channel_count * math.prod(sizes)

    def forward(self, features: Tensor) -> Tensor:
        """Return the ``(n, output_size)`` embedding of ``(n, *shape)`` features."""
        images = features.reshape(-1, *self.input_shape)
        return self.layers(images.clone(memory_format=torch.channels_last))


class _RowConvolution(nn.Conv1d):
    """Takes images of one row, since only 2-D layers have the faster channels-last kernels."""

    def forward(self, images: Tensor) -> Tensor:
        """Map ``(n, in_channels, 1, length)`` to ``(n, out_channels, 1, length / stride)``."""
        stride, padding = self.stride[0], int(self.padding[0])
        return conv2d(images, self.weight.unsqueeze(2), self.bias, (1, stride), (0, padding))
