"""The base of the methods that adapt a trained model without the source's data."""

from collections.abc import Iterable

from torch import Tensor, nn
from torch.optim import Optimizer

from faultshift.core.errors import FaultshiftError
from faultshift.datamodules.batch import Batch, check_batch_type
from faultshift.models.adaptation import Adaptation
from faultshift.models.nets.network import Output

type BatchNorm = nn.BatchNorm1d | nn.BatchNorm2d | nn.BatchNorm3d | nn.SyncBatchNorm


class SourceFree(Adaptation):
    """Trains on the source alone, and then on the target alone, with ``alignment`` as its loss."""

    def get_adapted_parameters(self) -> Iterable[nn.Parameter]:
        """Return the parameters that adaptation updates. All others stay frozen."""
        raise NotImplementedError

    def on_train_start(self) -> None:
        """Plan the phases, and reject a plan that rounds the source's phase down to nothing."""
        super().on_train_start()
        if self.pretraining and self.is_adaptation_epoch(0):
            raise FaultshiftError(
                f"pretraining is {self.pretraining}, which leaves {type(self).__name__} no epoch "
                "on the source. Raise --trainer.max_epochs."
            )

    def training_step(self, batch: Batch) -> Tensor:
        """Return the loss for the source's windows, or after pretraining for the target's."""
        is_adapting = self.is_adaptation_epoch(self.current_epoch)
        rows = check_batch_type(batch).is_target == is_adapting
        if not rows.any():
            raise FaultshiftError(
                f"A batch of epoch {self.current_epoch} has no window of the "
                f"{'target' if is_adapting else 'source'}, on which {type(self).__name__} trains "
                "then. Put both domains into every batch, with --data.train_on both."
            )
        return super().training_step(batch.select_rows(rows))

    def compute_auxiliary_losses(self, batch: Batch, output: Output) -> dict[str, Tensor]:
        """Return ``alignment`` for a batch of the target, and otherwise nothing."""
        return self.alignment(batch, output) if batch.is_target.all() else {}

    def on_before_optimizer_step(self, optimizer: Optimizer) -> None:
        """Drop the frozen parameters' gradients. DDP would reject a change of ``requires_grad``."""
        if self.is_adaptation_epoch(self.current_epoch):
            for parameter in set(self.parameters()) - set(self.get_adapted_parameters()):
                parameter.grad = None


def find_batch_norms(module: nn.Module) -> list[BatchNorm]:
    """Return the batch-norm layers of ``module``, which must have one."""
    layers = [layer for layer in module.modules() if isinstance(layer, BatchNorm.__value__)]
    if not layers:
        raise FaultshiftError(
            "This method adapts batch norm, which the backbone lacks. Choose another "
            "--model.backbone, such as WDCNN."
        )
    return layers
