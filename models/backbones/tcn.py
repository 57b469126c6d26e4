"""A temporal convolutional network (Bai, Kolter and Koltun, 2018)."""

from torch import nn

from faultshift.core.validation import check_positive, check_range
from faultshift.models.backbones.sequence import LazyStem, Residual, SequenceBackbone


class TCN(SequenceBackbone):
    """A strided stem, residual blocks of dilated causal convolutions, and the mean over positions.

    It has batch norm in place of the paper's weight norm, since AdaBN and Tent adapt that layer.

    Args:
        width: Channels of every layer.
        depth: The number of blocks. The dilation doubles with each.
        stride: Of the stem, whose kernel is four times as long.
    """

    def __init__(self, width: int = 32, depth: int = 4, stride: int = 8) -> None:
        check_positive(width=width, stride=stride)
        check_range(1, 16, depth=depth)
        blocks = [
            Residual([*_create_causal_layers(width, 2**i), *_create_causal_layers(width, 2**i)])
            for i in range(depth)
        ]
        layers = [nn.BatchNorm2d(width), nn.ReLU(), *blocks, nn.AdaptiveAvgPool2d(1)]
        stem = LazyStem(width, 4 * stride, stride)
        super().__init__(stem, layers, width=width, depth=depth, stride=stride)


def _create_causal_layers(width: int, dilation: int) -> list[nn.Module]:
    return [
        nn.ZeroPad2d((2 * dilation, 0, 0, 0)),
        nn.Conv2d(width, width, (1, 3), dilation=(1, dilation), bias=False),
        nn.BatchNorm2d(width),
        nn.ReLU(),
    ]
