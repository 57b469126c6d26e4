"""ResNet-18 (He, Zhang, Ren and Sun, 2016), with 1-D convolutions."""

from itertools import pairwise

from torch import nn

from faultshift.core.validation import check_positive
from faultshift.models.backbones.sequence import (
    LazyStem,
    Residual,
    SequenceBackbone,
    create_convolution,
)


class ResNet18(SequenceBackbone):
    """A stem, four stages of two residual blocks, and the mean over positions.

    Args:
        width: Channels of the first stage. Each later stage doubles them and halves the length.
    """

    def __init__(self, width: int = 64) -> None:
        check_positive(width=width)
        widths = [width * factor for factor in (1, 1, 1, 2, 2, 4, 4, 8, 8)]
        layers = [
            nn.BatchNorm2d(width),
            nn.ReLU(),
            nn.MaxPool2d((1, 3), (1, 2), (0, 1)),
            *(_create_block(*sizes) for sizes in pairwise(widths)),
            nn.AdaptiveAvgPool2d(1),
        ]
        super().__init__(LazyStem(width, 7, 2), layers, width=width)


def _create_block(input_width: int, width: int) -> Residual:
    stride = width // input_width
    first = create_convolution(input_width, width, stride=stride)
    shortcut = create_convolution(input_width, width, 1, stride) if stride > 1 else []
    return Residual([*first, nn.ReLU(), *create_convolution(width, width)], shortcut)
