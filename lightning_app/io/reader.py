"""``read_recording``: one reader for both modalities, and for files, arrays and DataFrames."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from faultshift.core.errors import InputError
from faultshift.core.recording import Modality, Recording
from faultshift.io.channels import LazyChannel, match_channels
from faultshift.io.formats import is_container, open_container
from faultshift.io.labels import build_annotations
from faultshift.io.limits import MAX_BYTES, add_source_name, check_limit
from faultshift.io.modality import infer_modality
from faultshift.io.names import ChannelSelection
from faultshift.io.nested import split_array
from faultshift.io.options import ReadOptions
from faultshift.io.waveform import WaveformReader, concatenate_blocks

if TYPE_CHECKING:
    from faultshift.io.table import Table

type Source = str | PathLike[str] | ArrayLike
"""A path, an array of shape ``(samples,)`` or ``(samples, channels)``, or a DataFrame."""

SEGMENT_COUNT, SEGMENT_LENGTH = 32, 2**19
"""With ``subsample``, longer vibration is read as this many evenly spaced segments."""

_TEXT_BYTES_PER_SAMPLE = 12


def read_recording(
    path: Source,
    rate: float | None = None,
    channel: ChannelSelection = None,
    encoding: str | None = None,
    *,
    modality: Modality | str | None = None,
    label_column: str | None = None,
    tachometer: str | int | None = None,
    multichannel: bool = True,
    require_rate: bool = True,
    keep_unusable: bool = False,
    subsample: bool = False,
) -> Recording:
    """Read a vibration waveform or a table of process variables.

    Args:
        path: A file, an array, or a DataFrame, which may have timestamps and missing values.
        rate: Samples a second, where the file does not state that.
        channel: The signals or variables to read, by name or in a list. None reads all of them.
        encoding: The encoding of a text file, such as ``cp1250``. None detects it.
        modality: ``vibration`` or ``process``. None infers it: vibration is from 50 Hz up.
        label_column: The column from which to take the recording's annotations.
        tachometer: A vibration channel to read into ``tachometer``, apart from the signal.
        multichannel: If False, vibration with several channels is an error that lists them.
        require_rate: If False, vibration with no known rate is returned with ``is_rate_assumed``.
        keep_unusable: Keep the rows in which one of a few unusable process variables is missing.
            The signal then has NaN there, and ``unusable_channels`` names the variables.
        subsample: Read only evenly spaced segments of vibration of over 17 million samples.

    Returns:
        A recording whose ``signal`` has shape ``(samples, channels)``, and whose ``notes`` say
        what was filled, dropped or assumed.

    Raises:
        InputError: If the input is corrupt, ambiguous or past a limit.
    """
    options = ReadOptions(
        rate_hz=rate,
        channel=channel,
        label_column=label_column,
        tachometer=tachometer,
        multichannel=multichannel,
        require_rate=require_rate,
        keep_unusable=keep_unusable,
    )
    stated_modality = Modality(modality) if modality else None
    with add_source_name(get_source_name(path)):
        if _is_table(path):
            return _read_tables(path, options, stated_modality, encoding, subsample)
        if not isinstance(path, str | PathLike):
            return _read_array(np.asarray(path), options, stated_modality, subsample)
        with open_container(Path(path)) as channels:
            if (stated_modality or infer_modality(channels, rate)) is Modality.VIBRATION:
                return _read_waveform(str(path), channels, options, subsample)
            from faultshift.io.table import create_channel_table  # pandas is slow to import

            table = create_channel_table(channels, channel)
        return _read_process(str(path), [table], options)


def iterate_blocks(
    path: Source,
    rate: float | None = None,
    channel: ChannelSelection = None,
    encoding: str | None = None,
    *,
    tachometer: str | int | None = None,
    require_rate: bool = True,
    block_samples: int = 2**20,
) -> Iterator[Recording]:
    """Yield all of a vibration recording in consecutive blocks, in constant memory.

    NPZ, UFF, workbooks and MAT files before version 7.3 are loaded whole by their libraries.

    Args:
        path: A file, an array or a DataFrame.
        rate: Samples a second, where the file does not state that.
        channel: The signals to read; None reads all of them.
        encoding: The encoding of a text file; None detects it.
        tachometer: A channel to read into ``tachometer``, apart from the signal.
        require_rate: If False, blocks with no known rate are yielded with ``is_rate_assumed``.
        block_samples: The most samples in a block, before any dropouts are interpolated.

    Yields:
        Recordings in which gap index 0 marks a gap since the previous block.
    """
    options = ReadOptions(
        rate_hz=rate, channel=channel, tachometer=tachometer, require_rate=require_rate
    )
    name = get_source_name(path)
    with add_source_name(name):
        if _is_table(path):
            tables = _iterate_tables(path, encoding, is_streaming=True)
            yield from _iterate_table_blocks(name, tables, options, block_samples)
        elif isinstance(path, str | PathLike):
            with open_container(Path(path)) as channels:
                reader = WaveformReader(name, channels, options)
                yield from map(reader.read_block, _split_length(reader.length, block_samples))
        else:
            reader = WaveformReader(name, _create_array_channels(np.asarray(path)), options)
            yield from map(reader.read_block, _split_length(reader.length, block_samples))


def get_source_name(source: Source) -> str:
    """Return the name of ``source`` in messages and results."""
    return str(source) if isinstance(source, str | PathLike) else "the array"


def _is_table(source: Source) -> bool:
    if isinstance(source, str | PathLike):
        return not is_container(Path(source))
    if hasattr(source, "iloc"):
        return True
    try:
        return np.asarray(source).dtype.kind not in "fiubc"
    except ValueError as error:
        raise InputError("its rows differ in length.") from error


def _iterate_tables(source: Source, encoding: str | None, **options: Any) -> Iterator[Table]:
    from faultshift.io.table_files import iterate_tables  # pandas is slow to import

    return iterate_tables(source, encoding, **options)


def _split_length(length: int, block_length: int) -> list[slice]:
    starts = range(0, length, block_length)
    return [slice(start, min(start + block_length, length)) for start in starts]


def _create_array_channels(array: np.ndarray) -> list[LazyChannel]:
    if array.dtype.kind == "c":
        raise InputError("it holds complex numbers. Pass a real waveform.")
    channels = list(split_array((), array.astype(float, copy=False)))
    return [replace(channels[0], role="signal")] if len(channels) == 1 else channels


def _read_array(
    array: np.ndarray, options: ReadOptions, modality: Modality | None, subsample: bool
) -> Recording:
    name, channels = get_source_name(array), _create_array_channels(array)
    if channels and channels[0].rejection:
        raise InputError(channels[0].rejection)
    if (modality or infer_modality(channels, options.rate_hz)) is Modality.VIBRATION:
        return _read_waveform(name, channels, options, subsample)
    return _read_process(name, [*_iterate_tables(array, None)], options)


def _read_waveform(
    name: str, channels: Sequence[LazyChannel], options: ReadOptions, subsample: bool
) -> Recording:
    reader = WaveformReader(name, channels, options)
    if subsample and reader.length > SEGMENT_COUNT * SEGMENT_LENGTH:
        starts = np.linspace(0, reader.length - SEGMENT_LENGTH, SEGMENT_COUNT).astype(int).tolist()
        blocks = [reader.read_block(slice(start, start + SEGMENT_LENGTH)) for start in starts]
        return concatenate_blocks(blocks, is_contiguous=False)
    recording = concatenate_blocks([reader.read_block(slice(0, reader.length))])
    if not options.label_column:
        return recording
    matches = match_channels(channels, options.label_column)
    if len(matches) != 1:
        raise InputError(f"{len(matches)} arrays match label_column {options.label_column!r}.")
    return _add_labels(recording, options.label_column, matches[0].read(slice(0, reader.length)))


def _read_tables(
    source: Source,
    options: ReadOptions,
    modality: Modality | None,
    encoding: str | None,
    subsample: bool,
) -> Recording:
    from faultshift.io.long_tables import find_tag_column

    name = get_source_name(source)
    subsample = subsample and modality is Modality.VIBRATION
    max_bytes = _TEXT_BYTES_PER_SAMPLE * SEGMENT_COUNT * SEGMENT_LENGTH if subsample else None
    if isinstance(source, str | PathLike) and not subsample:
        check_limit(Path(source).stat().st_size, MAX_BYTES, "bytes")
    remaining_tables = _iterate_tables(source, encoding, max_bytes=max_bytes)
    first_table = next(remaining_tables)
    if not modality and not options.rate_hz and find_tag_column(first_table.cells):
        modality = Modality.PROCESS
    modality = modality or infer_modality(first_table.create_channels(), options.rate_hz)
    tables = chain([first_table], remaining_tables)
    if modality is Modality.PROCESS:
        return _read_process(name, list(tables), options)

    labels = []

    def collect_labels(table: Table) -> Table:
        if not options.label_column:
            return table
        column = table.find_column(options.label_column)
        labels.append(table.cells[column].astype(str).to_numpy())
        return replace(table, cells=table.cells.drop(columns=column))

    blocks, byte_count = [], 0
    for block in _iterate_table_blocks(name, map(collect_labels, tables), options, 2**62):
        check_limit(byte_count := byte_count + block.signal.nbytes, MAX_BYTES, "bytes")
        blocks.append(block)
    recording = concatenate_blocks(blocks, is_contiguous=first_table.stride == 1)
    if not options.label_column:
        return recording
    return _add_labels(recording, options.label_column, np.concatenate(labels))


def _iterate_table_blocks(
    name: str, tables: Iterator[Table], options: ReadOptions, block_samples: int
) -> Iterator[Recording]:
    from faultshift.io.long_tables import find_tag_column

    reader = None
    for table in tables:
        tag_column = None if reader else find_tag_column(table.cells)
        if tag_column and table.cells[tag_column].nunique() > 1:
            raise InputError(
                f"column {tag_column!r} divides its rows among several channels. For vibration, "
                "give each channel a column of its own."
            )
        channels = table.create_channels()
        reader = reader or WaveformReader(name, channels, options)
        for interval in _split_length(len(table.cells), block_samples):
            block = reader.read_block(interval, channels)
            yield replace(block, notes=(*table.notes, *block.notes))


def _add_labels(recording: Recording, column_name: str, labels: Any) -> Recording:
    if len(labels) != len(recording.signal):
        raise InputError(
            f"label_column {column_name!r} has {len(labels)} values for {len(recording.signal)} "
            "samples. Give the labels as the manifest's `start` and `end`."
        )
    return replace(recording, annotations=build_annotations(column_name, labels))


def _read_process(name: str, tables: Sequence[Table], options: ReadOptions) -> Recording:
    from faultshift.io.process import build_process_recording  # pandas is slow to import
    from faultshift.io.table import concatenate_tables

    return build_process_recording(name, concatenate_tables(tables), options)
