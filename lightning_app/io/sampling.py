"""The sampling rate, gaps and dropouts that a waveform's time axis shows."""

from dataclasses import dataclass

import numpy as np

from faultshift.core.errors import InputError
from faultshift.io.channels import LazyChannel
from faultshift.io.options import is_same_rate
from faultshift.io.stated_rates import MIN_VIBRATION_RATE_HZ, round_rate
from faultshift.io.time_units import find_epoch, find_time_unit

# Times with no unit are seconds if that gives a rate which milliseconds could not plausibly give.
_UNLABELLED_RATE_RANGE_HZ = (300, 1e7)
_GAP_STEPS = 2.5  # rounding can double a step
_DROPOUT_STEPS = (1.75, 4.5)  # one to three lost samples
_MAX_RARE_COUNT = 20
_MAX_DROPOUT_FRACTION = 0.05
_MAX_BACKWARD_FRACTION = 0.05
_MAX_RESOLUTION_ERROR = 0.005
_MAX_BATCH_SECONDS = 1.0


@dataclass(frozen=True, kw_only=True)
class Sampling:
    """What a time axis shows. Steps are in the unit of ``convert_to_seconds``.

    Attributes:
        rate_hz: The rate between gaps, unless ``problem`` says why that is unreliable.
        problem: Why the axis gives no rate, as a phrase that follows the column's name.
        is_exact: Whether the axis is precise and has a stated unit, so can contradict the user.
        gap_step: A longer step is a gap.
        dropout_step: The sampling interval if lost samples are to be interpolated, or None.
    """

    rate_hz: float | None = None
    problem: str = ""
    is_exact: bool = False
    gap_step: float = np.inf
    dropout_step: float | None = None

    def find_gaps(self, steps: np.ndarray) -> np.ndarray:
        """Return whether each of ``steps`` between consecutive samples is a gap."""
        return abs(steps) > self.gap_step

    def count_intervals(self, steps: np.ndarray) -> np.ndarray:
        """Return how many sampling intervals each of ``steps`` spans: over 1 at a dropout."""
        if not self.dropout_step:
            return np.ones(len(steps), int)
        ratios = steps / self.dropout_step
        is_dropout = (ratios > _DROPOUT_STEPS[0]) & (ratios <= _DROPOUT_STEPS[1])
        return np.where(is_dropout, ratios.round(), 1).astype(int)


def find_unit_seconds(time_axis: LazyChannel) -> float | None:
    """Return the seconds in one unit of ``time_axis``, if its type, name or epoch tells that."""
    if time_axis.head.dtype.kind in "Mm":
        return 1.0
    if unit_seconds := find_time_unit(time_axis.base_name, time_axis.unit):
        return unit_seconds
    epoch = find_epoch(time_axis.head[:1])
    # A day number has the same range as the seconds since midnight.
    return epoch.unit_seconds if epoch and not epoch.is_day_number else None


def convert_to_seconds(values: np.ndarray, origin: np.ndarray, unit: float | None) -> np.ndarray:
    """Return the seconds from ``origin`` to ``values``, of which each unit is ``unit`` seconds."""
    if values.dtype.kind in "Mm":
        return (values - origin) / np.timedelta64(1, "s")
    return (values.astype(float) - origin) * (unit or 1)


def analyze_sampling(seconds: np.ndarray, has_unit: bool, known_rate_hz: float | None) -> Sampling:
    """Return what a time axis shows of the sampling.

    Args:
        seconds: The time of each sample.
        has_unit: Whether the file states the unit, as opposed to seconds being assumed.
        known_rate_hz: The rate that the user or the file states, which tells gaps from batches.
    """
    steps = np.diff(seconds)
    if (is_blank := np.isnan(seconds)).any():
        return Sampling(problem=f"has no time for sample {is_blank.argmax() + 1}")
    if (is_backward := steps < 0).mean() > _MAX_BACKWARD_FRACTION:
        index = is_backward.argmax()
        raise InputError(
            f"its times go backward {is_backward.sum()} times, first by {-steps[index]:g} at "
            f"sample {index + 2}. Sort the rows by ascending time."
        )
    if not (steps > 0).any():
        return Sampling(problem="never advances")
    step = float(np.median(steps[steps > 0]))
    sampling = _find_dropouts(steps, step, known_rate_hz) or Sampling(gap_step=_GAP_STEPS * step)
    is_gap = sampling.find_gaps(steps)
    inner_steps = steps[~is_gap]
    duration = float(inner_steps.sum())
    if duration <= 0:
        return Sampling(problem="never advances")
    rate_hz = round_rate(float(sampling.count_intervals(inner_steps).sum()) / duration)
    is_rounded = bool((steps == 0).any())

    if is_rounded and step / duration > _MAX_RESOLUTION_ERROR:
        problem = f"is too coarse to give a rate: it advances by {step:g} s in {duration:g} s"
    elif _is_batched(steps[is_gap], len(steps), duration) and not (
        known_rate_hz and is_same_rate(known_rate_hz, rate_hz)
    ):
        problem = (
            f"is uneven, as times of arrival are: its usual step is {step:g}, but {is_gap.sum()} "
            f"steps are like the {steps[is_gap][0]:g} before sample {is_gap.argmax() + 2}"
        )
    else:
        problem = _find_range_problem(rate_hz, has_unit)
        return Sampling(
            rate_hz=None if problem else rate_hz,
            problem=problem,
            is_exact=has_unit and not is_rounded and not problem,
            gap_step=sampling.gap_step,
            dropout_step=sampling.dropout_step,
        )
    pause_step = max(_GAP_STEPS * step, 2 * _MAX_BATCH_SECONDS)
    has_pauses = (has_unit or is_rounded) and (steps > pause_step).sum() <= _MAX_RARE_COUNT
    return Sampling(problem=problem, gap_step=pause_step if has_pauses else np.inf)


def _find_dropouts(steps: np.ndarray, step: float, known_rate_hz: float | None) -> Sampling | None:
    """Return a ``Sampling`` that interpolates lost samples, if a steady clock shows many."""
    ratios = steps / step
    # Where the step is one unit of the last decimal, a double step may be rounding.
    is_decimal_unit = abs(np.log10(step) - np.log10(step).round()) < 0.01
    min_ratio = _GAP_STEPS if is_decimal_unit else _DROPOUT_STEPS[0]
    dropout_count = ((ratios > min_ratio) & (ratios <= _DROPOUT_STEPS[1])).sum()
    if not _MAX_RARE_COUNT < dropout_count <= _MAX_DROPOUT_FRACTION * len(steps):
        return None
    if (ratios < 0.45).sum() > dropout_count / 4:  # the clock catches up, so nothing was lost
        return None
    sampling = Sampling(gap_step=_DROPOUT_STEPS[1] * step, dropout_step=step)
    if known_rate_hz:  # if the samples alone fill the time at that rate, they came in batches
        expected_count = known_rate_hz * steps.sum()
        filled_count = sampling.count_intervals(steps).sum()
        if abs(len(steps) - expected_count) < (filled_count - len(steps)) / 2:
            return None
    return sampling


def _is_batched(gap_steps: np.ndarray, sample_count: int, duration: float) -> bool:
    if len(gap_steps) > max(_MAX_RARE_COUNT, sample_count / 2000):
        return True
    short_gaps = gap_steps[(gap_steps > 0) & (gap_steps < _MAX_BATCH_SECONDS)]
    return len(short_gaps) > 2 and short_gaps.sum() > duration / 2


def _find_range_problem(rate_hz: float, has_unit: bool) -> str:
    if has_unit and rate_hz < MIN_VIBRATION_RATE_HZ:
        return f"gives {rate_hz:g} samples a second, which is a process table and not vibration"
    if not has_unit and not _UNLABELLED_RATE_RANGE_HZ[0] <= rate_hz <= _UNLABELLED_RATE_RANGE_HZ[1]:
        return (
            f"states no unit: seconds would give {rate_hz:g} Hz, and milliseconds "
            f"{1000 * rate_hz:g} Hz"
        )
    return ""
