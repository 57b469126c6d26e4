"""The forward pass of the recommended vibration network in format 1 model files."""

import torch
from torch import Tensor, nn

from faultshift.datamodules.batch import Batch, Schema
from faultshift.models.nets.defect_patterns import DefectPatternLikelihood
from faultshift.models.nets.network import Network, Output, TaskOutput
from faultshift.models.nets.shrinkage_lda import ShrinkageLda


class MultiViewLda(Network):
    """A linear discriminant for each block of the features. No current method trains it.

    The target's features are the source's, times ``gain`` and plus ``offset``. A last block
    ``defects`` adds physics, which the discriminants outweigh by at most ``trust`` nats.
    """

    name = "multi_view_lda"
    offset: Tensor
    gain: Tensor
    trust: Tensor

    def __init__(self, schema: Schema) -> None:
        super().__init__(schema)
        blocks = schema["views"]
        self.widths = [width for name, width in blocks.items() if name != "defects"]
        self.grid = (self.class_counts["health"], self.class_counts.get("speed", 1))
        self.views = nn.ModuleList(ShrinkageLda(self.grid, width) for width in self.widths)
        self.signatures = DefectPatternLikelihood(self.grid[0]) if "defects" in blocks else None
        self.register_buffer("offset", torch.zeros(sum(self.widths)))
        self.register_buffer("gain", torch.ones(sum(self.widths)))
        self.register_buffer("trust", torch.tensor(1e4))

    def forward(self, features: Tensor) -> Output:
        """Return each task's logits. The embedding is every discriminant's centered logits."""
        values, defects = features.tensor_split([sum(self.widths)], dim=1)
        blocks = ((values - self.offset) / self.gain).split(self.widths, dim=1)
        by_view = torch.stack([lda(x) for lda, x in zip(self.views, blocks, strict=True)], dim=1)
        embedding = (by_view - by_view.mean(dim=2, keepdim=True)).flatten(1)
        pair_logits = by_view.sum(dim=1).unflatten(1, self.grid)
        logits = {"health": pair_logits.logsumexp(dim=2), "speed": pair_logits.logsumexp(dim=1)}
        if self.signatures:
            bounded = logits["health"].log_softmax(dim=1).maximum(-self.trust)
            logits["health"] = bounded + self.signatures(defects)
        return {task: TaskOutput(logits[task], embedding) for task in self.class_counts}

    def forward_batch(self, batch: Batch) -> Output:
        """Return the output for ``batch``, with the source's windows mapped onto the target."""
        values, defects = batch.features.tensor_split([sum(self.widths)], dim=1)
        as_target = torch.hstack([self.gain * values + self.offset, defects])
        return self(batch.features.where(batch.is_target[:, None], as_target))
