"""Where the data of a text table starts, and which line names its columns."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from faultshift.core.errors import InputError
from faultshift.io.delimiters import DELIMITERS, WHITESPACE, split_lines
from faultshift.io.names import clean_name, format_names, normalize_name
from faultshift.io.row_pattern import (
    MISSING_CELL,
    TIME_CELL,
    RowPattern,
    is_value,
    measure_width,
)
from faultshift.io.time_units import SECONDS_PER_UNIT, is_time_name

_COMMENT_MARKER = re.compile(r"^(?:#+|//|%+ ) *(?:(?i:columns|fields|channels): +)?")
_UNIT = re.compile(
    r"[\[(].*[\])]|.*[/°%²].*|-|[mkμu]?(?:g|v|a|w|m|n|pa|bar|hz)|volts?|psi|rpm|deg.?[cf]?"
    rf"|counts?|lsb|unit|{'|'.join(SECONDS_PER_UNIT)}"
)
_ROW_LABEL = re.compile(r"legend|channels?|names?|columns?|title|.*:")
_OPTIONAL_COLUMN = re.compile(r"(?:comment|note|remark|event|marker)s?")
_BANNER = re.compile(r"(?i:.* (?:ready|started|initiali[sz]ed|connected))[.!]*")
_MAX_PREAMBLE_ROWS = 16


class NoHeaderError(InputError):
    """No line has the required column names."""


@dataclass(frozen=True)
class Header:
    """The lines above a table's data.

    Attributes:
        names: The name of each column; blank if it has none.
        line_count: The number of lines before the first row of data.
        units: By column name, from a row of units.
        settings: Lines such as ``Increment 1e-4``, from values that stand under surplus names.
        notes: Sentences on rows of numbers that were skipped.
    """

    names: list[str]
    line_count: int
    units: dict[str, str] = field(default_factory=dict)
    settings: str = ""
    notes: tuple[str, ...] = ()


def _is_numbering(cells: Sequence[str], min_count: int) -> bool:
    """Return whether ``cells`` count up from 0 or 1, as the names of channels may."""
    numberings = ([str(first + index) for index in range(len(cells))] for first in (0, 1))
    return len(cells) >= min_count and list(cells) in numberings


def find_named_header(lines: Sequence[str], required_names: Collection[str]) -> tuple[str, Header]:
    """Return the delimiter and the header of a table that has the columns ``required_names``."""
    candidates = []
    for index, line in enumerate(map(str.rstrip, lines)):
        if all(name in normalize_name(line) for name in required_names):
            for delimiter in DELIMITERS:
                names = list(map(clean_name, split_lines([line], delimiter)[0]))
                # An instrument's header may have a setting such as ``Path,C:\data``.
                is_setting = len(names) > 1 and re.search(r"\\|^/|:/|/.*[/.]", names[1])
                if set(required_names) <= set(map(normalize_name, names)) and not is_setting:
                    candidates.append((delimiter, Header(names, index + 1)))
    if not candidates:
        raise NoHeaderError(f"no header row has the column {' and '.join(required_names)}.")
    return max(candidates[: len(DELIMITERS)], key=lambda candidate: len(candidate[1].names))


def find_header(lines: Sequence[str], delimiter: str, pattern: RowPattern) -> Header:
    """Return the header among the first ``lines``. Without one, the columns are 0, 1, …."""
    start = _find_data_start(lines, delimiter, pattern)
    rows = split_lines(lines[: start + 1], delimiter)
    numbers = [str(index) for index in range(max(pattern.cell_count, len(rows[start])))]
    if start == 0 and (
        rows[0] == numbers or _is_numbering(rows[0][not rows[0][0] :], 2) or rows[0] == ["", "0"]
    ):
        return Header(rows[0], 1)  # as pandas names the columns of an array
    candidates = [
        (index, names)
        for index in range(start)
        if (names := _split_names(lines[index], delimiter, pattern, rows[start]))
    ]
    if not candidates:
        return Header(numbers, start, notes=_describe_skipped_rows(rows, 0, pattern))
    index, names = max(candidates, key=lambda item: (*_score_names(item[1], pattern), item[0]))
    rows_between = [row for row in rows[index + 1 : start] if any(row)]
    next_row = rows_between[0] if rows_between else []
    settings = list(zip(names, next_row, strict=False))[pattern.width :]
    settings = [pair for pair in settings if is_value(pair[1])]
    is_shifted = not settings and _has_row_label(names, pattern, rows_between)
    names = names[is_shifted:]
    unit_rows = [row[is_shifted:] for row in rows_between if _is_unit_row(row[is_shifted:])]
    units = zip(names, (unit_rows or [[]])[0], strict=False)
    return Header(
        names,
        start,
        {name: unit for name, cell in units if (unit := clean_name(cell).strip("[]()-"))},
        "\n".join(map(" ".join, settings)),
        _describe_skipped_rows(rows, index + 1, pattern),
    )


def _describe_skipped_rows(
    rows: Sequence[Sequence[str]], first: int, pattern: RowPattern
) -> tuple[str, ...]:
    """Return a note on the ``rows`` from index ``first`` that are data but for the key cell.

    A key with no digit, such as ``Sensitivity``, is the caption of a setting.
    """
    numbers = [
        str(number)
        for number, row in enumerate(rows[first:], first + 1)
        if len(row) == pattern.cell_count
        and re.fullmatch(r"|.*\d.*", key := row[pattern.key_index])
        and not is_value(key)
        and sum(map(is_value, row)) >= max(1, pattern.value_count - 1)
    ]
    note = f"Left out for no number in column {pattern.key_index + 1}: row {format_names(numbers)}."
    return (note,) if numbers else ()


def _find_data_start(lines: Sequence[str], delimiter: str, pattern: RowPattern) -> int:
    """Skip numeric lines of the preamble, which a line of names or a caption follows."""
    start, candidate, row_count, text_rows = None, None, 0, list[list[str]]()
    for index, line in enumerate(lines):
        row = split_lines([line], delimiter)[0]
        if pattern.starts_data(row):
            if candidate is None:
                start = candidate = index
            if (row_count := row_count + 1) > _MAX_PREAMBLE_ROWS:
                break
        elif any(row) and not any(map(is_value, row)):
            words = {cell for cell in row if cell and not MISSING_CELL.fullmatch(cell)}
            is_names = len(words) > max(1, pattern.width / 2)
            if words and row not in text_rows and (is_names or row_count == 1):
                candidate, row_count = None, 0
            text_rows.append(row)
    if start is None:
        raise InputError("it has no complete rows of numbers.")
    return start


def _split_names(
    line: str, delimiter: str, pattern: RowPattern, first_row: Sequence[str]
) -> list[str] | None:
    """Return the column names in ``line``, or None if it is a title or a setting."""
    text = _COMMENT_MARKER.sub("", line.lstrip(" ")) if line.strip() else ""
    names = split_lines([text], delimiter)[0]
    is_marked = text != line or any(map(is_time_name, text.split()[:1]))
    if (delimiter == WHITESPACE or len(names) == 1) and _BANNER.fullmatch(text.strip()):
        return None
    if delimiter == WHITESPACE or (is_marked and len(names) == 1 < pattern.width):
        has_split_time = delimiter == WHITESPACE and all(
            map(TIME_CELL.search, [*first_row, ""][:2])
        )
        for spelling in _iterate_spellings(text, line):
            if len(spelling) == pattern.width:
                names = spelling
                break
            if has_split_time and len(spelling) == pattern.width - 1:
                names = ["date", "time", *spelling[1:]]
                break
        else:
            return None
    names = list(map(clean_name, names))
    filled = list(filter(None, names))
    if 2 * len(set(filled)) <= pattern.width and not any(map(is_time_name, filled[1:])):
        return None
    has_values = len(filled) > 1 and all(map(is_value, filled[1:]))
    has_values &= not _is_numbering(filled[1:], 2)
    is_setting = has_values and not (is_time_name(filled[0]) and not TIME_CELL.search(filled[1]))
    is_sentence = re.search(r": |=", filled[0]) or (filled[0][-1] == ":" and len(filled) < 3)
    return None if is_setting or is_sentence else names


def _iterate_spellings(text: str, line: str) -> Iterator[list[str]]:
    """Yield the ways to split names that are separated by spaces, and may contain spaces."""
    text = text.strip()
    yield split_lines([re.sub(r'(\S+ +[(\[][^)\]]*[)\]])(?![^"]*"(?: |$))', r'"\1"', text)], " ")[0]
    for separator in (r"\s{2,}|\t", r"(?<=[)\]]) +", r"\s*[,;]\s*"):
        yield re.split(separator, text)
    if line.split()[:1] == ["#"] and text[:1].isalpha() and "  " in line:
        yield line.split()  # the first column is called "#"


def _is_unit_row(row: Sequence[str]) -> bool:
    filled = [normalize_name(cell) for cell in row if cell and not is_value(cell)]
    return 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in filled) >= max(1, len(filled))


def _score_names(names: Sequence[str], pattern: RowPattern) -> tuple[bool, bool, int]:
    """Rank a line as the header: by a time name over a clock, as no units, and by its names."""
    filled = list(filter(None, names))
    name_count = len(set(filled[-pattern.width :]))
    has_clock_name = any(is_time_name(names[i]) for i in pattern.clock_indices if i < len(names))
    has_clock_name &= 2 * name_count > pattern.width and not any(map(TIME_CELL.search, filled))
    return has_clock_name, has_clock_name or not _is_unit_row(names), name_count


def _has_row_label(
    names: Sequence[str], pattern: RowPattern, rows_between: Sequence[Sequence[str]]
) -> bool:
    """Return whether the first of ``names`` is a caption that stands over no column."""
    width = measure_width(names)
    if width <= pattern.width or any(map(is_time_name, names)):
        return False
    if _OPTIONAL_COLUMN.fullmatch(normalize_name(names[width - 1])):
        return False
    is_caption = _ROW_LABEL.fullmatch(normalize_name(names[0])) or any(
        measure_width(row) == width and not _is_unit_row(row) for row in rows_between
    )
    if width == pattern.width + 1 and is_caption and pattern.key_index == 0:
        return True
    if width > pattern.cell_count:
        raise InputError(
            f"its header has {width} names ({', '.join(names[:width][:12])}), but its rows have "
            f"{pattern.cell_count} cells. Give each column one name."
        )
    return False
