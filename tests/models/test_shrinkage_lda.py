"""The linear discriminant and its James-Stein shrinkage."""

import pytest
import torch
from torch.distributions import MultivariateNormal

from faultshift.models.nets.shrinkage_lda import ShrinkageLda, shrink_blockwise


def test_probabilities_are_near_the_bayes_optimal_ones():
    torch.manual_seed(0)
    distribution = MultivariateNormal(
        torch.tensor([[0.0, 0], [2, 0], [0, 2]]), torch.tensor([[1, 0.3], [0.3, 1]])
    )
    values, labels = distribution.sample((2000,)).flatten(0, 1), torch.arange(3).repeat(2000)
    model = ShrinkageLda((3, 1), 2).requires_grad_(False)
    model.fit(values, labels)
    expected = distribution.log_prob(values[:, None]).softmax(dim=1)
    assert (model(values).softmax(dim=1) - expected).abs().mean() < 0.02


def test_shrinkage_matches_a_hand_worked_value():
    # In a block of three, a peak of 6 has a mean energy of 12, and is scaled by 1 - 4 / 12.
    effects = torch.zeros(1, 99)
    effects[0, 20], effects[0, 70] = 6, 2
    assert shrink_blockwise(effects, torch.ones(99))[0, [20, 70]].tolist() == pytest.approx([4, 0])


def test_shrunken_means_are_more_accurate_than_sample_means():
    torch.manual_seed(0)
    expected = torch.zeros(4, 3, 600)
    expected[0, :, 50:53], expected[:, 1, 200:203] = 2, 2
    values = expected.flatten(0, 1) + torch.randn(4, 12, 600)
    model = ShrinkageLda((4, 3), 600)
    model.fit(values.flatten(0, 1), torch.arange(12).repeat(4))
    shrunken_error, sample_error = (
        (means - expected.flatten(0, 1)).square().mean() for means in (model.means, values.mean(0))
    )
    assert shrunken_error < sample_error / 4
