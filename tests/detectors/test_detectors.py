import numpy as np
import pytest
from sklearn.neighbors import NearestNeighbors

from faultshift.detectors.descriptors import DescriptorScaler
from faultshift.detectors.knn import ClassExamples, KnnNoveltyDetector, compute_knn_distances
from faultshift.detectors.stuck_sensor import StuckSensorDetector
from faultshift.detectors.value_range import RangeDetector
from faultshift.features.extractor import SignalContext
from faultshift.features.process import WindowDynamics
from faultshift.inference.calibration import fit_confidence_caps


def sample_cluster(rng, *center):
    return rng.normal([*center, 0, 0], 1, (80, 5))


@pytest.fixture
def examples():
    """Four classes. Class 0 has pseudo-labelled outliers, and class 2 lies halfway to class 3."""
    rng = np.random.default_rng(0)
    source = [sample_cluster(rng, x, y, 0) for y in (0, 20) for x in (0, 20)]
    target = [sample_cluster(rng, x, y, 0) for x, y in ((0, 0), (20, 0), (10, 20), (20, 20))]
    target[0] = np.vstack([target[0], sample_cluster(rng, 0, 0, 40)[:40]])
    return ClassExamples(source, target, is_pseudo_labelled=True)


def test_knn_distance_equals_scikit_learns():
    points, exemplars = np.random.default_rng(0).standard_normal((2, 30, 4))
    distances, _ = NearestNeighbors(n_neighbors=3).fit(exemplars).kneighbors(points)
    np.testing.assert_allclose(
        compute_knn_distances(points, exemplars), np.sqrt((distances**2).mean(1))
    )


def test_pseudo_labelled_outliers_stay_anomalous_after_a_round_trip(examples):
    detector = KnnNoveltyDetector.from_state(KnnNoveltyDetector.fit(examples).get_state())
    rng, predicted = np.random.default_rng(1), np.zeros(80, int)
    inliers, outliers = (
        detector.score_samples(sample_cluster(rng, 0, 0, z), predicted) for z in (0, 40)
    )
    assert inliers.max() < 1 < outliers.min()


def test_class_between_two_source_classes_gets_a_confidence_cap(examples):
    caps = fit_confidence_caps(examples)
    assert caps[2] < 0.8 < caps[[1, 3]].min()


def test_range_score_is_the_excess_over_the_margin():
    scaler = DescriptorScaler(np.zeros(2), np.ones(2), np.ones(2))
    detector = RangeDetector.fit(scaler, [np.array([[-1.0, -10], [1, 10]])])
    scaled = np.array([[11.0, 0], [0, -15], [0, 0]])  # the margins are 5 and 10
    scores = detector.score_samples(8 * np.sinh(scaled / 8), np.zeros(3, int))
    assert scores == pytest.approx([2, 0.5, -0.2])


def test_only_a_variable_that_always_changed_in_training_can_be_stuck():
    extractor, context = WindowDynamics(), SignalContext(1)
    training = np.random.default_rng(0).standard_normal((9, 3, 35))
    training[0, 2] = 1  # a set point
    constant = np.ones((1, 3, 35)) * [[1], [0], [1]] + training[1] * [[0], [1], [0]]
    descriptors = [
        extractor.transform(windows, context).reshape(-1, 18) for windows in (training, constant)
    ]
    detector = StuckSensorDetector.fit(descriptors[0], extractor.get_layout(3, 35, context))
    assert detector.detect_stuck_channels(descriptors[1]).tolist() == [[True, False, False]]
