"""Parquet files."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from faultshift.core.errors import InputError
from faultshift.io.limits import MAX_BYTES, MAX_CHANNELS, check_limit
from faultshift.io.table import Table, create_frame_table
from faultshift.io.time_units import is_time_name
from faultshift.io.timestamps import has_time_text

_BLOCK_ROWS = 2**19


def iterate_parquet_tables(path: Path, stride: int) -> Iterator[Table]:
    """Yield every ``stride``-th block of rows of the Parquet file at ``path``."""
    from pyarrow import parquet

    with parquet.ParquetFile(path) as file:
        row_count, column_count = file.metadata.num_rows, file.metadata.num_columns
        check_limit(column_count, MAX_CHANNELS, "columns")
        check_limit(8 * row_count * column_count / stride, MAX_BYTES, "bytes unpacked")
        if not row_count:
            raise InputError("too short: it has no rows.")
        index_columns = (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
        unnamed_indexes = [name for name in index_columns if str(name).startswith("__index_level_")]
        first_row = 1
        for number, batch in enumerate(file.iter_batches(_BLOCK_ROWS)):
            if number % stride == 0:
                frame = batch.to_pandas(ignore_metadata=True)
                for name in unnamed_indexes:  # pandas' row labels, which are no variable
                    index = frame.pop(name)
                    if has_time_text(index) and not any(map(is_time_name, frame)):
                        frame.insert(0, "time", index)
                yield replace(create_frame_table(frame, first_row), stride=stride)
            first_row += len(batch)
