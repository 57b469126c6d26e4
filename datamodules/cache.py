"""The feature cache: a size-limited LRU cache of checksummed HDF5 files, written atomically."""

import os
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import h5py
import numpy as np
from filelock import FileLock

from faultshift.core.atomic import remove_temporary_files
from faultshift.core.directories import get_cache_directory
from faultshift.core.errors import FaultshiftError
from faultshift.core.hashing import compute_hash
from faultshift.core.validation import check_range
from faultshift.io.feature_file import create_feature_file

FORMAT = 1

_DEFAULT_LIMIT_GB = 10
_BLOCK_BYTES = 2**26
# The type that h5py raises depends on where the file is damaged.
_READ_ERRORS = (OSError, KeyError, RuntimeError, ValueError, TypeError)


class Hdf5Array:
    """A cache entry that is read one batch at a time. Each process opens the file itself.

    While the file is open, HDF5's shared lock protects it from eviction.

    Args:
        path: The entry's file.

    Attributes:
        shape: The shape of its features, ``(windows, ...)``.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._datasets_by_pid = {os.getpid(): _open_entry(path)["features"]}
        self.shape: tuple[int, ...] = self._datasets_by_pid[os.getpid()].shape

    def __reduce__(self) -> tuple[type, tuple[Path]]:
        return Hdf5Array, (self.path,)

    def __getitem__(self, indices: np.ndarray) -> np.ndarray:
        if os.getpid() not in self._datasets_by_pid:
            self._datasets_by_pid[os.getpid()] = _open_entry(self.path)["features"]
        ascending, inverse = np.unique(indices, return_inverse=True)
        return self._datasets_by_pid[os.getpid()][ascending][inverse]


type FeatureArray = np.ndarray | Hdf5Array


def load_features(
    key: str, row_count: int, compute_chunks: Callable[[], Iterable[np.ndarray]], max_bytes: float
) -> FeatureArray:
    """Return the cache entry ``key``, first computing it if it is missing or damaged.

    Args:
        key: A hash of everything that the features depend on.
        row_count: The number of windows.
        compute_chunks: Yields the features of consecutive windows.
        max_bytes: A larger entry stays on disk.
    """
    path = get_cache_directory() / f"{key}.{FORMAT}.h5"
    with suppress(*_READ_ERRORS):
        return _read_entry(path, max_bytes)
    with FileLock(path.parent / ".locks" / key):
        with suppress(*_READ_ERRORS):  # another run may have written it meanwhile
            return _read_entry(path, max_bytes)
        remove_temporary_files(path.parent, path.name)
        limit_bytes = _get_limit_bytes()
        _write_entry(path, row_count, compute_chunks())
        features = _read_entry(path, max_bytes)
    _evict_entries(limit_bytes, newest=path)
    return features


def _open_entry(path: Path, mode: str = "r") -> h5py.File:
    return h5py.File(path, mode, locking="best-effort")


def _get_limit_bytes() -> float:
    text = os.environ.get("FAULTSHIFT_CACHE_GB") or _DEFAULT_LIMIT_GB
    try:
        limit_gb = float(text)
    except ValueError:
        raise FaultshiftError(f"FAULTSHIFT_CACHE_GB is {text!r}; it must be a number.") from None
    check_range(0, FAULTSHIFT_CACHE_GB=limit_gb)
    return limit_gb * 1e9


def _evict_entries(limit_bytes: float, newest: Path) -> None:
    """Delete the least recently used entries that no process has open, down to ``limit_bytes``."""
    statuses = {}
    for path in newest.parent.glob(f"*.{FORMAT}.h5"):
        with suppress(FileNotFoundError):  # another run evicted it
            statuses[path] = path.stat()
    excess = sum(status.st_size for status in statuses.values()) - limit_bytes
    for path in sorted(statuses.keys() - {newest}, key=lambda path: statuses[path].st_mtime_ns):
        if excess <= 0:
            break
        with suppress(*_READ_ERRORS):
            with _open_entry(path) as file:
                if "checksum" not in file.attrs:  # a user's file
                    continue
            _open_entry(path, "r+").close()  # the exclusive lock fails while a run holds the entry
            path.unlink()
            excess -= statuses[path].st_size


def _read_entry(path: Path, max_bytes: float) -> FeatureArray:
    with _open_entry(path) as file:
        dataset = file["features"]
        features = dataset[()] if dataset.nbytes <= max_bytes else dataset
        block_size, crc = max(1, _BLOCK_BYTES * len(dataset) // dataset.nbytes), 0
        for first in range(0, len(dataset), block_size):
            crc = zlib.crc32(features[first : first + block_size], crc)
        if file.attrs["checksum"] != _compute_checksum(dataset, crc):
            raise OSError(f"{path}: the checksum does not match the content.")
        with suppress(OSError):  # a read-only cache
            os.utime(path)
        return Hdf5Array(path) if features is dataset else features


def _write_entry(path: Path, row_count: int, chunks: Iterable[np.ndarray]) -> None:
    crc = 0

    def update_crc() -> Iterator[np.ndarray]:
        nonlocal crc
        for chunk in map(np.ascontiguousarray, chunks):
            crc = zlib.crc32(chunk, crc)
            yield chunk

    with create_feature_file(path, row_count, update_crc()) as file:
        file.attrs["checksum"] = np.bytes_(_compute_checksum(file["features"], crc))


def _compute_checksum(dataset: h5py.Dataset, crc: int) -> bytes:
    return compute_hash(dataset.shape, dataset.dtype, crc).encode()
