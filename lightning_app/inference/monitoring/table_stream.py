"""Parses a text table that arrives in pieces, such as a growing file or standard input."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import BinaryIO

from faultshift.core.errors import InputError
from faultshift.core.recording import Modality
from faultshift.inference.monitoring.rows import RowBlock
from faultshift.io.names import ChannelSelection, parse_channel_selection
from faultshift.io.process_rows import read_process_rows
from faultshift.io.reader import read_recording

_FIRST_CONTEXT_LINES, _LAST_CONTEXT_LINES = 4, 16
_MAX_CONTEXT_BYTES = 2**18
_HEAD_LINE_COUNTS = (64, 16, 4, 2)
_MAX_REJECTED_LINES = 100


class LongTableError(InputError):
    """The table has a row for each tag and time, so it cannot be divided at any line."""


def read_table_block(path: Path, variables: Sequence[str], encoding: str | None) -> RowBlock:
    """Return ``variables`` of the complete table at ``path``, in any format and layout."""
    rows = read_process_rows(path, variables, encoding)
    if rows.is_long:  # tags that are logged on change need a grid of times
        recording = read_recording(
            path, None, variables, encoding, modality=Modality.PROCESS, keep_unusable=True
        )
        return replace(RowBlock.from_recording(recording), notes=recording.notes)
    return RowBlock.from_process_rows(rows)


@dataclass
class TableStream:
    """Turns complete lines into rows.

    Each piece is parsed after the header and a few earlier lines, which settle what a short piece
    leaves ambiguous: the decimal separator, the time column, and the order of day and month.

    Attributes:
        variables: The columns to return.
        encoding: The encoding of the text; None detects it.
        header: The lines before the first row of data, once they are known.
        context: The first and the latest lines of data.
        line_count: The lines of data so far.
        last_seconds: The time of the latest row.
    """

    variables: ChannelSelection
    encoding: str | None = None
    header: bytes | None = None
    context: bytes = b""
    line_count: int = 0
    last_seconds: float | None = None
    _rejections: list[str] = field(default_factory=list)

    def resume_file(self, file: BinaryIO, header_size: int, offset: int, line_count: int) -> None:
        """Continue at ``offset`` of ``file``, after its header and ``line_count`` lines of data."""
        file.seek(0)
        self.header, self.line_count = file.read(header_size), line_count
        first = [file.readline() for _ in range(min(line_count, _FIRST_CONTEXT_LINES))]
        start = max(file.tell(), offset - _MAX_CONTEXT_BYTES)
        is_partial = start > file.tell()
        file.seek(start)
        later = file.read(max(0, offset - start)).splitlines(keepends=True)[is_partial:]
        self.context = b"".join(first + later[-_LAST_CONTEXT_LINES:])

    def parse_text(self, text: bytes) -> Iterator[RowBlock]:
        """Yield the rows in ``text``. A line that cannot be read is skipped, with a note.

        Raises:
            InputError: If the first ``text`` has no header and rows with the variables. The
                stream is then unchanged.
        """
        lines = text.splitlines(keepends=True)
        if self.header is None:
            try:
                rows = read_process_rows(text, self.variables, self.encoding)
            except InputError as error:
                header_count = self._count_header_lines(lines, error)
                self.header, lines = b"".join(lines[:header_count]), lines[header_count:]
            else:
                if rows.is_long:
                    raise LongTableError(
                        "it has a row for each tag and time, and is read only as a complete file. "
                        "Stream a column for each variable."
                    )
                self.header = b"".join(lines[: rows.header_line_count])
                block = RowBlock.from_process_rows(rows)
                self._record_lines(lines[rows.header_line_count :], block)
                yield block
                return
        self._rejections = []
        yield from self._parse_lines(lines)

    def _count_header_lines(self, lines: list[bytes], error: InputError) -> int:
        """Find the header from the first lines, in case a later one is the cause of ``error``."""
        for count in _HEAD_LINE_COUNTS:
            try:
                head = b"".join(lines[:count])
                return read_process_rows(head, self.variables, self.encoding).header_line_count
            except InputError:
                continue
        raise InputError(str(error).removeprefix("the input: ")) from error

    def _parse_lines(self, lines: list[bytes]) -> Iterator[RowBlock]:
        """Bisect ``lines`` until each part can be read, or is one line."""
        context_count = len(self.context.splitlines())
        try:
            text = b"".join([self.header or b"", self.context, *lines])
            rows = read_process_rows(text, self.variables, self.encoding)
        except InputError as error:
            if len(self._rejections) >= _MAX_REJECTED_LINES:
                raise InputError(f"most rows cannot be read. {self._rejections[0]}") from error
            if len(lines) > 1:
                yield from self._parse_lines(lines[: len(lines) // 2])
                yield from self._parse_lines(lines[len(lines) // 2 :])
            elif lines:
                shown = lines[0].decode(errors="backslashreplace").strip()[:60]
                self._rejections.append(f"Row {self.line_count} cannot be read: {shown!r}.")
                self.line_count += 1
                yield RowBlock.create_empty(
                    len(parse_channel_selection(self.variables)), (self._rejections[-1],)
                )
            return
        block = RowBlock.from_process_rows(rows)
        assert block.row_indices is not None
        is_new = block.row_indices >= context_count
        row_indices = block.row_indices + self.line_count - context_count
        if block.times and self.last_seconds is not None and not is_new.all():
            shift = _get_last_seconds(block.select_rows(~is_new)) - self.last_seconds
            block = replace(block, clock_shift_seconds=shift)
        self._record_lines(lines, block)
        yield replace(block, row_indices=row_indices).select_rows(is_new)

    def _record_lines(self, lines: list[bytes], block: RowBlock) -> None:
        self.line_count += len(lines)
        self.last_seconds = block.times and _get_last_seconds(block)
        all_lines = self.context.splitlines(keepends=True) + lines
        first, later = all_lines[:_FIRST_CONTEXT_LINES], all_lines[_FIRST_CONTEXT_LINES:]
        self.context = b"".join(first + later[-_LAST_CONTEXT_LINES:])


def _get_last_seconds(block: RowBlock) -> float:
    """Return the time of the last line of ``block``, whose rows are sorted by time."""
    assert block.times
    assert block.row_indices is not None
    return float(block.times.seconds[block.row_indices.argmax()])
