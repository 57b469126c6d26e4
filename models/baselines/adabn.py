"""Adaptive batch normalization (Li, Wang, Shi, Liu and Hou, 2016)."""

from collections.abc import Iterable
from typing import Any

from torch import Tensor, nn

from faultshift.datamodules.batch import Batch, Schema
from faultshift.models.nets.network import Output
from faultshift.models.source_free import SourceFree, find_batch_norms


class AdaBN(SourceFree):
    """Replaces each batch norm's statistics with the target's, and changes no weight.

    Args:
        schema: The feature shape and each task's classes.
        pretraining: The fraction of the epochs that train on the source.
    """

    def __init__(self, schema: Schema, pretraining: float = 0.9, **kwargs: Any) -> None:
        super().__init__(schema, pretraining=pretraining, **kwargs)
        self.norms = find_batch_norms(self.net)

    def get_adapted_parameters(self) -> Iterable[nn.Parameter]:
        """Return no parameter."""
        return ()

    def alignment(self, batch: Batch, output: Output) -> dict[str, Tensor]:
        """Return no terms."""
        return {}

    def on_train_epoch_start(self) -> None:
        """In adaptation, make the statistics the plain mean over this epoch's batches."""
        super().on_train_epoch_start()
        if self.is_adaptation_epoch(self.current_epoch):
            for norm in self.norms:
                norm.reset_running_stats()
                norm.momentum = None
