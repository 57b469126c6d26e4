"""A deep CNN with wide first-layer kernels (Zhang, Peng, Li, Chen and Zhang, 2017)."""

from itertools import pairwise

from torch import nn

from faultshift.core.validation import check_positive
from faultshift.models.backbones.sequence import LazyStem, SequenceBackbone, create_convolution


class WDCNN(SequenceBackbone):
    """A kernel of 64 samples at a stride of 16, then four kernels of 3, each with pooling.

    Args:
        width: Channels of the first layer. The others have 2, 4, 4 and 4 times as many.
        stride: Of the first layer.
    """

    def __init__(self, width: int = 16, stride: int = 16) -> None:
        check_positive(width=width, stride=stride)
        activation = [nn.MaxPool2d((1, 2), ceil_mode=True), nn.ReLU()]
        layers = [nn.BatchNorm2d(width), *activation]
        for sizes in pairwise(width * factor for factor in (1, 2, 4, 4, 4)):
            layers += [*create_convolution(*sizes), *activation]
        super().__init__(LazyStem(width, 64, stride), layers, width=width, stride=stride)
