"""Linear discriminant analysis with James-Stein shrinkage of the class means."""

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool1d

from faultshift.models.nets.groups import find_later_half

_MAX_COVARIANCE_WIDTH = 512  # wider features get a diagonal covariance
_MIN_SHRINKAGE = 0.4
_BLOCK_THRESHOLDS = {3: 4.0, 33: 1.2}  # block width: the energy over noise that is shrunk to zero


class ShrinkageLda(nn.Module):
    """Gaussian classes with a shared covariance.

    Args:
        grid: The numbers of health states and of speeds. Each pair of them is a class.
        width: The number of features.
    """

    means: Tensor
    temperature: Tensor

    def __init__(self, grid: tuple[int, int], width: int) -> None:
        super().__init__()
        self.grid, class_count = grid, grid[0] * grid[1]
        self.register_buffer("means", torch.zeros(class_count, width))
        self.weight = nn.Parameter(torch.zeros(width, class_count))
        self.bias = nn.Parameter(torch.zeros(class_count))
        self.register_buffer("temperature", torch.ones(()))

    def forward(self, values: Tensor) -> Tensor:
        """Return the ``(n, classes)`` log likelihoods of ``(n, width)`` values."""
        return (values @ self.weight + self.bias) / self.temperature

    @torch.no_grad()
    def fit(self, values: Tensor, labels: Tensor) -> None:
        """Fit ``(n, width)`` values, in time order, with ``labels = state * speeds + speed``.

        Overlapping windows are not independent, so the error of the means is measured, as the
        difference between each class's earlier and later half. If no class has two windows, the
        discriminant is left as it is.
        """
        (states, speeds), is_later = self.grid, find_later_half(labels)
        if not is_later.any():
            return
        # A state that was not recorded at some speed is assumed to look there as it does elsewhere.
        prior = _estimate_means(values, labels // speeds, values.mean(dim=0).expand(states, -1))
        means = _estimate_means(values, labels, prior.repeat_interleave(speeds, dim=0))
        earlier, later = (
            _estimate_means(values[half], labels[half], means) for half in (~is_later, is_later)
        )
        residuals = values - means[labels]
        variance = residuals.square().mean(dim=0).clamp(min=1e-12)
        errors = ((earlier - later) / 2).square() / variance
        noise = variance * errors[labels[is_later].unique()].mean()
        self.means.copy_(self._shrink_means(means, noise))
        self._solve_weights(residuals, is_later)
        # Class differences that do not replicate between the halves are mostly noise.
        expected, actual = (
            half - half.mean(dim=0) for half in (self._shrink_means(earlier, 2 * noise), later)
        )
        replication = ((expected * actual).sum() / expected.square().sum()).nan_to_num()
        dispersion = self._measure_dispersion(values - self.means[labels])
        self.temperature.copy_(dispersion / replication.clamp(0.01, 1))

    def _shrink_means(self, means: Tensor, noise: Tensor) -> Tensor:
        """Shrink the two main effects and the interaction of a two-way ANOVA separately.

        A main effect is measured from more windows than the interaction, so it has less noise.
        """
        (states, speeds), means = self.grid, means.unflatten(0, self.grid)
        overall = means.mean(dim=(0, 1), keepdim=True)
        state = means.mean(dim=1, keepdim=True) - overall
        speed = means.mean(dim=0, keepdim=True) - overall
        interaction = means - overall - state - speed
        return (
            overall
            + shrink_blockwise(state, noise * (1 - 1 / states) / speeds)
            + shrink_blockwise(speed, noise * (1 - 1 / speeds) / states)
            + shrink_blockwise(interaction, noise * (1 - 1 / states) * (1 - 1 / speeds))
        ).flatten(0, 1)

    def _solve_weights(self, residuals: Tensor, is_later: Tensor) -> None:
        center, variance = self.means.mean(dim=0), residuals.square().mean(dim=0)
        if len(variance) > _MAX_COVARIANCE_WIDTH or variance.mean() < 1e-8:
            weight = (2 * (self.means - center) / (variance + variance.mean()).clamp(min=1e-8)).T
        else:
            covariance = estimate_shrunk_covariance(residuals, is_later)
            weight = torch.linalg.solve(covariance, (self.means - center).T)
        self.weight.copy_(weight)
        self.bias.copy_(-((self.means + center).T * weight).sum(dim=0) / 2)

    def _measure_dispersion(self, residuals: Tensor) -> Tensor:
        """Return the variance of the logits over the variance that the Gaussian model predicts."""
        expected = ((self.means - self.means.mean(dim=0)).T * self.weight).sum()
        actual = (residuals @ self.weight).square().sum(dim=1).mean()
        return (actual / expected.clamp(min=1e-12)).clamp(min=0.5)


def shrink_blockwise(effects: Tensor, noise: Tensor) -> Tensor:
    """Apply James-Stein shrinkage to ``(..., width)`` effects with ``(width,)`` noise variances.

    Each value is scaled by the energy of a block around it. A sharp effect is kept by the narrow
    block, and a faint, broad one by the wide block.
    """
    energy = (effects.square() / noise.clamp(min=1e-20)).flatten(0, -2)
    factors = [
        1 - threshold / avg_pool1d(energy, width, 1, width // 2, count_include_pad=False)
        for width, threshold in _BLOCK_THRESHOLDS.items()
    ]
    return effects * torch.stack(factors).amax(dim=0).clamp(min=0).view_as(effects)


def estimate_shrunk_covariance(residuals: Tensor, is_later: Tensor) -> Tensor:
    """Return the covariance, shrunk to a scaled identity by how much its two halves differ."""
    halves = residuals[~is_later], residuals[is_later]
    earlier, later = (half.T @ half / len(half) for half in halves)
    covariance = (earlier + later) / 2
    identity = torch.eye(len(covariance), device=covariance.device) * covariance.diagonal().mean()
    shrinkage = (earlier - later).square().sum() / 4 / (covariance - identity).square().sum()
    return covariance.lerp(identity, shrinkage.nan_to_num(1).clamp(_MIN_SHRINKAGE, 1))


def _estimate_means(values: Tensor, labels: Tensor, prior: Tensor) -> Tensor:
    """A class with no rows keeps its ``prior`` mean, and one with a single row moves halfway."""
    counts = labels.bincount(minlength=len(prior))[:, None]
    means = torch.zeros_like(prior).index_add_(0, labels, values) / counts.clamp(min=1)
    return prior.lerp(means, counts**2 / (counts**2 + 1))
