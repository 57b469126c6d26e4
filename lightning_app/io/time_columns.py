"""The time of each row of a process table."""

import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd

from faultshift.core.errors import USER_ERRORS, InputError
from faultshift.io.formats import is_container
from faultshift.io.long_tables import find_tag_column
from faultshift.io.names import normalize_name
from faultshift.io.numbers import parse_numbers
from faultshift.io.table import Table
from faultshift.io.table_files import iterate_tables
from faultshift.io.time_units import (
    find_epoch,
    find_time_unit,
    is_epoch_count,
    is_evenly_spaced,
    is_monotonic,
    is_possible_time_name,
    is_time_name,
)
from faultshift.io.timestamps import (
    convert_numeric_dates,
    get_instants,
    has_time_text,
    parse_durations,
    parse_timestamp_candidates,
    parse_utc_offset,
)

_HOUR_SECONDS = 3600
_SAMPLE_ROWS = 10_000
_DATE_PARTS = {
    "year": r"years?|yr|yyyy",
    "month": r"months?|mo",
    "day": r"days?|dd",
    "day_of_year": r"doy|day.?of.?year|julian.?day",
    "hour": r"hours?|hr|hh",
    "minute": r"minutes?|min",
    "second": r"seconds?|sec|ss",
    "hhmm": r"hhmm|hour.?minute",
}


def find_time_columns(table: Table) -> tuple[list[str], list[str]]:
    """Return the columns that give the time of each row, and other columns of times.

    The first are one column, a date and a time of day, or the parts of a date.
    """
    cells = table.cells.head(_SAMPLE_ROWS)
    if date_parts := _find_date_parts(cells):
        return list(date_parts.values()), []
    text_columns = [name for name in cells if has_time_text(cells[name])]
    columns = [
        name
        for name in cells
        if name in text_columns or _is_numeric_clock(table, name, name == cells.columns[0])
    ]
    if not columns:
        return [], []
    _check_single_time_axis(cells, columns)
    candidates = text_columns or columns
    clocks = [name for name in text_columns if re.match(r"\d+:\d\d", _get_first(cells[name]))]
    dates = [
        name
        for name in columns
        if (name in text_columns or re.search("date|datum", name, re.IGNORECASE))
        and re.fullmatch(r"[^:]*(?:00:00:00)?", _get_first(cells[name]))
        and (cells[name].nunique() < len(cells) or len(cells) == 1)
        and name not in clocks
    ]
    clocks = clocks or [name for name in columns if _is_compact_clock(cells[name])]
    if dates and clocks:
        selected = [dates[0], clocks[0]]
    else:
        # Some exports repeat the query's start and stop, or the date, in every row.
        counts = {name: cells[name].nunique() for name in columns}
        varying = [name for name in columns if 2 * counts[name] > max(counts.values())]
        selected = sorted(varying, key=lambda n: (n not in candidates, not is_time_name(n)))[:1]
    others = [
        name
        for name in columns
        if name not in selected
        and (
            name in text_columns
            or (not is_possible_time_name(name) and is_monotonic(_parse_column(table, name)))
        )
    ]
    return selected, others


def _is_compact_clock(cells: pd.Series) -> bool:
    """Return whether ``cells`` are times of day as the integers ``HHMMSS`` or ``HHMM``."""
    if cells.dtype.kind not in "iu" or not 100 <= cells.max() < 240_000:
        return False
    return bool(((cells % 100 < 60) & (cells // 100 % 100 < 60) & (cells >= 0)).all())


def _get_first(cells: pd.Series) -> str:
    return str(cells.dropna().iloc[0]) if cells.count() else ""


def _parse_column(table: Table, name: str) -> np.ndarray:
    return parse_numbers(table.cells[name].head(_SAMPLE_ROWS), table.decimal_separator).to_numpy()


def _find_date_parts(cells: pd.DataFrame) -> dict[str, str]:
    parts = {
        part: name
        for name in cells
        for part, pattern in _DATE_PARTS.items()
        if re.fullmatch(pattern, normalize_name(name)) and cells[name].dtype.kind in "fiu"
    }
    has_date = {"year", "day_of_year"} <= parts.keys() or {"year", "month", "day"} <= parts.keys()
    return parts if has_date and not any(has_time_text(cells[name]) for name in cells) else {}


def _is_numeric_clock(table: Table, name: str, is_first: bool) -> bool:
    column = table.cells[name]
    if is_time_name(name):
        return bool(column.count())
    if column.dtype.kind in "fiu" and is_epoch_count(column.to_numpy()[:_SAMPLE_ROWS]):
        return True
    if not (is_first or is_possible_time_name(name)):
        return False
    values = _parse_column(table, name)
    if is_first and find_time_unit(name, table.units.get(name)) and is_monotonic(values):
        return True
    distinct, counts = np.unique(values, return_counts=True)
    if not np.isfinite(values).all() or not is_evenly_spaced(distinct):
        return False
    if is_possible_time_name(name):
        # A temperature has uneven steps or repeats its values; times repeat once for each tag.
        is_long = bool(find_tag_column(table.cells) and np.median(counts) > 1)
        return is_long or len(distinct) > 0.8 * len(values)
    epoch = find_epoch(values)
    return bool(epoch and is_monotonic(values) and (not epoch.is_day_number or (values % 1).any()))


def _check_single_time_axis(cells: pd.DataFrame, columns: list[str]) -> None:
    """Reject a table in which each variable follows a time column of its own."""
    axes = [
        name
        for name, next_name in zip(cells.columns, cells.columns[1:], strict=False)
        if name in columns
        and next_name not in columns
        and 2 * cells[name].nunique() > cells[name].count()
    ]
    if len(axes) < 2 or 4 * len(axes) <= len(cells.columns):
        return
    first = cells[axes[0]]
    for name in axes[1:]:
        differs = (cells[name] != first) & cells[name].notna()
        if cells[name].dtype.kind == first.dtype.kind and differs.any():
            row = differs.idxmax()
            raise InputError(
                f"row {row}: each variable has its own time column, and {name!r} is "
                f"{cells[name][row]} where {axes[0]!r} is {first[row]}. Export one time column, "
                "or rows of tag, time and value."
            )


def parse_row_times(table: Table, columns: list[str]) -> tuple[pd.DataFrame, list[str]]:
    """Return the times in ``columns``, for the rows of ``table`` that have one, and notes.

    The times have the column ``seconds``: since 1970 for dates, and otherwise as the table counts
    them. Dates also have ``timestamp`` and possibly ``utc_offset``.
    """
    name, cells = columns[0], table.cells
    if date_parts := _find_date_parts(cells[columns]):
        return _add_seconds(_join_date_parts(cells, date_parts), cells)
    column = cells[name]
    if len(columns) > 1:
        dates = column.astype(str).str.replace(r"[ T]00:00:00$", "", regex=True)
        dates = dates.str.replace(r"^(\d{4})(\d\d)(\d\d)(?:\.0)?$", r"\1-\2-\3", regex=True)
        clocks = cells[columns[1]].astype(str)
        if _is_compact_clock(cells[columns[1]]):
            clocks = clocks.str.zfill(6 if cells[columns[1]].max() >= 2400 else 4)
            clocks = clocks.str.replace(r"(\d\d)", r"\1:", regex=True).str.rstrip(":")
        column = dates + " " + clocks
    column = column.dropna()
    if len(column) and column.dtype == "str" and not "0" <= column.min() <= column.max() < ":":
        column = column[column.str.contains(r"\d")]
    if column.empty:
        raise InputError(f"too short: no row has a time in {name!r}.")
    is_text = has_time_text(column)
    if not is_text and np.isfinite(numbers := parse_numbers(column, table.decimal_separator)).all():
        times, notes = _convert_numbers(numbers, name, table.units.get(name)), list[str]()
        if "seconds" in times:
            return times, notes
    elif (seconds := parse_durations(column)) is not None:
        return seconds.dropna().to_frame("seconds"), []
    else:
        times, notes = _parse_dates(column)
    zone = re.search(r"(?<![a-z])(?:utc|gmt)\b.*", f"{name} {table.units.get(name)}".casefold())
    if zone and "utc_offset" not in times:
        times["utc_offset"] = parse_utc_offset(zone[0])
    times, clock_notes = _add_seconds(times, cells)
    return times, notes + clock_notes


def _convert_numbers(numbers: pd.Series, name: str, unit: str | None) -> pd.DataFrame:
    unit_seconds, epoch = find_time_unit(name, unit), find_epoch(numbers.to_numpy())
    step = numbers.drop_duplicates().sort_values().diff().median()
    # A counter of seconds passes through the range of day numbers.
    is_counter = epoch and epoch.is_day_number and step >= 1 and "dat" not in name.casefold()
    if epoch and epoch.is_day_number and unit_seconds not in (None, epoch.unit_seconds):
        is_counter = True
    if not is_counter and (times := convert_numeric_dates(numbers)) is not None:
        return times
    return ((unit_seconds or 1) * numbers).to_frame("seconds")


def _join_date_parts(cells: pd.DataFrame, parts: dict[str, str]) -> pd.DataFrame:
    values = pd.DataFrame({part: cells[name] for part, name in parts.items()}).dropna()
    if "hhmm" in values:
        values["hour"], values["minute"] = divmod(values.pop("hhmm"), 100)
    elif "hour" in values and "minute" not in values and values["hour"].max() > 24:
        values["hour"], values["minute"] = divmod(values["hour"], 100)
    day_offsets = pd.Series(0, values.index)
    if "day_of_year" in values:
        day_offsets, values["month"], values["day"] = values.pop("day_of_year") - 1, 1, 1
        day_offsets = day_offsets.where(day_offsets.between(0, 365))
    is_plausible = values["year"].between(1900, 2200) & (values.abs() <= 2200).all(axis=1)
    timestamps = pd.to_datetime(values[is_plausible], errors="coerce").reindex(values.index)
    timestamps += pd.to_timedelta(day_offsets, "D")
    if timestamps.isna().any():
        row = timestamps.isna().idxmax()
        raise InputError(f"row {row}: {values.loc[row].to_dict()} is not a date. Correct it.")
    return timestamps.to_frame("timestamp")


def _parse_dates(column: pd.Series) -> tuple[pd.DataFrame, list[str]]:
    # With the day and month swapped, a table jumps by a month at each midnight.
    candidates = sorted(parse_timestamp_candidates(column), key=_compute_span)
    if not candidates:
        parsed = pd.to_datetime(column.astype(str), "coerce", utc=True, format="mixed")
        shapes = column.astype(str).str.replace(r"\d+", "0", regex=True)
        is_invalid = parsed.isna() if parsed.isna().any() else shapes != shapes.mode()[0]
        row = is_invalid.idxmax()
        raise InputError(
            f"row {row}: {column[row]!r} is not a time in the "
            "format of the other rows. Write times as 2024-01-31 08:00:00."
        )
    times, *others = candidates
    if any(
        _compute_span(item) == _compute_span(times) and not item.equals(times) for item in others
    ):
        start = times["timestamp"].min()
        return times, [f"Its date can be read in several ways. It was taken as {start}."]
    return times, []


def _compute_span(times: pd.DataFrame) -> pd.Timedelta:
    return times["timestamp"].max() - times["timestamp"].min()


def _add_seconds(times: pd.DataFrame, cells: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Add the ``seconds`` column, which keeps rising where daylight saving time ends."""
    instants = get_instants(times).to_numpy()
    times = times.assign(seconds=(instants - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
    if "utc_offset" in times or not 0 < (times["seconds"].diff() < 0).mean() < 0.1:
        return times, []
    times = times[~cells.loc[times.index].duplicated()]  # exports that overlap by an hour
    seconds, steps = times["seconds"], times["seconds"].diff()
    step = steps[steps > 0].median()
    is_set_back = (steps < 0) & ((steps + _HOUR_SECONDS - step).abs() <= step / 2)
    # A table that is sorted by tag starts again for each one.
    is_restart = (steps < 0) & (seconds < seconds.min() + step)
    is_set_back &= ~is_restart
    is_restart |= (steps < 0) & (seconds < seconds[is_set_back].min() - _HOUR_SECONDS)
    seconds = seconds + _HOUR_SECONDS * is_set_back.groupby(is_restart.cumsum()).cumsum()
    notes = [
        f"The clock went back an hour to {timestamp}; both hours are kept."
        for timestamp in times["timestamp"][is_set_back].head(1)
    ]
    return times.assign(seconds=seconds), notes


def read_start_time(path: Path, encoding: str | None) -> datetime | None:
    """Return the earliest date in the first block of the table at ``path``, if it has dates."""
    if not is_container(path):
        with suppress(*USER_ERRORS):  # reading the file will report them
            table = next(iterate_tables(path, encoding, is_streaming=True))
            if columns := find_time_columns(table)[0]:
                times = parse_row_times(table, columns)[0]
                return get_instants(times).min() if "timestamp" in times else None
    return None
