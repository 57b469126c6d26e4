"""The process variables behind an alarm."""

import numpy as np

from faultshift.core.intervals import subsample_evenly
from faultshift.core.recording import Recording
from faultshift.detectors.assessment import VARIABILITY_BEHAVIORS, Contribution
from faultshift.detectors.knn import KnnNoveltyDetector
from faultshift.detectors.stuck_sensor import StuckSensorDetector
from faultshift.inference.predictor import WindowPredictor

_MAX_VARIABLE_COUNT = 4
_MAX_WINDOW_COUNT = 2000  # whose median explains an alarm
_MIN_DEVIATION = 1.5  # within-class standard deviations
_MIN_VARIABILITY_CHANGE = 0.3
_DIRECTIONS = {"level": ("lower", "higher"), "slope": ("falling", "rising")}


def sample_descriptors(
    predictor: WindowPredictor, recording: Recording, starts: np.ndarray
) -> np.ndarray:
    """Return the ``(n, width)`` descriptors of up to 2000 evenly spaced windows of ``starts``."""
    descriptor_pipeline = predictor.detector_state.descriptor_pipeline
    sampled = subsample_evenly(starts, _MAX_WINDOW_COUNT)
    chunks = descriptor_pipeline.pipeline.iterate_chunks(recording, sampled)
    return np.concatenate([*map(descriptor_pipeline.select_descriptors, chunks)])


def rank_variable_contributions(
    predictor: WindowPredictor, descriptors: np.ndarray
) -> dict[str, str]:
    """Return up to four variables that deviate most from healthy, each with how it deviates.

    Args:
        predictor: A process model's.
        descriptors: Those of the windows to explain, shape ``(n, width)``.
    """
    state = predictor.detector_state
    knn, blocks = state.get_detector(KnnNoveltyDetector), state.descriptor_pipeline.blocks
    healthy = np.median(knn.exemplars[predictor.labels.healthy_index].astype(float), axis=0)
    deviations = (knn.scaler.transform(descriptors) - healthy).reshape(
        len(descriptors), len(blocks), -1
    )
    magnitude, signed = np.median(abs(deviations), axis=0), np.median(deviations, axis=0)
    stuck = state.get_detector(StuckSensorDetector).detect_stuck_channels(descriptors)
    is_stuck = stuck.mean(axis=0) > 0.5
    priority = magnitude.max(axis=0) + 1000 * is_stuck
    contributions = {}
    for variable in np.argsort(-priority)[:_MAX_VARIABLE_COUNT]:
        if priority[variable] < min(_MIN_DEVIATION, priority.max()):
            break
        block = magnitude[:, variable].argmax()
        change = _DIRECTIONS.get(blocks[block], VARIABILITY_BEHAVIORS)[
            int(signed[block, variable] > 0)
        ]
        if abs(signed[block, variable]) < magnitude[block, variable] / 2:  # it goes both ways
            change = "more variable"
        contributions[(predictor.pipeline.channels or [])[variable]] = (
            "frozen" if is_stuck[variable] else change
        )
    return contributions


def describe_contributions(
    predictor: WindowPredictor, descriptors: np.ndarray, rows: np.ndarray
) -> list[Contribution]:
    """Return ``rank_variable_contributions``, with the observed and the healthy values.

    Args:
        predictor: A process model's.
        descriptors: Those of the windows to explain, shape ``(n, width)``.
        rows: The rows that those windows cover, shape ``(rows, variables)``.
    """
    contributions: list[Contribution] = []
    channels = predictor.pipeline.channels or []
    for name, behavior in rank_variable_contributions(predictor, descriptors).items():
        values = rows[:, channels.index(name)]
        healthy = predictor.profile.baseline_windows[..., channels.index(name)]
        observed, expected = np.nanmedian(values), np.median(healthy)
        if is_variability := behavior in VARIABILITY_BEHAVIORS:
            windows = np.array_split(values, max(1, len(values) // healthy.shape[1]))
            observed = np.nanmedian([window.std() for window in windows])
            expected = np.median(healthy.std(axis=1))
        spread = _MIN_VARIABILITY_CHANGE * expected if is_variability else healthy.std()
        if contributions and behavior != "frozen" and abs(observed - expected) < spread:
            continue  # its own values would not show an operator any difference
        contributions.append(
            Contribution(
                name=name, behavior=behavior, observed=float(observed), expected=float(expected)
            )
        )
    return contributions


def compute_healthy_ranges(predictor: WindowPredictor) -> np.ndarray:
    """Return the range of 95% of each process variable's healthy values, ``(variables, 2)``."""
    return np.quantile(predictor.profile.baseline_windows, [0.025, 0.975], axis=(0, 1)).T
