"""Novelty detection by the distance to the nearest examples of the predicted class."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from faultshift.detectors.descriptors import DescriptorScaler
from faultshift.detectors.detector import Detector

MIN_EXAMPLE_COUNT = 8
"""Windows of a class, below which no statistic of it is trusted."""

_NEIGHBOR_COUNT = 3
_THRESHOLD_MARGIN = 1.07
_UNSEEN_CLASS_MARGIN = 1.2  # on the source's radius, for a class that the target lacks
_SHIFT_MARGIN = 1.3  # how much more than the source a class may vary or move in the target
_CLUSTER_EXTENT = 0.45  # as a fraction of the distance to the next class
_CORE_MARGIN = 1.05  # on the distance from the source of the target's nearest quarter


@dataclass(frozen=True)
class ClassExamples:
    """For each class, the ``(n, width)`` descriptors of both domains, in time order.

    Attributes:
        source: By their labels.
        target: By their labels, or by the model's predictions if ``is_pseudo_labelled``.
        is_pseudo_labelled: Whether the target's classes may be wrong.
    """

    source: list[np.ndarray]
    target: list[np.ndarray]
    is_pseudo_labelled: bool

    def align_domains(self) -> tuple[DescriptorScaler, list[np.ndarray], list[np.ndarray]]:
        """Return a scaler, the scaled source shifted onto the target, and the scaled target."""
        pairs = list(zip(self.source, self.target, strict=True))
        shifts = [
            np.median(target, axis=0) - np.median(source, axis=0)
            for source, target in pairs
            if min(len(source), len(target)) >= MIN_EXAMPLE_COUNT
        ]
        offset = np.median(shifts, axis=0) if shifts else 0
        classes = [
            target if len(target) >= 4 * MIN_EXAMPLE_COUNT or not len(source) else source + offset
            for source, target in pairs
        ]
        scaler = DescriptorScaler.fit([values for values in classes if len(values)])
        shifted_source = [scaler.transform(values + offset) for values in self.source]
        return scaler, shifted_source, [scaler.transform(values) for values in self.target]


@dataclass(frozen=True)
class KnnNoveltyDetector(Detector):
    """Scores a window by its kNN distance to its predicted class, over that class's threshold.

    Attributes:
        scaler: Scales descriptors.
        exemplars: For each class, scaled float16 descriptors of shape ``(n, width)``.
        distance_thresholds: For each class, the largest distance that is in-distribution.
    """

    name = "knn"

    scaler: DescriptorScaler
    exemplars: list[np.ndarray]
    distance_thresholds: np.ndarray

    @classmethod
    def fit(cls, examples: ClassExamples, keep_unshifted_source: bool = True) -> Self:
        """Fit to ``examples``.

        Args:
            examples: The descriptors of each class.
            keep_unshifted_source: Whether the source's own operating point stays in-distribution.
                In a process, that point can be a fault of the target.
        """
        scaler, source, target = examples.align_domains()
        if examples.is_pseudo_labelled:
            distances = _compute_interclass_distances(source)
            target = list(map(_remove_outliers, source, target, distances, strict=True))
        exemplars = [np.vstack(pair) for pair in zip(target, source, strict=True)]
        if keep_unshifted_source:
            exemplars = [
                np.vstack([values, scaler.transform(unshifted[::2])])
                for values, unshifted in zip(exemplars, examples.source, strict=True)
            ]
        # A class varies from day to day, so it may extend half of the way to the next class.
        thresholds = np.maximum(
            _compute_thresholds(source, target), _compute_interclass_distances(exemplars) / 2
        )
        return cls(scaler, [values.astype(np.float16) for values in exemplars], thresholds)

    def score_samples(self, descriptors: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """Return each window's distance to its ``predicted`` class, over the threshold."""
        points, distances = self.scaler.transform(descriptors), np.zeros(len(descriptors))
        for class_index in np.unique(predicted):
            class_mask, exemplars = predicted == class_index, self.exemplars[class_index]
            distances[class_mask] = compute_knn_distances(
                points[class_mask], exemplars.astype(float)
            )
        return distances / self.distance_thresholds[predicted]

    def get_state(self) -> dict[str, Any]:
        """Return the arrays that ``from_state`` takes."""
        return {
            "scaler": self.scaler.get_state(),
            "exemplars": self.exemplars,
            "distance_thresholds": self.distance_thresholds,
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        """Invert ``get_state``."""
        scaler = DescriptorScaler.from_state(state["scaler"])
        return cls(scaler, state["exemplars"], state["distance_thresholds"])


def compute_knn_distances(points: np.ndarray, exemplars: np.ndarray) -> np.ndarray:
    """Return the RMS distance from each row of ``points`` to its three nearest ``exemplars``."""
    squares = (points**2).sum(1)[:, None] + (exemplars**2).sum(1) - 2 * points @ exemplars.T
    count = min(_NEIGHBOR_COUNT, len(exemplars))
    return np.sqrt(np.partition(squares, count - 1, axis=1)[:, :count].mean(axis=1).clip(min=0))


def _remove_outliers(source: np.ndarray, target: np.ndarray, class_distance: float) -> np.ndarray:
    """Keep the cluster of a pseudo-labelled class that is nearest to the source's.

    A fault that the source lacks is given some class too, and forms a second cluster in it.
    """
    if min(len(source), len(target)) < MIN_EXAMPLE_COUNT:
        return target[:0]
    source_distances = compute_knn_distances(target, source)
    is_core = source_distances <= np.quantile(source_distances, 0.25)
    source_radius = _compute_intraclass_radius(source, source[:0])
    radius = max(_SHIFT_MARGIN * source_radius, _CLUSTER_EXTENT * class_distance)
    is_near_core = compute_knn_distances(target, target[is_core]) <= radius
    is_near_source = source_distances <= _CORE_MARGIN * source_distances[is_core].max()
    return target[is_near_core | is_near_source]


def _compute_interclass_distances(classes: list[np.ndarray]) -> np.ndarray:
    distances = np.zeros(len(classes))
    for index, values in enumerate(classes):
        others = np.vstack([other[::4] for other in classes if other is not values])
        if len(values) and len(others):
            distances[index] = np.median(compute_knn_distances(values[::4], others))
    return distances


def _compute_intraclass_radius(points: np.ndarray, others: np.ndarray) -> float:
    """Return the 97th percentile of the distance from each half to the other, or to ``others``."""
    if len(points) < 2:
        return 0.0
    earlier, later = np.array_split(points, 2)
    distances = [
        compute_knn_distances(half, np.vstack([other_half, others]))
        for half, other_half in ((earlier, later), (later, earlier))
    ]
    return float(np.quantile(np.concatenate(distances), 0.97))


def _compute_thresholds(source: list[np.ndarray], target: list[np.ndarray]) -> np.ndarray:
    """A class that the target lacks may differ from the source's as much as the others do."""
    pairs = list(zip(source, target, strict=True))
    shifts = [np.median(compute_knn_distances(t, s)) for s, t in pairs if len(s) and len(t)]
    typical_shift = _SHIFT_MARGIN * np.median(shifts) if shifts else 0
    radii = [
        _compute_intraclass_radius(t, s)
        if len(t) >= MIN_EXAMPLE_COUNT
        else max(_UNSEEN_CLASS_MARGIN * _compute_intraclass_radius(s, t), typical_shift)
        for s, t in pairs
    ]
    return _THRESHOLD_MARGIN * np.maximum(radii, 1e-6)
