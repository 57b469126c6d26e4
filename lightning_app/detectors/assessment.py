"""What a healthy-only detector reports about each sample."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

MAX_CONTRIBUTIONS = 4
VARIABILITY_BEHAVIORS = ("steadier", "more variable")
"""The behaviors whose observed and expected values are standard deviations."""


@dataclass(frozen=True, kw_only=True)
class Contribution:
    """A variable or a frequency band behind an alarm.

    Attributes:
        name: The variable, or the channel and its indicator.
        behavior: How it differs from healthy: ``higher``, ``lower``, ``more variable``,
            ``frozen``, or another short phrase.
        observed: Its value, in its own unit; for ``VARIABILITY_BEHAVIORS``, its standard deviation.
        expected: The same quantity in a healthy machine.
        unit: That unit, where it is known and the name does not state it.
    """

    name: str
    behavior: str
    observed: float
    expected: float
    unit: str = ""

    def format_text(self) -> str:
        """Return a phrase such as ``flow lower (28.1, expected 32.0)``."""
        digits, difference = 3, abs(self.observed - self.expected)
        if difference:  # enough digits to show two of the difference
            magnitude = max(abs(self.observed), abs(self.expected))
            digits = int(np.clip(np.ceil(np.log10(magnitude / difference)) + 2, 3, 10))
        observed, expected = (
            np.format_float_positional(value, digits, fractional=False, trim="-")
            for value in (self.observed, self.expected)
        )
        quantity = "standard deviation " if self.behavior in VARIABILITY_BEHAVIORS else ""
        observed = f"{quantity}{observed} {self.unit}".rstrip()
        return f"{self.name} {self.behavior} ({observed}, expected {expected})"


class Assessment(NamedTuple):
    """The result for ``n`` consecutive samples.

    Attributes:
        scores: Shape ``(n,)``. Over 1 is anomalous. It is NaN for a sample that cannot be
            assessed, and 0 for a stopped machine.
        is_stopped: Shape ``(n,)``.
        rank_contributions: Returns the largest contributions to the score at a sample's index.
    """

    scores: np.ndarray
    is_stopped: np.ndarray
    rank_contributions: Callable[[int], list[Contribution]]
