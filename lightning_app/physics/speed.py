"""The likelihood of each shaft speed near the nominal one, from the shaft's harmonics."""

from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from faultshift.dsp.peaks import Peaks

SPEED_RATIOS = np.exp(np.arange(np.log(0.893), np.log(1.122), 2e-4))
"""The candidates for the true speed over the nominal one. Either may be 10% from the other."""

MAX_SHAFT_HARMONIC = 12

_MAX_PEAK_COUNT = 60
_IS_MULTIPLE = np.arange(MAX_SHAFT_HARMONIC + 1) % np.array([[3], [4], [5]]) == 0
_OUTLIER_PROBABILITY = 0.025
_RELATIVE_ERROR = 4e-4  # of a peak's frequency, from speed fluctuation that is not tracked


def compute_speed_log_likelihood(peak_lists: Sequence[Peaks], revolutions: float) -> np.ndarray:
    """Return the log likelihood of each of ``SPEED_RATIOS``, relative to the mean likelihood.

    Harmonic ``k`` of the shaft is visible with odds ``2 / sqrt(k)``. An unrelated peak is equally
    likely anywhere and of any rank, whereas a shaft harmonic lies within its measurement error of
    ``k`` times the speed, and has rank ``r`` with a probability proportional to ``1 / r``. Ranks
    keep one strong tone from outweighing several harmonics that agree.

    Args:
        peak_lists: The peaks of each spectrum, in nominal orders.
        revolutions: The signal's length at the nominal speed.
    """
    max_order = (MAX_SHAFT_HARMONIC + 0.5) * SPEED_RATIOS[-1]
    total = np.zeros(len(SPEED_RATIOS))
    for all_peaks in peak_lists:
        peaks = all_peaks.select_peaks(all_peaks.orders < max_order)
        orders = peaks.orders[:_MAX_PEAK_COUNT, None]
        ratios = peaks.peak_to_noise[:_MAX_PEAK_COUNT, None]
        errors = np.hypot((0.04 + 0.5 / np.sqrt(ratios)) / revolutions, _RELATIVE_ERROR * orders)
        rank_probabilities = 1 / np.arange(1, len(orders) + 1)[:, None] / np.log(_MAX_PEAK_COUNT)
        harmonics = np.rint(orders / SPEED_RATIOS).clip(1, MAX_SHAFT_HARMONIC)
        densities = compute_normal_density(orders - harmonics * SPEED_RATIOS, errors)
        log_ratios = np.log1p(2 / np.sqrt(harmonics) * rank_probabilities * densities * max_order)
        # Harmonics that share a factor may be one unrelated series, so they count as one peak.
        multiples = log_ratios * _IS_MULTIPLE.take(harmonics.astype(int), axis=1)
        redundancy = multiples.sum(axis=1) - multiples.max(axis=1, initial=0)
        total += log_ratios.sum(axis=0) - redundancy.max(axis=0)
    # The best comb can be another rotor's, so no speed is excluded outright.
    return np.log((1 - _OUTLIER_PROBABILITY) * softmax(total) * len(total) + _OUTLIER_PROBABILITY)


def compute_normal_density(deviations: np.ndarray, std: np.ndarray | float) -> np.ndarray:
    """Return the density at ``deviations`` of a normal distribution with mean 0 and ``std``."""
    return np.exp(-0.5 * np.minimum((deviations / std) ** 2, 200)) / (np.sqrt(2 * np.pi) * std)


def find_speed_ratio(log_likelihood: np.ndarray, min_probability: float) -> float | None:
    """Return the most probable of ``SPEED_RATIOS``, given ``log_likelihood`` and a flat prior.

    The result is None unless the true ratio is within 2% of it with ``min_probability``. A
    maximum at either end of the range is only the flank of one outside it.
    """
    posterior = softmax(log_likelihood)
    ratio = SPEED_RATIOS[posterior.argmax()]
    is_near = abs(SPEED_RATIOS / ratio - 1) <= 0.02
    is_interior = SPEED_RATIOS[10] < ratio < SPEED_RATIOS[-10]
    return float(ratio) if is_interior and posterior[is_near].sum() >= min_probability else None
