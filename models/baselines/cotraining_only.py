"""MMEC without minimax entropy: one of the paper's two ablations."""

from torch import Tensor

from faultshift.datamodules.batch import Batch
from faultshift.models.mmec import MMEC
from faultshift.models.nets.network import Output


class CotrainingOnly(MMEC):
    """The target enters the loss only through its pseudo-labels."""

    def alignment(self, batch: Batch, output: Output) -> dict[str, Tensor]:
        """Return no terms."""
        return {}
