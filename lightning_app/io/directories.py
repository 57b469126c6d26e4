"""The recordings below a directory, and their order in time."""

import calendar
import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from faultshift.io.formats import is_supported

_NON_RECORDING_PREFIXES = ("manifest", "readme", "license", "licence")
_NAME_TIME = re.compile(
    r"(?<!\d)((?:19|20)\d\d)\D?(\d\d)\D?(\d\d)(?:\D{0,2}(\d\d)\D?(\d\d)(?:\D?(\d\d))?|(?!\d))"
)
_MONTHS = [month.name[:3].lower() for month in calendar.Month]
_NAME_MONTH = re.compile(rf"(?<![a-z])({'|'.join(_MONTHS)})[a-z]*[-_ ]?((?:19|20)\d\d)(?!\d)")
_NAME_UNIX_TIME = re.compile(r"(?<!\d)(1\d{9})(?:\d{3})?(?!\d)")


def list_files(path: Path) -> tuple[list[Path], list[str]]:
    """Return the recordings below ``path`` in name order, and a message for each skipped entry.

    A ``path`` that is not a directory is returned by itself.
    """
    if not path.is_dir():
        return [path], []
    files, messages = [], []
    for entry in sorted(path.iterdir()):
        if reason := _find_skip_reason(entry):
            messages.append(f"{entry} was skipped: {reason}.")
        else:
            entry_files, entry_messages = list_files(entry)
            files += entry_files
            messages += entry_messages
    return files, messages


def _find_skip_reason(entry: Path) -> str | None:
    if entry.name.startswith((".", "~$")):
        return "it is hidden or temporary"
    if entry.is_dir():
        return "it is a link to a directory" if entry.is_symlink() else None
    if entry.name.lower().startswith(_NON_RECORDING_PREFIXES):
        return "its name marks a manifest or a description"
    return None if is_supported(entry) else f"the suffix {entry.suffix} is not a supported format"


def parse_name_time(path: Path) -> datetime | None:
    """Return the time in the name of ``path``: year first, a month's name and year, or Unix's."""
    name = path.name.lower()
    for match in _NAME_TIME.finditer(name):
        year, month, day, hour, minute, second = map(int, match.groups("0"))
        with suppress(ValueError):
            return datetime(year, month, day, hour, minute, second)
    if month_match := _NAME_MONTH.search(name):
        return datetime(int(month_match[2]), _MONTHS.index(month_match[1]) + 1, 1)
    if unix_match := _NAME_UNIX_TIME.search(name):
        return datetime.fromtimestamp(int(unix_match[1]), UTC).replace(tzinfo=None)
    return None


def sort_by_time(files: list[Path], encoding: str | None = None) -> list[Path]:
    """Return ``files`` by the times in their names, or else by their first rows' timestamps.

    Unless every file has such a time, the order is by name, with ``run2`` before ``run10``.

    Args:
        files: The recordings.
        encoding: The encoding of text files; None detects it.
    """
    if len(files) < 2:
        return files
    files = sorted(files, key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(20), str(file)))
    name_times = {file: time for file in files if (time := parse_name_time(file))}
    if len(name_times) == len(files):
        return sorted(files, key=name_times.__getitem__)
    from faultshift.io.time_columns import read_start_time  # pandas is slow to import

    start_times = {}
    for file in files:
        if (start_time := read_start_time(file, encoding)) is None:
            return files
        start_times[file] = start_time
    return sorted(files, key=start_times.__getitem__)
