"""Selective prediction: how often a model is confident, and how often it is then wrong."""

import numpy as np
import pandas as pd

from faultshift.core.labels import UNKNOWN

CONFIDENCE_THRESHOLD = 0.9


def count_confident_predictions(table: pd.DataFrame) -> dict[str, int]:
    """Return the window counts from which confidence metrics are pooled over runs.

    Args:
        table: One row for each window, with ``label``, ``predicted`` and ``confidence``. The
            prediction ``unknown`` is an abstention: it is neither confident nor correct.

    Returns:
        The counts ``correct``, ``confident`` (at ``CONFIDENCE_THRESHOLD`` or above), and
        ``confident_correct``.
    """
    is_correct = table["label"] == table["predicted"]
    is_confident = (table["confidence"] >= CONFIDENCE_THRESHOLD) & (table["predicted"] != UNKNOWN)
    return {
        "correct": int(is_correct.sum()),
        "confident": int(is_confident.sum()),
        "confident_correct": int((is_confident & is_correct).sum()),
    }


def compute_risk_coverage(table: pd.DataFrame) -> pd.DataFrame:
    """Return ``coverage`` and ``risk`` in percent, indexed by descending confidence threshold.

    Coverage is the fraction of all windows whose confidence reaches the threshold, and risk is
    the error among them. ``table`` is as in ``count_confident_predictions``.
    """
    accepted = table[table["predicted"] != UNKNOWN]
    is_error = accepted["label"] != accepted["predicted"]
    totals = is_error.groupby(accepted["confidence"]).agg(["size", "sum"])[::-1].cumsum()
    return pd.DataFrame(
        {
            "coverage": 100 * totals["size"] / np.maximum(len(table), 1),
            "risk": 100 * totals["sum"] / totals["size"],
        }
    )
