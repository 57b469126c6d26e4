"""Sampling rates that a file states, in a title line or in a named number."""

import math
import re
from collections.abc import Sequence

import numpy as np

from faultshift.io.channels import LazyChannel
from faultshift.io.time_units import SECONDS_PER_UNIT

MIN_VIBRATION_RATE_HZ = 50
"""Slower data is a process table."""

_MAX_SHAFT_RATE_HZ = 200
_RATE_NAME = r"(?:fs|sr|sfreq|rate[ _]?hz|(?:sampl(?:e|ing)|scan)[ _]?(?:rate|freq(?:uency)?))"
_INTERVAL_NAME = (
    r"(?:dt|delta[ _]?[xt]|(?:wf_)?increment|time[ _]?step|sampl(?:e|ing)[ _]?(?:interval|period))"
)
_RATE_UNIT = r"[kKM]?(?i:hz|sa?/s(?:ec)?|sps|samples/s(?:ec(?:ond)?)?)"
_TIME_UNIT = rf"(?i:{'|'.join(SECONDS_PER_UNIT)})(?![\w/])"
_GROUPED_NUMBER = r"[1-9]\d{0,2}[ .,']\d{3}(?:[ ,']\d{3})*(?:\.0+)?(?![\deE])"
_TITLE_SETTING = re.compile(
    rf"\b(?i:(?P<rate>{_RATE_NAME})|{_INTERVAL_NAME})[ _]*"
    rf"(?:[(\[]?(?P<prefix_unit>{_RATE_UNIT}|{_TIME_UNIT})[)\]]?)?(?:[^\S\n]|[:=,;\"|])+"
    rf"(?:(?P<grouped>{_GROUPED_NUMBER})|(?P<number>\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?))"
    rf"(?:[^\S\n]|[,;\"(\[])*(?P<suffix_unit>{_RATE_UNIT}|{_TIME_UNIT}|[kK]\b)?"
)


def parse_title_rate(title: str) -> float | None:
    """Return the rate in Hz from the lines above a table, such as ``Sample rate: 12.8 kHz``."""
    title = re.sub(r"(?<![\d.])([\d.]+)(?:,\1)+(?![\d.])", r"\1", title)  # once for each channel
    matches = sorted(_TITLE_SETTING.finditer(title), key=lambda match: not match["rate"])
    return next(filter(None, map(_convert_setting, matches)), None)


def _convert_setting(match: re.Match[str]) -> float | None:
    unit = match["prefix_unit"] or match["suffix_unit"] or ""
    unit_seconds = SECONDS_PER_UNIT.get(unit.casefold())
    multiplier = {"k": 1e3, "K": 1e3, "M": 1e6}.get(unit[:1], 1)
    text = match["number"] or match["grouped"]
    if match["grouped"] and (len(text) > 7 or (multiplier == 1 and not unit_seconds)):
        text = re.sub(r"\.0+$(?<!\.000)|\D", "", text)
    value = float(re.sub(r"[ ',]", ".", text))
    if not 0 < value < math.inf:
        return None
    if match["rate"] and not unit_seconds:
        return value * multiplier
    # A longer interval may be that between recordings, or be in an unstated unit.
    rate_hz = 1 / (value * (unit_seconds or 1))
    return round_rate(rate_hz) if rate_hz >= MIN_VIBRATION_RATE_HZ else None


def round_rate(rate_hz: float) -> float:
    """Return the integer within 0.01% of ``rate_hz``, which came from rounded times, if any."""
    return float(round(rate_hz)) if abs(round(rate_hz) / rate_hz - 1) < 1e-4 else rate_hz


def parse_named_rate(channel: LazyChannel) -> float | None:
    """Return the rate in Hz that ``channel`` states, if it is a constant such as ``fs``."""
    name = channel.base_name
    is_rate = re.fullmatch(_RATE_NAME + r"(?:[ _]?[(\[]?hz[)\]]?)?|rate", name)
    if not (is_rate or name == "dt") or channel.head.dtype.kind not in "fiu":
        return None
    values = channel.head[~np.isnan(channel.head)]
    value = float(values[0]) if len(values) else 0
    if not (values == value).all() or not 0 < value < math.inf:
        return None
    if name == "rate" and value <= _MAX_SHAFT_RATE_HZ:
        return None
    return value if is_rate else 1 / value


def find_stated_rate(signal: LazyChannel, channels: Sequence[LazyChannel]) -> float | None:
    """Return the rate in Hz that the format, or the nearest named number, states for ``signal``.

    A number that is stored with another signal, as its attribute or in its struct, does not count.

    Args:
        signal: The channel whose rate is needed.
        channels: All the channels of its file.
    """
    if signal.rate_hz:
        return signal.rate_hz
    candidates = []
    for channel in channels:
        if rate_hz := parse_named_rate(channel):
            scope = channel.path[:-1]
            members = [item for item in channels if item.path[: len(scope)] == scope]
            is_own = signal in members
            if is_own or all(item.length <= channel.length for item in members):
                level = count_shared_levels(channel, signal)
                candidates.append((channel.base_name != "rate", level, is_own, rate_hz))
    return max(candidates, key=lambda candidate: candidate[:3])[3] if candidates else None


def count_shared_levels(channel: LazyChannel, signal: LazyChannel) -> int:
    """Return how many of the groups that enclose ``channel`` are on the path of ``signal``."""
    pairs = enumerate(zip(channel.path[:-1], signal.path, strict=False))
    shared_count = min(len(channel.path[:-1]), len(signal.path))
    return next((level for level, (first, second) in pairs if first != second), shared_count)
