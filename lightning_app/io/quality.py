"""Quality columns, which mark a historian's values as good or bad."""

import re

import numpy as np
import pandas as pd

from faultshift.io.labels import is_discrete
from faultshift.io.names import split_unit, split_words
from faultshift.io.numbers import parse_numbers

type BadCells = dict[str, tuple[list[str], np.ndarray]]
"""For each quality column, the columns that it covers and whether each row is bad."""

_QUALITY_WORDS = {"quality", "qual", "qualität", "validity", "valid", "dataintegrity"}
_STATUS_WORDS = {"status", "sts", "q", "flag"}  # which also name real tags
_OPC_TEXT = re.compile(r"good|bad|uncertain", re.IGNORECASE)
_GOOD_TEXT = re.compile(r"good|ok\b|valid|true", re.IGNORECASE)
_BAD_TEXT = re.compile(
    r"bad|uncertain|questionable|doubtful|suspect|invalid|false|fail|err|timeout|comm",
    re.IGNORECASE,
)
_OPC_GOOD_CODES = (192, 219)  # OPC DA: the two highest bits of the low byte are set
_OPC_UA_MIN_BAD_CODE = 0x40000000


def find_bad_cells(cells: pd.DataFrame, is_long: bool = False) -> BadCells:
    """Return the cells that the quality columns of a table mark as bad.

    Args:
        cells: A table without its time columns.
        is_long: Whether it has one row for each tag and time, so that a code is no variable.
    """
    results = {}
    for index, name in enumerate(cells.columns):
        keyword, stem = _split_name(name)
        if not keyword:
            continue
        owners = [item for item in cells if stem and item != name and _get_stem(item) == stem]
        is_certain = is_long or (keyword in _QUALITY_WORDS and bool(owners))
        # "Fan Status" may say OK or Fail of the fan, and not of another column.
        if stem and not (owners or is_long or keyword in _QUALITY_WORDS):
            continue
        if (is_bad := _parse_quality(cells[name], keyword, is_certain, bool(owners))) is not None:
            preceding = list(cells.columns[max(index - 1, 0) : index])
            results[name] = (owners or (preceding if stem and not is_long else list(cells)), is_bad)
    return results


def _split_name(name: str) -> tuple[str | None, list[str]]:
    """Return the word at either end of ``name`` that marks a quality column, and the rest."""
    words, keywords = split_words(name), _QUALITY_WORDS | _STATUS_WORDS
    if len(words) > 1 and words[-1] in ("code", "flag") and words[-2] in keywords:
        words.pop()
    if words and words[-1] in keywords:
        return words[-1], words[:-1]
    return (words[0], words[1:]) if words and words[0] in keywords else (None, words)


def _get_stem(name: str) -> list[str]:
    words = split_words(split_unit(name)[0])
    return words[:-1] if words[-1:] in (["value"], ["val"]) else words


def _parse_quality(
    column: pd.Series, keyword: str, is_certain: bool, has_owner: bool
) -> np.ndarray | None:
    """Return whether each row is bad, or None if ``column`` holds no codes of quality."""
    codes = parse_numbers(column, ".").to_numpy()
    if np.isnan(codes).all():
        texts = column.dropna().astype(str).unique().tolist()
        if not (is_certain or has_owner or any(map(_OPC_TEXT.match, texts))):
            return None  # RUN, FAIL and OK are states of a machine
        # A status such as "High alarm" goes with a true value.
        is_strict = keyword in _QUALITY_WORDS and any(map(_GOOD_TEXT.match, texts))
        bad_texts = [
            t for t in texts if not _GOOD_TEXT.match(t) and (is_strict or _BAD_TEXT.search(t))
        ]
        return column.astype(str).isin(bad_texts).to_numpy()
    if not is_discrete(codes):
        return None
    is_known = np.isfinite(codes)
    if (codes == _OPC_GOOD_CODES[0]).any():
        return is_known & ((codes < _OPC_GOOD_CODES[0]) | (codes > _OPC_GOOD_CODES[1]))
    if (codes >= _OPC_UA_MIN_BAD_CODE).any():
        return codes >= _OPC_UA_MIN_BAD_CODE
    if keyword.startswith("valid") and (is_certain or (codes == 1).mean() > 0.5):
        return is_known & (codes != 1)
    # Historians disagree on whether 0 or 1 is good.
    return is_known & (codes != pd.Series(codes).mode()[0]) if is_certain else None
