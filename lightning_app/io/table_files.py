"""Tables from text files, workbooks, Parquet files, DataFrames and arrays."""

import gzip
import io
import math
from collections.abc import Collection, Iterator
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from faultshift.core.errors import InputError
from faultshift.io.formats import PARQUET_SUFFIXES, SUFFIXES, WORKBOOK_SUFFIXES, is_supported
from faultshift.io.limits import translate_errors
from faultshift.io.parquet import iterate_parquet_tables
from faultshift.io.table import Table, create_frame_table
from faultshift.io.text import iterate_text_tables
from faultshift.io.workbook import convert_sheet_to_text

_GZIP_RATIO = 3  # typical of numeric text


def iterate_tables(
    source: Any,
    encoding: str | None = None,
    required_names: Collection[str] = (),
    max_bytes: int | None = None,
    is_streaming: bool = False,
) -> Iterator[Table]:
    """Yield the table in ``source`` in one or more blocks of rows.

    Args:
        source: A path, the bytes of a text table, a DataFrame or an array.
        encoding: The encoding of text; None detects it.
        required_names: Lower-case names that identify the header. All cells are then text.
        max_bytes: Blocks are skipped evenly so that about this much of a larger file is read.
        is_streaming: Whether every block must be small.
    """
    if isinstance(source, bytes):
        yield from iterate_text_tables(io.BytesIO(source), encoding, required_names)
        return
    if not isinstance(source, str | PathLike):
        yield create_frame_table(source)
        return
    path = Path(source)
    suffix = path.suffix.lower()
    with translate_errors(path, "table"):
        if not is_supported(path):
            raise InputError(
                f"the suffix {suffix} is not a supported format. Rename a text table to .csv; the "
                f"others are {', '.join(SUFFIXES[1:])}."
            )
        byte_count = path.stat().st_size * (_GZIP_RATIO if suffix == ".gz" else 1)
        stride = math.ceil(byte_count / max_bytes) if max_bytes else 1
        if suffix in PARQUET_SUFFIXES:
            yield from iterate_parquet_tables(path, stride)
        elif suffix in WORKBOOK_SUFFIXES:
            text, notes = convert_sheet_to_text(path, required_names)
            for table in iterate_text_tables(io.BytesIO(text.encode()), "utf-8", required_names):
                yield replace(table, notes=(*notes, *table.notes))
        else:
            with gzip.open(path) if suffix == ".gz" else path.open("rb") as file:
                whole_path = None if is_streaming or stride > 1 or suffix == ".gz" else path
                yield from iterate_text_tables(file, encoding, required_names, stride, whole_path)
