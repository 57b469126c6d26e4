"""The MMEC paper's network, and those of the baselines."""

from typing import Any

from torch import Tensor, nn

from faultshift.datamodules.batch import Schema
from faultshift.models.backbones.conv import ConvBackbone, ConvolutionMode
from faultshift.models.backbones.output_size import measure_output_size
from faultshift.models.nets.heads import CosineClassifiers, StackedLinear, average_probabilities
from faultshift.models.nets.network import Network, Output, TaskOutput


class SingleHeadClassifier(Network):
    """A backbone, one hidden layer, and a softmax classifier for each task.

    Args:
        schema: The feature shape and each task's classes.
        convolve: The default backbone's mode.
        width: The size of the hidden layer.
        backbone: Replaces the default ``ConvBackbone``.
    """

    name = "single_head"

    def __init__(
        self,
        schema: Schema,
        convolve: ConvolutionMode,
        width: int,
        backbone: nn.Module | None = None,
    ) -> None:
        super().__init__(schema, backbone, convolve=convolve, width=width)
        self.extractor, size = _select_backbone(schema, convolve, backbone)
        self.neck = nn.Sequential(nn.Linear(size, width), nn.ReLU())
        self.heads = nn.ModuleDict(
            {task: nn.Linear(width, count) for task, count in self.class_counts.items()}
        )

    def forward(self, features: Tensor) -> Output:
        """Return each task's logits, with the hidden layer as the embedding."""
        embedding = self.neck(self.extractor(features).flatten(1))
        return {task: TaskOutput(head(embedding), embedding) for task, head in self.heads.items()}


class MultiHeadClassifier(SingleHeadClassifier):
    """The same layers with ``head_count`` classifiers for each task, whose outputs are averaged."""

    name = "multi_head"

    def __init__(self, head_count: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.settings["head_count"] = head_count
        for task, count in self.class_counts.items():
            self.heads[task] = StackedLinear(head_count, kwargs["width"], count)

    def forward(self, features: Tensor) -> Output:
        """Return the log of the classifiers' mean probability, and the embedding."""
        return {
            task: TaskOutput(average_probabilities(logits), embedding)
            for task, (logits, embedding) in super().forward(features).items()
        }


class OpenSetClassifier(SingleHeadClassifier):
    """The same layers with one more output for health, the class ``unknown``."""

    name = "open_set"
    has_unknown_class = True

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.heads["health"] = nn.Linear(kwargs["width"], self.class_counts["health"] + 1)

    def forward(self, features: Tensor) -> Output:
        """Return each task's output, for health with the known classes' log probabilities."""
        output = super().forward(features)
        logits, embedding = output["health"]
        return output | {"health": TaskOutput(logits.log_softmax(dim=1)[:, :-1], embedding)}


class TwoViewCosineClassifier(Network):
    """A backbone, then Fc2 and Fc3 in parallel, each with a cosine classifier for each task.

    Args:
        schema: The feature shape and each task's classes.
        convolve: The default backbone's mode.
        width: The size of each view.
        temperature: Divides the cosine similarities.
        backbone: Replaces the default ``ConvBackbone``.
    """

    name = "two_view_cosine"

    def __init__(
        self,
        schema: Schema,
        convolve: ConvolutionMode,
        width: int,
        temperature: float,
        backbone: nn.Module | None = None,
    ) -> None:
        super().__init__(schema, backbone, convolve=convolve, width=width, temperature=temperature)
        self.extractor, size = _select_backbone(schema, convolve, backbone)
        self.views = nn.Linear(size, 2 * width)
        self.heads = nn.ModuleDict(
            {
                task: CosineClassifiers(2, width, count, temperature)
                for task, count in self.class_counts.items()
            }
        )

    def forward(self, features: Tensor) -> Output:
        """Return the log of both classifiers' mean probability, and both views as the embedding."""
        views = self.views(self.extractor(features).flatten(1))
        return {
            task: TaskOutput(average_probabilities(head(views)), views)
            for task, head in self.heads.items()
        }


def _select_backbone(
    schema: Schema, convolve: ConvolutionMode, backbone: nn.Module | None
) -> tuple[nn.Module, int]:
    if backbone is not None:
        return backbone, measure_output_size(backbone, schema["shape"])
    default = ConvBackbone(schema["shape"], convolve)
    return default, default.output_size
