"""Rows of a process table as plain arrays, from arrays, DataFrames, files and recordings."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from faultshift.core.errors import InputError
from faultshift.core.recording import Recording, format_timestamps
from faultshift.io.process_rows import ProcessRows, read_process_rows

_EPOCH, _SECOND = np.datetime64(0, "s"), np.timedelta64(1, "s")


class TimeAxis(NamedTuple):
    """The times of some samples.

    Attributes:
        seconds: Since 1970 for dates, and otherwise as the input counts them.
        timestamps: The local dates and times, where the input has them.
        utc_offsets: Their offsets from UTC, where the input states those.
    """

    seconds: np.ndarray
    timestamps: np.ndarray | None = None
    utc_offsets: np.ndarray | None = None

    @classmethod
    def from_timestamps(cls, timestamps: np.ndarray, utc_offsets: np.ndarray | None = None) -> Self:
        """Return the axis of the local ``timestamps``."""
        instants = timestamps if utc_offsets is None else timestamps - utc_offsets
        return cls((instants - _EPOCH) / _SECOND, timestamps, utc_offsets)

    def select_samples(self, selection: Any) -> TimeAxis:
        """Return the times at ``selection``: indices, a mask or a slice."""
        return TimeAxis(*(None if array is None else array[selection] for array in self))  # type: ignore[arg-type]

    def format_times(self) -> list[str] | list[float]:
        """Return the timestamps as text, or else the seconds."""
        if self.timestamps is None:
            return self.seconds.round(3).tolist()
        return format_timestamps(self.timestamps, self.utc_offsets)


@dataclass(frozen=True)
class RowBlock:
    """Consecutive rows of a table.

    Attributes:
        values: Shape ``(n, variables)``. NaN is no entry, and infinity a bad entry.
        times: None for a table with no time column.
        row_indices: The index of each row among its file's rows of data, where there is a file.
        has_time_unit: Whether the table states the unit of its times.
        clock_shift_seconds: How much later this block reads the file's clock than the previous
            block did, as after the end of summer time.
        notes: What the reader changed or dropped.
    """

    values: np.ndarray
    times: TimeAxis | None = None
    row_indices: np.ndarray | None = None
    has_time_unit: bool = True
    clock_shift_seconds: float = 0
    notes: tuple[str, ...] = ()

    def select_rows(self, selection: Any) -> Self:
        """Return the rows at ``selection``: indices, a mask or a slice."""
        return replace(
            self,
            values=self.values[selection],
            times=self.times and self.times.select_samples(selection),
            row_indices=None if self.row_indices is None else self.row_indices[selection],
        )

    @classmethod
    def create_empty(cls, variable_count: int, notes: tuple[str, ...] = ()) -> Self:
        """Return a block with no rows."""
        return cls(np.zeros((0, variable_count)), notes=notes)

    @classmethod
    def from_process_rows(cls, rows: ProcessRows) -> Self:
        """Convert what ``read_process_rows`` returns."""
        times = None
        if rows.times is not None:
            columns = [rows.times.get(name) for name in ("seconds", "timestamp", "utc_offset")]
            times = TimeAxis(*(None if c is None else c.to_numpy() for c in columns))  # type: ignore[arg-type]
        row_indices = rows.values.index.to_numpy() - rows.header_line_count - 1
        values = rows.values.to_numpy(float)
        return cls(values, times, row_indices, rows.has_time_unit, notes=rows.notes)

    @classmethod
    def from_recording(cls, recording: Recording) -> Self:
        """Convert a process ``recording``, whose gaps its times show."""
        times = None
        if recording.seconds is not None:
            times = TimeAxis(recording.seconds, recording.timestamps, recording.utc_offsets)
            if recording.timestamps is not None:
                start = TimeAxis.from_timestamps(*times.select_samples([0])[1:]).seconds  # type: ignore[arg-type]
                times = times._replace(seconds=start + recording.seconds)
        return cls(recording.signal, times, np.arange(len(recording.signal)))


def convert_rows(data: Any, variables: Sequence[str]) -> RowBlock:
    """Return a DataFrame, a mapping or Series for one row, or an array in ``variables``' order."""
    if isinstance(data, dict):
        data = pd.DataFrame([data])
    elif isinstance(data, pd.Series):
        data = data.to_frame().T.infer_objects()
    if isinstance(data, pd.DataFrame):
        if data.empty:
            return RowBlock.create_empty(len(variables))
        block = _convert_plain_frame(data, variables)
        return block or replace(
            RowBlock.from_process_rows(read_process_rows(data, variables)), row_indices=None
        )
    with suppress(TypeError, ValueError):
        values = np.atleast_2d(np.asarray(data, float))
        if values.shape[1:] == (len(variables),):
            return RowBlock(values)
    raise InputError(
        f"The data must be a DataFrame, or numbers of shape (rows, {len(variables)}) with the "
        f"columns {', '.join(variables)}."
    )


def _convert_plain_frame(frame: pd.DataFrame, variables: Sequence[str]) -> RowBlock | None:
    """Convert the usual frames, for which the reader's inference costs more than the scoring.

    They have numbers under exactly the model's names, and at most a column or an index of times.
    """
    positions = {name: position for position, name in enumerate(frame.columns.tolist())}
    if len(positions) < frame.shape[1] or not positions.keys() >= set(variables):
        return None
    others = positions.keys() - set(variables)
    clock: Any = frame[others.pop()].array if others else frame.index.array
    if others:
        return None
    try:
        if len(positions) == len(variables) and frame.index.dtype.kind in "iu":
            times = None
        else:
            times = _convert_clock(clock)
        cells = frame.to_numpy() if len(frame) < 100 else frame[variables].to_numpy()
        columns = [positions[name] for name in variables] if len(frame) < 100 else slice(None)
        return RowBlock(cells[:, columns].astype(float), times)
    except TypeError, ValueError:
        return None


def _convert_clock(clock: Any) -> TimeAxis:
    """Convert increasing datetimes, or ISO 8601 text with no zone; raise ValueError for others."""
    if clock.dtype.kind == "M" and clock.tz is not None:
        timestamps = clock.tz_localize(None).to_numpy()
        times = TimeAxis.from_timestamps(timestamps, timestamps - clock.tz_convert(None).to_numpy())
    elif clock.dtype.kind == "M" or (clock.dtype == "str" and len(str(clock[0])) == 19):
        times = TimeAxis.from_timestamps(np.asarray(clock).astype("datetime64[us]"))
    else:
        raise ValueError("not a plain clock")
    if np.isnan(times.seconds[0]) or not (times.seconds[1:] > times.seconds[:-1]).all():
        raise ValueError("not increasing")
    return times
