"""Where the data of a text table ends: before a footer, or a truncated last row."""

import re
from collections.abc import Sequence

from faultshift.io.delimiters import split_lines
from faultshift.io.row_pattern import (
    MISSING_CELL,
    NUMBER_CELL,
    RowPattern,
    is_value,
)

_MAX_FOOTER_LINES = 100


def count_footer_lines(lines: Sequence[str], delimiter: str, pattern: RowPattern) -> int:
    """Return how many of the last ``lines`` are summaries or remarks below the data."""
    rows = split_lines(lines[1:][-_MAX_FOOTER_LINES:], delimiter)
    footer_count = text_count = filled_count = 0
    for count, row in enumerate(reversed(rows), 1):
        words = (cell for cell in row if not is_value(cell) and not MISSING_CELL.fullmatch(cell))
        needs_key = pattern.key_index in pattern.clock_indices and any(row)
        is_text = not pattern.has_key(row) and (needs_key or any(words))
        text_count, filled_count = text_count + is_text, filled_count + any(row)
        if is_text and 2 * text_count >= filled_count:
            footer_count = count
    return footer_count


def is_last_row_truncated(lines: Sequence[str], delimiter: str) -> bool:
    """Return whether the last of ``lines``, which no newline ends, stops within its row."""
    *rows, last_row = split_lines(lines[-30:], delimiter)
    rows = [row for row in rows[1:] if any(row)]
    if not rows or not last_row:
        return False
    if len(last_row) < min(map(len, rows)):
        return True
    cells = [row[len(last_row) - 1] for row in rows if len(row) >= len(last_row)]
    if not cells or not all(map(NUMBER_CELL.fullmatch, cells)):
        return False
    if re.fullmatch(r"[-+]?|.*\d[.,eE][-+]?", last_row[-1]):
        return True
    # With a fixed number of decimals, a shorter last number has lost digits.
    lengths = [len(re.sub(r"^[-+]?\d*", "", cell)) for cell in (*cells, last_row[-1])]
    return len(cells) > 20 and min(lengths[:-1]) > lengths[-1]
