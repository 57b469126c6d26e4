"""Margin disparity discrepancy (Zhang, Liu, Long and Jordan, 2019)."""

from typing import Any

from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from faultshift.datamodules.batch import Batch, Schema
from faultshift.models.adaptation import Adaptation
from faultshift.models.losses.reversal import reverse_gradient
from faultshift.models.nets.network import Output
from faultshift.models.schedules import compute_reversal_ramp

_MIN_LOG_PROBABILITY = -14.0  # or the backbone could raise the loss without bound


class MDD(Adaptation):
    """An adversary learns to agree with the classifier on the source, and not on the target.

    Args:
        schema: The feature shape and each task's classes.
        weight: With the ramp, it scales the reversed gradient.
        margin: The weight of the source's term; 4 is the paper's.
    """

    def __init__(
        self, schema: Schema, weight: float = 0.1, margin: float = 4.0, **kwargs: Any
    ) -> None:
        super().__init__(schema, **kwargs)
        self.weight, self.margin = weight, margin
        self.adversary = nn.Sequential(
            nn.Linear(self.width, self.width),
            nn.ReLU(),
            nn.Linear(self.width, self.class_counts["health"]),
        )

    def alignment(self, batch: Batch, output: Output) -> dict[str, Tensor]:
        """Return the adversary's loss on the health embedding."""
        logits, embedding = output["health"]
        scale = self.weight * compute_reversal_ramp(self.progress)
        adversary_logits = self.adversary(reverse_gradient(embedding, scale))
        loss = compute_disparity(adversary_logits, logits.argmax(1), batch.is_target, self.margin)
        return {"disparity": loss}


def compute_disparity(logits: Tensor, classes: Tensor, is_target: Tensor, margin: float) -> Tensor:
    """Return the source's mean of ``−margin log p`` plus the target's of ``−log(1 − p)``.

    Args:
        logits: The adversary's, shape ``(n, classes)``.
        classes: The classifier's ``(n,)`` predictions, to which the adversary gives probability p.
        is_target: Shape ``(n,)``.
        margin: The weight of the source's term.
    """
    others = logits.log_softmax(dim=1).scatter(1, classes[:, None], -1e4).logsumexp(dim=1)
    source_loss = cross_entropy(logits[~is_target], classes[~is_target])
    return margin * source_loss - others[is_target].clamp(min=_MIN_LOG_PROBABILITY).mean()
