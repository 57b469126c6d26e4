"""The bearing paper's network, with its names for the layers."""

import math

import torch
from torch import Tensor, nn

from faultshift.core.errors import FaultshiftError
from faultshift.datamodules.batch import Schema
from faultshift.models.backbones.output_size import measure_output_size
from faultshift.models.nets.network import Network, Output, TaskOutput

TRANSFERRED_LAYERS = ("backbone", "C1", "C2", "C3", "C4", "C5")
SPEED_LAYERS = ("C3", "F1", "O1")

_PATHS = {
    "shared": ("backbone", "C1", "C2"),
    "health": ("C4", "C5"),
    "speed": ("C3",),
}
_DOWNSAMPLING = 16  # a stride and three poolings


class MultitaskCNN(Network):
    """Trunk C1 P1 C2 P2; speed branch C3 P3 F1 O1; health branch C4 C5 P4 F2 F3 O2.

    Each pooling P is part of the convolution before it.

    Args:
        schema: The image shape ``(channels, height, width)``, and each task's classes.
        kernels: The number of kernels in C1, in C2, and in each of C3 to C5.
        hidden: The width of F1 to F3.
        backbone: Replaces C1 to C5. Its flattened output feeds F1 and F2.
    """

    name = "multitask_cnn"

    def __init__(
        self,
        schema: Schema,
        kernels: tuple[int, int, int] = (8, 16, 16),
        hidden: int = 64,
        backbone: nn.Module | None = None,
    ) -> None:
        super().__init__(schema, backbone, kernels=kernels, hidden=hidden)
        shape, (first, second, branch) = schema["shape"], kernels
        self.layers = layers = nn.ModuleDict()
        if backbone is not None:
            layers["backbone"], size = backbone, measure_output_size(backbone, shape)
        elif len(shape) == 3:
            layers["C1"] = _create_convolution(shape[0], first, kernel_size=5, stride=2)
            layers["C2"] = _create_convolution(first, second)
            layers["C4"] = _create_convolution(second, branch, pool=False)
            layers["C5"] = _create_convolution(branch, branch)
            size = branch * math.prod(math.ceil(side / _DOWNSAMPLING) for side in shape[1:])
        else:
            raise FaultshiftError(
                f"This network takes images, but the features have shape {shape}. Choose image "
                "features, or give a --model.backbone for this shape."
            )
        layers["F2"] = _create_dense_layer(size, hidden)
        layers["F3"] = _create_dense_layer(hidden, hidden)
        layers["O2"] = nn.Linear(hidden, self.class_counts["health"])
        if "speed" in self.class_counts:
            if backbone is None:
                layers["C3"] = _create_convolution(second, branch)
            layers["F1"] = _create_dense_layer(size, hidden)
            layers["O1"] = nn.Linear(hidden, self.class_counts["speed"])
        if backbone is None:
            self.to(memory_format=torch.channels_last)

    def forward(self, images: Tensor) -> Output:
        """Return each task's logits, with the input of its output layer as the embedding."""
        layers, trunk = self.layers, self._apply_path("shared", images)
        health = layers["F3"](layers["F2"](self._apply_path("health", trunk).flatten(1)))
        output = {"health": TaskOutput(layers["O2"](health), health)}
        if "speed" in self.class_counts:
            speed = layers["F1"](self._apply_path("speed", trunk).flatten(1))
            output["speed"] = TaskOutput(layers["O1"](speed), speed)
        return output

    def get_penalized_weights(self) -> list[Tensor]:
        """Return the weights of the layer before each output, which the paper regularises."""
        names = [name for name in ("F1", "F3") if name in self.layers]
        return [self.layers[name].get_parameter("0.weight") for name in names]

    def _apply_path(self, path: str, values: Tensor) -> Tensor:
        for name in _PATHS[path]:
            if name in self.layers:
                values = self.layers[name](values)
        return values


def _create_convolution(
    in_channels: int, out_channels: int, kernel_size: int = 3, stride: int = 1, pool: bool = True
) -> nn.Sequential:
    # Pooling first leaves the norm and the activation a quarter of the work.
    return nn.Sequential(
        nn.Conv2d(in_channels, out_channels, kernel_size, stride, kernel_size // 2, bias=False),
        nn.MaxPool2d(2, ceil_mode=True) if pool else nn.Identity(),
        nn.BatchNorm2d(out_channels),
        nn.LeakyReLU(0.1, inplace=True),
    )


def _create_dense_layer(input_size: int, output_size: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(input_size, output_size), nn.LeakyReLU(0.1, inplace=True))
