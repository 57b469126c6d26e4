"""The plain values and arrays of a ``torch.save`` archive, read without importing torch.

That import takes 1.5 s and 0.5 GB. A healthy-only model never needs it, and a classifier needs it
only after its input is parsed.
"""

import pickle
from collections import OrderedDict
from typing import Any
from zipfile import ZipFile

import numpy as np

_STORAGE_DTYPES = {
    **{"DoubleStorage": "<f8", "FloatStorage": "<f4", "HalfStorage": "<f2", "BoolStorage": "?"},
    **{"LongStorage": "<i8", "IntStorage": "<i4", "ShortStorage": "<i2", "CharStorage": "i1"},
    "ByteStorage": "u1",
}
_SKIPPED_PACKAGES = ("torch", "collections", "__builtin__", "_codecs")


def read_checkpoint(archive: ZipFile) -> dict[str, Any]:
    """Return the checkpoint in ``archive``, with arrays in place of tensors.

    Nothing that it names is imported or called. Any object that is neither plain nor a tensor of a
    NumPy dtype becomes a placeholder or, if it is from another package than torch, an error.
    """
    return _CheckpointUnpickler(archive).load()


class _Placeholder(dict[Any, Any]):
    """Accepts whatever a pickle passes to a class: arguments, items or attributes."""

    def __init__(self, *arguments: object) -> None:
        pass


class _CheckpointUnpickler(pickle.Unpickler):
    def __init__(self, archive: ZipFile) -> None:
        self.archive, self.directory = archive, archive.namelist()[0].partition("/")[0]
        self.storages: dict[str, bytearray] = {}
        super().__init__(archive.open(f"{self.directory}/data.pkl"))

    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "collections", "OrderedDict":
                return OrderedDict
            case "torch._utils", "_rebuild_tensor_v2":
                return _create_array
            case "torch", _ if name in _STORAGE_DTYPES:
                return _STORAGE_DTYPES[name]
        if module.partition(".")[0] not in _SKIPPED_PACKAGES:
            raise pickle.UnpicklingError(f"{module}.{name} is not allowed")
        return type(name, (_Placeholder,), {})

    def persistent_load(self, identifier: Any) -> np.ndarray | None:
        _, dtype, key, *_ = identifier
        if dtype not in _STORAGE_DTYPES.values():
            return None
        if key not in self.storages:
            self.storages[key] = bytearray(self.archive.read(f"{self.directory}/data/{key}"))
        return np.frombuffer(self.storages[key], dtype)


def _create_array(
    storage: np.ndarray | None,
    offset: int,
    shape: tuple[int, ...],
    strides: tuple[int, ...],
    *_: Any,
) -> np.ndarray | None:
    """``offset`` and ``strides`` count elements. NumPy rejects any that leave ``storage``."""
    if storage is None:
        return None
    size = storage.itemsize
    return np.ndarray(shape, storage.dtype, storage, offset * size, [s * size for s in strides])
