"""Public files, downloaded on first use and verified against their published checksums."""

import csv
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from pathlib import Path

import pooch

from faultshift.core.directories import get_data_directory

TIMEOUT_SECONDS = 30


@cache
def load_registry() -> dict[str, dict[str, str]]:
    """Return the ``sha256`` and ``url`` of each file, by its path within the data directory."""
    text = files("faultshift.datasets").joinpath("downloads.csv").read_text("utf-8")
    return {row["file"]: row for row in csv.DictReader(text.splitlines())}


def fetch_files(names: Sequence[str]) -> list[Path]:
    """Return the local path of each of ``names``, and download those that are missing.

    An existing file is neither verified nor replaced, because copies of public files differ.

    Args:
        names: Keys of ``load_registry()``, such as ``cwru/97.mat``.

    Raises:
        OSError: If a download fails. The message lists the address of every missing file.
    """
    paths = {name: get_data_directory() / name for name in names}
    for name, path in paths.items():
        if path.exists():
            continue
        entry = load_registry()[name]
        try:
            downloader = pooch.HTTPDownloader(progressbar=True, timeout=TIMEOUT_SECONDS)
            pooch.retrieve(entry["url"], entry["sha256"], path.name, path.parent, None, downloader)
        except (OSError, ValueError) as error:
            cause = "its checksum is wrong" if type(error) is ValueError else type(error).__name__
            raise OSError(
                f"{name} could not be downloaded ({cause}). Download these files manually, or set "
                f"FAULTSHIFT_DATA to a directory that has them:{_format_missing_files(paths)}"
            ) from error
    return list(paths.values())


def _format_missing_files(paths: dict[str, Path]) -> str:
    return "".join(
        f"\n  {load_registry()[name]['url']} -> {path}"
        for name, path in paths.items()
        if not path.exists()
    )
