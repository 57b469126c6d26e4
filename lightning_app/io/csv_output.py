"""CSV files that are safe to open in a spreadsheet."""

import re
from pathlib import Path

import pandas as pd

from faultshift.core.atomic import write_text

_FORMULA = r"(?![+-]?[\d.]+$)[=+\-@\t\r]"


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write ``table`` to ``path`` atomically, as UTF-8 and without its index.

    Text that a spreadsheet would evaluate as a formula gets a leading apostrophe.
    """
    escaped = table.replace(f"^({_FORMULA})", r"'\1", regex=True)
    write_text(path, escaped.to_csv(index=False, lineterminator="\n"))


def escape_formula(text: str) -> str:
    """Return ``text`` with a leading apostrophe if a spreadsheet would evaluate it."""
    return f"'{text}" if re.match(_FORMULA, text) else text


def read_escaped_csv(path: Path) -> pd.DataFrame:
    """Return the table that ``write_csv`` wrote to ``path``, as text without added apostrophes."""
    table = pd.read_csv(path, dtype=str, keep_default_na=False, encoding="utf-8")
    return table.replace(f"^'({_FORMULA})", r"\1", regex=True)
