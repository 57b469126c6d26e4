"""The base of MMEC and its baselines, so that they differ only in their loss terms."""

import torch
from torch import Tensor, nn

from faultshift.core.errors import FaultshiftError
from faultshift.core.validation import check_positive
from faultshift.datamodules.batch import Batch, Schema
from faultshift.datamodules.transfer import TransferData
from faultshift.models.backbones.conv import ConvolutionMode
from faultshift.models.nets.classifiers import SingleHeadClassifier, TwoViewCosineClassifier
from faultshift.models.nets.network import Output
from faultshift.models.schedules import compute_inverse_decay
from faultshift.models.two_phase import TwoPhase


class Adaptation(TwoPhase):
    """Trains on the source alone, and then adds ``alignment`` on batches of both domains.

    Args:
        schema: The feature shape and each task's classes.
        convolve: Whether the default backbone convolves a process window over ``time`` alone, or
            as a 2-D ``grid`` of variables and steps.
        width: The size of the layer after the backbone.
        pretraining: The fraction of the epochs that see only the source.
        learning_rate: The initial rate of SGD; 0.02 is the paper's.
        backbone: Any module from ``(n, *shape)`` features to an ``(n, ...)`` embedding.
    """

    net: SingleHeadClassifier | TwoViewCosineClassifier

    def __init__(
        self,
        schema: Schema,
        convolve: ConvolutionMode = "time",
        width: int = 64,
        pretraining: float = 0.3,
        learning_rate: float = 0.02,
        backbone: nn.Module | None = None,
    ) -> None:
        super().__init__(schema, pretraining)
        self.save_hyperparameters(ignore="backbone", logger=False)
        check_positive(width=width, learning_rate=learning_rate)
        self.width, self.learning_rate = width, learning_rate
        self.net = SingleHeadClassifier(schema, convolve, width, backbone)

    def alignment(self, batch: Batch, output: Output) -> dict[str, Tensor]:
        """Return the method's own named loss terms. ``batch`` holds windows of both domains."""
        raise NotImplementedError

    def compute_auxiliary_losses(self, batch: Batch, output: Output) -> dict[str, Tensor]:
        """Return ``alignment`` if ``batch`` holds both domains, and otherwise nothing."""
        has_both_domains = batch.is_target.any() and not batch.is_target.all()
        return self.alignment(batch, output) if has_both_domains else {}

    def setup(self, stage: str) -> None:
        """Reject a data module without a target, with which no adaptation could happen."""
        data = self.trainer.datamodule  # type: ignore[attr-defined]
        lacks_target = isinstance(data, TransferData) and not data.target
        if stage == "fit" and lacks_target and self._plans_adaptation:
            raise FaultshiftError(
                f"{type(self).__name__} adapts to a target. Give --data.target, or use "
                "--model SourceOnly."
            )

    def optimiser(self) -> torch.optim.Optimizer:
        """Create SGD with momentum 0.9, as in the MMEC paper."""
        return torch.optim.SGD(self.parameters(), self.learning_rate, momentum=0.9, foreach=True)

    def compute_lr_factor(self, progress: float) -> float:
        """Return the MMEC paper's inverse decay at ``progress``."""
        return compute_inverse_decay(progress)


def split_by_domain(values: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
    """Return the rows of ``values`` for the source's windows of ``batch``, and for the target's."""
    return values[~batch.is_target], values[batch.is_target]
