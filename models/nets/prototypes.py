"""Class prototypes, scored by a product of Student-t experts with one expert for each view.

A window's negative log likelihood under a prototype is ``sum(weight * log(squared_distance))``
over the views. Only ratios of distances matter between classes, so a view in which the window is
far from every class stops discriminating, without any estimate of the shift.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot

from faultshift.models.nets.groups import compute_group_means, find_later_half
from faultshift.models.nets.view_metric import View, ViewMetric

# The slots of each class: the source's mean, its copy moved by the estimated domain shift, and the
# mean of labelled target windows.
_SOURCE, _SHIFTED, _LABELLED = range(3)

_MIN_CLASS_WINDOWS = 3  # the expected number of target windows at which a class counts as present
_SHIFT_ITERATIONS = 3
_NEAREST_FRACTION = 0.06  # of the target's windows, which show how near to a class it can come
# The log squared distance beyond its spread that a labelled prototype accepts.
_PARTIAL_MARGIN, _COMPLETE_MARGIN = 0.2, 1.0
_EXCLUDED = 1e4  # a cost that no prototype reaches; finite, so that it subtracts and exports safely


class Match(NamedTuple):
    """Each window's nearest prototype in each class.

    Attributes:
        costs: The negative log likelihoods, shape ``(n, classes)``.
        log_distances: The log squared distances, shape ``(n, classes, views)``.
        slots: The prototypes' indices within their classes, shape ``(n, classes)``.
    """

    costs: Tensor
    log_distances: Tensor
    slots: Tensor

    @property
    def is_labelled(self) -> Tensor:
        """Whether the nearest of all prototypes is of labelled target windows, shape ``(n, 1)``."""
        return self.slots.gather(1, self.costs.argmin(dim=1, keepdim=True)) == _LABELLED


class PrototypeClassifier(nn.Module):
    """A nearest-prototype classifier, fitted on the source and then extended to the target.

    Attributes:
        prototypes: Embeddings, shape ``(classes, slots, width)``.
        spreads: The typical log squared distance of a prototype's held-out windows, shape
            ``(classes, slots, views)``.
        target_distances: The same for the target windows that are nearest to the class.
        max_costs: The cost above which a slot does not match, shape ``(classes, slots)``.
        max_conflicts: The same limit for the source's log odds against the slot's class.
    """

    prototypes: Tensor
    spreads: Tensor
    target_distances: Tensor
    max_costs: Tensor
    max_conflicts: Tensor

    def __init__(self, views: Sequence[View], class_count: int) -> None:
        super().__init__()
        self.metric = ViewMetric(views)
        shape = (class_count, _LABELLED + 1)
        self.register_buffer("prototypes", torch.zeros(*shape, sum(self.metric.widths)))
        self.register_buffer("spreads", torch.zeros(*shape, len(views)))
        self.register_buffer("target_distances", torch.zeros(*shape, len(views)))
        self.register_buffer("max_costs", torch.full(shape, -_EXCLUDED))
        self.register_buffer("max_conflicts", torch.full(shape, _EXCLUDED))

    def forward(self, features: Tensor, last_slot: int = _LABELLED) -> Match:
        """Match ``(n, columns)`` features against each class's slots up to ``last_slot``."""
        log_distances = self.metric.compute_log_distances(
            self.metric(features), self.prototypes.flatten(0, 1)
        ).unflatten(1, self.max_costs.shape)
        costs = log_distances @ self.metric.weights
        costs = costs.where(costs <= self.max_costs, _EXCLUDED)
        conflicts = _compute_conflicts(costs[..., _SOURCE])
        costs = costs.where(conflicts[..., None] <= self.max_conflicts, _EXCLUDED)
        costs, slots = costs[..., : last_slot + 1].min(dim=2)
        index = slots[..., None, None].expand(-1, -1, 1, log_distances.shape[3])
        return Match(costs, log_distances.gather(2, index)[:, :, 0], slots)

    def fit_source(self, features: Tensor, labels: Tensor) -> None:
        """Fit the metric and the source prototypes on ``features`` and their class ``labels``."""
        # Whitening fits its own windows several times closer than new ones, so hold some out.
        is_earlier = ~find_later_half(labels)
        self.metric.fit(features[is_earlier], labels[is_earlier])
        spreads = self._measure_spreads(features, labels)
        self.metric.fit(features, labels)
        means = compute_group_means(self.metric(features), labels)
        for label in labels.unique():
            self.prototypes[label, :_LABELLED] = means[label]
            self.max_costs[label, :_LABELLED] = _EXCLUDED
            self.spreads[label] = _compute_median(spreads[labels == label])
        self.target_distances.copy_(self.spreads)

    def fit_labelled(self, features: Tensor, labels: Tensor, is_complete: bool) -> None:
        """Add prototypes for labelled target windows, given in time order.

        Args:
            features: Shape ``(n, columns)``.
            labels: Their ``(n,)`` class indices.
            is_complete: Whether they cover every class. If not, these prototypes could attract
                the target's other classes too. Each then accepts only windows that are about as
                near as its own, and that the source contradicts no more strongly than its own.
        """
        embeddings, spreads = self.metric(features), self._measure_spreads(features, labels)
        conflicts = _compute_conflicts(self(features, _SOURCE).costs)
        margin = _COMPLETE_MARGIN if is_complete else _PARTIAL_MARGIN
        for label in labels.unique():
            index, is_member = (label, _LABELLED), labels == label
            self.prototypes[index] = embeddings[is_member].mean(dim=0)
            spread = self.spreads[index].maximum(_compute_median(spreads[is_member]))
            self.spreads[index] = self.target_distances[index] = spread
            self.max_costs[index] = (spread + margin) @ self.metric.weights
            if not is_complete:
                conflict = conflicts[is_member, label]
                self.max_conflicts[index] = conflict.max() + conflict.std(correction=0)

    def fit_target(self, features: Tensor, log_priors: Tensor) -> None:
        """Estimate the domain shift, and how near the target comes to each class.

        Args:
            features: The target's training windows, with or without labels.
            log_priors: What else is known of each window's class, shape ``(n, classes)``.
        """
        embeddings, means = self.metric(features), self.prototypes[:, _SOURCE]
        for _ in range(_SHIFT_ITERATIONS):
            confidence, labels = (log_priors - self(features).costs).softmax(dim=1).max(dim=1)
            weights = one_hot(labels, len(self.prototypes)) * confidence[:, None]
            weights = weights[:, weights.sum(dim=0) >= _MIN_CLASS_WINDOWS]
            residuals = (weights / weights.sum(dim=0)).T @ (embeddings - means[labels])
            shifts = [estimate_common_shift(view) for view in self.metric.split_views(residuals)]
            self.prototypes[:, _SHIFTED] = means + torch.cat(shifts)
        match = self(features, _SHIFTED)
        is_near = (match.costs <= match.costs.quantile(_NEAREST_FRACTION, dim=0))[..., None]
        distances = (match.log_distances * is_near).sum(dim=0) / is_near.sum(dim=0)
        self.target_distances[:, :_LABELLED] = distances[:, None]

    def _measure_spreads(self, features: Tensor, labels: Tensor) -> Tensor:
        """Return ``(n, views)`` log squared distances to the mean of a class's earlier half.

        The rows of that half are NaN, since they are not held out.
        """
        embeddings, is_later = self.metric(features), find_later_half(labels)
        means = compute_group_means(embeddings[~is_later], labels[~is_later])
        log_distances = self.metric.compute_log_norms(embeddings - means[labels])
        return log_distances.where(is_later[:, None], torch.nan)


def estimate_common_shift(residuals: Tensor) -> Tensor:
    """Return the part of the classes' mean ``residuals``, shape ``(classes, width)``, they share.

    It is the best linear unbiased predictor of a one-way random-effects model: the mean residual,
    shrunk by the intraclass correlation. One class alone is no evidence of a shift, since it may
    have moved or be another class, so the result is then zero.
    """
    count, products = len(residuals), residuals @ residuals.T
    if count < 2:
        return residuals.new_zeros(residuals.shape[1])
    correlation = (products.sum() / products.trace() - 1) / (count - 1)
    correlation = correlation.nan_to_num().clamp(0, 1)
    return residuals.mean(dim=0) * count * correlation / (1 + (count - 1) * correlation)


def _compute_median(spreads: Tensor) -> Tensor:
    """Return each view's median over the held-out rows of ``spreads``, or 0 if there is none."""
    return spreads.nanmedian(dim=0).values.nan_to_num()


def _compute_conflicts(costs: Tensor) -> Tensor:
    """Return the log odds of each window's best class against each class."""
    return costs - costs.amin(dim=1, keepdim=True)
