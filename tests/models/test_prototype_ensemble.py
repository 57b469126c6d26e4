"""The recommended vibration network, on Gaussian clusters in place of features."""

import math

import pytest
import torch

from faultshift.core.labels import UNLABELLED
from faultshift.datamodules.batch import Batch
from faultshift.models.nets.defect_patterns import DefectPatternLikelihood
from faultshift.models.nets.prototype_ensemble import PrototypeEnsemble
from faultshift.models.nets.prototypes import PrototypeClassifier, estimate_common_shift
from faultshift.models.nets.view_metric import View, ViewMetric

BLOCKS = {"shape": 24, "envelope": 24, "lines": 4, "mellin": 24}
WIDTH = sum(BLOCKS.values())
MEANS = torch.randn(4, WIDTH, generator=torch.Generator().manual_seed(0))
SHIFT = torch.randn(WIDTH, generator=torch.Generator().manual_seed(1))


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(2)
    with torch.no_grad():
        yield


def sample_windows(means, labels, count=40):
    features = means.repeat_interleave(count, dim=0)
    indices = torch.arange(len(features))
    health = torch.tensor(labels).repeat_interleave(count)
    return Batch(features + 0.2 * torch.randn_like(features), {"health": health}, indices, indices)


def fit_network(target_means, target_labels=None):
    """Train on the first three of ``MEANS``, of which class 0 is healthy."""
    schema = {"shape": [WIDTH], "tasks": {"health": ["a", "b", "c"]}, "views": BLOCKS}
    target = sample_windows(target_means, target_labels or [UNLABELLED] * len(target_means))
    network = PrototypeEnsemble(schema)
    network.fit(sample_windows(MEANS[:3], [0, 1, 2]), target, healthy_index=0)
    return network


def predict_mean(network, mean):
    windows = sample_windows(mean[None], [UNLABELLED])
    return network(windows.features)["health"].logits.softmax(dim=1).mean(dim=0)


def test_metric_is_the_mahalanobis_distance_under_the_shrunk_covariance():
    values = torch.randn(200, 3) @ torch.tensor([[2.0, 1, 0], [0, 1, 0], [0, 1, 3]])
    metric = ViewMetric([View(slice(0, 3), is_standardized=False, weight=1)])
    metric.fit(values, torch.zeros(200, dtype=torch.long))
    covariance, difference = values.T.cov(correction=0), values[0] - values[1]
    covariance += torch.eye(3) * covariance.trace() / 3
    actual = metric.compute_log_distances(metric(values[:1]), metric(values[1:2]))
    assert actual.exp().item() == pytest.approx(
        (difference @ covariance.inverse() @ difference).item(), rel=1e-4
    )


def test_log_odds_are_the_weight_times_the_log_ratio_of_squared_distances():
    classifier = PrototypeClassifier([View(slice(0, 1), is_standardized=False, weight=3)], 2)
    classifier.fit_source(torch.tensor([[-1.0], [1], [9], [11]]), torch.tensor([0, 0, 1, 1]))
    costs = classifier(torch.tensor([[2.0], [-1000.0]])).costs
    expected = [3 * math.log(8**2 / 2**2), 3 * math.log(1010**2 / 1000**2)]
    assert (costs[:, 1] - costs[:, 0]).tolist() == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("residuals", "expected"),
    [
        ([[3.0, 4]], [0, 0]),
        ([[3.0, 4], [3, 4]], [3, 4]),
        ([[5.0, 0], [0, 5]], [0, 0]),
        ([[5.0, 0], [3, 4]], [3, 1.5]),  # a correlation of 0.6 keeps 1.2 / 1.6 of the mean
    ],
)
def test_common_shift_is_what_the_classes_agree_on(residuals, expected):
    assert estimate_common_shift(torch.tensor(residuals)).tolist() == pytest.approx(expected)


def test_shift_that_two_classes_show_carries_to_the_absent_class():
    shifted = MEANS[:3] + 1.5 * SHIFT
    adapted, unadapted = fit_network(shifted[:2]), fit_network(shifted[:1])
    assert predict_mean(adapted, shifted[2])[2] > predict_mean(unadapted, shifted[2])[2] + 0.03


@pytest.mark.parametrize("label", [0, 1, 2])
def test_target_of_one_class_keeps_that_class(label):
    mean = MEANS[label] + SHIFT / 2
    assert predict_mean(fit_network(mean[None]), mean)[label] > 0.8


def test_base_temperature_is_the_root_of_the_source_margin_within_its_range():
    def fit_source(separation):
        schema = {"shape": [WIDTH], "tasks": {"health": ["a", "b"]}, "views": BLOCKS}
        source, network = sample_windows(separation * MEANS[:2], [0, 1]), PrototypeEnsemble(schema)
        network.fit(source, source.select_rows(source.indices < 0), healthy_index=0)
        margin = network.classifier(source.features).costs.diff().abs().median()
        return network.base_temperature.item(), margin.item()

    temperature, margin = fit_source(0.5)
    assert temperature == pytest.approx(math.sqrt(margin / 30))
    assert [fit_source(0.01)[0], fit_source(20)[0]] == pytest.approx([2 / 3, 4 / 3])


def test_unseen_fault_near_the_healthy_class_is_not_confidently_healthy():
    healthy, unseen = MEANS[0] + SHIFT / 4, MEANS[0] + SHIFT / 4 + 0.7 * MEANS[3]
    network = fit_network(torch.stack([healthy, unseen]))
    assert predict_mean(network, healthy)[0] > 0.9
    assert predict_mean(network, unseen).argmax() == 0
    assert predict_mean(network, unseen)[0] < 0.7


def test_reference_corrects_the_healthy_class_and_does_not_attract_a_fault():
    shift = 0.8 * (MEANS[1] - MEANS[0]) + SHIFT / 2
    healthy, fault = MEANS[0] + shift, MEANS[1] + shift
    assert predict_mean(fit_network(healthy[None]), healthy).argmax() == 1
    network = fit_network(healthy[None], [0])
    assert predict_mean(network, healthy)[0] > 0.9
    assert predict_mean(network, fault).argmax() == 1


def test_target_labels_overrule_the_source_on_the_target_only():
    target = MEANS[[1, 2, 0]] + SHIFT
    network = fit_network(target, [0, 1, 2])
    for means in (target, MEANS[:3]):
        assert [predict_mean(network, mean).argmax() for mean in means] == [0, 1, 2]


def test_target_labels_do_not_overrule_the_source_far_from_the_labelled_windows():
    network = fit_network(MEANS[[1, 2, 0]] + SHIFT, [0, 1, 2])
    assert predict_mean(network, MEANS[1] + 0.7 * (SHIFT + MEANS[3])).argmax() == 1


def test_model_without_a_target_is_confident_on_new_source_windows():
    schema = {"shape": [WIDTH], "tasks": {"health": ["a", "b", "c"]}, "views": BLOCKS}
    source, network = sample_windows(MEANS[:3], [0, 1, 2], count=4), PrototypeEnsemble(schema)
    network.fit(source, source.select_rows(source.indices < 0), healthy_index=0)
    assert min(predict_mean(network, MEANS[label])[label] for label in range(3)) > 0.9


def test_certain_defect_that_the_class_never_had_removes_the_confidence():
    def append_defects(features, probabilities):
        return torch.hstack([features, torch.tensor(probabilities).expand(len(features), 3)])

    blocks = {**BLOCKS, "defects": 3}
    schema = {"shape": [WIDTH + 3], "tasks": {"health": ["a", "b"]}, "views": blocks}
    source, network = sample_windows(MEANS[:2], [0, 1]), PrototypeEnsemble(schema)
    source = source._replace(features=append_defects(source.features, [0, 0.7, 0]))
    network.fit(source, source.select_rows(source.indices < 0), healthy_index=0)
    healthy = sample_windows(MEANS[:1], [0]).features
    probable, certain = (
        network(append_defects(healthy, [0, value, 0.0]))["health"].logits.exp()[:, 0].mean()
        for value in (0.99, 1)
    )
    assert probable > 0.9
    assert certain < 0.6


def test_only_a_certain_and_specific_detection_labels_a_window():
    none, first, second, third = torch.vstack([torch.zeros(3), torch.eye(3)])
    patterns = DefectPatternLikelihood(4)
    patterns.fit(torch.stack([none, first, second, second]), torch.arange(4))
    actual = patterns.label_detections(torch.stack([first, 0.99 * first, second, third, none]))
    assert actual.tolist() == [1, *[UNLABELLED] * 4]
