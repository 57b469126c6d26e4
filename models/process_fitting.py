"""The closed-form steps of the recommended process method, and its augmentation."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from faultshift.core.labels import UNLABELLED
from faultshift.features.process import DYNAMICS_BLOCKS
from faultshift.inference.calibration import fit_temperature
from faultshift.models.nets.offset_ensemble import OffsetEnsemble, expand_features

NO_FOLD = -1
"""The fold of a window that every member trains on."""

_LEVEL, _LOG_STD = map(DYNAMICS_BLOCKS.index, ("level", "log_std"))
_MIN_SCALE_FRACTION = 0.02  # of a feature's standard deviation over all classes
_MAX_DRIFT_FACTOR = 20.0
_DRIFT_BLOCK_COUNT = 5
_DRIFT_GAIN = 9.0  # noise for each unit of variance between time blocks
_SEVERITY_STD = 0.3  # of a fault's deviation in another domain, as a fraction of the source's
_OFFSET_ERROR_VARIANCE = 0.5
_DISCRIMINANT_SHRINKAGE = 0.1
_DISCRIMINANT_TEMPERATURE = 2.0  # its features are far from independent Gaussians
_MAX_INVERSE_TEMPERATURE = 2.5
_DRAW_COUNT = 2400


class LabelledWindows(NamedTuple):
    """Features of shape ``(n, statistics, variables)``, with ``(n,)`` classes and folds."""

    features: Tensor
    labels: Tensor
    folds: Tensor

    def draw_balanced(self, generator: torch.Generator) -> LabelledWindows:
        """Return a sample with replacement, in which each class is equally likely."""
        weights = 1 / self.labels.bincount()[self.labels]
        rows = weights.multinomial(_DRAW_COUNT, replacement=True, generator=generator)
        return LabelledWindows(*(values[rows] for values in self))


class Augmentation(NamedTuple):
    """How much a window's deviation from healthy may differ on another plant.

    Attributes:
        noise_std: Of Gaussian noise on each standardized feature.
        severity_std: Of the logarithm of a gain on the whole window.
        response_std: Of the logarithm of a gain on each variable.
        dropout: The probability that a variable does not respond at all.
    """

    noise_std: float
    severity_std: float = 0.0
    response_std: float = 0.0
    dropout: float = 0.0

    def perturb_deviations(
        self, deviations: Tensor, noise_scale: Tensor, generator: torch.Generator
    ) -> Tensor:
        """Perturb ``(n, width)`` deviations, with noise in proportion to ``noise_scale``.

        Args:
            deviations: Standardized features.
            noise_scale: Shape ``(statistics, variables)``.
            generator: On the device of ``deviations``.
        """
        count, variable_count = len(deviations), noise_scale.shape[1]
        settings: dict[str, Any] = {"generator": generator, "device": deviations.device}
        draw_normal = partial(torch.randn, count, **settings)
        log_gain = self.severity_std * draw_normal(1, 1)
        log_gain = log_gain + self.response_std * draw_normal(1, variable_count)
        gain = log_gain.exp() * (torch.rand(log_gain.shape, **settings) >= self.dropout)
        noise = self.noise_std * noise_scale * draw_normal(*noise_scale.shape)
        return (gain * deviations.view_as(noise) + noise).flatten(1)


PERCEPTRON_AUGMENTATIONS = Augmentation(0.15), Augmentation(0.25, 1.1, 0.6, 0.2)
_DISCRIMINANT_AUGMENTATION = Augmentation(0.3)
_CALIBRATION_AUGMENTATION = Augmentation(0.25, 0.2, 0.15)


def assign_folds(labels: np.ndarray, fold_count: int) -> np.ndarray:
    """Divide each class of ``labels``, which are in time order, into consecutive blocks."""
    folds = np.full(len(labels), NO_FOLD)
    for label in np.unique(labels[labels != UNLABELLED]):
        if (count := np.count_nonzero(labels == label)) >= 2 * fold_count:
            folds[labels == label] = np.arange(count) * fold_count // count
    return folds


def estimate_labelled_offset(source: LabelledWindows, target: LabelledWindows) -> Tensor:
    """Return the median difference of ``target`` windows from their class in ``source``."""
    differences = [
        target.features[target.labels == label]
        - source.features[source.labels == label].median(dim=0).values
        for label in source.labels.unique()
    ]
    # The zeros are the answer if the domains share no labelled class.
    return torch.cat([*differences, torch.zeros_like(source.features[:1])]).median(dim=0).values


def fit_class_statistics(
    net: OffsetEnsemble, windows: LabelledWindows, healthy_index: int
) -> Tensor:
    """Set the scaling and the class models of ``net``.

    Returns:
        The relative noise for each feature, shape ``(statistics, variables)``. A feature that
        drifts has few independent observations, and can separate the classes by chance. So the
        noise grows with its variance between time blocks of the healthy class, and for a level
        with the ratio of its variation between windows to that within one.
    """
    features = windows.features.flatten(1)
    classes = [features[windows.labels == index] for index in range(len(net.class_locations))]
    medians = torch.stack([values.quantile(0.5, dim=0) for values in classes])
    stds = torch.stack([values.std(dim=0, correction=0) for values in classes])
    scale = stds.median(dim=0).values.maximum(stds[healthy_index])
    scale = scale.maximum(_MIN_SCALE_FRACTION * features.std(dim=0))
    net.location.copy_(medians[healthy_index])
    net.scale.copy_(scale.where(scale > 1e-4, torch.inf))
    net.class_locations.copy_(net.standardize_features(medians))
    variances = (stds / net.scale).square() + (_SEVERITY_STD * net.class_locations).square()
    net.class_scales.copy_((variances + _OFFSET_ERROR_VARIANCE).sqrt())
    net.healthy_mask[healthy_index] = 1
    noise_scale = torch.ones(windows.features.shape[1:])
    window_std = windows.features[:, _LOG_STD].median(dim=0).values.exp()
    drift = scale.view_as(noise_scale)[_LEVEL] / window_std
    noise_scale[_LEVEL] = (1 + drift).clamp(max=_MAX_DRIFT_FACTOR)
    healthy = net.standardize_features(classes[healthy_index])
    blocks = healthy.tensor_split(min(_DRIFT_BLOCK_COUNT, len(healthy)))
    block_variance = torch.stack([block.mean(dim=0) for block in blocks]).var(dim=0, correction=0)
    return noise_scale + _DRIFT_GAIN * block_variance.view_as(noise_scale)


def fit_discriminant(inputs: Tensor, labels: Tensor, shrinkage: float) -> tuple[Tensor, Tensor]:
    """Return the weight and the bias of shrinkage LDA with equal priors.

    Args:
        inputs: Shape ``(n, width)``.
        labels: Shape ``(n,)``. Every class from 0 to the highest must occur.
        shrinkage: The weight of a scaled identity in the pooled covariance.
    """
    means = torch.stack([inputs[labels == label].mean(dim=0) for label in labels.unique()])
    residuals = inputs - means[labels]
    covariance = residuals.T @ residuals / len(inputs)
    identity = covariance.diagonal().mean() * torch.eye(len(covariance))
    weight = torch.linalg.solve(covariance.lerp(identity, shrinkage), means.T)
    return weight, -(means * weight.T).sum(dim=1) / 2


def complete_ensemble(net: OffsetEnsemble, windows: LabelledWindows, noise_scale: Tensor) -> None:
    """Given trained perceptrons, set the discriminants, importance and temperature of ``net``."""
    generator = torch.Generator().manual_seed(0)
    features, labels, folds = windows.draw_balanced(generator)
    deviations = net.standardize_features(features)
    inputs = expand_features(
        _DISCRIMINANT_AUGMENTATION.perturb_deviations(deviations, noise_scale, generator)
    )
    for fold in range(len(net.discriminant_weight)):
        rows = folds != fold
        weight, bias = fit_discriminant(inputs[rows], labels[rows], _DISCRIMINANT_SHRINKAGE)
        net.discriminant_weight[fold] = weight / _DISCRIMINANT_TEMPERATURE
        net.discriminant_bias[fold] = bias / _DISCRIMINANT_TEMPERATURE
    norms = net.hidden_layer.weight.norm(dim=2).sum(dim=0).view(2, -1).sum(dim=0)
    net.importance.copy_(norms / norms.sum())
    rows = (folds != NO_FOLD).nonzero()[:, 0]
    if len(rows):
        shifted = _CALIBRATION_AUGMENTATION.perturb_deviations(deviations, noise_scale, generator)
        held_out_logits = net.compute_fold_logits(shifted)[0][folds[rows], rows]
        sharpened = _MAX_INVERSE_TEMPERATURE * held_out_logits
        temperature = fit_temperature(sharpened.numpy(), labels[rows].numpy())
        net.inverse_temperature.fill_(_MAX_INVERSE_TEMPERATURE / temperature)
