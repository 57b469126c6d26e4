"""The supported formats, by file name suffix. Each library is imported when a file needs it."""

import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path

from faultshift.io.audio import open_audio
from faultshift.io.channels import LazyChannel
from faultshift.io.hdf5 import open_hdf5
from faultshift.io.limits import MAX_CHANNELS, check_limit, translate_errors
from faultshift.io.mat import open_mat
from faultshift.io.npy import open_npy, open_npz
from faultshift.io.tdms import open_tdms
from faultshift.io.uff import open_uff

CONTAINER_FORMATS: dict[str, tuple[str, Callable[[Path, ExitStack], Iterator[LazyChannel]]]] = {
    ".npy": ("NPY", open_npy),
    ".npz": ("NPZ", open_npz),
    ".mat": ("MAT", open_mat),
    **dict.fromkeys((".h5", ".hdf5", ".hdf"), ("HDF5", open_hdf5)),
    **dict.fromkeys((".wav", ".rf64"), ("WAV", open_audio)),
    ".flac": ("FLAC", open_audio),
    ".tdms": ("TDMS", open_tdms),
    **dict.fromkeys((".uff", ".unv", ".uff58"), ("UFF", open_uff)),
}
TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".log", ".lvm", ".asc", ".prn")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
PARQUET_SUFFIXES = (".parquet", ".pq")
SUFFIXES = (*TEXT_SUFFIXES, *WORKBOOK_SUFFIXES, *PARQUET_SUFFIXES, *CONTAINER_FORMATS)


def is_text_file(path: Path) -> bool:
    """Return whether ``path`` is named as a text table, which may be compressed with gzip.

    A name with no suffix is text, and so is one that ends in a number: ``2004.02.12.10.32.39``.
    """
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    return suffix in TEXT_SUFFIXES or bool(re.fullmatch(r"(?:\.\d[\d_ -]*)?", suffix))


def is_container(path: Path) -> bool:
    """Return whether ``path`` is named as a file of arrays, as opposed to a table."""
    return path.suffix.lower() in CONTAINER_FORMATS


def is_supported(path: Path) -> bool:
    """Return whether the name of ``path`` is that of a supported format."""
    return path.suffix.lower() in SUFFIXES or is_text_file(path)


@contextmanager
def open_container(path: Path) -> Iterator[list[LazyChannel]]:
    """Yield the arrays and scalars of the file at ``path``, which are readable within the block."""
    format_name, open_channels = CONTAINER_FORMATS[path.suffix.lower()]
    with translate_errors(path, format_name), ExitStack() as resources:
        channels = list(islice(open_channels(path, resources), MAX_CHANNELS + 1))
        check_limit(len(channels), MAX_CHANNELS, "channels")
        yield [channel for channel in channels if channel.length]
