"""MATLAB files. From version 7.3 they are HDF5 files."""

import math
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import scipy

from faultshift.io.channels import LazyChannel
from faultshift.io.hdf5 import open_hdf5
from faultshift.io.limits import MAX_BYTES, check_limit, translate_errors
from faultshift.io.nested import find_nested_channels


def read_mat(path: Path) -> dict[str, Any]:
    """Return the variables of a MAT file before version 7.3: structs as dicts, cells as lists."""
    with translate_errors(path, "MAT"):
        check_limit(path.stat().st_size, MAX_BYTES, "bytes")
        with suppress(TypeError):  # whosmat cannot list MATLAB objects, such as a string
            value_count = sum(math.prod(shape) for _, shape, _ in scipy.io.whosmat(path))
            check_limit(8 * value_count, MAX_BYTES, "bytes")
        variables = scipy.io.loadmat(path, simplify_cells=True)
    return {name: value for name, value in variables.items() if not name.startswith("__")}


def open_mat(path: Path, resources: ExitStack) -> Iterator[LazyChannel]:
    """Return the channels of the MAT file at ``path``, which ``resources`` closes."""
    with path.open("rb") as file:
        is_hdf5 = file.read(520).endswith(b"\x89HDF\r\n\x1a\n")
    if is_hdf5:
        return open_hdf5(path, resources)
    return find_nested_channels(read_mat(path), _skip_objects)


def _skip_objects(node: Any) -> Any:
    """Drop a MATLAB object, of which the file holds only references to an undocumented block."""
    return {} if isinstance(node, scipy.io.matlab.MatlabOpaque) else node
