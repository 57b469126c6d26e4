"""Each published method's loss, against a value worked out by hand."""

from math import exp, log, sqrt, tanh

import pytest
import torch
from torch import nn

from faultshift.callbacks.centroid_labels import assign_to_centroids
from faultshift.datamodules.batch import Batch
from faultshift.models.baselines.cdan import CDAN
from faultshift.models.baselines.dan import DAN
from faultshift.models.baselines.groupdro import GroupDRO
from faultshift.models.baselines.jan import JAN
from faultshift.models.baselines.m3sda import M3SDA
from faultshift.models.baselines.mcc import MCC
from faultshift.models.baselines.mcd import MCD
from faultshift.models.baselines.mdd import MDD
from faultshift.models.baselines.osbp import OSBP
from faultshift.models.baselines.pada import PADA
from faultshift.models.baselines.shot import SHOT
from faultshift.models.baselines.tent import Tent
from faultshift.models.baselines.vrex import VREx
from faultshift.models.losses.discrepancy import compute_kernel_mmd
from faultshift.models.nets.network import TaskOutput
from faultshift.models.two_phase import TwoPhase

SCHEMA = {"shape": [8], "tasks": {"health": ["a", "b"]}, "source_count": 3}
RAMP = tanh(1)


class FixedOutput(nn.Module):
    """Records its input, and returns the log of ``values``."""

    def __init__(self, values):
        super().__init__()
        self.values = torch.tensor(values).log()

    def forward(self, inputs):
        self.inputs = inputs
        return self.values


@pytest.fixture(autouse=True)
def _set_progress(monkeypatch):
    monkeypatch.setattr(TwoPhase, "progress", 0.2)


def create_step(domains, probabilities=None, embedding=None, labels=None):
    """Return a batch and its output. The target's domain is -1, and the default label is 0."""
    domain, row_count = torch.tensor(domains), len(domains)
    labels = torch.tensor(labels) if labels else domain.clamp(max=0)
    batch = Batch(torch.empty(row_count), {"health": labels}, domain < 0, domain, domain)
    logits = torch.tensor(probabilities or [[0.5, 0.5]] * row_count).log()
    embedding = torch.tensor(embedding or [[1]] * row_count).float()
    return batch, {"health": TaskOutput(logits, embedding)}


def compute_own_loss(model, *args, **kwargs):
    (loss,) = model.compute_auxiliary_losses(*create_step(*args, **kwargs)).values()
    return loss.item()


def compute_supervised_loss(model, *args, **kwargs):
    batch, output = create_step(*args, **kwargs)
    return model.compute_supervised_loss("health", output["health"], batch).item()


def test_mmd_of_a_linear_kernel_is_the_squared_distance_of_the_means():
    rows, is_target = torch.tensor([[0.0], [2], [1], [4], [7]]), torch.arange(5) >= 2
    assert compute_kernel_mmd(rows @ rows.T, is_target) == pytest.approx((1 - 4) ** 2)


@pytest.mark.parametrize(("method_class", "probability_kernel"), [(DAN, 1), (JAN, exp(-1))])
def test_kernel_mmd_of_two_rows_matches_its_closed_form(method_class, probability_kernel):
    # The mean distance is the only one, so the bandwidths are 1/4 to 4 times that.
    kernel = sum(exp(-ratio) for ratio in (4, 2, 1, 0.5, 0.25)) * probability_kernel
    model = method_class(SCHEMA, weight=3)
    loss = compute_own_loss(model, [0, -1], [[0.9, 0.1], [0.2, 0.8]], [[0, 1], [3, 5]])
    assert loss == pytest.approx(3 * RAMP * (5 + 5 - 2 * kernel))


def test_cdan_discriminates_the_outer_product_with_certainty_weights():
    model = CDAN(SCHEMA)
    model.discriminator = FixedOutput([[1, 3, 3]])  # the odds of the target
    probabilities = [[1, 1e-30], [0.5, 0.5], [0.25, 0.75]]
    loss = compute_own_loss(model, [0, 0, -1], probabilities, [[4, 8]] * 3)
    assert loss == pytest.approx(((2 * log(2) + 1.5 * log(4)) / 3.5 + log(4 / 3)) / 2)
    assert model.discriminator.inputs[2].tolist() == pytest.approx([1, 2, 3, 6])


def test_mcd_trains_both_classifiers_and_maximizes_their_difference():
    model = MCD(SCHEMA, weight=2)
    model.net.heads["health"] = FixedOutput([[[0.5, 0.5]], [[0.2, 0.8]]])
    assert compute_own_loss(model, [0, -1]) == pytest.approx(-2 * 0.3)
    assert compute_supervised_loss(model, [0]) == pytest.approx((log(2) + log(5)) / 2)


def test_mdd_scores_the_adversary_on_the_predicted_classes():
    model = MDD(SCHEMA)
    model.adversary = FixedOutput([[0.75, 0.25], [0.8, 0.2]])
    loss = compute_own_loss(model, [0, -1], [[0.1, 0.9], [0.6, 0.4]])
    assert loss == pytest.approx(4 * log(4) + log(5))


def test_mcc_normalizes_the_weighted_confusion():
    # After the temperature, the rows are (1, 0) and (1/2, 1/2), with the weights 2 and 3/2. The
    # confusion is [[19, 3], [3, 3]] / 8.
    probabilities = [[0.3, 0.7], [1, 1e-30], [0.5, 0.5]]
    loss = compute_own_loss(MCC(SCHEMA), [0, -1, -1], probabilities)
    assert loss == pytest.approx((3 / 22 + 3 / 6) / 2)
    # A temperature of 2 turns odds of 9 into 3.
    loss = compute_own_loss(MCC(SCHEMA, temperature=2), [0, -1, -1], [[1, 1], [9, 1], [1, 9]])
    assert loss == pytest.approx(2 * 0.75 * 0.25)


def test_m3sda_matches_two_moments_between_all_domains():
    # The moments are (1, 2) and (3, 9) in the sources that are present, and (2, 4) in the target.
    embedding = [[0, 0], [2, 2], [3, 3], [2, 2]]
    loss = compute_own_loss(M3SDA(SCHEMA, weight=0.5), [0, 0, 2, -1], embedding=embedding)
    assert loss == pytest.approx(0.5 * sqrt(2) * ((3 + 6) / 2 + 9))


def test_m3sda_trains_each_classifier_on_its_own_source():
    model = M3SDA(SCHEMA)
    model.net.heads["health"] = FixedOutput([[[1, odds]] * 3 for odds in (1, 2, 4)])
    assert compute_supervised_loss(model, [0, 2, -1]) == pytest.approx((log(2) + log(5)) / 2)


def test_groupdro_moves_its_weights_to_the_worst_source():
    model, step = GroupDRO(SCHEMA, step_size=1), ([0, 1], [[0.5, 0.5], [0.25, 0.75]])
    assert compute_supervised_loss(model, *step) == pytest.approx((2 * log(2) + 4 * log(4)) / 7)
    assert compute_supervised_loss(model, *step) == pytest.approx((4 * log(2) + 16 * log(4)) / 21)
    assert compute_supervised_loss(model.eval(), *step) == pytest.approx((log(2) + log(4)) / 2)


def test_vrex_ignores_a_source_that_the_batch_lacks():
    # The risks are 3/2 and 3 times log 2.
    probabilities = [[0.5, 0.5], [0.25, 0.75], [0.125, 0.875]]
    loss = compute_own_loss(VREx(SCHEMA, weight=2), [0, 0, 2], probabilities)
    assert loss == pytest.approx(2 * (0.75 * log(2)) ** 2)


def test_tent_minimizes_the_entropy_and_shot_also_maximizes_the_diversity():
    step = [-1] * 4, [[1, 1e-30], [1e-30, 1], [0.5, 0.5], [0.5, 0.5]]
    assert compute_own_loss(Tent(SCHEMA, weight=3), *step) == pytest.approx(3 * log(2) / 2)
    assert compute_own_loss(SHOT(SCHEMA, weight=3), *step) == pytest.approx(-3 * log(2) / 2)
    assert compute_supervised_loss(SHOT(SCHEMA), [-1], labels=[1]) == pytest.approx(0.3 * log(2))


def test_centroids_overrule_a_prediction_that_lies_in_another_cluster():
    probabilities = torch.tensor([[0.9, 0.1, 0], [0.9, 0.1, 0], [0.6, 0.4, 0], [0.1, 0.9, 0]])
    embedding = torch.tensor([[1.0, 0], [9, 1], [1, 9], [0, 1]])
    assert assign_to_centroids(probabilities, embedding).tolist() == [0, 0, 1, 1]


def test_pada_weights_both_losses_by_the_targets_mean_prediction(monkeypatch):
    model = PADA(SCHEMA)
    monkeypatch.setattr(model, "log_dict", lambda *args, **kwargs: None)
    model.discriminator = FixedOutput([[1, 3, 3]])
    step = {"probabilities": [[0.5, 0.5], [0.875, 0.125], [0.8, 0.2]], "labels": [0, 1, -1]}
    compute_own_loss(model, [0, 0, -1], **step)
    model.on_train_epoch_end()
    assert model.class_weights.tolist() == pytest.approx([1, 0.25])
    expected = ((log(2) + 0.25 * log(4)) / 1.25 + log(4 / 3)) / 2
    assert compute_own_loss(model, [0, 0, -1], **step) == pytest.approx(expected)
    expected = (log(2) + 0.25 * log(8)) / 1.25
    assert compute_supervised_loss(model, [0, 0, -1], **step) == pytest.approx(expected)


def test_osbp_normalizes_each_domain_by_itself_and_keeps_the_row_order():
    model = OSBP({**SCHEMA, "shape": [1]}, backbone=nn.BatchNorm1d(1))
    batch, _ = create_step([-1, 0, 0, -1])
    output = model.forward_batch(batch._replace(features=torch.tensor([[30.0], [0], [2], [20]])))
    expected = model.net.neck(torch.tensor([[1.0], [-1], [1], [-1]]))
    torch.testing.assert_close(output["health"].embedding, expected)


def test_osbp_pulls_the_probability_of_unknown_to_the_boundary():
    model = OSBP(SCHEMA, boundary=0.3)
    model.net.heads["health"] = FixedOutput([[0.5, 0.3, 0.2]])
    assert compute_own_loss(model, [0, -1]) == pytest.approx(-0.3 * log(0.2) - 0.7 * log(0.8))
    assert compute_supervised_loss(model, [0]) == pytest.approx(log(2))
