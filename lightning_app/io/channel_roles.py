"""Which channels of a file are signals, and which are time axes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from faultshift.core.errors import InputError
from faultshift.io.channels import (
    AmbiguousChannelError,
    LazyChannel,
    format_spectrum_rejection,
    match_channels,
)
from faultshift.io.labels import is_label_column
from faultshift.io.names import ChannelSelection, parse_channel_selection, split_unit
from faultshift.io.stated_rates import count_shared_levels, parse_named_rate
from faultshift.io.time_units import (
    find_time_unit,
    is_epoch_count,
    is_monotonic,
    is_possible_time_name,
    is_time_name,
)

MIN_SAMPLE_COUNT = 64

_AUXILIARY_NAME = re.compile(r"(?:shaft[ _]?)?(?:rpm|speed)|load|tach(?:o|ometer)?|keyphasor")
_FREQUENCY_NAME = re.compile(
    r"f|(?:freq(?:uency|uenz|s)?|fréquence|频率)(?:[ _]k?hz)?|hz|cpm|orders?"
)
_SPECTRUM_NAME = re.compile(r"(?<![a-z])(?:fft|psd|spectrum|spectra)(?![a-z])")


@dataclass(frozen=True)
class ChannelRoles:
    """A file's channels by role.

    Attributes:
        signals: Those that are read unless others are named.
        time_axes: Those whose type, name or unit marks them as times.
        ramps: Other ones that only rise, such as counters and unnamed times.
        auxiliaries: Speeds, loads and labels, which are read only when named.
    """

    signals: list[LazyChannel]
    time_axes: list[LazyChannel]
    ramps: list[LazyChannel]
    auxiliaries: list[LazyChannel]

    def select_signals(self, selection: ChannelSelection) -> list[LazyChannel]:
        """Return the channels that ``selection`` names, or all the signals if it is None."""
        names = parse_channel_selection(selection, [signal.name for signal in self.signals])
        if not self.signals and not (names and self.auxiliaries):
            raise InputError(
                f"too short, or it holds no signal of at least {MIN_SAMPLE_COUNT} real numbers."
            )
        if not names or (len(names) == 1 and [item.name for item in self.signals] in ([""], ["0"])):
            usable = [signal for signal in self.signals if not signal.rejection]
            return usable or self.signals[:1]
        return list(dict.fromkeys(map(self.select_channel, names)))

    def select_channel(self, name: str) -> LazyChannel:
        """Return the one channel that matches ``name``."""
        matches = match_channels(self.signals + self.auxiliaries, name)
        matches = matches or [item for item in match_channels(self.ramps, name) if name.isalpha()]
        if len(matches) != 1:
            names = [signal.name for signal in self.signals]
            raise AmbiguousChannelError(names, f", and {len(matches)} match {name!r}")
        return matches[0]

    def find_time_axes(self, signal: LazyChannel) -> list[LazyChannel]:
        """Return the channels that may be the time axis of ``signal``, the likeliest first."""
        if signal.time_axis:
            return [signal.time_axis]
        unnamed = [ramp for ramp in self.ramps if (ramp.head != ramp.head.round()).any()]
        candidates = [axis for axis in self.time_axes + unnamed if axis.length == signal.length]
        return sorted(
            candidates, key=lambda axis: (axis in unnamed, -count_shared_levels(axis, signal))
        )

    def check_is_waveform(self, signal: LazyChannel) -> None:
        """Reject ``signal`` if its format, its name or a frequency axis shows a spectrum."""
        if signal.rejection:
            raise InputError(signal.rejection)
        if any(axis.length == signal.length for axis in self.time_axes):
            return
        for ramp in self.ramps:
            if ramp.length == signal.length and is_frequency_axis(ramp.base_name, ramp.unit):
                raise InputError(format_spectrum_rejection(f"its x axis is {ramp.name!r}"))
        if _SPECTRUM_NAME.search(signal.base_name) and np.ptp(np.sign(signal.head)) < 2:
            raise InputError(format_spectrum_rejection(f"{signal.name!r} never changes sign"))
        if any(ramp.length == signal.length for ramp in self.ramps) and _are_magnitudes(
            signal.head
        ):
            evidence = f"{signal.name!r} holds magnitudes, which reach zero but never pass it"
            raise InputError(format_spectrum_rejection(evidence))


def _are_magnitudes(values: np.ndarray) -> bool:
    """Tell magnitudes from a waveform with an offset, which is symmetric about its median."""
    if not values.min() >= 0 or len(np.unique(values)) < MIN_SAMPLE_COUNT:
        return False
    low, median, high = np.quantile(values, [0.01, 0.5, 0.99])
    return bool(low < median / 4 and high - median > 1.5 * (median - low))


def is_frequency_axis(name: str, unit: str | None) -> bool:
    """Return whether a rising column with ``name`` and ``unit`` is the x axis of a spectrum."""
    stem, name_unit = split_unit(name.casefold())
    unit = (name_unit or unit or "").casefold()
    return bool(_FREQUENCY_NAME.fullmatch(stem)) or unit in ("hz", "khz", "cpm")


def assign_roles(channels: Sequence[LazyChannel]) -> ChannelRoles:
    """Return ``channels`` by role, without scalars, short arrays and columns of text."""
    roles = ChannelRoles([], [], [], [])
    channels = [channel for channel in channels if channel.length >= MIN_SAMPLE_COUNT]
    preceding_axis = None
    for channel in channels[_count_clock_columns(channels) :]:
        name = channel.base_name
        if channel.role == "signal" or channel.rejection:
            roles.signals.append(channel)
        elif _is_time_axis(channel):
            roles.time_axes.append(channel)
            preceding_axis = channel if roles.signals else None
        elif np.isnan(channel.head).mean() > 0.5 or parse_named_rate(channel):
            continue
        elif _AUXILIARY_NAME.fullmatch(split_unit(name)[0]) or is_label_column(name, channel.head):
            roles.auxiliaries.append(channel)
        elif is_monotonic(channel.head) or _is_counter(channel.head):
            roles.ramps.append(channel)
        elif preceding_axis and not channel.path:
            # A table with a time column before each signal.
            roles.signals.append(replace(channel, time_axis=preceding_axis))
        else:
            roles.signals.append(channel)
    return roles


def _is_time_axis(channel: LazyChannel) -> bool:
    name = channel.base_name
    if channel.role == "time" or channel.head.dtype.kind in "Mm":
        return True
    if is_time_name(name):
        return not np.isnan(channel.head).all()
    has_time_name = is_possible_time_name(name) or find_time_unit(name, channel.unit)
    return bool(has_time_name or is_epoch_count(channel.head)) and is_monotonic(channel.head)


def _is_counter(values: np.ndarray) -> bool:
    """Return whether ``values`` rise by 1, as a sequence number does until it wraps."""
    return bool((np.diff(values.astype(float)) == 1).mean() > 0.95)


def _count_clock_columns(channels: Sequence[LazyChannel]) -> int:
    """Return 4 if the first columns are the hour, minute, second and its fraction, or else 0."""
    if len(channels) < 5 or len({channel.length for channel in channels[:5]}) > 1:
        return 0
    heads = [channel.head for channel in channels[:4]]
    if any(
        head.dtype.kind not in "fiu" or (head != head.round()).any() or head.min() < 0
        for head in heads
    ):
        return 0
    hours, minutes, seconds, fractions = (head.astype(float) for head in heads)
    if hours.max() > 24 or max(minutes.max(), seconds.max()) > 60:
        return 0
    steps = np.diff(3600 * hours + 60 * minutes + seconds + fractions / 1e6)
    return 4 if (steps >= 0).mean() > 0.99 and steps.any() else 0
