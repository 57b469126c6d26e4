"""The one form that text tables, workbooks, Parquet files and DataFrames are read into."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from faultshift.core.errors import InputError
from faultshift.io.channels import LazyChannel
from faultshift.io.limits import MAX_BYTES, MAX_CHANNELS, check_limit
from faultshift.io.names import (
    ChannelSelection,
    clean_name,
    format_names,
    normalize_name,
    parse_channel_selection,
)
from faultshift.io.numbers import parse_numbers
from faultshift.io.stated_rates import find_stated_rate
from faultshift.io.time_units import is_time_name
from faultshift.io.timestamps import (
    get_instants,
    has_time_text,
    parse_durations,
    parse_timestamp_candidates,
)

_REPEATABLE_NAMES = ("quality", "status", "validity")


@dataclass(frozen=True)
class Table:
    """A table, or one block of a long table.

    Attributes:
        cells: Indexed by row number. A clean column holds numbers or times, and any other text.
        decimal_separator: That of the text.
        units: The unit of each column for which the file states one apart from its name.
        rate_hz: The rate that the file states.
        notes: Sentences on what was dropped or assumed.
        stride: Every how many blocks of the file were read.
        header_line_count: The lines of a text file before its first row of data.
        delimiter: That of a text file.
    """

    cells: pd.DataFrame
    decimal_separator: str = "."
    units: dict[str, str] = field(default_factory=dict)
    rate_hz: float | None = None
    notes: tuple[str, ...] = ()
    stride: int = 1
    header_line_count: int = 0
    delimiter: str = ""

    def find_column(self, name: str) -> str:
        """Return the column that is called ``name`` in any letter case."""
        for column in self.cells:
            if normalize_name(column) == normalize_name(name):
                return column
        raise InputError(f"it has no column {name!r}, only {format_names(self.cells)}.")

    def create_channels(self) -> list[LazyChannel]:
        """Return a channel for each column, which parses the cells that are read from it."""
        channels = []
        for name, column in self.cells.items():
            is_time = has_time_text(column)
            read = partial(_parse_times if is_time else self._parse_numbers, column)
            channels.append(
                LazyChannel(
                    name,
                    len(column),
                    read,
                    unit=self.units.get(name),
                    rate_hz=self.rate_hz,
                    role="time" if is_time else None,
                    describe_cell=partial(_describe_cell, column),
                )
            )
        return channels

    def _parse_numbers(self, column: pd.Series, interval: slice) -> np.ndarray:
        return parse_numbers(column.iloc[interval], self.decimal_separator).to_numpy()


def _describe_cell(column: pd.Series, index: int) -> str:
    cell = column.iloc[index]
    return f"row {column.index[index]} is {'blank' if pd.isna(cell) else repr(str(cell))}"


def _parse_times(column: pd.Series, interval: slice) -> np.ndarray:
    """Return ``datetime64`` or ``timedelta64``, with NaT for a blank or if any cell is invalid."""
    cells = column.iloc[interval]
    times, filled = pd.Series(pd.NaT, cells.index, "datetime64[ns]"), cells.dropna()
    if len(filled) and (seconds := parse_durations(filled)) is not None:
        times = pd.to_timedelta((seconds * 1e9).round(), "ns")
    elif len(filled) and (candidate := next(parse_timestamp_candidates(filled), None)) is not None:
        times = get_instants(candidate)
    return times.reindex(cells.index).to_numpy()


def make_names_unique(names: Sequence[str]) -> list[str]:
    """Return ``names`` with repeated time and quality columns renamed, and reject other repeats."""
    counts = Counter(map(normalize_name, names))
    unique_names: list[str] = []
    for index, name in enumerate(names):
        key = normalize_name(name)
        if not name or counts[key] == 1:
            unique_names.append(name)
        elif key in _REPEATABLE_NAMES and index:
            unique_names.append(f"{unique_names[-1]} {name}")
        elif is_time_name(name):
            unique_names.append(f"{name} #{index}" if name in unique_names else name)
        else:
            spellings = [item for item in names if normalize_name(item) == key]
            raise InputError(
                f"two columns are named {spellings[0]!r} and {spellings[1]!r}, and letter case "
                "does not tell names apart. Rename one."
            )
    return unique_names


def create_frame_table(data: Any, first_row: int = 1) -> Table:
    """Return a DataFrame, a Series or an array of rows as a table, with any index of times."""
    frame = pd.DataFrame(data).infer_objects()
    check_limit(frame.shape[1], MAX_CHANNELS, "columns")
    index, names = frame.index.to_series(), [clean_name(name) for name in frame.columns]
    is_time_index = frame.index.nlevels == 1 and (
        is_time_name(str(index.name)) or has_time_text(index)
    )
    if is_time_index and clean_name(index.name) not in names:
        frame = frame.reset_index(allow_duplicates=True)
        names.insert(0, clean_name(index.name or "time"))
    frame = frame.set_axis(make_names_unique(names), axis=1)
    frame = frame.astype(dict.fromkeys(frame.select_dtypes("category"), str))
    return Table(frame.set_axis(range(first_row, first_row + len(frame))))


def create_channel_table(channels: Sequence[LazyChannel], selection: ChannelSelection) -> Table:
    """Return a table of the ``channels`` as long as the first in ``selection``, or the longest."""
    first_name = [normalize_name(name) for name in parse_channel_selection(selection)[:1]]
    named = [channel for channel in channels if [channel.base_name] == first_name]
    if not (longest := max(named or channels, key=lambda item: item.length, default=None)):
        raise InputError("it holds no array of real numbers.")
    columns = [channel for channel in channels if channel.length == longest.length]
    if rejection := next((column.rejection for column in columns if column.rejection), None):
        raise InputError(rejection)
    if longest.time_axis and not any(is_time_name(column.base_name) for column in columns):
        columns = [column for column in columns if column.name != longest.time_axis.name]
        columns.insert(0, replace(longest.time_axis, name="time"))
    check_limit(8 * longest.length * len(columns), MAX_BYTES, "bytes")
    names = [clean_name(column.name.rpartition(".")[2] or "0") for column in columns]
    if len(set(map(normalize_name, names))) < len(names):
        names = make_names_unique([clean_name(column.name) for column in columns])
    arrays = {}
    for name, column in zip(names, columns, strict=True):
        array = np.asarray(column.read(slice(0, column.length)))
        arrays[name] = array if array.dtype.kind in "Mm" else array.astype(float)
    rates = {find_stated_rate(column, channels) for column in columns} - {None}
    if len(rates) > 1:
        raise InputError(f"its channels {format_names(names)} differ in rate. Export one rate.")
    units = {name: column.unit for name, column in zip(names, columns, strict=True) if column.unit}
    cells = pd.DataFrame(arrays, range(1, longest.length + 1))
    notes = []
    if skipped := [item.name for item in channels if item.length not in (1, longest.length)]:
        notes.append(f"Left out as arrays of another length: {format_names(skipped)}.")
    return Table(cells, units=units, rate_hz=next(iter(rates), None), notes=tuple(notes))


def concatenate_tables(tables: Sequence[Table]) -> Table:
    """Join the consecutive blocks ``tables`` of one file."""
    if len(tables) == 1:
        return tables[0]
    notes = tuple(dict.fromkeys(note for table in tables for note in table.notes))
    return replace(tables[-1], cells=pd.concat([table.cells for table in tables]), notes=notes)
