"""The recommended process method, on the features of generated plants."""

from copy import deepcopy

import numpy as np
import pytest
import torch
from lightning import Trainer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from faultshift.core.labels import UNLABELLED
from faultshift.core.recording import Modality, Recording
from faultshift.datamodules.loaders import WindowSubset
from faultshift.datamodules.process import ProcessData
from faultshift.features.process import WindowDynamics
from faultshift.models.offset_search import OffsetSearch, compute_weighted_median
from faultshift.models.process_ensemble import ProcessEnsemble
from faultshift.models.process_fitting import NO_FOLD, assign_folds, fit_discriminant

# The mean and the standard deviation of four variables. The model is not trained on `unseen`.
STATES = {
    "high": ([3, 0, 0, 0], [1, 1, 1, 1]),
    "noisy": ([0, 0, 0, 0], [1, 3, 1, 1]),
    "normal": ([0, 0, 0, 0], [1, 1, 1, 1]),
    "unseen": ([0, 0, 0, 4], [1, 1, 1, 1]),
}
CLASSES = ["high", "noisy", "normal"]
HEALTHY_INDEX = 2
OTHER_OPERATING_POINT = np.array([40, -25, 10, 30])


def generate_rows(state, row_count, offset=0, seed=0):
    mean, std = STATES[state]
    rng = np.random.default_rng([seed, list(STATES).index(state)])
    return rng.normal(np.add(mean, offset), std, (row_count, 4))


class PlantData(ProcessData):
    def load_recordings(self):
        settings = {"rate_hz": 1, "modality": Modality.PROCESS, "channels": tuple("wxyz")}
        source = [
            Recording(path=state, signal=generate_rows(state, 2000), label=state, **settings)
            for state in CLASSES
        ]
        return source, []


class Plant:
    """A network that is trained on the source alone, and can be adapted to several targets."""

    def __init__(self):
        torch.manual_seed(0)
        data = PlantData({"name": "dynamics"}, batch_size=48, steps_per_epoch=150, balance=True)
        model = ProcessEnsemble(data.schema)
        settings = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
        Trainer(max_epochs=1, accelerator="cpu", **settings).fit(model, datamodule=data)
        self.net = model.net.requires_grad_(False)
        self.location, self.scale = data.domains["source"].pipeline.scaling.get_arrays()

    def generate_features(self, counts, offset, seed=1):
        rows = [generate_rows(state, 35 * count, offset, seed) for state, count in counts.items()]
        windows = np.vstack(rows).reshape(-1, 35, 4).transpose(0, 2, 1)
        features = WindowDynamics().compute_features((windows - self.location) / self.scale, np)
        return torch.from_numpy(features).float()

    def adapt_network(self, counts, offset, reference_count=0):
        """Adapt a copy to ``counts`` windows of each state, of which the first are a reference."""
        net, features = deepcopy(self.net), self.generate_features(counts, offset)
        labels = torch.full((len(features),), UNLABELLED)
        labels[:reference_count] = HEALTHY_INDEX
        OffsetSearch(net, net.standardize_features(features), labels, HEALTHY_INDEX).adapt_network()
        return net

    def compute_logits(self, net, state, offset):
        return net(self.generate_features({state: 40}, offset, seed=2))["health"].logits

    def compute_probabilities(self, net, state, offset):
        mean = self.compute_logits(net, state, offset).softmax(dim=1).mean(dim=0)
        return dict(zip(CLASSES, mean.tolist(), strict=True))


@pytest.fixture(scope="module")
def plant(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FAULTSHIFT_CACHE", str(tmp_path_factory.mktemp("cache")))
        return Plant()


@pytest.mark.parametrize("offset", [0, OTHER_OPERATING_POINT], ids=["unmoved", "moved"])
@pytest.mark.parametrize(
    "counts",
    [
        {"normal": 60, "high": 60, "noisy": 60},
        {"normal": 190, "high": 5, "noisy": 5},
        {"normal": 20, "high": 160},
        {"normal": 100, "high": 100},
    ],
    ids=["even", "mostly_healthy", "mostly_faulty", "bimodal"],
)
def test_every_class_is_confident_whatever_the_class_prior(plant, counts, offset):
    net = plant.adapt_network(counts, offset)
    for state in CLASSES:
        assert plant.compute_probabilities(net, state, offset)[state] > 0.75


@pytest.mark.parametrize("state", CLASSES)
def test_one_class_at_the_source_operating_point_is_confident(plant, state):
    net = plant.adapt_network({state: 150}, 0)
    assert plant.compute_probabilities(net, state, 0)[state] > 0.85


@pytest.mark.parametrize(
    ("state", "offset"),
    [("normal", OTHER_OPERATING_POINT), ("high", OTHER_OPERATING_POINT), ("unseen", 0)],
)
def test_one_displaced_class_gets_no_confident_verdict(plant, state, offset):
    net = plant.adapt_network({state: 150}, offset)
    assert max(plant.compute_probabilities(net, state, offset).values()) < 0.65


def test_a_transient_that_resembles_no_class_does_not_resolve_a_displaced_target(plant):
    net = deepcopy(plant.net)
    deviations = net.standardize_features(
        plant.generate_features({"high": 150}, OTHER_OPERATING_POINT)
    )
    deviations[:15, 0] += 30 * net.class_locations[CLASSES.index("high"), 0]
    OffsetSearch(net, deviations, torch.full((150,), UNLABELLED), HEALTHY_INDEX).adapt_network()
    assert net.confidence_caps.min() < 0.65
    assert net.confidence_caps.max() < 0.9


def test_one_window_of_a_second_class_does_not_resolve_a_displaced_target(plant):
    net = plant.adapt_network({"normal": 99, "high": 1}, OTHER_OPERATING_POINT)
    assert plant.compute_probabilities(net, "normal", OTHER_OPERATING_POINT)["normal"] < 0.65


def test_sampling_keeps_the_few_labelled_windows_among_many_unlabelled():
    labels = np.full(1000, UNLABELLED)
    labels[[3, 700]] = [0, 1]
    subset = WindowSubset(np.zeros((1000, 1)), {"health": labels}, np.arange(1000), True)
    assert subset.sample_each_class(20, 2).indices.tolist() == [0, 3, 500, 700]


def test_a_reference_that_fits_a_hypothesis_does_not_change_its_weight(plant):
    deviations = plant.net.standardize_features(plant.generate_features({"normal": 60}, 0))
    log_weights = []
    for reference_count in (0, 20):
        labels = torch.where(torch.arange(60) < reference_count, HEALTHY_INDEX, UNLABELLED)
        best, *_ = OffsetSearch(plant.net, deviations, labels, HEALTHY_INDEX).find_hypotheses()
        log_weights.append(best.log_weight)
    assert log_weights[1] == pytest.approx(log_weights[0], abs=0.05)


def test_a_reference_resolves_a_displaced_target(plant):
    net = plant.adapt_network({"normal": 150}, OTHER_OPERATING_POINT, reference_count=3)
    for state in CLASSES:
        assert plant.compute_probabilities(net, state, OTHER_OPERATING_POINT)[state] > 0.85


def test_an_unseen_fault_in_the_unlabelled_target_is_not_healthy(plant):
    net = plant.adapt_network({"normal": 60, "high": 60, "unseen": 60}, OTHER_OPERATING_POINT)
    assert plant.compute_probabilities(net, "normal", OTHER_OPERATING_POINT)["normal"] > 0.85
    assert plant.compute_probabilities(net, "unseen", OTHER_OPERATING_POINT)["normal"] < 0.5


def test_the_healthy_logit_ignores_the_cap_and_falls_with_the_distance(plant):
    net = plant.adapt_network({"normal": 150}, 0)
    net.confidence_caps[HEALTHY_INDEX] = 0.55
    assert plant.compute_logits(net, "normal", 0)[:, HEALTHY_INDEX].exp().mean() > 0.85
    assert plant.compute_logits(net, "high", [500, 0, 0, 0])[:, HEALTHY_INDEX].exp().max() < 0.01


def test_the_discriminant_matches_scikit_learn():
    rng = np.random.default_rng(0)
    labels = np.arange(300) % 3
    inputs = rng.normal(labels[:, None] * [1, 0, -1, 0], [1, 2, 3, 4]).astype(np.float32)
    weight, bias = fit_discriminant(torch.from_numpy(inputs), torch.from_numpy(labels), 0.2)
    expected = LinearDiscriminantAnalysis("lsqr", shrinkage=0.2).fit(inputs, labels)
    actual = (torch.from_numpy(inputs) @ weight + bias).softmax(dim=1)
    np.testing.assert_allclose(actual, expected.predict_proba(inputs), atol=1e-4)


def test_the_weighted_median_matches_numpy():
    values, weights = np.random.default_rng(0).random((2, 31, 5))
    expected = np.quantile(values, 0.5, axis=0, weights=weights, method="inverted_cdf")
    actual = compute_weighted_median(torch.from_numpy(values), torch.from_numpy(weights))
    np.testing.assert_array_equal(actual, expected)


def test_folds_are_time_blocks_within_each_class_and_skip_a_rare_class():
    labels = np.array([0, 0, 1, 0, UNLABELLED, 0])
    assert assign_folds(labels, 2).tolist() == [0, 0, NO_FOLD, 1, NO_FOLD, 1]
