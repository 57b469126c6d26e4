"""The methods of the monitoring studies: our monitor, and four baselines.

The baselines get the same history, false-alarm budget, held-out blocks and alarm rule. For
vibration, they also get the same condition indicators.
"""

import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
from sklearn.decomposition import PCA
from sklearn.ensemble import IsolationForest
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import StandardScaler

from faultshift.datasets.monitoring import MonitoringTask, Samples
from faultshift.detectors.limits import estimate_limit, split_time_blocks
from faultshift.detectors.residual import ResidualDetector
from faultshift.detectors.spectral import SpectralDetector, get_frame_samples
from faultshift.features.condition_indicators import compute_indicators
from faultshift.inference.alarms import AlarmRule, AlarmStateMachine, collect_alarms
from faultshift.inference.monitoring.anomaly_scorers import ROW_RULE, create_snapshot_rule

type Scorer = Callable[[Samples], np.ndarray]
"""From consecutive samples to their scores, which are anomalous over 1."""

type Statistics = Callable[[np.ndarray], np.ndarray]
"""From standardized features, shape ``(n, features)``, to statistics, shape ``(n, k)``."""

_PCA_VARIANCE = 0.9
_AUTOENCODER_ROWS = 4
_RMS_SIGMAS = 4


def is_vibration(task: MonitoringTask) -> bool:
    """Return whether the samples of ``task`` are snapshots."""
    return isinstance(task.runs[0].samples, list)


def find_active_samples(task: MonitoringTask, scores: np.ndarray) -> np.ndarray:
    """Return whether the alarm that ``monitor`` applies to ``scores`` is active at each of them."""
    is_active = np.zeros(len(scores), bool)
    changes = AlarmStateMachine(_get_rule(task)).update(scores)
    for alarm in collect_alarms(changes, len(scores)):
        is_active[alarm.raised : alarm.stop] = True
    return is_active


def _get_snapshot_samples(task: MonitoringTask) -> int:
    return int(np.median([len(snapshot) for snapshot in task.history]))


def _get_rule(task: MonitoringTask) -> AlarmRule:
    if is_vibration(task):
        return create_snapshot_rule(_get_snapshot_samples(task) / task.rate_hz)
    return ROW_RULE


def _fit_recommended(task: MonitoringTask, budget: float, _seed: int) -> Scorer:
    detector_class = SpectralDetector if is_vibration(task) else ResidualDetector
    return detector_class.fit(task.history, list(task.channels), task.rate_hz, budget).score_samples


def _compute_features(task: MonitoringTask, samples: Samples) -> np.ndarray:
    if isinstance(samples, np.ndarray):
        return samples
    frame_samples = get_frame_samples(_get_snapshot_samples(task), task.rate_hz)
    blocks = (compute_indicators(snapshot, frame_samples).values() for snapshot in samples)
    return np.array([np.hstack([*block]).ravel() for block in blocks])


def _fit_baseline(
    fit_statistics: Callable[[np.ndarray, int], Statistics],
    task: MonitoringTask,
    budget: float,
    seed: int,
) -> Scorer:
    """Divide each statistic by its held-out limit. The statistics share ``budget`` equally."""
    history = _compute_features(
        task, task.history if is_vibration(task) else np.vstack(task.history)
    )
    is_used = np.ptp(history, axis=0) > 1e-9 * abs(history).max(axis=0)

    def fit_pipeline(features: np.ndarray) -> Statistics:
        scaler = StandardScaler().fit(features[:, is_used])
        statistics = fit_statistics(scaler.transform(features[:, is_used]), seed)
        return lambda values: statistics(scaler.transform(values[:, is_used]))

    held_out = np.vstack(
        [
            fit_pipeline(np.delete(history, block, axis=0))(history[block])
            for block in split_time_blocks(len(history))
        ]
    )
    limits = [estimate_limit(column, budget / held_out.shape[1]).value for column in held_out.T]
    limits, pipeline = np.maximum(limits, 1e-12), fit_pipeline(history)  # type: ignore[assignment]
    return lambda samples: (pipeline(_compute_features(task, samples)) / limits).max(axis=1)


def _fit_pca(features: np.ndarray, _seed: int) -> Statistics:
    """Hotelling's T² in the principal components, and the squared prediction error (SPE)."""
    pca = PCA(_PCA_VARIANCE, whiten=True).fit(features)

    def compute_statistics(values: np.ndarray) -> np.ndarray:
        components = pca.transform(values)
        errors = values - pca.inverse_transform(components)
        # With every component kept, the error is only rounding, which must not look anomalous.
        squared_errors = (errors**2).sum(axis=1) * (pca.n_components_ < values.shape[1])
        return np.column_stack([(components**2).sum(axis=1), squared_errors])

    return compute_statistics


def _fit_isolation_forest(features: np.ndarray, seed: int) -> Statistics:
    """The anomaly score less its median, since hysteresis needs a score that starts from 0."""
    forest = IsolationForest(random_state=seed).fit(features)
    median = np.median(forest.score_samples(features))
    return lambda values: (median - forest.score_samples(values)).clip(min=1e-9)[:, None]


def _fit_autoencoder(row_count: int, features: np.ndarray, seed: int) -> Statistics:
    """The squared reconstruction error of the last ``row_count`` samples."""

    def stack_rows(values: np.ndarray) -> np.ndarray:
        indices = np.arange(len(values))[:, None] - np.arange(row_count)
        return values[indices.clip(min=0)].reshape(len(values), -1).astype(np.float32)

    inputs, code_size = stack_rows(features), max(2, min(features.shape) // 2)
    network = MLPRegressor(
        hidden_layer_sizes=(64, code_size, 64),
        learning_rate_init=3e-3,
        tol=1e-3,
        max_iter=300,
        random_state=seed,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        network.fit(inputs, inputs)

    def compute_errors(values: np.ndarray) -> np.ndarray:
        stacked = stack_rows(values)
        return np.square(network.predict(stacked) - stacked).mean(axis=1, keepdims=True)

    return compute_errors


def _fit_windowed_autoencoder(task: MonitoringTask, budget: float, seed: int) -> Scorer:
    row_count = 1 if is_vibration(task) else _AUTOENCODER_ROWS
    return _fit_baseline(partial(_fit_autoencoder, row_count), task, budget, seed)


def _fit_rms_limit(task: MonitoringTask, budget: float, seed: int) -> Scorer:
    """For vibration, each channel's RMS within 4 standard deviations; else the z-scores' RMS."""
    if not is_vibration(task):
        return _fit_baseline(lambda *_: _compute_row_rms, task, budget, seed)
    levels = np.array([snapshot.std(axis=0) for snapshot in task.history])
    mean, margin = levels.mean(axis=0), _RMS_SIGMAS * levels.std(axis=0, ddof=1)
    return lambda snapshots: np.array([((x.std(axis=0) - mean) / margin).max() for x in snapshots])


def _compute_row_rms(values: np.ndarray) -> np.ndarray:
    return np.sqrt((values**2).mean(axis=1, keepdims=True))


MONITORING_METHODS: dict[str, Callable[[MonitoringTask, float, int], Scorer]] = {
    "recommended": _fit_recommended,
    "pca": partial(_fit_baseline, _fit_pca),
    "isolation_forest": partial(_fit_baseline, _fit_isolation_forest),
    "autoencoder": _fit_windowed_autoencoder,
    "rms_limit": _fit_rms_limit,
}
"""Each fits on a task's history, given the false-alarm budget and a seed."""

SEEDED_METHODS = ("isolation_forest", "autoencoder")
