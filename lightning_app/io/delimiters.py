"""The delimiter of a text table, and tables that are stored with one row for each channel."""

import csv
import re
from collections.abc import Iterable, Sequence
from itertools import zip_longest

WHITESPACE = " "
"""As a delimiter, any run of spaces."""

DELIMITERS = (";", "\t", "|", ",")
"""In order of precedence: a comma beside another of these is a decimal separator."""

_SINGLE_COLUMN = ";"
_NUMBER = r"[-+]?\d+(?:[.,]\d*)?(?:[eE][-+]?\d+)?"
_MIN_TRANSPOSED_LENGTH = 200


def split_lines(lines: Iterable[str], delimiter: str) -> list[list[str]]:
    """Return the stripped cells of each of ``lines``."""
    return [
        [cell.strip() for cell in row]
        for line in lines
        for row in csv.reader(
            [line.strip() if delimiter == WHITESPACE else line],
            delimiter=delimiter,
            skipinitialspace=True,
        )
    ]


def find_delimiter(sample_lines: Sequence[str], head_lines: Sequence[str]) -> str:
    """Return the delimiter of a table.

    Args:
        sample_lines: Lines that are mostly rows of data, with no blank ones.
        head_lines: The first lines of the file, with any header.
    """
    lines = [re.sub(r'"[^"]*"', "_", line).replace(",\t", ",").rstrip() for line in sample_lines]

    def is_usual(pattern: str) -> bool:
        return sum(bool(re.search(pattern, line)) for line in lines) > len(lines) / 2

    for delimiter in DELIMITERS[:-1]:
        if is_usual(re.escape(delimiter)):
            return delimiter
    if is_usual(rf"^\s*{_NUMBER}(?: +{_NUMBER})+$") and not is_usual(r"\d \d{3},\d"):
        return WHITESPACE
    if is_usual(rf"^\s*{_NUMBER}$"):
        return "," if _are_integer_pairs(head_lines) else _SINGLE_COLUMN
    if is_usual(","):
        return ","
    return WHITESPACE if is_usual(r"\S +\S") else _SINGLE_COLUMN


def _are_integer_pairs(lines: Sequence[str]) -> bool:
    """Return whether lines such as ``2056,2062`` are two integers, and not one decimal number."""
    lines = [line.strip() for line in lines if line.strip()]
    numbers = [line for line in lines if re.fullmatch(_NUMBER, line)]
    pairs = [match.groups() for line in numbers if (match := re.fullmatch(r"(.*),(\d+)", line))]
    if len(pairs) < 0.98 * len(numbers) or not pairs:
        return False
    wholes, fractions = map(set, zip(*pairs, strict=True))
    if any(re.match(r"0\d", whole) for whole in wholes):
        return True
    if "-0" in wholes or any(re.match(r"0\d", fraction) for fraction in fractions):
        return False
    header_lines = lines[: lines.index(numbers[0])]
    if not header_lines or "," in header_lines[-1]:
        return True
    # A number that crosses an integer has fractions such as 03, unless it is coarsely rounded.
    is_rounded = all(float(f"0.{fraction}") * 8 % 1 == 0 for fraction in fractions) or (
        len(fractions) > 2 and max(map(len, fractions)) == 1
    )
    return len(wholes) > 1 and not is_rounded


def transpose_rows(lines: Sequence[str], delimiter: str) -> str | None:
    """Return ``lines`` as tab-separated columns if each is a long run of samples, or else None."""
    long_lines = [line for line in lines if line.count(delimiter) >= _MIN_TRANSPOSED_LENGTH]
    if not long_lines or long_lines[0].count(delimiter) < 4 * len(long_lines):
        return None
    rows = split_lines(long_lines, delimiter)
    is_numeric = all(re.fullmatch(_NUMBER, cell) for row in rows for cell in row[1:20])
    is_numbered_header = rows[0][1:4] in (["1", "2", "3"], ["0", "1", "2"]) and len(rows) > 16
    has_row_times = any(re.search(r"\d[:/-]\d", row[0]) for row in rows)
    if not is_numeric or is_numbered_header or has_row_times or len(rows[0]) < 4 * len(rows):
        return None
    title_lines = lines[: lines.index(long_lines[0])]
    return "\n".join([*title_lines, *map("\t".join, zip_longest(*rows, fillvalue=""))]) + "\n"
