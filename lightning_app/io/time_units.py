"""The names and units that mark a time axis, and the epochs of numeric dates."""

import re
from typing import NamedTuple

import numpy as np

from faultshift.io.names import normalize_name, split_unit

SECONDS_PER_DAY = 86_400
SECONDS_PER_UNIT = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "millis", "millisecond", "milliseconds"), 1e-3),
    **dict.fromkeys(("us", "μs", "usec", "micros", "microsecond", "microseconds"), 1e-6),
    **dict.fromkeys(("ns", "nanosecond", "nanoseconds"), 1e-9),
    **dict.fromkeys(("min", "mins", "minute", "minutes"), 60.0),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600.0),
    **dict.fromkeys(("day", "days"), SECONDS_PER_DAY),
}

_UNIT_SUFFIX = rf"[ _/]*(?:in )?[(\[]?(?P<unit>{'|'.join(SECONDS_PER_UNIT)})?"
_ZONE_SUFFIX = r"(?:(?:utc|gmt) ?(?:[-+][\d:]+)?)?[)\]]?"
_TIME_NAME = re.compile(
    r"_?(?:(?:rel(?:ative)?|abs(?:olute)?|local|unix|utc|elapsed|epoch)[._ ]*)?"
    r"(?:date|time|date.?time|(?:time|t).?stamp|time.?string|elapsed|epoch|datenum|x_value"
    r"|zeit|zeitstempel|uhrzeit|datum|temps|heure|tiempo|czas|время|时间|時間|時刻)"
    + _UNIT_SUFFIX
    + _ZONE_SUFFIX
)
# These also name a temperature, or a counter of operating hours.
_POSSIBLE_TIME_NAME = re.compile(
    r"(?:t|ts|(?=seconds|minutes|hours|millis|micros))" + _UNIT_SUFFIX + _ZONE_SUFFIX
)


class Epoch(NamedTuple):
    """A convention for dates as numbers: ``unix_value`` stands for 1970-01-01 00:00."""

    unit_seconds: float
    unix_value: float = 0.0

    @property
    def is_day_number(self) -> bool:
        """Whether it counts days in local time, as opposed to Unix time in UTC."""
        return self.unit_seconds == SECONDS_PER_DAY

    def convert_to_unix(self, values: np.ndarray) -> np.ndarray:
        """Return ``values`` as seconds since 1970."""
        return (values - self.unix_value) * self.unit_seconds


EPOCHS = (
    Epoch(SECONDS_PER_DAY, 25_569),  # spreadsheets
    Epoch(SECONDS_PER_DAY, 719_529),  # MATLAB's datenum
    *map(Epoch, (1, 1e-3, 1e-6, 1e-9)),
)
_UNIX_SECONDS_RANGE = (6.3e8, 2.55e9)  # 1990 to 2050


def find_epoch(values: np.ndarray) -> Epoch | None:
    """Return the convention under which all of ``values`` are dates from 1990 to 2050, if any."""
    extremes = np.array([values.min(), values.max()], float)
    for epoch in EPOCHS:
        first, last = epoch.convert_to_unix(extremes)
        if _UNIX_SECONDS_RANGE[0] <= first and last <= _UNIX_SECONDS_RANGE[1]:
            return epoch
    return None


def is_epoch_count(values: np.ndarray) -> bool:
    """Return whether ``values`` can only be dates: Unix milliseconds or finer, or 12 to 14 digits.

    A totalizer can be in the range of day numbers or Unix seconds, but is never this large.
    """
    first, last = values.min(), values.max()
    is_compact = any(1990 * scale <= first and last < 2051 * scale for scale in (1e8, 1e10))
    return bool(first > 1e11 and (is_compact or find_epoch(values)))


def is_time_name(name: str) -> bool:
    """Return whether a column called ``name`` holds times, whatever its values."""
    return bool(_TIME_NAME.fullmatch(normalize_name(name)))


def is_possible_time_name(name: str) -> bool:
    """Return whether a column called ``name`` holds times if its values behave as a clock."""
    return bool(_POSSIBLE_TIME_NAME.fullmatch(normalize_name(name)))


def find_time_unit(name: str, unit: str | None = None) -> float | None:
    """Return the seconds in the unit of time that ``name`` or else ``unit`` states, if any."""
    name = normalize_name(name)
    match = _TIME_NAME.fullmatch(name) or _POSSIBLE_TIME_NAME.fullmatch(name)
    # netCDF and HDF5 files write "seconds since 2024-01-01".
    stated_unit = normalize_name(unit or "").partition(" since ")[0]
    candidates = (match and match["unit"], split_unit(name)[1], stated_unit)
    return next((SECONDS_PER_UNIT[text] for text in candidates if text in SECONDS_PER_UNIT), None)


def is_monotonic(values: np.ndarray) -> bool:
    """Return whether ``values`` rise and never fall. Rounded times rise in steps."""
    return bool(len(values) and values[-1] > values[0] and (values[1:] >= values[:-1]).all())


def is_evenly_spaced(values: np.ndarray) -> bool:
    """Return whether 80% of the steps of ``values`` are within 10% of their positive median."""
    steps = np.diff(values[np.isfinite(values)])
    step = np.median(steps) if len(steps) else 0
    return bool(step > 0 and (abs(steps - step) <= 0.1 * step).mean() >= 0.8)
