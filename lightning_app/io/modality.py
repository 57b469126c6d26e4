"""Whether a file holds vibration or a process table, where the caller does not say."""

from collections.abc import Sequence

import numpy as np

from faultshift.core.recording import Modality
from faultshift.io.channel_roles import MIN_SAMPLE_COUNT, assign_roles
from faultshift.io.channels import LazyChannel
from faultshift.io.sampling import convert_to_seconds, find_unit_seconds
from faultshift.io.stated_rates import MIN_VIBRATION_RATE_HZ, find_stated_rate
from faultshift.io.time_units import SECONDS_PER_DAY, find_epoch

_MIN_WAVEFORM_LENGTH = 1024
_MAX_WAVEFORM_CHANNELS = 16


def infer_modality(channels: Sequence[LazyChannel], rate_hz: float | None) -> Modality:
    """Return the modality by the rate or, where none is known, by the shape.

    Args:
        channels: The channels of the file.
        rate_hz: The rate that the user states.
    """
    rate_hz = rate_hz or _estimate_rate(channels)
    return Modality.PROCESS if rate_hz < MIN_VIBRATION_RATE_HZ else Modality.VIBRATION


def _estimate_rate(channels: Sequence[LazyChannel]) -> float:
    """Return the stated or measured rate, or else 0 for a table's shape and infinity otherwise."""
    roles = assign_roles(channels)
    if not roles.signals:
        is_short = all(channel.length < MIN_SAMPLE_COUNT for channel in channels)
        return 0 if roles.time_axes or (is_short and len(channels) > 1) else np.inf
    signal = max(roles.signals, key=lambda channel: channel.length)
    roles.check_is_waveform(signal)
    if stated_rate_hz := find_stated_rate(signal, channels):
        return stated_rate_hz
    has_waveform_shape = (len(roles.signals) == 1 and not roles.time_axes) or (
        signal.length >= _MIN_WAVEFORM_LENGTH and len(roles.signals) <= _MAX_WAVEFORM_CHANNELS
    )
    rates = []
    for axis in roles.find_time_axes(signal):
        unit_seconds = find_unit_seconds(axis)
        times = np.sort(axis.head[~np.isnan(axis.head)])
        if len(times) < 2 or times[0] == times[-1] or _has_compact_dates(times):
            continue
        steps = np.diff(convert_to_seconds(times, times[:1], unit_seconds))
        if not unit_seconds and _has_day_numbers(times, steps):
            return 0
        # The upper steps are left out, since one pause can outlast all the rest.
        step = float(np.minimum(steps, np.quantile(steps[steps > 0], 0.75, method="lower")).mean())
        may_be_milliseconds = not unit_seconds and has_waveform_shape and step < 0.99
        rates.append(np.inf if may_be_milliseconds else 1 / step)
    return max(rates, default=np.inf if has_waveform_shape else 0)


def _has_compact_dates(times: np.ndarray) -> bool:
    """Return whether ``times`` are ``yyyymmdd``, which says nothing of the rate within a day."""
    return times.dtype.kind == "f" and 19_900_101 <= times[0] < 20_510_101 and not (times % 1).any()


def _has_day_numbers(times: np.ndarray, steps: np.ndarray) -> bool:
    """Tell day numbers, which step by whole seconds, from seconds since midnight."""
    epoch = find_epoch(times)
    step_seconds = float(np.median(steps)) * SECONDS_PER_DAY
    is_whole = abs(step_seconds - round(step_seconds)) < 0.1 or step_seconds < 1
    return bool(epoch and epoch.is_day_number and is_whole)
