"""The shaft angle from a tachometer channel, which holds pulses or the speed in rpm."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from faultshift.core.errors import FaultshiftError
from faultshift.core.recording import Recording

_MIN_PULSE_COUNT = 4
_MAX_INTERVAL_CHANGE = 0.3  # the median from one pulse to the next; noise has about 0.7


def read_tachometer(recording: Recording) -> tuple[float, np.ndarray | None]:
    """Return the mean rpm of ``recording``, and its shaft angle in revolutions.

    With no tachometer they are the nominal rpm, or 0, and None.
    """
    if recording.tachometer is None:
        return recording.rpm or 0.0, None
    angle = compute_tachometer_revolutions(recording.tachometer, recording.rate_hz, recording.rpm)
    return float(60 * angle[-1] * recording.rate_hz / len(recording.signal)), angle


def apply_tachometer(recording: Recording) -> Recording:
    """Return ``recording`` with the mean speed of its tachometer, if it has one, as its ``rpm``."""
    if recording.tachometer is None:
        return recording
    if (rpm := round(read_tachometer(recording)[0])) <= 0:
        raise FaultshiftError(f"{recording.path}: the tachometer shows no rotation.")
    return replace(recording, rpm=rpm)


def _find_pulse_times(tachometer: np.ndarray) -> np.ndarray | None:
    """Return the fractional sample index of each rising edge, or None for a speed signal.

    An edge passes from the lower 35% of the range of ``tachometer`` to the upper 35%, so noise on
    it counts once.
    """
    low, high = float(tachometer.min()), float(tachometer.max())
    if high - low <= 0.3 * max(abs(low), abs(high)):
        return None
    levels = (tachometer - low) / (high - low)
    decided = np.flatnonzero(abs(levels - 0.5) > 0.15)
    rising = np.flatnonzero(np.diff((levels[decided] > 0.5).astype(int)) > 0)
    before, after = decided[rising], decided[rising + 1]
    times = before + (after - before) * (0.5 - levels[before]) / (levels[after] - levels[before])
    return times if len(times) >= _MIN_PULSE_COUNT else None


def compute_tachometer_revolutions(
    tachometer: np.ndarray, rate_hz: float, nominal_rpm: float | None
) -> np.ndarray:
    """Return the shaft angle in revolutions, from the first sample to just after the last.

    Args:
        tachometer: Pulses, or the speed in rpm, with shape ``(samples,)``.
        rate_hz: Its sampling rate.
        nominal_rpm: Sets the number of pulses in a revolution, which is 1 if this is None.

    Returns:
        Shape ``(samples + 1,)``, from 0.
    """
    times = _find_pulse_times(tachometer)
    if times is None:
        return np.concatenate([[0], np.cumsum(tachometer, dtype=float)]) / (60 * rate_hz)
    intervals = np.diff(times)
    typical_intervals = ndimage.median_filter(intervals, 5, mode="mirror")
    if np.median(abs(np.diff(np.log(intervals)))) > _MAX_INTERVAL_CHANGE:
        raise FaultshiftError(
            "The --tachometer channel has neither regular pulses nor a speed in rpm."
        )
    counts = np.concatenate(
        [[0], np.cumsum(np.rint(intervals / typical_intervals))]
    )  # missed pulses
    # The speed before the first pulse and after the last is that of the nearest interval.
    margin = len(tachometer)
    counts = np.hstack(
        [-margin / typical_intervals[0], counts, counts[-1] + margin / typical_intervals[-1]]
    )
    times = np.hstack([times[0] - margin, times, times[-1] + margin])
    pulses = np.interp(np.arange(len(tachometer) + 1), times, counts)
    pulses -= pulses[0]
    pulses_per_minute = 60 * rate_hz * pulses[-1] / len(tachometer)
    return pulses / (max(1, round(pulses_per_minute / nominal_rpm)) if nominal_rpm else 1)
