"""``monitor --state``: one JSON file, replaced atomically, with the lines that remain to print."""

import base64
import io
import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from faultshift.core.atomic import remove_temporary_files, write_atomically
from faultshift.core.errors import FaultshiftError
from faultshift.core.hashing import compute_hash

_FORMAT = 1
# The count of printed lines has a fixed offset and width, so that one small write updates it.
_PREFIX, _COUNT_WIDTH = b'{"printed": ', 9


class StateFile:
    """Stores a monitor's state together with the alarm lines that this state has produced.

    A line is stored before it is printed, and counted as it is printed. After a crash, the lines
    that were not counted are printed first. The count is negative while a line is being printed.

    Args:
        path: The file.
        model_hash: Identifies the model. The state of another model is rejected.

    Attributes:
        interrupted_line: After ``read_state``, the line that was being printed when the previous
            process was killed, which may or may not have reached the output.
    """

    def __init__(self, path: Path, model_hash: str) -> None:
        self.path, self.model_hash = path, model_hash
        self._lines: list[str] = []
        self._printed_count = 0
        self.interrupted_line: str | None = None

    @contextmanager
    def hold_lock(self) -> Iterator[None]:
        """Exclude other monitors within the block. The lock ends with a process that is killed."""
        file_lock = FileLock(self.path.with_name(f".{self.path.name}.lock"), blocking=False)
        try:
            file_lock.acquire()
        except Timeout as error:
            raise FaultshiftError(
                f"{self.path} is in use by another monitor. Stop it, or give another --state."
            ) from error
        try:
            remove_temporary_files(self.path.parent, self.path.name)
            yield
        finally:
            file_lock.release()

    def read_state(self) -> dict[str, Any] | None:
        """Return the stored state, or None if the file is absent or empty."""
        if not self.path.exists() or not (text := self.path.read_bytes()):
            return None
        try:
            stored = json.loads(text)
            version, model_hash, content = stored["format"], stored["model"], stored["content"]
            if version == _FORMAT and (
                not text.startswith(_PREFIX) or compute_hash(content) != stored["checksum"]
            ):
                raise ValueError("the checksum is wrong")
            printed_count = int(stored["printed"])
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise FaultshiftError(
                f"{self.path} is not a monitor's state, or is corrupt. It was not changed. Give "
                "another --state, or delete the file to start again."
            ) from error
        if version != _FORMAT:
            raise FaultshiftError(
                f"{self.path}: its format is {version!r}, not {_FORMAT}. Upgrade faultshift."
            )
        if model_hash != self.model_hash:
            raise FaultshiftError(
                f"{self.path} is the state of another model. Give each --model its own --state."
            )
        self._lines, self._printed_count = content["lines"], abs(printed_count)
        if -len(self._lines) <= printed_count < 0:
            self.interrupted_line = self._lines[self._printed_count - 1]
        return _decode_arrays(content["state"])

    def write_state(self, state: dict[str, Any], lines: list[str]) -> None:
        """Store ``state``, of plain values and arrays, and ``lines`` as not yet printed."""
        content = {"lines": lines, "state": _encode_arrays(state)}
        stored = {"format": _FORMAT, "model": self.model_hash, "checksum": compute_hash(content)}
        body = json.dumps(stored | {"content": content}).removeprefix("{")
        with write_atomically(self.path) as temporary_path, temporary_path.open("wb") as file:
            file.write(_PREFIX + f"{0:{_COUNT_WIDTH}}, {body}\n".encode())
            file.flush()
            os.fsync(file.fileno())
        self._lines, self._printed_count = lines, 0

    def print_pending_lines(self, print_line: Callable[[str], None]) -> None:
        """Pass each stored line that has not been printed to ``print_line``."""
        if self._printed_count >= len(self._lines):
            return
        with self.path.open("r+b", buffering=0) as file:
            for line in self._lines[self._printed_count :]:
                # Counted first: a reader may kill this process the moment that it sees the line.
                _write_count(file, -(self._printed_count + 1))
                try:
                    print_line(line)
                except BaseException:
                    _write_count(file, self._printed_count)
                    raise
                self._printed_count += 1
                _write_count(file, self._printed_count)


def _write_count(file: io.FileIO, count: int) -> None:
    file.seek(len(_PREFIX))
    file.write(f"{count:{_COUNT_WIDTH}}".encode())


def _encode_arrays(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        np.save(buffer := io.BytesIO(), value, allow_pickle=False)
        return ["npy", base64.b64encode(buffer.getvalue()).decode()]
    if isinstance(value, dict):
        return {key: _encode_arrays(item) for key, item in value.items()}
    return value


def _decode_arrays(value: Any) -> Any:
    match value:
        case ["npy", str(text)]:
            return np.load(io.BytesIO(base64.b64decode(text)), allow_pickle=False)
        case dict():
            return {key: _decode_arrays(item) for key, item in value.items()}
    return value
