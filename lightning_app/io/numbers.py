"""Numbers from a table's text, with either decimal separator."""

import numpy as np
import pandas as pd

from faultshift.core.errors import InputError

_GROUPED = r"[-+]?[1-9]\d{0,2}(?:%s\d{3})+"
_NUMBER = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_NUMBER_WITH_UNIT = r"^([-+−]?\d[\d.,]*)(?: +([^\d\s.,:+-]\S*)|([%°]\S*))$"
_MAX_SAMPLED_CELLS = 5000


def find_decimal_separator(cells: np.ndarray, delimiter: str) -> str | None:
    """Return ``.`` or ``,`` from those of ``cells`` that are unambiguous; None if none has either.

    Args:
        cells: Text, with shape ``(rows, columns)``.
        delimiter: The table's delimiter. Beside semicolons, a point may group thousands.
    """
    sample = cells[:: max(1, cells.size // _MAX_SAMPLED_CELLS)].ravel()
    texts = pd.Series(sample, dtype=str).dropna().str.replace(_NUMBER_WITH_UNIT, r"\1", regex=True)
    numeric = texts[texts.str.fullmatch(r"[-+−]?[\d\s.,]*\d(?:[eE][-+]?\d+)?")]
    counts = {
        separator: (
            numeric.str.fullmatch(rf"[^{separator}]*[{separator}]\d+(?:[eE].*)?")
            & ~numeric.str.fullmatch(_GROUPED % f"[{separator}]")
        ).sum()
        for separator in ".,"
    }
    if any(counts.values()):
        return max(counts, key=counts.__getitem__)
    ambiguous = numeric[numeric.str.fullmatch(_GROUPED % ("[.,]" if delimiter == ";" else ","))]
    if len(ambiguous):
        raise InputError(
            f"{ambiguous.iloc[0]} may have a decimal separator or a thousands separator. "
            "Save the numbers without thousands separators, and with a decimal point."
        )
    return None


def parse_numbers(cells: pd.Series, decimal_separator: str) -> pd.Series:
    """Return ``cells`` as floats, with NaN for a cell that is not a number."""
    if cells.dtype.kind in "fiub":
        return cells.astype(float)
    if cells.dtype.kind in "mM":
        return pd.Series(np.nan, cells.index)
    other = "," if decimal_separator == "." else "."
    texts = cells.astype(str).str.replace(r"[\s']", "", regex=True).str.replace("−", "-")
    texts = texts.str.replace(r"^\((.+)\)$|^(.+)-$", r"-\1\2", regex=True)  # accounting formats
    is_grouped = texts.str.fullmatch(_GROUPED % f"[{other}]" + rf"(?:[{decimal_separator}]\d*)?")
    texts = texts.where(~is_grouped, texts.str.replace(other, ""))
    texts = texts.str.replace(decimal_separator, ".")
    numbers = texts.where(texts.str.fullmatch(_NUMBER)).astype("float64[pyarrow]").astype(float)
    if cells.dtype == object:  # blocks of one column can differ in type
        is_parsed = cells.map(lambda cell: isinstance(cell, int | float))
        numbers[is_parsed] = cells[is_parsed].astype(float)
    return numbers


def remove_cell_units(cells: pd.Series) -> pd.Series:
    """Return ``cells`` without the unit that most of them end in, as in ``6.07 bar``."""
    if cells.dtype != "str" or not cells.dropna().head(50).str.match(_NUMBER_WITH_UNIT).any():
        return cells
    has_unit = cells.str.match(_NUMBER_WITH_UNIT)
    if 2 * has_unit.sum() <= cells.count():
        return cells
    units = cells[has_unit].str.replace(_NUMBER_WITH_UNIT, r"\2\3", regex=True).drop_duplicates()
    if len(units) > 1:
        raise InputError(
            f"column {cells.name!r} mixes the units {units.iloc[0]} and {units.iloc[1]} (row "
            f"{units.index[1]}). Export unformatted values, or name the other variables with "
            "--channel."
        )
    return cells.str.replace(_NUMBER_WITH_UNIT, r"\1", regex=True)
