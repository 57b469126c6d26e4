"""HDF5 files, MATLAB's version 7.3 included. Links to other files are not followed."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from faultshift.io.channels import LazyChannel, format_spectrum_rejection
from faultshift.io.limits import MAX_CHANNELS, check_limit
from faultshift.io.nested import (
    UNIT_KEYS,
    NodePath,
    find_nested_channels,
    find_text_field,
    split_array,
)

_MAX_NAME_LENGTH = 256


def open_hdf5(path: Path, resources: ExitStack) -> Iterator[LazyChannel]:
    """Return the channels of the HDF5 file at ``path``, which ``resources`` closes."""
    import h5py

    file = resources.enter_context(h5py.File(path, locking=False))
    return find_nested_channels(file, partial(_convert_node, file), _read_dataset)


def _convert_node(file: Any, node: Any) -> Any:
    import h5py

    if isinstance(node, h5py.Reference):
        node = file[node] if node else {}
    if isinstance(node, h5py.Group):
        return _convert_group(file, node)
    if not isinstance(node, h5py.Dataset):
        return node
    if not _is_stored_inside(node) or node.shape is None or node.attrs.get("MATLAB_empty"):
        return {}
    if node.attrs.get("MATLAB_class") == b"char":
        is_name = node.size <= _MAX_NAME_LENGTH
        return "".join(map(chr, node[()].ravel())) if is_name else {}
    if node.attrs.get("MATLAB_object_decode") or node.dtype.names == ("real", "imag"):
        return {}
    if h5py.check_ref_dtype(node.dtype):
        check_limit(node.size, MAX_CHANNELS, "cells")
        return list(node[()].ravel())
    return node[()] if h5py.check_string_dtype(node.dtype) and not node.shape else node


def _convert_group(file: Any, group: Any) -> Any:
    import h5py

    members = {
        name: group[name]
        for name in group
        if isinstance(group.get(name, getlink=True), h5py.HardLink) and name[0] != "#"
    }
    # MATLAB stores a struct array as one array of references for each field, with no class.
    if members and all(
        isinstance(member, h5py.Dataset)
        and h5py.check_ref_dtype(member.dtype)
        and "MATLAB_class" not in member.attrs
        and group.attrs.get("MATLAB_class") == b"struct"
        for member in members.values()
    ):
        fields = [_convert_node(file, member) for member in members.values()]
        return [dict(zip(members, item, strict=True)) for item in zip(*fields, strict=True)]
    return _read_attributes(group) | members


def _read_attributes(node: Any) -> dict[str, Any]:
    """Return the attributes that hold a number or text, without empty ones and references."""
    values = {name: node.attrs[name] for name in node.attrs}
    return {
        name: value
        for name, value in values.items()
        if isinstance(value, str | bytes) or np.asarray(value).dtype.kind in "fiu"
    }


def _is_stored_inside(dataset: Any) -> bool:
    return not (dataset.external or dataset.is_virtual)


def _read_dataset(path: NodePath, dataset: Any) -> Iterator[LazyChannel]:
    if not hasattr(dataset, "attrs"):
        yield from split_array(path, dataset)
        return
    attributes = _read_attributes(dataset)
    time_axis, rejection = _find_dimension_scale(dataset), ""
    if time_axis and (time_axis.unit or "").casefold() in ("hz", "khz"):
        rejection = format_spectrum_rejection(f"its dimension scale is in {time_axis.unit}")
    for channel in split_array(path, dataset):
        yield replace(
            channel,
            unit=find_text_field(attributes, UNIT_KEYS),
            time_axis=time_axis,
            rejection=channel.rejection or rejection,
        )
    for name, value in attributes.items():
        if not isinstance(value, str | bytes) and np.size(value) == 1:
            yield from split_array((*path, name), np.asarray(value))


def _find_dimension_scale(dataset: Any) -> LazyChannel | None:
    """Return the scale that is attached to the longest axis of ``dataset``, if any."""
    if "DIMENSION_LIST" not in dataset.attrs:
        return None
    length = max(dataset.shape)
    for scale in dataset.dims[dataset.shape.index(length)].values():
        if scale.shape == (length,) and scale.dtype.kind in "fiu" and _is_stored_inside(scale):
            unit = find_text_field(_read_attributes(scale), UNIT_KEYS)
            return LazyChannel(scale.name.rpartition("/")[2], length, scale.__getitem__, unit=unit)
    return None
