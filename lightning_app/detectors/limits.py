"""Alarm limits from a false-alarm budget, estimated on scores of held-out blocks of time."""

import math
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from scipy.special import ndtri

from faultshift.core.errors import FaultshiftError

BLOCK_COUNT = 5
CLEAR_RATIO = 0.8
"""An alarm is raised at a score of 1, and clears under this."""

_TAIL_FRACTION = 0.1
_MIN_EXPECTED_EXCEEDANCES = 3

# The prior limit is the Bonferroni limit for this many normal statistics, widened for drift.
_PRIOR_STATISTIC_COUNT = 100
_PRIOR_FACTOR = 1.95
_PRIOR_WEIGHT = 15  # in independent scores
_MARGIN = 1.02  # the budget is an upper bound, and the quantile is only an estimate
_MIN_STANDARDIZED_LIMIT = 2  # for a history with no noise


@dataclass(frozen=True)
class Limit:
    """An alarm limit, and the evidence for its false-alarm rate.

    Attributes:
        value: The limit, in the unit of the held-out scores.
        budget: The largest fraction of healthy samples that should be in alarm.
        held_out_rate: The fraction of the held-out samples that is in alarm at this limit.
        sample_count: The number of held-out samples.
        independent_count: How many independent scores those are worth.
    """

    value: float
    budget: float
    held_out_rate: float
    sample_count: int
    independent_count: float

    @property
    def required_count(self) -> int:
        """The length of history, in samples, that can confirm a rate as low as ``budget``."""
        samples_per_score = self.sample_count / self.independent_count
        return math.ceil(round(_MIN_EXPECTED_EXCEEDANCES / self.budget * samples_per_score, 6))

    def describe_false_alarm_rate(self, unit: str) -> str:
        """Return the expected rate as sentences. ``unit`` names the samples, such as ``rows``."""
        text = (
            f"Expected false-alarm rate: up to {100 * max(self.budget, self.held_out_rate):.3g}% "
            f"of healthy {unit}, for a budget of {100 * self.budget:g}%. In held-out blocks of "
            f"time, {self.held_out_rate:.2%} of {self.sample_count:,} {unit} were in alarm."
        )
        if self.sample_count >= self.required_count:
            return text
        return (
            f"{text} The history is too short to know that rate, so the limit is extrapolated: "
            f"confirming it takes about {self.required_count:,} {unit}."
        )


def check_budget(budget: float) -> None:
    """Reject a false-alarm ``budget`` that is not a fraction from 1e-6 to 0.25."""
    if not 1e-6 <= budget <= 0.25:
        raise FaultshiftError(
            f"false_alarm_rate is {budget}; it must be a fraction from 0.000001 to 0.25, "
            "such as 0.01 for 1%."
        )


def split_time_blocks(sample_count: int) -> list[np.ndarray]:
    """Return the indices of up to ``BLOCK_COUNT`` consecutive blocks of nearly equal size."""
    return np.array_split(np.arange(sample_count), min(BLOCK_COUNT, sample_count))


def apply_hysteresis(scores: np.ndarray) -> np.ndarray:
    """Return, for each of ``scores``, the highest limit at which the alarm would be active."""
    limits = accumulate(
        scores.tolist(), lambda last, score: max(score, min(last, score / CLEAR_RATIO))
    )
    return np.fromiter(limits, float, len(scores))


def estimate_limit(
    held_out_scores: np.ndarray,
    budget: float,
    *,
    is_standardized: bool = False,
    samples_per_score: float = 1.0,
) -> Limit:
    """Return the limit at which at most ``budget`` of healthy samples should be in alarm.

    It is the larger of the empirical quantile and of an exponential tail fitted to the highest
    tenth of the scores (peaks over threshold), which reaches past the end of a short history.

    Args:
        held_out_scores: In time order, each from a model that was fitted without its block.
        budget: The false-alarm budget, as a fraction of the samples.
        is_standardized: Whether the scores are maxima of z-scores. A few blocks give a noisy
            estimate, so their limit is shrunk toward a prior one, the more the shorter the history.
        samples_per_score: The number of consecutive samples that share one independent score.
    """
    scores = apply_hysteresis(held_out_scores)
    threshold = np.quantile(scores, 1 - _TAIL_FRACTION)
    mean_excess = (scores[scores >= threshold] - threshold).mean()
    extrapolated = threshold + mean_excess * math.log(_TAIL_FRACTION / budget)
    value = max(np.quantile(scores, 1 - budget), extrapolated)
    independent_count = len(scores) / samples_per_score
    if is_standardized:
        prior = -_PRIOR_FACTOR * ndtri(budget / _PRIOR_STATISTIC_COUNT)
        weight = independent_count / (independent_count + _PRIOR_WEIGHT)
        value = _MARGIN * max(value, _MIN_STANDARDIZED_LIMIT) ** weight * prior ** (1 - weight)
    rate = float((scores > value).mean())
    return Limit(float(value), budget, rate, len(scores), independent_count)
