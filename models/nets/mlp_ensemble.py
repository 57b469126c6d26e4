"""The network of format 1 process models, which is only evaluated and no longer trained."""

import math

import torch
from torch import Tensor, nn

from faultshift.datamodules.batch import Batch, Schema
from faultshift.models.nets.heads import StackedLinear
from faultshift.models.nets.network import Network, Output, TaskOutput


class MlpEnsemble(Network):
    """Averages the log probabilities of ``members`` perceptrons with ``hidden`` units each."""

    name = "mlp_ensemble"
    centre: Tensor
    spread: Tensor
    offset: Tensor

    def __init__(self, schema: Schema, members: int, hidden: int) -> None:
        super().__init__(schema, members=members, hidden=hidden)
        self.first = StackedLinear(members, 2 * math.prod(schema["shape"]), hidden)
        self.heads = nn.ModuleDict(
            {task: StackedLinear(members, hidden, n) for task, n in self.class_counts.items()}
        )
        for name, value in {"centre": 0.0, "spread": 1.0, "offset": 0.0}.items():
            self.register_buffer(name, torch.full(schema["shape"], value))

    def forward(self, features: Tensor) -> Output:
        """Return the output for the target's ``features``."""
        return self._predict(features - self.offset)

    def forward_batch(self, batch: Batch) -> Output:
        """Return the output for ``batch``, with the offset removed from the target's windows."""
        return self._predict(batch.features - batch.is_target[:, None, None] * self.offset)

    def _predict(self, features: Tensor) -> Output:
        compressed = ((features - self.centre) / self.spread).flatten(1).asinh()
        hidden = self.first(torch.cat([compressed, compressed.abs()], dim=1)).relu()
        embedding = hidden.transpose(0, 1).flatten(1)
        return {
            task: TaskOutput(head(hidden).log_softmax(dim=2).mean(dim=0), embedding)
            for task, head in self.heads.items()
        }
