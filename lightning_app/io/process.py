"""A process recording from a table: variables selected, rows evenly spaced, values filled."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from faultshift.core.errors import InputError
from faultshift.core.hashing import compute_columns_hash
from faultshift.core.recording import Annotation, Modality, Recording
from faultshift.io.labels import build_annotations, is_label_column
from faultshift.io.limits import MAX_BYTES, check_limit
from faultshift.io.missing_values import (
    GAP_STEPS,
    MAX_FILL_ROWS,
    fill_short_runs,
    find_sparse_tags,
    hold_sparse_tags,
    insert_missing_rows,
)
from faultshift.io.names import format_names, normalize_name, split_unit
from faultshift.io.options import ASSUMED_RATE_HZ, ReadOptions, is_same_rate, resolve_rate
from faultshift.io.process_rows import ProcessRows, parse_process_rows
from faultshift.io.table import Table
from faultshift.io.time_units import is_evenly_spaced

_STUCK_ROWS = 60
_MAX_UNUSABLE_FRACTION = 0.25
"""Of the variables; and of the rows that one variable's missing values may cost."""
_WINDOW_ROWS = 35  # which each run of missing values costs in addition to its own length


def build_process_recording(name: str, table: Table, options: ReadOptions) -> Recording:
    """Return ``table`` as the process recording called ``name``, read as ``options`` state."""
    rows = parse_process_rows(table, options.channel, options.label_column)
    values, notes = rows.values, list(rows.notes)
    if len(values) < 2:
        raise InputError("too short: it has fewer than two rows at different times.")
    times, step, rate_hz = _compute_time_axis(rows, table, options, notes)
    if rows.labels is not None:
        times["label"] = rows.labels.astype(str)

    held = find_sparse_tags(values)
    if rows.times is not None and (rows.is_long or len(held) == values.shape[1]):
        # If no tag is logged regularly, a time with no row means that nothing changed.
        entry_seconds = (times["seconds"][values[tag].notna()].to_numpy() for tag in values)
        if not any(map(is_evenly_spaced, entry_seconds)):
            check_limit(8 * values.shape[1] * times["seconds"].iloc[-1] / step, MAX_BYTES, "bytes")
            values, times = insert_missing_rows(values, times, step, np.inf)
            held = list(values)
    values = hold_sparse_tags(values, held)
    if options.channel is None:
        values = _drop_non_variables(values, notes)
    if held := [tag for tag in held if tag in values]:
        notes.append(f"Logged on change, and held between entries: {format_names(held)}.")

    values, times = insert_missing_rows(values, times, step)
    is_missing = values.isna()
    values = fill_short_runs(values, times["seconds"].diff() > GAP_STEPS * step)
    unusable = _find_unusable_variables(values) if options.keep_unusable else []
    is_kept = np.ones(len(values), bool)
    for variable in is_missing.columns[is_missing.any()].difference(unusable):
        is_kept &= values[variable].notna().to_numpy()
    if is_kept.sum() < 2:
        raise InputError(
            f"no two rows have a number for every variable. {is_missing.sum().idxmax()!r} has the "
            "fewest: impute its missing values, or name the variables to use with --channel."
        )
    if not is_kept.all():
        values, times = values[is_kept], times[is_kept]
    gap_indices = np.flatnonzero(times["seconds"].diff() > GAP_STEPS * step).tolist()
    notes += _describe_missing_values(is_missing.drop(columns=unusable), is_kept, len(gap_indices))
    notes += describe_stuck_variables(values.drop(columns=unusable))

    annotations: tuple[Annotation, ...] = ()
    if options.label_column:
        annotations = build_annotations(options.label_column, times["label"].to_numpy())
    signal = np.array([column.to_numpy() for _, column in values.items()]).T
    order = np.argsort([*map(normalize_name, values)]).tolist()
    return Recording(
        path=name,
        signal=signal,
        rate_hz=rate_hz or ASSUMED_RATE_HZ,
        is_rate_assumed=not rate_hz,
        modality=Modality.PROCESS,
        annotations=annotations,
        channels=tuple(values),
        units=tuple(table.units.get(column) or split_unit(column)[1] for column in values),
        unusable_channels=tuple(unusable),
        seconds=None if rows.times is None else times["seconds"].to_numpy(),
        timestamps=times["timestamp"].to_numpy() if "timestamp" in times else None,
        utc_offsets=times["utc_offset"].to_numpy() if "utc_offset" in times else None,
        gap_indices=tuple(gap_indices),
        notes=tuple(notes),
        missing_fraction=float(1 - is_kept.mean()),
        # Stored models identify their training data by this hash, in any order of columns.
        content_hash=compute_columns_hash(signal, order),
    )


def _compute_time_axis(
    rows: ProcessRows, table: Table, options: ReadOptions, notes: list[str]
) -> tuple[pd.DataFrame, float, float | None]:
    """Return the times with ``seconds`` from the first row, their usual step, and the rate."""
    if rows.times is None:
        rate_hz = resolve_rate(options.rate_hz, table.rate_hz)
        if not rate_hz:
            notes.append("It has no time column and no --rate, so each row counts as one second.")
        return pd.DataFrame({"seconds": np.arange(len(rows.values))}, rows.values.index), 1, rate_hz
    seconds = rows.times["seconds"] - rows.times["seconds"].iloc[0]
    if "timestamp" in rows.times:
        seconds = seconds.round(6)  # seconds since 1970 have no more precision
    step = float(seconds.diff().median())
    stated_hz = options.rate_hz or table.rate_hz
    if rows.has_time_unit:
        rate_hz = resolve_rate(options.rate_hz, 1 / step)
    elif stated_hz and not is_same_rate(stated_hz, 1 / step):
        notes.append(
            f"Its times state no unit, so their step of {step:g} counts as {1 / stated_hz:g} s."
        )
        seconds, step, rate_hz = seconds / (step * stated_hz), 1 / stated_hz, stated_hz
    else:
        rate_hz = options.rate_hz or 1 / step
    return rows.times.assign(seconds=seconds), step, rate_hz


def _drop_non_variables(values: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Drop labels, row counters and columns with few numbers, and name them in ``notes``."""
    dropped: dict[str, list[str]] = {"labels": [], "row counters": [], "mostly not numbers": []}
    for name, column in values.items():
        array = column.to_numpy()
        if 2 * np.count_nonzero(np.isnan(array)) > len(array):
            dropped["mostly not numbers"].append(name)
        elif is_label_column(name, array):
            dropped["labels"].append(name)
        elif _is_row_counter(array):
            dropped["row counters"].append(name)
    notes += [
        f"Left out as {kind}: {format_names(names)}." for kind, names in dropped.items() if names
    ]
    values = values.drop(columns=[name for names in dropped.values() for name in names])
    if values.empty:
        raise InputError(f"it has no column of numbers beside the time. {' '.join(notes[-3:])}")
    return values


def _is_row_counter(values: np.ndarray) -> bool:
    """A counter would tell a model when each state occurred."""
    is_integer = not (values[:100] % 1).any() and not (values % 1).any()
    return len(values) > 50 and is_integer and (np.diff(np.sort(values)) == 1).mean() > 0.98


def _find_unusable_variables(values: pd.DataFrame) -> list[str]:
    """Return the variables whose missing values would cost many rows, if those are few."""
    is_missing = values.isna()
    # Rows that lack many variables are an outage, and no one variable's fault.
    max_count = max(1, _MAX_UNUSABLE_FRACTION * values.shape[1])
    is_missing = is_missing[is_missing.sum(axis=1) <= min(max_count, values.shape[1] - 1)]
    run_counts = (is_missing & ~is_missing.shift(fill_value=False)).sum()
    costs = is_missing.sum() + _WINDOW_ROWS * (run_counts - 1)
    unusable = list(costs.index[costs > _MAX_UNUSABLE_FRACTION * len(values)])
    return unusable if len(unusable) <= max_count else []


def _describe_missing_values(
    is_missing: pd.DataFrame, is_kept: np.ndarray, gap_count: int
) -> Iterator[str]:
    if filled_count := sum(
        np.count_nonzero(column.to_numpy() & is_kept) for _, column in is_missing.items()
    ):
        yield (
            f"{filled_count} cells, in runs of up to {MAX_FILL_ROWS} rows, were missing or held no "
            "number. They repeat the previous value."
        )
    if dropped_count := (~is_kept).sum():
        counts = is_missing[~is_kept].sum().sort_values(ascending=False, kind="stable")
        names = format_names(counts[counts > 0].index)
        yield f"{dropped_count} rows were left out for longer runs of missing values in {names}."
    if gap_count:
        yield f"It has {gap_count} gaps, which nothing fills and no window crosses."


def describe_stuck_variables(values: pd.DataFrame) -> list[str]:
    """Return a note on the columns of ``values`` that stop changing for a time, if any do.

    Set points are constant by nature, so only a variable that usually changes counts.
    """
    findings = []
    for name, column in values.items():
        is_repeat = (array := column.to_numpy())[1:] == array[:-1]
        if b"\1" * (_STUCK_ROWS - 1) not in is_repeat.tobytes():
            continue
        run_lengths = np.diff(np.flatnonzero(np.diff(column, prepend=np.nan, append=np.nan)))
        is_changing = len(run_lengths) > _STUCK_ROWS and (run_lengths == 1).mean() > 0.8
        if is_changing:
            findings.append(f"{name} ({run_lengths.max()} rows)")
    message = f"Stuck or at a limit for a time, and kept as logged: {format_names(findings)}."
    return [message] if findings else []
