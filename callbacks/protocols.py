"""What the callbacks need of a model. The models import the callbacks, and not the reverse."""

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, Protocol

from torch import Tensor

from faultshift.datamodules.batch import Batch, Schema


class StorableNetwork(Protocol):
    """A network that a model file can rebuild."""

    is_calibrated: ClassVar[bool]
    has_unknown_class: ClassVar[bool]

    def to_dict(self) -> dict[str, Any]:
        """Return its name and settings as plain values."""


class TrainedMethod(Protocol):
    """Any method."""

    schema: Schema

    @property
    def net(self) -> StorableNetwork:
        """The network that the method trains."""

    def predict_batches(self, batches: Iterable[Batch]) -> Mapping[str, tuple[Tensor, Tensor]]:
        """Return each task's ``(n, classes)`` logits and ``(n, width)`` embedding."""


class TwoPhaseMethod(TrainedMethod, Protocol):
    """A method that adapts after pretraining."""

    def is_adaptation_epoch(self, epoch: int) -> bool:
        """Return whether pretraining is over in ``epoch``."""


class TwoViewClassifier(Protocol):
    """A method that co-trains two views."""

    threshold: float

    def is_adaptation_epoch(self, epoch: int) -> bool:
        """Return whether pretraining is over in ``epoch``."""

    def predict_view_probabilities(self, batches: Iterable[Batch]) -> dict[str, Tensor]:
        """Return each task's ``(2, n, classes)`` probabilities."""
