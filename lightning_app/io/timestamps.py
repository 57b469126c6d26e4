"""Dates, times of day and durations from a table's text."""

import re
import warnings
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.tseries.api import guess_datetime_format

from faultshift.io.time_units import SECONDS_PER_DAY, find_epoch

TIME_PATTERN = (
    r"\d:\d\d|\d[-/.](?:\d\d?|[A-Za-z]{3,9})[-/.]\d\d|\d[-/]\d\d?[-/]\d\b|\d年\d"
    r"|^(?:\d\d? [A-Za-z]{3,9}|[A-Za-z]{3,9} \d\d?,) \d{4}$|^-?P[\dDT]+[\dHMS.]*[DHMS]$"
)
"""Found within a date, a time of day or a duration."""

_SHORT_YEAR = r"^(\d\d?)[-/.](\d\d?)[-/.](\d\d)([ T]|$)"
_CLOCK = r"\d:\d\d(?::\d\d)?(?:\.\d+)?(?: ?[AP]M)?"
_ZONED = rf"^(.*?{_CLOCK}) ?(Z|UTC|GMT|(?:UTC|GMT)?[-+]\d\d?(?::?\d\d)?)( \d{{4}})?$"
_ZONE_ABBREVIATION = rf"({_CLOCK}) [A-Z]{{2,4}}T\b"
_ZONE_NAME = r"([-+]\d\d:?\d\d)(?:\[[\w/]+\]| \(?[A-Z][A-Za-z ]+\)?)$"  # after its offset
_DURATION = r"(?:\d+ days?,? ?|\d+\.)?\d+:\d\d?(?::\d\d?)?(?:[.,]\d+)?(?: ?[AP]M)?"
_COMPACT_FORMATS = {8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}


def has_time_text(cells: pd.Series) -> bool:
    """Return whether ``cells`` are timestamps or durations, by their type or first values."""
    if cells.dtype.kind in "fiubmM":
        return cells.dtype.kind in "mM"
    head = cells.head(50) if cells.head(50).count() == 50 else cells.head(1000).dropna().head(50)
    return sum(bool(re.search(TIME_PATTERN, str(cell))) for cell in head.tolist()) > 0.8 * len(head)


def parse_durations(cells: pd.Series) -> pd.Series | None:
    """Return the seconds in durations or times of day, or None if ``cells`` are neither.

    Times of day gain a day at each midnight.
    """
    if cells.dtype.kind == "m":
        return cells.dt.total_seconds()
    if cells.dtype.kind == "M":
        return None
    texts = cells.astype(str)
    if texts.head(1).str.match(r"-?P[\dT]").all():
        return pd.to_timedelta(texts, errors="coerce").dt.total_seconds()
    if not all(part.str.fullmatch(_DURATION).all() for part in (texts.head(1), texts)):
        return None
    texts = texts.str.replace(r"^(\d+)(?: days?,? ?|\.)", r"\1:", regex=True).str.replace(",", ".")
    fields = texts.str.replace(r" ?[AP]M", "", regex=True).str.split(":", expand=True).astype(float)
    field_counts = fields.count(axis=1).to_numpy()
    # Two fields are hours and minutes, unless the second has a fraction.
    is_mm_ss = fields.shape[1] == 2 and bool(texts.str.contains(".", regex=False).any())
    first_units = np.where(field_counts == 4, 0, 2 if is_mm_ss else 1)
    units = np.array([SECONDS_PER_DAY, 3600, 60, 1, 0, 0])
    seconds = (fields * units[first_units[:, None] + np.arange(fields.shape[1])]).sum(axis=1)
    seconds = seconds.where(~texts.str.endswith("M"), seconds % 43_200)
    seconds += 43_200 * texts.str.endswith("PM")
    period = 3600 if is_mm_ss else SECONDS_PER_DAY
    if seconds.max() < period:
        seconds[:] = np.unwrap(seconds, period=period)
    return seconds


def convert_numeric_dates(numbers: pd.Series) -> pd.DataFrame | None:
    """Return the timestamps of day numbers, Unix times or ``yyyymmddHHMMSS``, or else None.

    The result is like that of ``parse_timestamp_candidates``.
    """
    first, last = f"{numbers.min():.0f}", f"{numbers.max():.0f}"
    is_compact = len(first) == len(last) and "1990" <= first <= last < "2051"
    if is_compact and len(first) in _COMPACT_FORMATS and not (numbers % 1).any():
        texts = numbers.astype("int64").astype(str)
        timestamps = pd.to_datetime(texts, format=_COMPACT_FORMATS[len(first)], errors="coerce")
        if timestamps.notna().all():
            return timestamps.to_frame("timestamp")
    if not (epoch := find_epoch(numbers.to_numpy())):
        return None
    seconds = pd.Series(epoch.convert_to_unix(numbers.to_numpy()), numbers.index)
    step = seconds.drop_duplicates().sort_values().diff().median()
    resolution = 1000 if epoch.is_day_number and not step < 0.9 else 1
    milliseconds = resolution * (seconds * 1000 / resolution).round().astype("int64")
    times = pd.to_datetime(milliseconds, unit="ms").to_frame("timestamp")
    return times if epoch.is_day_number else times.assign(utc_offset=pd.Timedelta(0))


def parse_utc_offset(text: str) -> pd.Timedelta:
    """Return the offset in ``text``, such as ``+08:00`` or ``UTC-5``; 0 if it holds none."""
    if not (match := re.search(r"([-+])(\d\d?):?(\d\d)?\b", text)):
        return pd.Timedelta(0)
    return pd.Timedelta(minutes=int(f"{match[1]}1") * (60 * int(match[2]) + int(match[3] or 0)))


def get_instants(times: pd.DataFrame) -> pd.Series:
    """Return the ``timestamp`` column of ``times`` in UTC, or as it is if it has no offsets."""
    return times["timestamp"] - times["utc_offset"] if "utc_offset" in times else times["timestamp"]


def parse_timestamp_candidates(cells: pd.Series) -> Iterator[pd.DataFrame]:
    """Yield each valid parse of all of ``cells`` as timestamps: day first, and month first.

    Yields:
        The local ``timestamp`` of each cell and, if they state one, its ``utc_offset``.
    """
    if cells.dtype.kind == "M":
        times = cells.dt.tz_localize(None).to_frame("timestamp")
        if cells.dt.tz:
            times["utc_offset"] = times["timestamp"] - cells.dt.tz_convert(None)
        yield times
        return
    if cells.isna().any():
        return
    texts, offsets = _split_zones(_normalize_spelling(cells.astype(str)))
    for timestamps in _parse_local_timestamps(texts):
        times = timestamps.to_frame("timestamp")
        yield times if offsets is None else times.assign(utc_offset=offsets)


def _normalize_spelling(texts: pd.Series) -> pd.Series:
    first = texts.iloc[0]
    if "年" in first:
        texts = texts.str.replace("[年月]", "-", regex=True).str.replace("日 ?", " ", regex=True)
    if re.search(r":\d\d(?:,\d+|:\d{3})\b", first):  # before the milliseconds
        texts = texts.str.replace(r"(:\d\d:\d\d)(?:,(\d+)|:(\d{3}))\b", r"\1.\2\3", regex=True)
    if re.search(_ZONE_NAME, first):
        texts = texts.str.replace(_ZONE_NAME, r"\1", regex=True)
    if re.search(_ZONE_ABBREVIATION, first) and "GMT" not in first:  # CST has several offsets
        texts = texts.str.replace(_ZONE_ABBREVIATION, r"\1", regex=True)
    return texts


def _split_zones(texts: pd.Series) -> tuple[pd.Series, pd.Series | None]:
    if not re.match(_ZONED, texts.iloc[0]) or not texts.str.match(_ZONED).all():
        return texts, None
    zones = texts.str.replace(_ZONED, r"\2", regex=True)
    offsets = zones.map({zone: parse_utc_offset(zone) for zone in zones.unique()})
    return texts.str.replace(_ZONED, r"\1\3", regex=True), offsets


def _parse_local_timestamps(texts: pd.Series) -> Iterator[pd.Series]:
    if re.match(_SHORT_YEAR, texts.iloc[0]) and texts.str.match(_SHORT_YEAR).all():
        for order in (r"20\3-\2-\1\4", r"20\3-\1-\2\4", r"20\1-\2-\3\4"):
            yield from _parse_local_timestamps(texts.str.replace(_SHORT_YEAR, order, regex=True))
        return
    with suppress(ValueError):  # Arrow parses strict ISO 8601 several times faster
        yield pd.Series(
            pa.array(texts).cast(pa.timestamp("us")).to_numpy(zero_copy_only=False), texts.index
        )
        return
    is_year_first = bool(re.match(r"\d{4}\D", texts.iloc[0]))
    for is_day_first in (False,) if is_year_first else (True, False):
        for time_format in ("ISO8601", None, "mixed")[not is_year_first :]:
            if time_format == "mixed" and _has_one_format(texts):
                break
            with warnings.catch_warnings(action="ignore"):  # that the format was guessed
                try:
                    timestamps = pd.to_datetime(
                        texts, dayfirst=is_day_first, format=time_format, cache=False
                    )
                except ValueError, OverflowError:
                    continue
            if timestamps.notna().all() and timestamps.dtype.kind == "M" and not timestamps.dt.tz:
                yield timestamps
                break


def _has_one_format(texts: pd.Series) -> bool:
    """If so, parsing each cell by itself would swap the day and month in only some of them."""
    shapes = texts.str.replace(r"\d+", "0", regex=True)
    with warnings.catch_warnings(action="ignore"):
        return shapes.nunique() == 1 and guess_datetime_format(texts.iloc[0]) is not None
