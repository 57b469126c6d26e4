"""Historian exports with one row for each tag and time."""

import re
from functools import reduce

import numpy as np
import pandas as pd

from faultshift.core.errors import InputError
from faultshift.io.limits import MAX_BYTES, MAX_CHANNELS, check_limit
from faultshift.io.names import clean_name, format_names, split_words
from faultshift.io.table import make_names_unique
from faultshift.io.time_units import is_evenly_spaced

_TAG_NAME = re.compile(
    r"(?:tag|var|variable|point|item|node|signal|sensor|channel|metric|field|parameter|entity)"
    r"(?:name|id|path|index)?|name|path|measurement"
)
_VALUE_NAME = re.compile(
    r"(?:var|tag|int|float|real|num|numeric|v)?(?:value|val)|wert|valeur|reading|值"
)
_NON_TAG_NAME = re.compile(r".*(?:quality|status|validity|units?|uom|label|class)")
_READING = r"[-+−(]?\d[\d.,]*(?:[eE][-+]?\d+)?(?:[ %°)-]|$)"
_SAMPLE_ROWS = 100_000
_MIN_ROUNDED_STEP_SECONDS = 10


def _join_words(name: str) -> str:
    return "".join(split_words(name))


def find_tag_column(cells: pd.DataFrame, seconds: pd.Series | None = None) -> str | None:
    """Return the column that names the tag of each row, or None if the table is not long.

    Args:
        cells: The table.
        seconds: The time of each row. Without it, only the names of the columns count.
    """
    has_value_name = any(_VALUE_NAME.fullmatch(_join_words(name)) for name in cells)
    named = [name for name in cells if _TAG_NAME.fullmatch(_join_words(name))]
    named = [
        name
        for name in named
        if cells[name].dtype.kind in "OT" or (has_value_name and cells[name].dtype.kind in "iu")
    ]
    if has_value_name and named:
        return max(named, key=lambda name: cells[name].nunique())
    if seconds is None:
        return None
    candidates = [
        name
        for name, column in cells.items()
        if column.dtype.kind == "O" or (has_value_name and column.dtype.kind in "iu")
        if not _NON_TAG_NAME.fullmatch(_join_words(name))
        and not _VALUE_NAME.fullmatch(_join_words(name))
    ]
    if not candidates:
        return None
    seconds = seconds.sort_values(kind="stable").head(_SAMPLE_ROWS)
    for name in sorted(candidates, key=lambda name: (name not in named, -cells[name].nunique())):
        tags = cells[name].loc[seconds.index].astype(str)
        if tags.isna().any() or not 1 < tags.nunique() <= len(tags) / 2:
            continue
        # In time order the tags alternate, unlike the states in a column of labels.
        is_readings = cells[name].dtype.kind == "O" and tags.str.match(_READING).mean() > 0.5
        if (tags != tags.shift()).mean() < 0.3 or is_readings:
            continue
        frequent_tags = tags.value_counts().index[:2]
        is_periodic = all(
            is_evenly_spaced(seconds[tags == tag].to_numpy()) for tag in frequent_tags
        )
        if name in named or is_periodic or seconds.duplicated().mean() > 0.3:
            return name
    return None


def select_readings(values: pd.DataFrame, tag_column: str) -> pd.Series:
    """Return the readings of a long table, which may have a column for each data type."""
    numeric = [name for name in values if np.isfinite(values[name]).any()]
    named = [name for name in numeric if _VALUE_NAME.fullmatch(_join_words(name))]
    if not named and len(numeric) != 1:
        raise InputError(
            f"column {tag_column!r} divides its rows among several sources, with "
            f"{len(numeric)} columns of values ({format_names(numeric)}). Save each source by "
            "itself, or give each variable a column of its own."
        )
    return reduce(pd.Series.fillna, (values[name] for name in named or numeric))


def pivot_tags(
    tags: pd.Series, values: pd.Series, seconds: pd.Series
) -> tuple[pd.DataFrame, pd.Series]:
    """Return one column for each tag and one row for each scan, with NaN where a tag has no entry.

    Tags that are logged at staggered times within one scan share a row.

    Args:
        tags: The tag of each entry.
        values: Its value.
        seconds: Its time.

    Returns:
        The table, and the time of each row. Both are indexed by the first entry of each row.
    """
    entries = pd.DataFrame({"tag": tags, "value": values, "seconds": seconds}).dropna()
    if entries.empty:
        raise InputError(f"no row has both a tag and a number in {values.name!r}.")
    names = entries["tag"].unique()
    check_limit(len(names), MAX_CHANNELS, "tags")
    entries = entries.sort_values("seconds", kind="stable")
    if len(entries) > 20 and entries.duplicated(["tag", "seconds"]).mean() > 0.4:
        raise InputError(
            f"most of its times repeat for one {tags.name}, with other values. Save each source "
            "by itself, and save the times with their seconds."
        )
    is_most_frequent = entries["tag"] == entries["tag"].mode()[0]
    scan_seconds = entries["seconds"][is_most_frequent].drop_duplicates()
    step = scan_seconds.diff().median() if len(scan_seconds) > 1 else np.inf
    step = round(step) if _MIN_ROUNDED_STEP_SECONDS <= step < np.inf else step
    elapsed = entries["seconds"] - entries["seconds"].iloc[0]
    # Rounding from each tag's own phase keeps jitter from moving an entry to the next scan.
    phases = elapsed.groupby(entries["tag"]).transform("first") / step
    entries["scan"] = np.floor(phases + 0.01) + np.floor(elapsed / step - phases + 0.5)
    first_entries = entries.drop_duplicates("scan").sort_values("scan")
    check_limit(8 * len(first_entries) * len(names), MAX_BYTES, "bytes")
    table = entries.drop_duplicates(["scan", "tag"], keep="last").pivot(
        index="scan", columns="tag", values="value"
    )
    table = table[names].set_axis(make_names_unique(list(map(clean_name, names))), axis=1)
    row_seconds = entries["seconds"].iloc[0] + np.nan_to_num(step) * first_entries["scan"]
    return table.set_axis(first_entries.index), row_seconds
