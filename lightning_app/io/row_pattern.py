"""The pattern of a text table's data rows, which distinguishes them from a header or a footer."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from faultshift.core.errors import InputError
from faultshift.io.limits import MAX_CHANNELS, check_limit
from faultshift.io.names import clean_name
from faultshift.io.timestamps import TIME_PATTERN

NUMBER_CELL = re.compile(
    r"[-+−(]?[.,]?\d[\d.,:/\s'TZeE+)-]*(?: [^\d\s]\S*|[%°]\S*)?|(?i:[-+]?(?:nan|inf))"
)
TIME_CELL = re.compile(TIME_PATTERN)
MISSING_CELL = re.compile(r"(?i:bad\b.*|#?n/?a|null|none|error|#\S+[!?]|-+|\?+)")


@dataclass(frozen=True)
class RowPattern:
    """The layout that a table's rows of data share.

    Attributes:
        key_index: A column that every row fills, preferably the time.
        is_key_time: Whether that column holds dates or times as text.
        clock_indices: The columns that hold times, or numbers that are in order.
        width: The index after the last column that holds anything.
        cell_count: The usual number of cells in a row, blank ones included.
        value_count: The usual number of numbers and times in a row.
    """

    key_index: int
    is_key_time: bool
    clock_indices: tuple[int, ...]
    width: int
    cell_count: int
    value_count: int

    def has_key(self, row: Sequence[str]) -> bool:
        """Return whether ``row`` has a value of the right kind in the key column."""
        key = row[self.key_index] if self.key_index < len(row) else ""
        return bool(TIME_CELL.search(key) if self.is_key_time else is_value(key))

    def starts_data(self, row: Sequence[str]) -> bool:
        """Return whether ``row`` can be the first row of data."""
        is_missing = [bool(MISSING_CELL.fullmatch(cell)) for cell in row]
        has_key = self.has_key(row) or any(is_missing[self.key_index : self.key_index + 1])
        value_count = sum(map(is_value, row))
        return (
            has_key
            and bool(value_count)
            and 2 * (value_count + sum(is_missing)) >= self.value_count
            and len(row) >= min(self.width, self.cell_count)
            and not row[0].startswith("# ")
        )


def is_value(cell: str) -> bool:
    """Return whether ``cell`` is a number or a time."""
    cell = cell if cell.isascii() else clean_name(cell)
    return bool(NUMBER_CELL.fullmatch(cell) or TIME_CELL.search(cell))


def measure_width(row: Sequence[str]) -> int:
    """Return the index after the last cell of ``row`` that is not blank."""
    return max((index + 1 for index, cell in enumerate(row) if cell), default=0)


def find_row_pattern(sample_rows: Sequence[Sequence[str]]) -> RowPattern:
    """Return the pattern of ``sample_rows``, most of which are rows of data."""
    check_limit(max(map(len, sample_rows), default=0), MAX_CHANNELS, "columns")
    value_indices = [[i for i, cell in enumerate(row) if is_value(cell)] for row in sample_rows]
    counts = Counter(index for indices in value_indices for index in indices)
    if not counts:
        raise InputError("it has no rows of numbers, nor a manifest's `path` column.")
    full_columns = sorted(index for index in counts if counts[index] >= 0.8 * max(counts.values()))
    pairs = zip(sample_rows, value_indices, strict=True)
    typical_row = max(pairs, key=lambda pair: len(set(pair[1]).intersection(full_columns)))[0]
    time_columns = [
        i for i in full_columns if i < len(typical_row) and TIME_CELL.search(typical_row[i])
    ]
    key_index = (time_columns or full_columns)[0]
    pairs = zip(sample_rows, value_indices, strict=True)
    rows, indices = zip(*(pair for pair in pairs if key_index in pair[1]), strict=True)
    cell_count = Counter(map(len, rows)).most_common(1)[0][0]
    return RowPattern(
        key_index=key_index,
        is_key_time=bool(time_columns),
        clock_indices=tuple(i for i in full_columns if i in time_columns or _is_sorted(rows, i)),
        width=min(cell_count, max(map(measure_width, rows))),
        cell_count=cell_count,
        value_count=Counter(map(len, indices)).most_common(1)[0][0],
    )


def _is_sorted(rows: Sequence[Sequence[str]], index: int) -> bool:
    try:
        numbers = [float(row[index].replace(",", ".")) for row in rows]
    except ValueError, IndexError:
        return False
    return numbers in (sorted(numbers), sorted(numbers, reverse=True))
