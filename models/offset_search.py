"""Estimation of a target's offset by EM from several starts, with no class prior."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from faultshift.core.labels import UNLABELLED
from faultshift.models.nets.offset_ensemble import (
    HYPOTHESIS_COUNT,
    OffsetEnsemble,
    compress_deviations,
    compute_inlier_weight,
)

_NORMAL_MAD = 0.674  # the median absolute value of a standard normal variable


@dataclass(frozen=True)
class SearchParameters:
    """The constants of the search.

    Attributes:
        mode_fraction: Of the target's windows, those that form its densest neighborhood.
        iteration_count: EM iterations from each starting point.
        degrees_of_freedom: Of the Student's t distribution of a class's features.
        offset_variance: Of an estimated offset. One that is not much larger is shrunk to zero.
        evidence_weight: Turns a log density per feature into a log weight. Windows and features
            are correlated, so their true number would make the weights overconfident.
        max_labelled_cost: The misfit of the labelled windows from which it lowers a hypothesis's
            weight. A closer fit earns nothing, since a short labelled segment also drifts.
        min_weight: A less probable hypothesis is dropped, which saves its forward pass.
        healthy_log_prior: The prior log odds that the mode is healthy.
        second_class: The fraction of windows, and their concordance with another class than the
            mode's, from which the target holds a second class.
        clear_second_class: The same, from which a hypothesis gains ``second_class_log_weight``.
        second_class_log_weight: So that a large class does not outweigh a small one.
        max_displacement: In class scales, how far a single class may lie from the source's.
        unresolved_confidence: The confidence in a single class that lies much further.
        other_class_margin: How much more the other classes may get, whose names rest on that one.
    """

    mode_fraction: float = 0.2
    iteration_count: int = 2
    degrees_of_freedom: float = 4.0
    offset_variance: float = 0.4
    evidence_weight: float = 15.0
    max_labelled_cost: float = 0.6
    min_weight: float = 0.01
    healthy_log_prior: float = 1.0
    second_class: tuple[float, float] = (0.02, 0.85)
    clear_second_class: tuple[float, float] = (0.05, 0.9)
    second_class_log_weight: float = 3.0
    max_displacement: float = 5.0
    unresolved_confidence: float = 0.55
    other_class_margin: float = 0.3


class Hypothesis(NamedTuple):
    """One explanation of the target.

    Attributes:
        log_weight: The unnormalized log posterior.
        offset: The shift of the standardized features, shape ``(width,)``.
        labels: The class of each window after that shift is removed.
        main_class: The class of the target's mode.
        has_second_class: Whether some windows show another class.
    """

    log_weight: float
    offset: Tensor
    labels: Tensor
    main_class: int
    has_second_class: bool


def compute_weighted_median(values: Tensor, weights: Tensor) -> Tensor:
    """Return the median of each column of ``values``, given ``weights`` of the same shape."""
    ordered, order = values.sort(dim=0)
    cumulative = weights.gather(0, order).cumsum(dim=0)
    return ordered.gather(0, (cumulative < cumulative[-1] / 2).sum(dim=0, keepdim=True))[0]


class OffsetSearch:
    """Finds the offsets under which the target's windows resemble the source's classes.

    Only the features that the classifier uses count as evidence. The prior on each feature's
    offset is a Cauchy distribution, which favors explanations that move few features.

    Args:
        net: The trained ensemble.
        deviations: The target's standardized windows, shape ``(n, width)``.
        known_labels: Their ``(n,)`` classes, or ``UNLABELLED``.
        healthy_index: The healthy class.
    """

    parameters = SearchParameters()

    def __init__(
        self, net: OffsetEnsemble, deviations: Tensor, known_labels: Tensor, healthy_index: int
    ) -> None:
        self.net, self.deviations, self.healthy_index = net, deviations, healthy_index
        self.known_labels, self.is_known = known_labels, known_labels != UNLABELLED
        centered = deviations - deviations.median(dim=0).values
        points = compress_deviations(centered / 2) * net.importance.sqrt()
        count = 1 + int(self.parameters.mode_fraction * len(points))
        distances, neighbors = torch.cdist(points, points).topk(count, largest=False)
        self.mode_indices = neighbors[distances[:, -1].argmin()]

    def adapt_network(self) -> None:
        """Store the most probable hypotheses in ``net``, and cap what they leave unresolved."""
        net, hypotheses = self.net, self.find_hypotheses()[:HYPOTHESIS_COUNT]
        log_weights = torch.full((HYPOTHESIS_COUNT,), -torch.inf)
        for index, (log_weight, offset, labels, *_) in enumerate(hypotheses):
            residuals = net.compute_residuals(self.deviations - offset, labels)
            net.residual_scales[index] = (residuals.median(dim=0).values / _NORMAL_MAD).clamp(min=1)
            net.offsets[index], log_weights[index] = offset, log_weight
        log_weights[log_weights.softmax(dim=0) < self.parameters.min_weight] = -torch.inf
        net.offset_weights.copy_(log_weights.softmax(dim=0))
        best = hypotheses[0]
        net.confidence_caps.fill_(1)
        if not (self.is_known.any() or best.has_second_class):
            cap = float(self._compute_confidence_cap(best))
            net.confidence_caps.fill_(min(1, cap + self.parameters.other_class_margin))
            net.confidence_caps[best.main_class] = cap

    def find_hypotheses(self) -> list[Hypothesis]:
        """Return no offset and the best offset for each main class, the most probable first."""
        locations = self.net.class_locations
        starts = list(self.deviations[self.mode_indices].median(dim=0).values - locations)
        if self.is_known.any():
            residuals = (self.deviations - locations[self.known_labels])[self.is_known]
            starts.append(residuals.median(dim=0).values)
        refined = [self._evaluate_offset(self._refine_offset(start)) for start in starts]
        refined.sort(key=lambda hypothesis: hypothesis.log_weight)
        best_by_class = {hypothesis.main_class: hypothesis for hypothesis in refined}
        hypotheses = [self._evaluate_offset(0 * locations[0]), *best_by_class.values()]
        return sorted(hypotheses, key=lambda hypothesis: -hypothesis.log_weight)

    def _assign_labels(self, offset: Tensor) -> tuple[Tensor, Tensor]:
        """Return each window's predicted class, and its log density per feature."""
        labels = self.net.classify_deviations(self.deviations - offset).logits.argmax(dim=1)
        log_scales = self.net.class_scales.log() @ self.net.importance
        return labels, -self._compute_costs(offset, labels) - log_scales[labels]

    def _compute_costs(self, offset: Tensor, labels: Tensor) -> Tensor:
        """Return the negative log kernel of Student's t for each window, averaged over features."""
        residuals = self.net.compute_residuals(self.deviations - offset, labels)
        degrees = self.parameters.degrees_of_freedom
        return (degrees + 1) / 2 * (residuals.square() / degrees).log1p() @ self.net.importance

    def _refine_offset(self, offset: Tensor) -> Tensor:
        for _ in range(self.parameters.iteration_count):
            labels, log_densities = self._assign_labels(offset)
            # Windows far from their class, such as those of an unseen fault, count for little.
            weights = log_densities.softmax(dim=0)[:, None] / self.net.class_scales[labels]
            residuals = self.deviations - self.net.class_locations[labels]
            offset = compute_weighted_median(residuals, weights)
        return offset * offset.square() / (offset.square() + self.parameters.offset_variance)

    def _evaluate_offset(self, offset: Tensor) -> Hypothesis:
        parameters, (labels, log_densities) = self.parameters, self._assign_labels(offset)
        main_class = int(labels[self.mode_indices].mode().values)
        log_density = log_densities.mean() - offset.square().log1p() @ self.net.importance
        if self.is_known.any():
            cost = self._compute_costs(offset, self.known_labels)[self.is_known].mean()
            log_density -= (cost - parameters.max_labelled_cost).relu()
        concordance = self._compute_concordance(offset, labels, main_class)
        has_second_class, is_clear = (
            bool((concordance > threshold).float().mean() >= fraction)
            for fraction, threshold in (parameters.second_class, parameters.clear_second_class)
        )
        log_weight = (
            parameters.evidence_weight * float(log_density)
            + parameters.second_class_log_weight * is_clear
            + parameters.healthy_log_prior * (main_class == self.healthy_index)
        )
        return Hypothesis(log_weight, offset, labels, main_class, has_second_class)

    def _compute_concordance(self, offset: Tensor, labels: Tensor, main_class: int) -> Tensor:
        """Return how well each window's difference from ``main_class`` repeats that of its class.

        The transient of a single fault also differs from it, but in other features or amounts. The
        measure is an uncentered concordance correlation, on the features where the classes differ.
        """
        origin = self.net.class_locations[main_class]
        actual = compress_deviations(self.deviations - offset - origin)
        expected = compress_deviations(self.net.class_locations[labels] - origin)
        weights = self.net.importance * expected.square() / (1 + expected.square())
        energy = (weights * (actual.square() + expected.square())).sum(dim=1)
        return 2 * (weights * actual * expected).sum(dim=1) / energy.clamp(min=1e-9)

    def _compute_confidence_cap(self, hypothesis: Hypothesis) -> Tensor:
        """Return the confidence in a lone class, whose displacement could also be a fault."""
        residuals = self.net.compute_residuals(self.deviations, hypothesis.labels)
        displacement = residuals.median(dim=0).values.max() / self.parameters.max_displacement
        floor = self.parameters.unresolved_confidence
        return floor + (1 - floor) * compute_inlier_weight(displacement)
