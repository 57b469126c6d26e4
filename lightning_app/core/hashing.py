"""Content hashes. Model files and study records store them, so their values never change."""

import hashlib
import inspect
import json
from functools import cache
from pathlib import Path
from uuid import uuid4

import numpy as np

_CHUNK_ROWS = 1024


def compute_hash(*values: object) -> str:
    """Return 32 hexadecimal digits that identify ``values``: arrays and JSON-like objects."""
    state = hashlib.sha256()
    for value in values:
        if isinstance(value, np.ndarray):
            state.update(f"{value.dtype}{value.shape}".encode())
            state.update(np.ascontiguousarray(value).data)
        else:
            state.update(json.dumps(value, sort_keys=True, default=str).encode() + b"\0")
    return state.hexdigest()[:32]


def compute_columns_hash(array: np.ndarray, column_indices: list[int]) -> str:
    """Return ``compute_hash(array[:, column_indices])``, without a copy of the whole ``array``."""
    state = hashlib.sha256(f"{array.dtype}{len(array), len(column_indices)}".encode())
    for start in range(0, len(array), _CHUNK_ROWS):
        state.update(np.ascontiguousarray(array[start : start + _CHUNK_ROWS, column_indices]).data)
    return state.hexdigest()[:32]


@cache
def compute_code_hash(*paths: Path) -> str:
    """Return a hash of the files at ``paths``, and of the Python files below any directories."""
    files = [file for path in paths for file in sorted(path.rglob("*.py")) or [path]]
    return compute_hash(*(np.fromfile(file, np.uint8) for file in files))


@cache
def compute_source_hash(defined_class: type) -> str:
    """Return a hash of the module that defines ``defined_class``, so that an edit is noticed."""
    try:
        return compute_hash(inspect.getsource(inspect.getmodule(defined_class) or defined_class))
    except OSError, TypeError:  # defined interactively, so valid for this process only
        return uuid4().hex
