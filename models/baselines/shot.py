"""Source hypothesis transfer (Liang, Hu and Feng, 2020)."""

from collections.abc import Iterable
from typing import Any

from torch import Tensor, nn

from faultshift.callbacks.centroid_labels import CentroidLabels
from faultshift.callbacks.postprocessing import Postprocessing
from faultshift.datamodules.batch import Batch, Schema
from faultshift.models.losses.minimax import entropy
from faultshift.models.nets.network import Output, TaskOutput
from faultshift.models.source_free import SourceFree


class SHOT(SourceFree):
    """Freezes the classifiers, and fits the layers before them to the target alone.

    The loss is the negative mutual information, and the cross-entropy of ``CentroidLabels``.

    Args:
        schema: The feature shape and each task's classes.
        weight: Of the mutual information.
        label_weight: Of the pseudo-labels' cross-entropy; 0.3 is the paper's.
        pretraining: The fraction of the epochs that train on the source.
    """

    required_callbacks = (CentroidLabels, Postprocessing)

    def __init__(
        self,
        schema: Schema,
        weight: float = 1.0,
        label_weight: float = 0.3,
        pretraining: float = 0.7,
        **kwargs: Any,
    ) -> None:
        super().__init__(schema, pretraining=pretraining, **kwargs)
        self.weight, self.label_weight = weight, label_weight

    def get_adapted_parameters(self) -> Iterable[nn.Parameter]:
        """Return all parameters but the classifiers'."""
        return set(self.parameters()) - set(self.net.heads.parameters())

    def compute_supervised_loss(self, task: str, output: TaskOutput, batch: Batch) -> Tensor:
        """Return the cross-entropy, times ``label_weight`` for a training batch of the target."""
        weight = self.label_weight if self.training and batch.is_target.all() else 1
        return weight * super().compute_supervised_loss(task, output, batch)

    def alignment(self, batch: Batch, output: Output) -> dict[str, Tensor]:
        """Return each task's weighted negative mutual information."""
        return {
            f"{task}_information": -self.weight * compute_mutual_information(logits)
            for task, (logits, _) in output.items()
        }


def compute_mutual_information(logits: Tensor) -> Tensor:
    """Return the mean prediction's entropy less the mean entropy, for ``(n, classes)`` logits."""
    return entropy(logits.log_softmax(dim=1).logsumexp(dim=0)) - entropy(logits)
