"""Size limits on input files, and the translation of a library's exceptions into messages."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import ZipFile

from faultshift.core.errors import FaultshiftError, InputError

MAX_BYTES = 8e9
"""Applies to whatever is held in memory whole: a file, an archive's members, or a signal."""

MAX_CHANNELS = 4096
MAX_NESTING_DEPTH = 16
MAX_SHEET_CELLS = 50_000_000


def check_limit(actual: float, limit: float, unit: str) -> None:
    """Reject an input whose ``actual`` count of ``unit`` exceeds ``limit``."""
    if actual > limit:
        raise InputError(f"it holds over {limit:,.0f} {unit}, the limit. Split it.")


def check_archive(path: Path, archive: ZipFile) -> None:
    """Reject the ZIP ``archive`` at ``path`` if its members are too many or too large."""
    members = archive.infolist()
    with add_source_name(path):
        check_limit(len(members), 4 * MAX_CHANNELS, "members")
        check_limit(sum(member.file_size for member in members), MAX_BYTES, "bytes unpacked")


@contextmanager
def add_source_name(name: str | Path) -> Iterator[None]:
    """Start the message of an ``InputError`` with ``name``, unless it does already."""
    try:
        yield
    except InputError as error:
        if not str(error).startswith(f"{name}:"):
            error.args = (f"{name}: {error}",)
        raise


@contextmanager
def translate_errors(path: Path, format_name: str) -> Iterator[None]:
    """Turn the exceptions of the library that parses ``path`` into one ``InputError``.

    Libraries raise many exception types, depending on where a file is corrupt.

    Args:
        path: The file, which must exist and not be empty.
        format_name: The name of its format in the message.
    """
    with add_source_name(path):
        if path.exists() and not path.is_file():
            raise InputError("not a file.")
        with path.open("rb") as file:
            if not file.read(1):
                raise InputError("the file is empty.")
        try:
            yield
        except FaultshiftError, MemoryError:
            raise
        except Exception as error:
            cause = " ".join(str(error).split())[:160] or type(error).__name__
            raise InputError(
                f"not a complete {format_name} file ({cause}). Copy or export it again."
            ) from error
