"""An ensemble of process classifiers, averaged over hypotheses on the target's offset."""

import math

import torch
from torch import Tensor

from faultshift.datamodules.batch import Batch, Schema
from faultshift.models.nets.heads import StackedLinear
from faultshift.models.nets.network import Network, Output, TaskOutput

HYPOTHESIS_COUNT = 3

_LINEAR_RANGE = 2.0  # standard deviations; asinh is logarithmic beyond it
_KIND_WEIGHTS = (0.3, 0.4, 0.3)  # plain perceptrons, augmented perceptrons, discriminants
_HEALTHY_PRIOR_EXPONENT = 0.4  # on the number of faults, so that many do not crowd out healthy
_PROBABILITY_FLOOR = 0.06  # bounds the influence of a confident member that is wrong
_MAX_RESIDUAL = 7.0  # of any one feature, in units of the class's scale
_MAX_RMS_RESIDUAL = 1.7  # of the features that the members use
_RMS_CLIP = 4.0
_HEALTHY_STRICTNESS = 0.45  # a wrong `healthy` costs more than a wrong fault name


def compress_deviations(deviations: Tensor) -> Tensor:
    """Return the asinh of ``deviations``, in units of its linear range."""
    scaled = deviations / _LINEAR_RANGE
    # The CPU kernel of torch.asinh is not vectorized, and takes seven times as long.
    return (scaled.abs() + (scaled.square() + 1).sqrt()).log() * scaled.sign()


def expand_features(deviations: Tensor) -> Tensor:
    """Return the compressed ``(..., width)`` deviations and their magnitudes, side by side.

    A fluctuating fault deviates to either side, which the magnitude makes linearly separable.
    """
    compressed = compress_deviations(deviations)
    return torch.cat([compressed, compressed.abs()], dim=-1)


def compute_inlier_weight(relative_distance: Tensor) -> Tensor:
    """Return a smooth step from 1 to nearly 0 that is 0.5 where ``relative_distance`` is 1."""
    return 1 / (1 + relative_distance.clamp(max=2) ** 8)


class OffsetEnsemble(Network):
    """Classifies ``(n, statistics, variables)`` features, with calibrated logits.

    Below, ``width`` is the number of features, and all but ``location`` and ``scale`` are in
    standardized units.

    Args:
        schema: The feature shape and the health classes.
        fold_count: The number of members of each of the three kinds.
        hidden_size: The width of each perceptron.

    Attributes:
        location: The healthy source's median, shape ``(width,)``.
        scale: The within-class standard deviation, which is infinite for a constant feature.
        class_locations: Each class's median, shape ``(classes, width)``.
        class_scales: Each class's expected deviation from that median in another domain.
        healthy_mask: 1 for the healthy class and 0 for the others.
        importance: The fraction of the perceptrons' weight on each feature, shape ``(width,)``.
        inverse_temperature: Multiplies the pooled logits.
        offsets: The hypotheses on the target's offset, shape ``(hypotheses, width)``.
        offset_weights: Their posterior probabilities, in descending order. Unused ones have 0.
        residual_scales: How much more than ``class_scales`` the target varies under each.
        confidence_caps: The highest confidence of each class in the target.
    """

    name = "offset_ensemble"
    is_calibrated = True

    location: Tensor
    scale: Tensor
    class_locations: Tensor
    class_scales: Tensor
    healthy_mask: Tensor
    importance: Tensor
    inverse_temperature: Tensor
    discriminant_weight: Tensor
    discriminant_bias: Tensor
    offsets: Tensor
    offset_weights: Tensor
    residual_scales: Tensor
    confidence_caps: Tensor

    def __init__(self, schema: Schema, fold_count: int, hidden_size: int) -> None:
        super().__init__(schema, fold_count=fold_count, hidden_size=hidden_size)
        width, class_count = math.prod(schema["shape"]), self.class_counts["health"]
        self.hidden_layer = StackedLinear(2 * fold_count, 2 * width, hidden_size)
        self.output_layer = StackedLinear(2 * fold_count, hidden_size, class_count)
        buffers = {
            "location": torch.zeros(width),
            "scale": torch.ones(width),
            "class_locations": torch.zeros(class_count, width),
            "class_scales": torch.ones(class_count, width),
            "healthy_mask": torch.zeros(class_count),
            "importance": torch.full((width,), 1 / width),
            "inverse_temperature": torch.ones(()),
            "discriminant_weight": torch.zeros(fold_count, 2 * width, class_count),
            "discriminant_bias": torch.zeros(fold_count, 1, class_count),
            "offsets": torch.zeros(HYPOTHESIS_COUNT, width),
            "offset_weights": torch.tensor([1.0] + [0.0] * (HYPOTHESIS_COUNT - 1)),
            "residual_scales": torch.ones(HYPOTHESIS_COUNT, width),
            "confidence_caps": torch.ones(class_count),
        }
        for name, values in buffers.items():
            self.register_buffer(name, values)

    def forward(self, features: Tensor) -> Output:
        """Return the output for the target's ``features``."""
        return self._predict(features, torch.ones_like(features[:, 0, 0], dtype=torch.bool))

    def forward_batch(self, batch: Batch) -> Output:
        """Return the output for ``batch``, with no offset for its source windows."""
        return self._predict(batch.features, batch.is_target)

    def standardize_features(self, features: Tensor) -> Tensor:
        """Return the ``(n, width)`` deviations of ``features`` from the healthy source."""
        return (features.flatten(1) - self.location) / self.scale

    def compute_fold_logits(self, deviations: Tensor) -> tuple[Tensor, Tensor]:
        """Return the ``(folds, n, classes)`` logarithmic opinion pools, and the hidden units."""
        inputs = expand_features(deviations)
        hidden = self.hidden_layer(inputs).relu()
        discriminant_logits = inputs @ self.discriminant_weight + self.discriminant_bias
        members = torch.stack([*self.output_layer(hidden).chunk(2), discriminant_logits])
        log_probabilities = (members.softmax(dim=3) + _PROBABILITY_FLOOR).log()
        pools = log_probabilities.movedim(0, -1) @ members.new_tensor(_KIND_WEIGHTS)
        return pools, hidden.transpose(0, 1).flatten(1)

    def classify_deviations(self, deviations: Tensor) -> TaskOutput:
        """Return the calibrated logits for ``(n, width)`` deviations that have no offset."""
        logits, embedding = self.compute_fold_logits(deviations)
        fault_count = max(1, len(self.healthy_mask) - 1)
        log_prior = _HEALTHY_PRIOR_EXPONENT * math.log(fault_count) * self.healthy_mask
        return TaskOutput(self.inverse_temperature * logits.mean(dim=0) + log_prior, embedding)

    def compute_residuals(self, deviations: Tensor, labels: Tensor) -> Tensor:
        """Return the absolute distances of ``deviations`` from ``labels``, in class scales."""
        return (deviations - self.class_locations[labels]).abs() / self.class_scales[labels]

    def _predict(self, features: Tensor, is_target: Tensor) -> Output:
        deviations, target_mask = self.standardize_features(features), is_target[:, None]
        # An exported graph cannot depend on a buffer's values, so it keeps the unused hypotheses.
        is_exporting = torch.compiler.is_exporting()
        count = HYPOTHESIS_COUNT if is_exporting else int(self.offset_weights.count_nonzero())
        results = [
            self._score_windows(deviations - target_mask * self.offsets[i], self.residual_scales[i])
            for i in range(count)
        ]
        probabilities, distances, embeddings = map(torch.stack, zip(*results, strict=True))
        is_healthy = self.healthy_mask[probabilities.argmax(dim=2, keepdim=True)]
        strict_distances = distances * (1 + _HEALTHY_STRICTNESS * is_healthy)
        # What the inlier weight removes is spread evenly, which keeps the classes in order.
        uniform, weights = 1 / probabilities.shape[2], self.offset_weights[:count, None, None]
        excess = (
            weights * compute_inlier_weight(strict_distances) * (probabilities - uniform)
        ).sum(0)
        largest, predicted = excess.max(dim=1, keepdim=True)
        allowed = self.confidence_caps[predicted].where(target_mask, 1) - uniform
        logits = (uniform + excess * allowed / largest.maximum(allowed)).clamp(min=1e-9).log()
        # For alarms, an outlier is not healthy and no cap applies. The softmax ignores this shift.
        masses = (weights * compute_inlier_weight(distances) * probabilities).sum(dim=0)
        shift = (masses.clamp(min=1e-9).log() - logits) @ self.healthy_mask
        return {"health": TaskOutput(logits + shift[:, None], embeddings[0])}

    def _score_windows(self, deviations: Tensor, residual_scale: Tensor) -> tuple[Tensor, ...]:
        """Return the probabilities, the ``(n, 1)`` distance to that class, and the embedding."""
        logits, embedding = self.classify_deviations(deviations)
        residuals = self.compute_residuals(deviations, logits.argmax(dim=1)) / residual_scale
        rms = (residuals.clamp(max=_RMS_CLIP).square() @ self.importance).sqrt()
        distance = (residuals.amax(dim=1) / _MAX_RESIDUAL).maximum(rms / _MAX_RMS_RESIDUAL)
        return logits.softmax(dim=1), distance[:, None], embedding
