"""HDF5 and NPZ files of precomputed features, which are read in chunks."""

import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile, is_zipfile

import h5py
import numpy as np

from faultshift.core.atomic import write_atomically
from faultshift.core.errors import FaultshiftError, InputError

_CHUNK_BYTES = 2**25
_MAX_SAMPLE_BYTES = 2**28


class FeatureFile:
    """The arrays of one file, all with one row for each sample. No pickle is ever loaded.

    Attributes:
        path: The HDF5 or NPZ file.
        headers: The shape and dtype of each array, by its key.
        attributes: The root attributes of an HDF5 file.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.headers: dict[str, tuple[tuple[int, ...], np.dtype]] = {}
        self.attributes: dict[str, Any] = {}
        with self._open_file() as file:
            if isinstance(file, ZipFile):
                for name in file.namelist():
                    shape, _, dtype = _read_npy_header(file.open(name))
                    self.headers[name.removesuffix(".npy")] = shape, dtype
            else:
                self.attributes = dict(file.attrs)
                file.visititems(self._add_header)  # which follows no link to another file

    def _add_header(self, key: str, node: object) -> None:
        if isinstance(node, h5py.Dataset) and not (node.external or node.is_virtual):
            self.headers[key] = node.shape or (), node.dtype

    @contextmanager
    def _open_file(self) -> Iterator[ZipFile | h5py.File]:
        self.path.open("rb").close()  # a missing or unreadable file is not a damaged one
        try:
            is_npz = is_zipfile(self.path)
            with ZipFile(self.path) if is_npz else h5py.File(self.path, locking=False) as file:
                yield file
        except FaultshiftError:
            raise
        except Exception as error:  # the type depends on where the damage is
            raise InputError(
                f"{self.path}: not a readable HDF5 or NPZ file ({error}). Save it again with h5py "
                "or numpy.savez, with numbers or strings and no Python objects."
            ) from error

    def read_array(self, key: str) -> np.ndarray:
        """Return the whole array ``key``, with any text as ``str``."""
        with self._open_file() as file:
            if isinstance(file, ZipFile):
                values = np.load(file.open(f"{key}.npy"), allow_pickle=False)
                return np.char.decode(values) if values.dtype.kind == "S" else values
            is_text = h5py.check_string_dtype(file[key].dtype)
            return file[key].asstr("utf-8")[()].astype(str) if is_text else file[key][()]

    def iterate_chunks(self, key: str) -> Iterator[np.ndarray]:
        """Yield consecutive rows of the numeric array ``key``, about 32 MB at a time."""
        (row_count, *shape), dtype = self.headers[key]
        row_bytes = math.prod(shape) * dtype.itemsize
        if row_bytes > _MAX_SAMPLE_BYTES:
            raise InputError(
                f"{self.path}: a sample of {key!r} has {row_bytes:,} bytes, and the limit is "
                f"{_MAX_SAMPLE_BYTES:,}. Store the samples along the first axis."
            )
        chunk_size = max(1, _CHUNK_BYTES // row_bytes)
        with self._open_file() as file:
            if isinstance(file, ZipFile):
                stream = file.open(f"{key}.npy")
                if not _read_npy_header(stream)[1]:
                    while content := stream.read(chunk_size * row_bytes):
                        yield np.frombuffer(content, dtype).reshape(-1, *shape)
                    return
            # The rows of a Fortran-ordered NPY are not contiguous, so it is read whole.
            array = self.read_array(key) if isinstance(file, ZipFile) else file[key]
            for first in range(0, row_count, chunk_size):
                yield array[first : first + chunk_size]


def _read_npy_header(stream: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    if np.lib.format.read_magic(stream) == (1, 0):
        return np.lib.format.read_array_header_1_0(stream)
    return np.lib.format.read_array_header_2_0(stream)


@contextmanager
def create_feature_file(
    path: Path, row_count: int, chunks: Iterable[np.ndarray], columns: Mapping[str, list[str]] = {}
) -> Iterator[h5py.File]:
    """Write an HDF5 file atomically, and yield it so that the caller can add attributes.

    Args:
        path: The file to create.
        row_count: The total number of rows in ``chunks``.
        chunks: Consecutive rows of the dataset ``features``.
        columns: Further datasets, each with one string for each row.
    """
    # Through a Python file, a full disk is a plain OSError; HDF5's own driver can crash on one.
    with (
        write_atomically(path) as temporary_path,
        temporary_path.open("w+b") as stream,
        h5py.File(stream, "w") as file,
    ):
        first = 0
        for chunk in chunks:
            features = file.require_dataset("features", (row_count, *chunk.shape[1:]), chunk.dtype)
            features[first : first + len(chunk)] = chunk
            first += len(chunk)
        for key, values in columns.items():
            file.create_dataset(key, data=values, dtype=h5py.string_dtype())
        yield file
