"""The manifest: a table with a row for each recording, or for each labelled segment of one."""

import glob
import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import combinations
from pathlib import Path

import pandas as pd

from faultshift.core.errors import FaultshiftError, InputError, add_error_context
from faultshift.io.header import NoHeaderError
from faultshift.io.labels import normalize_label
from faultshift.io.limits import MAX_BYTES, add_source_name, check_limit
from faultshift.io.names import normalize_name
from faultshift.io.numbers import find_decimal_separator, parse_numbers
from faultshift.io.table import concatenate_tables
from faultshift.io.table_files import iterate_tables

COLUMNS = (
    *("path", "domain", "label", "label_column", "rate", "channel", "encoding"),
    *("rpm", "tachometer", "unit", "bearing", "asset", "start", "end", "role"),
)
DEFAULT_DOMAIN = "all"
"""The domain of every row of a manifest with no ``domain`` column."""

log = logging.getLogger(__name__)

_NUMERIC_COLUMNS = ["rate", "rpm", "start", "end"]
_SYNONYMS = {
    **dict.fromkeys(("state", "class", "fault", "condition", "health"), "label"),
    **{"from": "start", "to": "end", "stop": "end", "speed": "rpm", "fs": "rate"},
}


@dataclass(frozen=True, kw_only=True)
class ManifestRow:
    """One row. Apart from these, each attribute is the column of that name, or None if blank.

    Attributes:
        location: The manifest's path and the row's number, for messages.
        path: The ``path`` column, with forward slashes.
        file: The file that ``path`` names.
        start: A number, or a timestamp as text. So is ``end``.
        is_reference: Whether ``role`` marks the segment as known to be healthy.
    """

    location: str
    path: str
    file: Path
    domain: str
    label: str | None
    label_column: str | None
    rate_hz: float | None
    channel: str | None
    encoding: str | None
    rpm: float | None
    tachometer: str | None
    unit: str | None
    bearing: str | None
    asset: str | None
    start: float | str | None
    end: float | str | None
    is_reference: bool


def read_manifest(path: Path, encoding: str | None = None) -> list[ManifestRow]:
    """Return the rows of the manifest at ``path``, whose ``encoding`` is detected if it is None."""
    with add_source_name(path):
        check_limit(path.stat().st_size, MAX_BYTES, "bytes")
        table = concatenate_tables(list(iterate_tables(path, encoding, required_names=["path"])))
        texts = table.cells.rename(columns=normalize_name).astype(str).fillna("")
        if "path" not in texts:
            raise NoHeaderError("it has no column path.")
        _check_column_names(list(texts))
        if len(texts) and _is_unit_row(texts.iloc[0], path.parent):
            texts = texts.iloc[1:]
        texts = texts.assign(domain=texts.get("domain", DEFAULT_DOMAIN))
        texts = texts.reindex(columns=COLUMNS, fill_value="")
        separator = find_decimal_separator(texts[_NUMERIC_COLUMNS].to_numpy(), table.delimiter)
    numbers = {name: parse_numbers(texts[name], separator or ".") for name in _NUMERIC_COLUMNS}
    for note in table.notes:
        log.warning("%s: %s", path, note)
    rows = []
    for row_number, cells in texts.to_dict("index").items():
        values = {name: text for name, text in cells.items() if text}
        values |= {
            n: float(c[row_number]) for n, c in numbers.items() if math.isfinite(c[row_number])
        }
        location = f"{path}, row {row_number}"
        with add_error_context(location):
            _check_values(values)
        file_name = values["path"].replace("\\", "/")
        rows.append(
            ManifestRow(
                location=location,
                path=file_name,
                file=_find_file(path.parent, file_name),
                domain=values["domain"],
                label=normalize_label(cells["label"]),
                label_column=values.get("label_column"),
                rate_hz=values.get("rate"),
                channel=values.get("channel"),
                encoding=values.get("encoding"),
                rpm=values.get("rpm"),
                tachometer=values.get("tachometer"),
                unit=values.get("unit"),
                bearing=values.get("bearing"),
                asset=normalize_name(cells["asset"]) or None,
                start=values.get("start"),
                end=values.get("end"),
                is_reference="role" in values,
            )
        )
    return rows


def _check_column_names(names: Sequence[str]) -> None:
    """Reject a misspelled column, which would otherwise be ignored like any extra one."""
    if {"value", "val"}.intersection(names):
        raise NoHeaderError("it has a value column, so it is a table of tags and no manifest.")
    for name in sorted(set(names) - set(COLUMNS)):
        expected = _SYNONYMS.get(name) or next(iter(get_close_matches(name, COLUMNS, 1, 0.8)), None)
        if expected and expected not in names:
            raise InputError(f"the column {name!r} is unknown. Is it {expected!r}?")


def _find_file(directory: Path, name: str) -> Path:
    """Ignore letter case if need be, as Windows does, where the manifest may have been written."""
    file = directory / name
    if file.exists() or Path(name).is_absolute():
        return file
    matches = list(directory.glob(glob.escape(name), case_sensitive=False))
    return matches[0] if len(matches) == 1 else file


def _is_unit_row(row: pd.Series, directory: Path) -> bool:
    has_file = "." in row["path"] or (row["path"] and (directory / row["path"]).is_file())
    return not has_file and not row.str.fullmatch(r"[\d.,]+").any()


def _check_values(values: dict[str, str | float]) -> None:
    for name in ("path", "domain"):
        if name not in values:
            raise FaultshiftError(f"`{name}` is blank.")
    for name in ("rate", "rpm"):
        if isinstance(value := values.get(name, 1.0), str) or value <= 0:
            raise FaultshiftError(f"`{name}` is {value!r}; give a number above 0, with no unit.")
    if normalize_name(values.get("role", "reference")) != "reference":
        raise FaultshiftError(
            f"`role` is {values['role']!r}; write `reference`, or leave it blank."
        )


def select_domains(rows: list[ManifestRow], domains: str, manifest: Path) -> list[ManifestRow]:
    """Return those ``rows`` of ``manifest`` that are in ``domains``: names joined by commas."""
    spellings = {normalize_name(row.domain): row.domain for row in rows}
    for first, second in combinations(spellings, 2):
        if first.strip(".,;:") == second.strip(".,;:"):
            raise FaultshiftError(
                f"{manifest}: are the domains {first!r} and {second!r} one? Use one spelling."
            )
    is_single = normalize_name(domains) in spellings
    names = set(map(normalize_name, [domains] if is_single else domains.split(",")))
    if unknown := names - spellings.keys():
        listed = ", ".join(spellings.values()) or "no rows"
        raise FaultshiftError(f"{manifest} has no domain {min(unknown)!r}. It has {listed}.")
    return [row for row in rows if normalize_name(row.domain) in names]
