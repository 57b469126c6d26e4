"""Excel and OpenDocument workbooks."""

import csv
import io
import re
from collections.abc import Collection
from datetime import timedelta
from pathlib import Path
from zipfile import ZipFile, is_zipfile

from faultshift.core.errors import InputError
from faultshift.io.limits import MAX_SHEET_CELLS, check_archive, check_limit
from faultshift.io.names import normalize_name


def convert_sheet_to_text(path: Path, required_names: Collection[str]) -> tuple[str, list[str]]:
    """Return the sheet that holds the data as tab-separated text, and a note on which it is.

    Args:
        path: The workbook.
        required_names: Lower-case names that one row of the sheet must have.
    """
    from python_calamine import CalamineWorkbook

    if is_zipfile(path):
        _check_sheet_sizes(path)
    with CalamineWorkbook.from_path(path) as workbook:
        sheets = {
            name: workbook.get_sheet_by_name(name, load_merged_cells=False).to_python()
            for name in workbook.sheet_names
        }
    sizes = {
        name: len(rows) * len(rows[0])
        for name, rows in sheets.items()
        if any(set(required_names) <= set(map(normalize_name, row)) for row in rows[:100])
    }
    large_sheets = [name for name, size in sizes.items() if 10 * size >= max(sizes.values())]
    if len(large_sheets) > 1:
        raise InputError(f"{' and '.join(large_sheets)} hold data. Save each sheet by itself.")
    name = large_sheets[0] if large_sheets else next(iter(sheets))
    text = io.StringIO()
    csv.writer(text, delimiter="\t").writerows(map(_convert_cell, row) for row in sheets[name])
    return text.getvalue(), [f"The sheet {name!r} was read."] if len(sheets) > 1 else []


def _convert_cell(cell: object) -> object:
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() else cell
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(cell.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    return cell


def _check_sheet_sizes(path: Path) -> None:
    """A sheet is held as a full grid, so one distant cell can exhaust the memory."""
    with ZipFile(path) as archive:
        check_archive(path, archive)
        for name in archive.namelist():
            if "worksheets/" not in name:
                continue
            with archive.open(name) as sheet:
                corner = re.search(rb'dimension ref="\w+:([A-Z]+)(\d+)', sheet.read(4096))
            if corner:
                letters = enumerate(reversed(corner[1]))
                column_count = sum((letter - 64) * 26**power for power, letter in letters)
                check_limit(column_count * int(corner[2]), MAX_SHEET_CELLS, "cells")
