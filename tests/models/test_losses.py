import math

import numpy as np
import pytest
import torch

from faultshift.models.baselines.daan import compute_local_weight
from faultshift.models.losses.classification import compute_cross_entropy
from faultshift.models.losses.discrepancy import (
    compute_conditional_mmd,
    compute_coral_loss,
    compute_linear_mmd,
)
from faultshift.models.losses.minimax import compute_view_overlap, entropy
from faultshift.models.losses.reversal import reverse_gradient
from faultshift.models.nets.heads import CosineClassifiers
from faultshift.models.schedules import compute_inverse_decay, compute_reversal_ramp

SOURCE = torch.tensor([[0.0, 0], [2, 4]])
TARGET = torch.tensor([[1.0, 0], [4, 0], [7, 0]])


def test_linear_mmd_is_the_squared_distance_of_the_means():
    assert compute_linear_mmd(SOURCE, TARGET) == 3**2 + 2**2


def test_conditional_mmd_skips_classes_that_one_side_lacks():
    assert (
        compute_conditional_mmd(SOURCE, torch.tensor([0, 1]), TARGET, torch.tensor([1, 1, 2]))
        == 16.25
    )
    assert (
        compute_conditional_mmd(SOURCE, torch.tensor([0, 0]), TARGET, torch.tensor([1, 1, 2])) == 0
    )


def test_coral_loss_matches_a_hand_computed_value():
    # The covariances are [[2, 4], [4, 8]] and [[9, 0], [0, 0]].
    assert compute_coral_loss(SOURCE, TARGET) == (7**2 + 2 * 4**2 + 8**2) / 16


def test_entropy_matches_hand_computed_values():
    logits = torch.tensor([[0.5, 0.25, 0.25], [1, 1e-30, 1e-30]]).log()
    assert entropy(logits) == pytest.approx(1.5 * math.log(2) / 2)
    assert entropy(logits[:0]) == 0


def test_cross_entropy_counts_only_labelled_rows():
    logits = torch.tensor([[0.25, 0.75], [0.5, 0.5]]).log()
    assert compute_cross_entropy(logits, torch.tensor([0, -1])) == pytest.approx(math.log(4))
    assert compute_cross_entropy(logits, torch.tensor([-1, -1])) == 0


def test_view_overlap_ignores_length():
    first, second = torch.tensor([[2.0, 0, 0], [0, 1, 0]]), torch.tensor([[3.0, 0, 4], [0, 0, 1]])
    assert compute_view_overlap(first, second) == pytest.approx(0.6**2 / 2)
    assert compute_view_overlap(first / 100, second) == pytest.approx(0.6**2 / 2)


def test_cosine_classifiers_normalize_features_and_prototypes():
    classifiers = CosineClassifiers(view_count=2, width=2, class_count=2, temperature=0.05)
    classifiers.prototypes.data = torch.tensor([[[5.0, 0], [0, 2]]] * 2)
    logits = classifiers(torch.tensor([[3.0, 4, 0, -7]])).detach()
    np.testing.assert_allclose(logits, [[[12, 16]], [[0, -20]]], atol=1e-5)


def test_reversal_keeps_values_and_negates_the_gradient():
    values = torch.tensor([1.0, 2], requires_grad=True)
    reversed_values = reverse_gradient(values, 0.5)
    reversed_values.square().sum().backward()
    assert (reversed_values.tolist(), values.grad.tolist()) == ([1, 2], [-1, -2])


@pytest.mark.parametrize(
    ("errors", "omega"),
    [((0.25, 0.0), 2 / 3), ((0.6, 0.25), 1), ((0.25, 0.7), 0), ((0.5, 0.9), 0.5)],
)
def test_daans_balance_stays_between_0_and_1(errors, omega):
    assert compute_local_weight(*torch.tensor(errors)) == pytest.approx(omega)


def test_schedules_match_hand_computed_values():
    assert (compute_inverse_decay(0), compute_inverse_decay(1)) == pytest.approx(
        (1, 0.16556), rel=1e-4
    )
    assert (compute_reversal_ramp(0), compute_reversal_ramp(0.2)) == pytest.approx(
        (0, math.tanh(1))
    )
