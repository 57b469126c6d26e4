"""NumPy files. Pickled objects are never loaded."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from zipfile import ZipFile

import numpy as np

from faultshift.io.channels import LazyChannel
from faultshift.io.limits import check_archive
from faultshift.io.nested import find_nested_channels


def open_npy(path: Path, resources: ExitStack) -> Iterator[LazyChannel]:
    """Return the channels of the NPY file at ``path``, which is memory-mapped."""
    return find_nested_channels(np.lib.format.open_memmap(path, "r"))


def open_npz(path: Path, resources: ExitStack) -> Iterator[LazyChannel]:
    """Return the channels of the NPZ file at ``path``, which ``resources`` closes."""
    check_archive(path, resources.enter_context(ZipFile(path)))
    return find_nested_channels(resources.enter_context(np.load(path, allow_pickle=False)))
