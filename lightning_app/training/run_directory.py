"""A separate directory for each run."""

import glob
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from faultshift.core.atomic import remove_temporary_files


def create_run_directory(root: Path, name: str) -> Path:
    """Create ``root/name-N`` with the lowest free N. Concurrent runs get different directories."""
    root.mkdir(parents=True, exist_ok=True)
    index = 0
    while True:
        with suppress(FileExistsError):
            (directory := root / f"{name}-{index}").mkdir()
            return directory
        index += 1


@contextmanager
def lock_run_directory(root: Path, name: str, config_hash: str) -> Iterator[Path]:
    """Yield the directory of an interrupted run with this ``config_hash``, or else a new one.

    A lock is released when its process dies, which tells an interrupted run from a live one.
    """
    marker_name = f".unfinished-{config_hash}"
    for marker in [*sorted(root.glob(f"{glob.escape(name)}-*/{marker_name}")), None]:
        directory = marker.parent if marker else create_run_directory(root, name)
        with ExitStack() as stack:
            try:
                stack.enter_context(FileLock(root / ".locks" / directory.name, blocking=not marker))
            except Timeout:
                continue
            if marker and not marker.exists():  # it has just finished
                continue
            remove_temporary_files(directory)
            (directory / marker_name).touch()
            yield directory
            (directory / marker_name).unlink()
            return
