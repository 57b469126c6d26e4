"""Whitened distances between windows, one for each view of their features."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from faultshift.models.nets.groups import compute_group_means

_MIN_SQUARED_DISTANCE = 1e-4  # above the float32 rounding error of a zero distance


class View(NamedTuple):
    """Some columns of the features, and how distances in them count.

    Attributes:
        columns: The columns, with an explicit start and stop.
        is_standardized: Whether each window's values are scaled to zero mean and unit norm, so
            that a weaker or stronger version of a pattern has the same embedding.
        weight: The exponent of the view's likelihood, ``squared_distance ** -weight``.
    """

    columns: slice
    is_standardized: bool
    weight: float


class ViewMetric(nn.Module):
    """Within-class covariance normalization (WCCN) of each view, with shrinkage."""

    weights: Tensor

    def __init__(self, views: Sequence[View]) -> None:
        super().__init__()
        self.views = views
        self.widths = [view.columns.stop - view.columns.start for view in views]
        self.projections = nn.ModuleList(nn.Linear(width, width) for width in self.widths)
        self.register_buffer("weights", torch.tensor([float(view.weight) for view in views]))

    def forward(self, features: Tensor) -> Tensor:
        """Return the embeddings of ``(n, columns)`` features, with shape ``(n, sum(widths))``."""
        pairs = zip(self.projections, self._select_views(features), strict=True)
        return torch.hstack([projection(values) for projection, values in pairs])

    def fit(self, features: Tensor, labels: Tensor) -> None:
        """Whiten the scatter of ``features`` around the means of their ``(n,)`` ``labels``.

        The covariance is shrunk halfway to a scaled identity, because a shift also moves windows
        in directions in which the source does not vary.
        """
        for projection, values in zip(self.projections, self._select_views(features), strict=True):
            residuals = (values - compute_group_means(values, labels)[labels]).double()
            variances, directions = torch.linalg.eigh(residuals.T @ residuals / len(residuals))
            # A floor keeps the scale finite when every class is a single window.
            ridge = variances.mean().maximum(1e-4 * values.var(dim=0, correction=0).mean()) + 1e-12
            weight = (directions / (variances + ridge).sqrt()).T.float()
            projection.load_state_dict({"weight": weight, "bias": -weight @ values.mean(dim=0)})

    def compute_log_distances(self, embeddings: Tensor, prototypes: Tensor) -> Tensor:
        """Return each view's log squared distances, with shape ``(n, len(prototypes), views)``."""
        pairs = zip(self.split_views(embeddings), self.split_views(prototypes), strict=True)
        distances = [
            x.square().sum(dim=1, keepdim=True) - 2 * x @ y.T + y.square().sum(dim=1)
            for x, y in pairs
        ]
        return torch.stack(distances, dim=2).clamp(min=_MIN_SQUARED_DISTANCE).log()

    def compute_log_norms(self, residuals: Tensor) -> Tensor:
        """Return each view's log squared norm of ``residuals``, with shape ``(n, views)``."""
        norms = [values.square().sum(dim=1) for values in self.split_views(residuals)]
        return torch.stack(norms, dim=1).clamp(min=_MIN_SQUARED_DISTANCE).log()

    def split_views(self, embeddings: Tensor) -> Sequence[Tensor]:
        """Return each view's columns of ``embeddings``."""
        return embeddings.split(self.widths, dim=-1)

    def _select_views(self, features: Tensor) -> list[Tensor]:
        blocks = (features[:, view.columns] for view in self.views)
        return [
            normalize(block - block.mean(dim=1, keepdim=True)) if view.is_standardized else block
            for view, block in zip(self.views, blocks, strict=True)
        ]
