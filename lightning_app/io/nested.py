"""The channels within nested structs, cells, groups and arrays."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any

import numpy as np

from faultshift.io.channels import LazyChannel
from faultshift.io.limits import MAX_CHANNELS, MAX_NESTING_DEPTH, check_limit
from faultshift.io.names import clean_name

type NodePath = tuple[str, ...]
type ArrayReader = Callable[[NodePath, Any], Iterator[LazyChannel]]

UNIT_KEYS = ("unit", "units", "unit_string")
_NAME_KEYS = ("name", "channel_name", "channelname")


def split_array(path: NodePath, array: Any) -> Iterator[LazyChannel]:
    """Yield the channels of ``array``, which is stored at ``path``.

    Time runs along the longest axis, and a matrix's channels are numbered from 0.
    """
    if not array.shape:
        array = np.reshape(array[()], 1)
    time_axis, length = int(np.argmax(array.shape)), max(array.shape)
    channel_shape = [1 if axis == time_axis else size for axis, size in enumerate(array.shape)]

    def read_samples(index: tuple[int, ...], interval: slice) -> np.ndarray:
        return np.asarray(array[(*index[:time_axis], interval, *index[time_axis + 1 :])])

    rejection = ""
    if sum(size > 1 for size in array.shape) > 2:
        channel_shape = [1] * len(array.shape)
        rejection = (
            f"the array has shape {tuple(array.shape)}, where a recording has samples and "
            "channels only. For precomputed windows or images, use conf/precomputed_windows.yaml "
            "or conf/precomputed_images.yaml, with the file as --data.source."
        )
    check_limit(np.prod(channel_shape, dtype=float), MAX_CHANNELS, "channels")
    for number, index in enumerate(np.ndindex(*channel_shape)):
        channel_path = path if max(channel_shape) == 1 else (*path, str(number))
        read = partial(read_samples, index)
        yield LazyChannel(".".join(channel_path), length, read, channel_path, rejection=rejection)


def find_nested_channels(
    root: Any,
    convert_node: Callable[[Any], Any] = lambda node: node,
    read_array: ArrayReader = split_array,
) -> Iterator[LazyChannel]:
    """Yield every array and scalar of real numbers or times below ``root``, by dotted name.

    Args:
        root: An array, or mappings and lists of them, to any depth.
        convert_node: Turns a node of the format's library into one of those.
        read_array: Yields the channels of one array.
    """
    node_counter = count()

    def visit_node(path: NodePath, node: Any) -> Iterator[LazyChannel]:
        check_limit(len(path), MAX_NESTING_DEPTH, "levels of nesting")
        check_limit(next(node_counter), 16 * MAX_CHANNELS, "variables")
        node = convert_node(node)
        if isinstance(node, Mapping):
            fields = {str(key): convert_node(child) for key, child in node.items()}
            yield from _apply_text_fields([*visit_children(path, fields.items())], fields, path)
        elif isinstance(node, list) or (isinstance(node, np.ndarray) and node.dtype == object):
            yield from visit_children(path, enumerate(node) if np.iterable(node) else ())
        elif (array := node if hasattr(node, "dtype") else np.asarray(node)).dtype.names:
            yield from visit_children(path, ((field, array[field]) for field in array.dtype.names))
        elif array.dtype.kind in "fiuMm":
            yield from read_array(path, array)

    def visit_children(path: NodePath, children: Any) -> Iterator[LazyChannel]:
        for key, child in children:
            yield from visit_node((*path, str(key)), child)

    return visit_node((), root)


def find_text_field(fields: Mapping[str, Any], keys: tuple[str, ...]) -> str | None:
    """Return the text in ``fields`` under one of the lower-case ``keys``, in any letter case."""
    for key, value in fields.items():
        if key.casefold() in keys and isinstance(value, str | bytes):
            text = value.decode("utf-8", "backslashreplace") if isinstance(value, bytes) else value
            return clean_name(text) or None
    return None


def _apply_text_fields(
    channels: list[LazyChannel], fields: Mapping[str, Any], path: NodePath
) -> list[LazyChannel]:
    """Give the arrays of one struct the name and unit in its ``Name`` and ``Unit`` fields."""
    name = find_text_field(fields, _NAME_KEYS) if path else None
    unit = find_text_field(fields, UNIT_KEYS)
    arrays = [item for item in channels if item.length > 1 and len(item.path) == len(path) + 1]
    renamed = {}
    for channel in arrays if name or unit else ():
        new_name = name if len(arrays) == 1 else name and f"{name}.{channel.path[-1]}"
        renamed[channel] = replace(
            channel, name=new_name or channel.name, unit=channel.unit or unit
        )
    return [renamed.get(channel, channel) for channel in channels]
