"""Missing values in a process table: sentinels, tags logged on change, and forward fill.

Until ``hold_sparse_tags``, NaN is a cell with no entry and infinity is an entry that is bad.
"""

import numpy as np
import pandas as pd

MAX_FILL_ROWS = 3
"""The longest run of missing values that is forward filled."""

GAP_STEPS = 1.5
"""A longer step between two rows, in multiples of the usual one, is a gap."""

_OVER_RANGE = 1e15
_SENTINELS = (-9999, -99999, -999999)
# These are also possible readings, so they count only when far from the column's other values.
_POSSIBLE_SENTINELS = (
    *(-999, -999.25, -999.9, -999.99, -9999.9, -9999.99, 9999, 9999.9, 9999.99, 99999, 999999),
    *(32767, -32767, -32768, 3276.7, -3276.8, 65535, 6553.5, 2**31 - 1, -(2**31), 2**32 - 1),
)
_ALL_SENTINELS = np.array([*_SENTINELS, *_POSSIBLE_SENTINELS])
_MIN_SPARSE_FRACTION = 0.25
_MIN_RUN_COUNT = 10  # fewer runs of blanks are outages, unless the entries stand alone


def is_sentinel_code(values: np.ndarray) -> np.ndarray:
    """Return where ``values`` are infinite or any known code, for a stream that has no context."""
    is_code = abs(values) >= 999
    if is_code.any():
        large = values[is_code]
        is_code[is_code] = (abs(large) > _OVER_RANGE) | np.isin(large, _ALL_SENTINELS)
    return is_code


def mark_sentinels(values: np.ndarray) -> np.ndarray:
    """Return one variable's ``values`` with infinity for codes such as −999 and 32767."""
    if np.fmin.reduce(values) > -999 and np.fmax.reduce(values) < 999:
        return values
    is_bad = (abs(values) > _OVER_RANGE) | np.isin(values, _SENTINELS)
    is_possible = np.isin(values, _POSSIBLE_SENTINELS)
    if is_possible.any():
        others = values[~is_bad & ~is_possible & np.isfinite(values)]
        margin = 0.02 * np.ptp(np.quantile(others, [0.01, 0.99])) if len(others) else 0
        for code in np.unique(values[is_possible]):
            is_bad |= (values == code) & (abs(others - code) > margin).all()
    return np.where(is_bad, np.inf, values)


def find_sparse_tags(values: pd.DataFrame) -> list[str]:
    """Return the columns of ``values`` with few, scattered entries: tags logged on change."""
    names = []
    for name, column in values.items():
        has_entry = ~np.isnan(column.to_numpy())
        if (entry_count := has_entry.sum()) >= (1 - _MIN_SPARSE_FRACTION) * len(column):
            continue
        run_count = has_entry[0] + (has_entry[1:] & ~has_entry[:-1]).sum()
        is_scattered = entry_count <= run_count * (1.5 if run_count < _MIN_RUN_COUNT else 10)
        starts_early = has_entry[: len(column) // 10 + 1].any()
        if is_scattered and starts_early and 2 * np.isfinite(column).sum() > entry_count:
            names.append(name)
    return names


def hold_sparse_tags(values: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """Return ``values`` with the columns ``names`` forward filled, and NaN for bad entries."""
    values = values.copy(deep=False)
    for name in values:
        column = values[name].ffill() if name in names else values[name]
        if np.isinf(column.to_numpy()).any() or name in names:
            values[name] = column.mask(np.isinf(column))
    return values


def insert_missing_rows(
    values: pd.DataFrame, times: pd.DataFrame, step_seconds: float, max_rows: float = MAX_FILL_ROWS
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return ``values`` and ``times`` with a row of NaN wherever up to ``max_rows`` are missing."""
    steps = (times["seconds"].diff().shift(-1) / step_seconds).fillna(1).to_numpy()
    counts = np.where(steps < max_rows + GAP_STEPS, steps.round().clip(min=1), 1).astype(int)
    if (counts == 1).all():
        return values, times
    rows = np.repeat(np.arange(len(times)), counts)
    positions = np.arange(len(rows)) - (counts.cumsum() - counts)[rows]
    delays = positions * (step_seconds * steps / counts)[rows]
    values, times = (frame.iloc[rows].reset_index(drop=True) for frame in (values, times))
    values[delays > 0] = np.nan
    times["seconds"] += delays
    if "timestamp" in times:
        times["timestamp"] += pd.to_timedelta(delays, "s").round("ms")
    return values, times


def fill_short_runs(values: pd.DataFrame, is_after_gap: pd.Series) -> pd.DataFrame:
    """Forward fill runs of up to ``MAX_FILL_ROWS`` missing values. Longer runs stay whole."""
    incomplete = values.loc[:, values.isna().any()]
    if incomplete.empty:
        return values
    rows = incomplete.notna().mul(np.arange(len(values)), axis=0).where(incomplete.notna())
    is_short = rows.bfill().fillna(len(values)) - rows.ffill() <= MAX_FILL_ROWS + 1
    values = values.copy(deep=False)
    values[incomplete.columns] = incomplete.groupby(is_after_gap.cumsum()).ffill().where(is_short)
    return values
