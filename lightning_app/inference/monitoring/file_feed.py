"""Polls files and directories, and passes new files and appended rows to a monitor."""

import hashlib
import os
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, BinaryIO

from faultshift.core.errors import USER_ERRORS, FaultshiftError, format_error
from faultshift.inference.monitoring.monitor import Monitor, MonitorOutput
from faultshift.inference.monitoring.process_monitor import ProcessMonitor
from faultshift.inference.monitoring.table_stream import LongTableError, TableStream
from faultshift.inference.monitoring.vibration_monitor import VibrationMonitor
from faultshift.io.directories import list_files, sort_by_time
from faultshift.io.formats import is_text_file
from faultshift.io.limits import add_source_name

BLOCK_BYTES = 2**23
SETTLE_SECONDS = 2.0
"""A file that is read whole must have been unchanged for this long."""

INCOMPLETE_TIMEOUT_SECONDS = 60.0
"""And for this long if it is unreadable, or shorter than the model's snapshots."""

_FINGERPRINT_BYTES = 4096


@dataclass
class FileCursor:
    """How much of a file has been scored.

    Attributes:
        signature: Its size and modification time when it was last examined to its end.
        offset: The bytes that have been scored.
        fingerprint: A hash of the first and last of those, which shows if the file was replaced.
        sample_count: The lines of data, or snapshots, among them.
        header_size: The bytes of a text table's header.
        last_seconds: The time of its last row.
    """

    signature: list[int] | None = None
    offset: int = 0
    fingerprint: str = ""
    sample_count: int = 0
    header_size: int | None = None
    last_seconds: float | None = None


class FileFeed:
    """Finds new files and appended rows, and passes them to a monitor in order.

    Args:
        monitor: The monitor.
        paths: Files, and directories whose files are read in time order.
        is_live: Whether a file may still be written, so that its unfinished end waits for a
            later poll.
        excluded_paths: The monitor's own outputs.
        report_note: Receives a message on a file that is skipped or is waited for.
        report_error: Receives the message on a file that cannot be read.
    """

    def __init__(
        self,
        monitor: Monitor,
        paths: Sequence[Path],
        *,
        is_live: bool,
        excluded_paths: Collection[Path],
        report_note: Callable[[str], None],
        report_error: Callable[[str], None],
    ) -> None:
        self.monitor, self.paths, self.is_live = monitor, paths, is_live
        self._excluded_keys = set(map(_get_key, excluded_paths))
        self._report_note, self._report_error = report_note, report_error
        self._cursors: dict[str, FileCursor] = {}
        self._failed_signatures: dict[str, list[int]] = {}
        self._first_seen: dict[str, tuple[list[int], float]] = {}
        self.is_settling = False

    def get_state(self) -> dict[str, Any]:
        """Return the cursor of each file."""
        return {key: asdict(cursor) for key, cursor in self._cursors.items()}

    def set_state(self, state: dict[str, Any]) -> None:
        """Continue from the result of ``get_state``."""
        self._cursors = {key: FileCursor(**cursor) for key, cursor in state.items()}

    def poll_paths(self) -> Iterator[list[MonitorOutput]]:
        """Score what is new. Between two of the yielded lists, the state is consistent."""
        self.is_settling = False
        for path, signature in self._find_changed_files():
            key = _get_key(path)
            try:
                is_finished = False
                if isinstance(self.monitor, ProcessMonitor) and _is_line_delimited(path):
                    with suppress(LongTableError):
                        yield from self._read_lines(self.monitor, path, signature)
                        is_finished = True
                if not is_finished:
                    if (outputs := self._read_whole(path, signature)) is None:
                        return  # later files wait too, to keep the order
                    yield outputs
            except USER_ERRORS as error:
                self._failed_signatures[key] = signature
                self._report_error(format_error(error))

    def _find_changed_files(self) -> list[tuple[Path, list[int]]]:
        changed, keys = [], set()
        excluded_names = [Path(key).name for key in self._excluded_keys]
        for root in self.paths:
            files, skip_messages = list_files(root)
            for message in skip_messages:
                if not any(name in message for name in excluded_names):
                    self._report_note(message)
            if not files and not self.is_live:
                self._report_error(f"{root}: the directory has no file of a supported format.")
            signatures = {}
            for path in files:
                keys.add(key := _get_key(path))
                try:
                    status = path.stat()
                except OSError as error:
                    self._report_error(format_error(error))
                    continue
                signature = [status.st_size, status.st_mtime_ns]
                is_read = signature == self._cursors.get(key, FileCursor()).signature
                has_failed = signature == self._failed_signatures.get(key)
                if not (is_read or has_failed or key in self._excluded_keys):
                    signatures[path] = signature
            order = sort_by_time(list(signatures), self.monitor.encoding)
            changed += [(path, signatures[path]) for path in order]
        # Forget deleted files, so that the state does not grow with a rotating directory.
        for table in (self._cursors, self._failed_signatures, self._first_seen):
            for key in [key for key in table.keys() - keys if not Path(key).exists()]:
                del table[key]
        return changed

    def _get_cursor(self, path: Path, file: BinaryIO) -> FileCursor:
        """Return the file's cursor, or a new one if the bytes that it covers have changed."""
        cursor = self._cursors.get(_get_key(path), FileCursor())
        is_valid = cursor.fingerprint == _compute_fingerprint(file, cursor.offset)
        return cursor if is_valid else FileCursor()

    def _get_age(self, path: Path, signature: list[int]) -> float:
        """Return for how many seconds the file has been unchanged, even if its clock is ahead."""
        seen = self._first_seen.get(key := _get_key(path))
        if not seen or seen[0] != signature:
            seen = self._first_seen[key] = signature, time.monotonic()
        return max(time.time() - signature[1] / 1e9, time.monotonic() - seen[1])

    def _read_lines(
        self, monitor: ProcessMonitor, path: Path, signature: list[int]
    ) -> Iterator[list[MonitorOutput]]:
        key = _get_key(path)
        with path.open("rb") as file, add_source_name(path):
            cursor = self._get_cursor(path, file)
            is_replaced = key in self._cursors and not cursor.offset
            is_shorter = is_replaced and signature[0] < self._cursors[key].offset
            if is_shorter and self._get_age(path, signature) < SETTLE_SECONDS:
                self.is_settling = True  # it may be half rewritten, and yet regain its rows
                return
            stream = TableStream(monitor.scorer.variables, monitor.encoding)
            if cursor.header_size is not None:
                stream.resume_file(file, cursor.header_size, cursor.offset, cursor.sample_count)
                stream.last_seconds = cursor.last_seconds
            file.seek(cursor.offset)
            while text := file.read(BLOCK_BYTES) + file.readline():
                if self.is_live:
                    text = text[: text.rfind(b"\n") + 1]
                    if text.count(b"\n") < (1 if cursor.offset else 2):
                        break
                state, blocks = monitor.get_state(), stream.parse_text(text)
                try:
                    outputs = monitor.score_blocks(blocks, str(path), not cursor.offset)
                except USER_ERRORS:  # the outputs so far are lost, so their rows must score again
                    monitor.set_state(state)
                    raise
                offset = cursor.offset + len(text)
                cursor = self._cursors[key] = FileCursor(
                    offset=offset,
                    fingerprint=_compute_fingerprint(file, offset),
                    sample_count=stream.line_count,
                    header_size=len(stream.header or b""),
                    last_seconds=stream.last_seconds,
                )
                yield outputs
                file.seek(offset)
            else:
                if not cursor.offset and not self.is_live:
                    raise FaultshiftError(f"{path}: the file is empty.")
            cursor.signature = signature

    def _read_whole(self, path: Path, signature: list[int]) -> list[MonitorOutput] | None:
        """Score a file that is usable only when complete. Return None to wait for it."""
        age = self._get_age(path, signature) if self.is_live else float("inf")
        if age < SETTLE_SECONDS:
            self.is_settling = True
            return None
        with path.open("rb") as file:
            cursor = self._get_cursor(path, file)
            fingerprint = _compute_fingerprint(file, signature[0])
        monitor, may_wait = self.monitor, age < INCOMPLETE_TIMEOUT_SECONDS
        state, outputs = monitor.get_state(), []
        try:
            if isinstance(monitor, VibrationMonitor) and cursor.offset != signature[0]:
                outputs = list(monitor.score_file(path, cursor.sample_count, may_wait))
            elif cursor.offset != signature[0] or not signature[0]:
                outputs = list(monitor.score_file(path))
            status = path.stat()
            if self.is_live and [status.st_size, status.st_mtime_ns] != signature:
                monitor.set_state(state)
                return None
        except USER_ERRORS as error:
            monitor.set_state(state)
            if not may_wait:
                raise
            self._report_note(f"Waiting for a file that may be incomplete. {format_error(error)}")
            return None
        sample_count = cursor.sample_count + len(outputs)
        self._cursors[_get_key(path)] = FileCursor(
            signature, signature[0], fingerprint, sample_count
        )
        return outputs


def _get_key(path: Path) -> str:
    return os.path.abspath(path)  # noqa: PTH100  (resolve() would cost a system call for each part)


def _is_line_delimited(path: Path) -> bool:
    """Return whether ``path`` is text that can be divided at newline bytes."""
    if not is_text_file(path) or path.suffix.lower() == ".gz":
        return False
    with path.open("rb") as file:
        head = file.read(_FINGERPRINT_BYTES)
    return b"\0" not in head and (b"\n" in head or b"\r" not in head.rstrip())


def _compute_fingerprint(file: BinaryIO, size: int) -> str:
    digest = hashlib.sha256()
    for start in (0, max(0, size - _FINGERPRINT_BYTES)):
        file.seek(start)
        digest.update(file.read(min(size, _FINGERPRINT_BYTES)))
    return digest.hexdigest()[:16]
