"""Text tables, parsed in blocks of rows."""

import csv
import io
import re
import warnings
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd

from faultshift.core.errors import InputError
from faultshift.io.delimiters import WHITESPACE, find_delimiter, split_lines, transpose_rows
from faultshift.io.encoding import find_encoding
from faultshift.io.footer import count_footer_lines, is_last_row_truncated
from faultshift.io.header import Header, find_header, find_named_header
from faultshift.io.limits import MAX_CHANNELS, check_limit
from faultshift.io.lvm import SEGMENT_HEADER_LINE, find_lvm_header
from faultshift.io.numbers import find_decimal_separator
from faultshift.io.row_pattern import RowPattern, find_row_pattern
from faultshift.io.stated_rates import parse_title_rate
from faultshift.io.table import Table, make_names_unique
from faultshift.io.time_units import is_time_name
from faultshift.io.timestamps import has_time_text

_BLOCK_CHARACTERS = 2**23
_HEAD_CHARACTERS = 2**16
_HEAD_LINES = 1000
_SAMPLE_LINES = 60
_TAIL_LINES = 101
_COMMENT_LINE = re.compile(r"^# .*$", re.MULTILINE)


@dataclass(frozen=True)
class _Layout:
    delimiter: str
    header: Header
    pattern: RowPattern | None = None  # None for a list, whose cells all stay text
    decimal_separator: str | None = None
    rate_hz: float | None = None
    is_lvm: bool = False

    @property
    def cell_count(self) -> int:
        return max(len(self.header.names), self.pattern.cell_count if self.pattern else 0)


def iterate_text_tables(
    file: io.BufferedIOBase,
    encoding: str | None,
    required_names: Collection[str] = (),
    stride: int = 1,
    whole_path: Path | None = None,
) -> Iterator[Table]:
    """Yield every ``stride``-th block of the table in ``file``.

    Args:
        file: A seekable binary file.
        encoding: Its encoding; None detects it.
        required_names: Lower-case names that identify the header. All cells are then text.
        stride: 1 reads all the blocks.
        whole_path: The path of an uncompressed ``file`` that may be yielded as one block.
    """
    codec, notes = find_encoding(file, encoding)
    with io.TextIOWrapper(file, codec) as stream:  # type: ignore[type-var]
        blocks = _iterate_blocks(stream)
        clean_path = whole_path if codec == "utf-8-sig" else None
        for table in _parse_blocks(blocks, required_names, stride, clean_path):
            yield replace(table, notes=(*notes, *table.notes))


def _parse_blocks(
    blocks: Iterator[tuple[str, bool]],
    required_names: Collection[str],
    stride: int,
    whole_path: Path | None,
) -> Iterator[Table]:
    notes = []
    first_text, is_last = next(blocks)
    if is_last and not required_names and (transposed := _transpose_text(first_text)):
        first_text = transposed
        notes.append("Each row was read as one channel.")
    layout = _find_layout(first_text, required_names)
    notes += layout.header.notes
    line_count = layout.header.line_count
    first_text, first_row = "".join(first_text.split("\n", line_count)[line_count:]), line_count + 1
    if whole_path and not is_last:
        head = _parse_rows(
            first_text[: first_text.rfind("\n", 0, _HEAD_CHARACTERS) + 1], layout, first_row
        )
        if table := _read_clean_file(whole_path, layout, head):
            yield replace(table, notes=tuple(notes))
            return
    for number, (text, is_last_block) in enumerate(chain([(first_text, is_last)], blocks)):
        if number % stride == 0:
            rows, end_notes = _trim_end(text, layout) if is_last_block else (text, [])
            table = _parse_rows(rows, layout, first_row)
            if is_last and table.cells.empty and not required_names:
                raise InputError("too short: it has no rows of data.")
            yield replace(table, notes=(*notes, *end_notes), stride=stride)
        first_row += text.count("\n")


def _read_clean_file(path: Path, layout: _Layout, head: Table) -> Table | None:
    """Return the whole table, or None unless it is like its ``head`` to the end.

    pandas parses a path about twice as fast as a buffer, and on several cores.
    """
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - _HEAD_CHARACTERS, 0))
        tail = file.read().partition(b"\n")[2]
    try:
        tail_text = tail.decode().replace("\r\n", "\n")
        if layout.is_lvm or not layout.pattern or _trim_end(tail_text, layout)[0] != tail_text:
            return None
        with warnings.catch_warnings(action="error"):  # of mixed types
            skiprows = layout.header.line_count
            cells = _call_pandas(path, layout, layout.cell_count, tail_text, skiprows=skiprows)
    except ValueError, Warning:
        return None
    if cells[0].dtype == "str" and cells[0].str.startswith("# ").any():
        return None
    cells.index += layout.header.line_count + 1
    cells = _clean_cells(cells, layout)
    text_names = [list(frame.select_dtypes(exclude="number")) for frame in (cells, head.cells)]
    return replace(head, cells=cells) if text_names[0] == text_names[1] else None


def _iterate_blocks(stream: TextIO) -> Iterator[tuple[str, bool]]:
    """Yield whole lines of text, and whether they are the last. The last block is never tiny."""
    try:
        text = stream.read(_BLOCK_CHARACTERS) + stream.readline()
        while len(next_text := stream.read(_BLOCK_CHARACTERS)) >= _BLOCK_CHARACTERS // 8:
            yield text, False
            text = next_text + stream.readline()
    except UnicodeError as error:
        raise InputError(
            f"its text is not in the encoding {stream.encoding} ({error}). Pass the right one as "
            "--encoding, or in the manifest's `encoding`."
        ) from error
    yield text + next_text, True


def _get_head_lines(text: str) -> list[str]:
    end = 0
    for _ in range(_HEAD_LINES):
        end = text.find("\n", end) + 1 or len(text)
    return text[:end].split("\n")


def _get_sample_lines(lines: list[str]) -> list[str]:
    """Return lines from the second half of ``lines``, which is past any header."""
    filled = [line for line in lines if line.strip(' \t,;|"')]
    if not filled:
        raise InputError("the file is empty.")
    return filled[len(filled) // 2 :][-_SAMPLE_LINES:]


def _transpose_text(text: str) -> str | None:
    lines = _get_head_lines(text)
    if len(lines) > _HEAD_LINES:
        return None
    longest = max(lines, key=len)[:10_000]
    return transpose_rows(lines, find_delimiter([longest.rpartition(" ")[0] or longest], []))


def _find_layout(text: str, required_names: Collection[str]) -> _Layout:
    lines = _get_head_lines(text)
    sample_lines = _get_sample_lines(lines)
    if required_names:
        delimiter, header = find_named_header(lines, required_names)
        return _Layout(delimiter, replace(header, names=make_names_unique(header.names)))
    if "\0" in sample_lines[0] and "\0" in lines[0]:
        raise InputError("not a text table. If it is UTF-16, pass --encoding utf-16-le.")
    lvm = find_lvm_header(lines)
    delimiter = lvm[0] if lvm else find_delimiter(sample_lines, lines)
    try:
        sample_rows = split_lines(sample_lines, delimiter)
        pattern = find_row_pattern(sample_rows)
        header = lvm[1] if lvm else find_header(lines, delimiter, pattern)
    except csv.Error as error:
        raise InputError(f"not a text table ({error}). Save it as CSV.") from error
    check_limit(len(header.names), MAX_CHANNELS, "columns")
    rows = [row for row in sample_rows if pattern.has_key(row)]
    cells = np.array([cell for row in rows for cell in row], object)[:, None]
    try:
        decimal_separator = find_decimal_separator(cells, delimiter)
    except InputError:  # the sample is ambiguous, but earlier rows may not be
        rows = split_lines(lines[header.line_count :], delimiter)
        cells = np.array([cell for row in rows for cell in row], object)[:, None]
        decimal_separator = find_decimal_separator(cells, delimiter)
    title = "\n".join([*(() if lvm else lines[: header.line_count]), header.settings])
    header = replace(header, names=make_names_unique(header.names))
    return _Layout(
        delimiter, header, pattern, decimal_separator, parse_title_rate(title), bool(lvm)
    )


def _trim_end(text: str, layout: _Layout) -> tuple[str, list[str]]:
    """Return ``text`` without its footer or a truncated last row, and a note on what it lost."""
    if not layout.pattern:
        return text, []
    text = text.rstrip("\0\x1a")  # as a power loss, or DOS, leaves
    lines = text[-_TAIL_LINES * 40 * layout.pattern.cell_count :].split("\n")[-_TAIL_LINES:]
    if count := count_footer_lines(lines, layout.delimiter, layout.pattern):
        first_line = " ".join(lines[-count].split())[:60]
        note = f"The lines from {first_line!r} on were left out as a footer."
    elif is_last_row_truncated(lines, layout.delimiter):
        count, note = 1, f"The last row, {lines[-1][:60]!r}, is truncated and was left out."
    else:
        return text, []
    return text[: len(text) - len("\n".join(lines[-count:]))], [note]


def _parse_rows(text: str, layout: _Layout, first_row: int) -> Table:
    header, delimiter = layout.header, layout.delimiter
    text = text.replace("\0", " ")  # padding in fixed-width exports
    if layout.is_lvm:
        text = SEGMENT_HEADER_LINE.sub("", text)
    elif layout.pattern and "#" in text:
        text = _COMMENT_LINE.sub("", text)
    first_cells = split_lines(text[:_HEAD_CHARACTERS].split("\n", 1)[:1], delimiter)[0]
    if any(first_cells[layout.cell_count :]):  # of which pandas would only warn
        raise _create_surplus_error(first_row, layout)
    try:
        column_count = max(layout.cell_count + 1, len(first_cells))  # for a trailing delimiter
        cells = _call_pandas(
            io.BytesIO(text.encode()), layout, column_count, text, low_memory=False
        )
    except pd.errors.ParserError as error:
        if match := re.search(r"in line (\d+), saw", str(error)):
            raise _create_surplus_error(first_row + int(match[1]) - 1, layout) from error
        raise InputError(f"a quotation mark is not closed ({error}). Correct it.") from error
    cells.index += first_row
    cells = _clean_cells(cells, layout)
    decimal_separator = layout.decimal_separator
    if not decimal_separator and layout.pattern:
        texts = cells.select_dtypes(exclude="number").to_numpy()
        decimal_separator = find_decimal_separator(texts, delimiter)
    return Table(
        cells,
        decimal_separator or ".",
        header.units,
        layout.rate_hz,
        header_line_count=header.line_count,
        delimiter=delimiter,
    )


def _call_pandas(
    source: Path | io.BytesIO, layout: _Layout, column_count: int, sample: str, **options: object
) -> pd.DataFrame:
    """Parse ``source``, of which ``sample`` is some text, into ``column_count`` columns."""
    return pd.read_csv(
        source,
        sep=r"\s+" if layout.delimiter == WHITESPACE else layout.delimiter,
        header=None,
        names=range(column_count),
        index_col=False,
        skip_blank_lines=False,
        skipinitialspace=not layout.pattern or f"{layout.delimiter} " in sample[:_HEAD_CHARACTERS],
        dtype=None if layout.pattern else str,
        keep_default_na=False,
        na_values=[""],
        decimal=layout.decimal_separator or ".",
        **options,
    )


def _create_surplus_error(row: int, layout: _Layout) -> InputError:
    return InputError(
        f"row {row}: it has more cells than the header's {len(layout.header.names)}. "
        f"Put quotes around a cell that holds {layout.delimiter!r}, or name every column."
    )


def _clean_cells(cells: pd.DataFrame, layout: _Layout) -> pd.DataFrame:
    """Name the columns, and drop blank rows, repeats of the header and unnamed columns."""
    header_names = layout.header.names
    for index in cells.select_dtypes(exclude=["number", "bool"]):
        texts = cells[index].astype(str)
        is_ascii = texts.str.isascii().all()
        texts = (texts if is_ascii else texts.str.normalize("NFKC")).str.strip()
        cells[index] = texts.mask(is_blank) if (is_blank := texts == "").any() else texts
    if (has_surplus := cells.iloc[:, len(header_names) :].notna().to_numpy()).any():
        raise _create_surplus_error(cells.index[has_surplus.any(axis=1).argmax()], layout)
    names = {index: name for index, name in enumerate(header_names) if name}
    if names and all(cells[index].dtype == "str" for index in names):
        is_repeat = [cells[i].str.casefold() == name.casefold() for i, name in names.items()]
        cells = cells[~np.all(is_repeat, axis=0)]
    if 0 not in names and not any(map(is_time_name, header_names)) and has_time_text(cells[0]):
        names = {0: "time", **names}  # as pandas writes an unnamed index
    cells = cells[list(names)].rename(columns=names)
    return cells.dropna(how="all") if not names or cells.iloc[:, 0].hasnans else cells
