"""Atomic file writes: a reader sees the previous file or the complete new one."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which is renamed to ``path`` if the block raises no exception."""
    temporary_path = path.with_name(f".{uuid4().hex}.{path.name}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield temporary_path
        temporary_path.replace(path)
    except OSError as error:
        if error.strerror and error.filename in (None, str(temporary_path)):
            error.filename = str(path)
        raise
    finally:
        with suppress(OSError):
            temporary_path.unlink()


def remove_temporary_files(directory: Path, name: str = "*") -> None:
    """Delete the temporary files for ``name`` that killed processes left in ``directory``.

    The caller must hold a lock that excludes live writers.
    """
    for temporary_path in directory.glob(f".*.{name}.part"):
        temporary_path.unlink()


def write_text(path: Path, text: str) -> None:
    """Write ``text`` to ``path`` atomically, as UTF-8."""
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8", newline="")
