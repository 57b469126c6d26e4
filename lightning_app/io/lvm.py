"""LabVIEW measurement files: text tables with a header before each segment of rows."""

import re
from dataclasses import replace

from faultshift.core.errors import InputError
from faultshift.io.channels import format_spectrum_rejection
from faultshift.io.delimiters import split_lines
from faultshift.io.header import Header
from faultshift.io.names import clean_name

SEGMENT_HEADER_LINE = re.compile(r"^[A-Za-z*].*$", re.MULTILINE)
"""A row of data starts with a number or, without an X column, with the delimiter."""

_MIN_INTERVAL_DIGITS = 3


def find_lvm_header(lines: list[str]) -> tuple[str, Header] | None:
    """Return the delimiter and the header, or None if ``lines`` do not start an LVM file."""
    index = next((i for i, line in enumerate(lines) if line.startswith("X_Value")), None)
    if index is None or not lines[0].startswith("LabVIEW Measurement"):
        return None
    delimiter = "," if lines[index].startswith("X_Value,") else "\t"
    *rows, names = split_lines(lines[: index + 1], delimiter)
    tags = {row[0]: row[1:] for row in rows if row}
    if dimension := next((cell for cell in tags.get("X_Dimension", ()) if "Freq" in cell), None):
        raise InputError(format_spectrum_rejection(f"its X_Dimension is {dimension}"))
    # Each tag has one value for each channel, in that channel's column.
    channel_names = [name for name in map(clean_name, names) if name != "X_Value"]
    units = zip(channel_names, filter(None, tags.get("Y_Unit_Label", ())), strict=False)
    header = Header(list(map(clean_name, names)), index + 1, dict(units))
    intervals = set(filter(None, tags.get("Delta_X", ())))
    if len(intervals) != 1 or tags.get("X_Columns", [""])[0] != "No":
        return delimiter, header
    # By default Delta_X has six decimals, so that 51.2 kHz becomes 0.000020, which is 2% off.
    interval = intervals.pop()
    is_precise = len(re.sub(r"[eE].*|\D", "", interval).lstrip("0")) >= _MIN_INTERVAL_DIGITS
    return delimiter, replace(header, settings=f"Delta_X {interval}" if is_precise else "")
