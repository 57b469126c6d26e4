"""The rows of a process table as numbers and times, before any are filled or dropped."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from faultshift.core.errors import InputError
from faultshift.io.channel_roles import is_frequency_axis
from faultshift.io.channels import format_spectrum_rejection
from faultshift.io.formats import is_container, open_container
from faultshift.io.limits import add_source_name
from faultshift.io.long_tables import find_tag_column, pivot_tags, select_readings
from faultshift.io.missing_values import mark_sentinels
from faultshift.io.names import (
    ChannelSelection,
    format_names,
    normalize_name,
    parse_channel_selection,
)
from faultshift.io.numbers import parse_numbers, remove_cell_units
from faultshift.io.quality import BadCells, find_bad_cells
from faultshift.io.table import Table, concatenate_tables, create_channel_table
from faultshift.io.table_files import iterate_tables
from faultshift.io.time_columns import find_time_columns, parse_row_times
from faultshift.io.time_units import find_time_unit, is_evenly_spaced
from faultshift.io.timestamps import has_time_text


@dataclass(frozen=True, kw_only=True)
class ProcessRows:
    """Rows in time order, each with a distinct time.

    Attributes:
        values: One column for each variable. NaN is a cell with no entry, and infinity an entry
            that is bad: text, a sentinel, or of bad quality.
        times: None without a time column. ``seconds`` are since 1970 for dates, and otherwise as
            the table counts them. Dates also have the local ``timestamp``, and may have
            ``utc_offset``; ``core.recording.format_timestamps`` formats them.
        labels: The cells of the label column, if one was named.
        has_time_unit: Whether the table states the unit of its times.
        is_long: Whether the table had one row for each tag and time.
        header_line_count: The lines of a text table before its first row of data.
        notes: Sentences on what was changed or dropped.
    """

    values: pd.DataFrame
    times: pd.DataFrame | None
    labels: pd.Series | None
    has_time_unit: bool
    is_long: bool
    header_line_count: int
    notes: tuple[str, ...]


def read_process_rows(
    source: Any, variables: ChannelSelection = None, encoding: str | None = None
) -> ProcessRows:
    """Return the rows of a process table, of which there may be only one.

    Args:
        source: A path, a DataFrame, an array, or the bytes of a header and complete rows.
        variables: The columns to return, in this order. None returns all but the times.
        encoding: The encoding of text; None detects it.
    """
    is_path = isinstance(source, str | PathLike)
    with add_source_name(source if is_path else "the input"):
        if is_path and is_container(Path(source)):
            with open_container(Path(source)) as channels:
                table = create_channel_table(channels, variables)
        else:
            table = concatenate_tables(list(iterate_tables(source, encoding)))
        return parse_process_rows(table, variables)


def parse_process_rows(
    table: Table, variables: ChannelSelection, label_column: str | None = None
) -> ProcessRows:
    """Return the rows of ``table``, with the columns ``variables`` or else all but the times."""
    time_columns, other_time_columns = find_time_columns(table)
    requested = set(map(normalize_name, parse_channel_selection(variables, table.cells.columns)))
    if requested.intersection(map(normalize_name, time_columns)):
        time_columns = []  # the user says that it is a variable
    other_time_columns = [n for n in other_time_columns if normalize_name(n) not in requested]
    cells = table.cells.drop(columns=time_columns + other_time_columns)
    notes, times, labels = list(table.notes), None, None
    if time_columns:
        times, time_notes = parse_row_times(table, time_columns)
        notes += time_notes
        cells = cells.loc[times.index] if len(times) < len(cells) else cells
    else:
        _check_needs_no_times(table)
    if other_time_columns:
        notes.append(f"Left out as further times: {format_names(other_time_columns)}.")
    if label_column and normalize_name(label_column) in map(normalize_name, cells):
        labels = cells.pop(table.find_column(label_column))

    tag_column = None if times is None else find_tag_column(cells, times["seconds"])
    if requested and not tag_column:  # an invalid column that is not requested does no harm
        columns = _match_variables(list(cells), variables)
    else:
        columns = [name for name in cells if name != tag_column]
    qualities = find_bad_cells(cells, is_long=bool(tag_column))
    columns = [
        name for name in columns if name not in qualities or normalize_name(name) in requested
    ]
    values = _parse_values(cells, columns, qualities, table.decimal_separator, notes)
    if times is not None and tag_column:
        readings = select_readings(values, tag_column)
        values, seconds = pivot_tags(cells[tag_column], readings, times["seconds"])
        times = _shift_times(times.loc[seconds.index], seconds)
        notes.append(f"Its rows of {tag_column} and {readings.name} were pivoted into columns.")
        if label_column and labels is None and label_column in values:
            labels = values.pop(label_column).ffill()
        if requested:
            values = _select_tags(values, variables)
    elif times is not None:
        times = _sort_times(times, len(table.cells), notes)
        values = values if times.index.equals(values.index) else values.loc[times.index]
    if label_column and labels is None:
        table.find_column(label_column)  # raises the error that lists the columns
    return ProcessRows(
        values=_mark_all_sentinels(values, notes),
        times=times,
        labels=None if labels is None else labels.loc[values.index],
        has_time_unit=times is not None
        and ("timestamp" in times or _has_unit(table, time_columns)),
        is_long=bool(tag_column),
        header_line_count=table.header_line_count,
        notes=tuple(notes),
    )


def _has_unit(table: Table, time_columns: list[str]) -> bool:
    name = time_columns[0]
    return has_time_text(table.cells[name]) or bool(find_time_unit(name, table.units.get(name)))


def _check_needs_no_times(table: Table) -> None:
    """Reject a table with no time column if it is a list of tags, or a spectrum."""
    if tag_column := find_tag_column(table.cells):
        raise InputError(
            f"column {tag_column!r} names a tag in each row, but no column holds the time. "
            "Name that column `time`."
        )
    for name in table.cells.columns[:1]:
        values = parse_numbers(table.cells[name], table.decimal_separator).to_numpy()
        is_axis = len(values) > 20 and is_evenly_spaced(values)
        if is_axis and is_frequency_axis(name, table.units.get(name)):
            raise InputError(format_spectrum_rejection(f"its x axis is {name!r}"))


def _match_variables(columns: Sequence[str], variables: ChannelSelection) -> list[str]:
    """Return the ``columns`` that ``variables`` names, in that order."""
    names = parse_channel_selection(variables, columns)
    by_name = {normalize_name(column): column for column in columns}
    if missing := [name for name in names if normalize_name(name) not in by_name]:
        raise InputError(
            f"it has no variable {format_names(missing)}, only {format_names(columns)}."
        )
    return list(dict.fromkeys(by_name[normalize_name(name)] for name in names))


def _select_tags(values: pd.DataFrame, variables: ChannelSelection) -> pd.DataFrame:
    """Return the ``variables`` of a pivoted table, in which a dead tag has no column at all."""
    names, columns = parse_channel_selection(variables, values.columns), list(values)
    present = set(map(normalize_name, columns))
    absent = [name for name in names if normalize_name(name) not in present]
    if 2 * len(absent) < len(names):
        columns += absent
    return values.reindex(columns=_match_variables(columns, variables))


def _parse_values(
    cells: pd.DataFrame,
    columns: list[str],
    qualities: BadCells,
    decimal_separator: str,
    notes: list[str],
) -> pd.DataFrame:
    """Return ``columns`` as numbers, with infinity for text or bad quality. Add to ``notes``."""
    arrays = {}
    for name in columns:
        column = cells[name]
        numbers = parse_numbers(remove_cell_units(column), decimal_separator).to_numpy()
        if column.dtype.kind not in "fiub":
            numbers = np.where(np.isnan(numbers) & column.notna(), np.inf, numbers)
        arrays[name] = numbers
    for quality_name, (covered, is_bad) in qualities.items():
        if covered := [name for name in covered if name in arrays and name != quality_name]:
            arrays |= {name: np.where(is_bad, np.inf, arrays[name]) for name in covered}
            if is_bad.any():
                notes.append(
                    f"{is_bad.sum()} rows are bad by {quality_name!r}, and count as missing."
                )
    return pd.DataFrame(arrays, cells.index, copy=False)


def _mark_all_sentinels(values: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    columns, findings = {}, []
    for name, column in values.items():
        original = column.to_numpy()
        marked = mark_sentinels(original)
        if marked is not original and len(
            codes := original[np.isinf(marked) & np.isfinite(original)]
        ):
            columns[name] = marked
            findings.append(f"{name} ({len(codes)} cells, such as {codes[0]:g})")
    if findings:
        notes.append(f"Sentinel values count as missing: {format_names(findings)}.")
    return values.assign(**columns)


def _shift_times(times: pd.DataFrame, seconds: pd.Series) -> pd.DataFrame:
    if "timestamp" in times:
        delays = pd.to_timedelta(seconds - times["seconds"], "s").dt.round("ms")
        times = times.assign(timestamp=times["timestamp"] + delays)
    return times.assign(seconds=seconds)


def _sort_times(times: pd.DataFrame, row_count: int, notes: list[str]) -> pd.DataFrame:
    """Return ``times`` in order, with the last of each repeated time, and add to ``notes``."""
    if not times["seconds"].is_monotonic_increasing:
        times = times.sort_values("seconds", kind="stable")
        notes.append("The rows were sorted by time.")
    is_repeat = times["seconds"] == times["seconds"].shift(-1)
    if len(times) > 20 and is_repeat.mean() > 0.4:
        raise InputError(
            f"row {is_repeat.idxmax()}: most of its times repeat, with other values. Give each "
            "variable a column of its own, and save the times with their seconds."
        )
    times = times[~is_repeat]
    if dropped_count := row_count - len(times):
        notes.append(f"{dropped_count} rows with a repeated time, or none, were left out.")
    return times
