"""Checks of option values. NaN and infinity pass no range check."""

import math
from collections.abc import Collection

from faultshift.core.errors import FaultshiftError


def check_positive(**options: float | None) -> None:
    """Reject any of ``options`` that is neither None nor a finite number above 0."""
    for name, value in options.items():
        if value is not None and not 0 < value < math.inf:
            raise FaultshiftError(f"{name} is {value}; it must be a finite number above 0.")


def check_range(minimum: float, maximum: float = math.inf, /, **options: float | None) -> None:
    """Reject any of ``options`` that is neither None nor finite from ``minimum`` to ``maximum``."""
    expected = f"at least {minimum}" if maximum == math.inf else f"from {minimum} to {maximum}"
    for name, value in options.items():
        if value is not None and not (minimum <= value <= maximum and value < math.inf):
            raise FaultshiftError(f"{name} is {value}; it must be a finite number, {expected}.")


def check_choice(kind: str, name: str, choices: Collection[str]) -> None:
    """Reject a ``name`` that is not among ``choices``. ``kind`` says what it names."""
    if name not in choices:
        raise FaultshiftError(f"Unknown {kind} {name!r}. Choose from {', '.join(choices)}.")
