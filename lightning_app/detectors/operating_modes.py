"""The operating modes in a process's healthy history: clusters with clear gaps between them."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Self

import numpy as np

from faultshift.detectors.streaming import StreamState

_MAX_MODES = 8
_MIN_MODE_ROWS = 100
_SETTLING_ROWS = 16  # an alternation much faster than this is part of one mode's dynamics
_MIN_SEPARATION = 4  # in sums of two modes' standard deviations; a uniform drift reaches 1.4
_MAX_CLUSTERED_ROWS = 4000
_MODE_RADIUS = 4  # in standard deviations
_MIN_PATH_COSINE = 0.8
_MAD_TO_STD = 1.4826


@dataclass(frozen=True)
class OperatingModes:
    """Assigns each row to the nearest mode, by the variables that separate the modes.

    Attributes:
        variable_indices: The separating variables. With one mode there are none.
        centers: Their medians, shape ``(modes, len(variable_indices))``.
        scales: Their robust standard deviations, of the same shape.
        max_transition_rows: How long the process may stay between modes before that is a fault.
    """

    variable_indices: np.ndarray
    centers: np.ndarray
    scales: np.ndarray
    max_transition_rows: int = 0

    @classmethod
    def fit(cls, rows: np.ndarray) -> Self:
        """Take the most k-means clusters of ``rows`` of which every pair is separated."""
        from sklearn.cluster import KMeans  # slow to import, and only fitting needs it

        standardized = (rows - rows.mean(axis=0)) / rows.std(axis=0).clip(min=1e-300)
        sample = standardized[:: len(rows) // _MAX_CLUSTERED_ROWS + 1]
        max_count = min(_MAX_MODES, len(rows) // _MIN_MODE_ROWS, len(np.unique(sample, axis=0)))
        for mode_count in range(max_count, 1, -1):
            clusters = KMeans(mode_count, n_init=2, max_iter=30, random_state=0).fit(sample)
            if modes := cls._from_clusters(rows, clusters.predict(standardized)):
                return modes
        return cls(np.zeros(0, int), np.zeros((1, 0)), np.ones((1, 0)))

    @classmethod
    def _from_clusters(cls, rows: np.ndarray, labels: np.ndarray) -> Self | None:
        if np.bincount(labels).min() < _MIN_MODE_ROWS:
            return None
        clusters = [rows[labels == label] for label in range(labels.max() + 1)]
        centers = np.array([np.median(cluster, axis=0) for cluster in clusters])
        scales = _MAD_TO_STD * np.array(
            [
                np.median(abs(c - center), axis=0)
                for c, center in zip(clusters, centers, strict=True)
            ]
        )
        # A set point or a coarsely quantized variable has no spread, and defines no mode.
        is_measured = (scales > 1e-6 * np.ptp(centers, axis=0)).all(axis=0)
        is_separating = is_measured & np.array(
            [
                abs(centers[a] - centers[b]) > _MIN_SEPARATION * (scales[a] + scales[b])
                for a, b in combinations(range(len(clusters)), 2)
            ]
        )
        if not is_separating.any(axis=1).all():
            return None
        indices = np.flatnonzero(is_separating.any(axis=0))
        modes = cls(indices, centers[:, indices], scales[:, indices])
        mode_indices, is_between = modes._find_nearest(rows)
        is_continued = ~is_between & (np.diff(mode_indices, prepend=-1) == 0)
        is_settled = StreamState().count_consecutive("dwell", is_continued) >= _SETTLING_ROWS
        row_counts = np.bincount(mode_indices, minlength=len(centers))
        settled_counts = np.bincount(mode_indices[is_settled], minlength=len(centers))
        if (settled_counts < np.maximum(row_counts, _MIN_MODE_ROWS) / 2).any():
            return None
        longest = _count_transition_rows(is_between, StreamState()).max()
        return replace(modes, max_transition_rows=2 * int(longest))

    def assign_rows(self, rows: np.ndarray, stream: StreamState) -> tuple[np.ndarray, np.ndarray]:
        """Return the index of each row's nearest mode, and whether the row is in a transition.

        Args:
            rows: Shape ``(n, variables)``. A NaN is ignored.
            stream: The state from the previous call, which this call updates.
        """
        if len(self.centers) == 1:
            return np.zeros(len(rows), int), np.zeros(len(rows), bool)
        mode_indices, is_between = self._find_nearest(rows)
        elapsed_rows = _count_transition_rows(is_between, stream)
        return mode_indices, (elapsed_rows > 0) & (elapsed_rows <= self.max_transition_rows)

    def _find_nearest(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the nearest mode, and whether the row has left it in the direction of another."""
        values = rows[:, self.variable_indices]
        deviations = (values[:, None] - self.centers) / self.scales
        # The Cauchy log-likelihood, so that one faulty variable does not decide the mode.
        costs = np.nansum(np.log1p(deviations**2) + np.log(self.scales), axis=2)
        mode_indices = costs.argmin(axis=1)
        offsets = np.nan_to_num(deviations[np.arange(len(rows)), mode_indices])
        paths = (self.centers - self.centers[mode_indices, None]) / self.scales[mode_indices, None]
        distances, lengths = np.linalg.norm(offsets, axis=1), np.linalg.norm(paths, axis=2)
        progress = np.einsum("nv,nmv->nm", offsets, paths) / lengths.clip(min=1)
        min_progress = np.maximum(_MODE_RADIUS, _MIN_PATH_COSINE * distances)
        return mode_indices, ((progress > min_progress[:, None]) & (progress < lengths)).any(axis=1)


def _count_transition_rows(is_between: np.ndarray, stream: StreamState) -> np.ndarray:
    """Return the rows since the current transition began, its settling included, or else 0."""
    is_unsettled = stream.compute_moving_maximum("between", is_between, _SETTLING_ROWS)
    return stream.count_consecutive("transition", is_unsettled)
