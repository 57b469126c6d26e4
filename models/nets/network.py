"""The base class of networks, and their output."""

from collections.abc import Iterable
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from faultshift.datamodules.batch import Batch, Schema
from faultshift.models.backbones.sequence import SequenceBackbone


class TaskOutput(NamedTuple):
    """One task's ``(n, classes)`` logits, and the ``(n, width)`` embedding that they come from."""

    logits: Tensor
    embedding: Tensor


type Output = dict[str, TaskOutput]


def concatenate_outputs(outputs: Iterable[Output]) -> Output:
    """Join the windows of ``outputs``, as float32 on the CPU."""
    outputs = list(outputs)
    return {
        task: TaskOutput(*(torch.cat(parts).float().cpu() for parts in zip(*by_batch, strict=True)))
        for task in (outputs[0] if outputs else ())
        if (by_batch := [output[task] for output in outputs])
    }


class Network(nn.Module):
    """Maps the target's ``(n, *shape)`` features to an ``Output``.

    Args:
        schema: The feature shape and each task's classes.
        backbone: The module that the user supplied in place of the default one, if any.
        **settings: All other arguments of the subclass, as plain values.

    Attributes:
        name: Its key in model files. The default is the class's name.
        is_calibrated: Whether the softmax of its logits is already the final confidence. Nothing
            is then fitted to adjust it, and a verdict of low confidence becomes ``unknown``. The
            healthy class's logit must be its log probability, which alarms read directly.
        has_unknown_class: Whether the logits of health are log probabilities whose remainder to 1
            is the probability of ``unknown``.
        backbone_arguments: The backbone's constructor arguments, if it or a config gave them.
    """

    name: ClassVar[str]
    is_calibrated: ClassVar[bool] = False
    has_unknown_class: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        cls.name = vars(cls).get("name", cls.__name__)

    def __init__(self, schema: Schema, backbone: nn.Module | None = None, **settings: Any) -> None:
        super().__init__()
        self.settings = {"schema": schema, **settings}
        self.class_counts = {task: len(classes) for task, classes in schema["tasks"].items()}
        self.backbone_name = None if backbone is None else type(backbone).__name__
        self.backbone_arguments = (
            backbone.arguments if isinstance(backbone, SequenceBackbone) else None
        )

    def forward_batch(self, batch: Batch) -> Output:
        """Return the output for ``batch``. Override it to treat the two domains differently."""
        return self(batch.features)

    def to_dict(self) -> dict[str, Any]:
        """Return the plain values from which a model file rebuilds the network."""
        backbone = {"name": self.backbone_name, "arguments": self.backbone_arguments}
        return {
            "name": self.name,
            "settings": self.settings,
            "backbone": self.backbone_name and backbone,
        }
