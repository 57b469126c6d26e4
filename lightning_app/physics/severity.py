"""Engineering units, and the evaluation zones of ISO 20816-3."""

import re
from bisect import bisect_left

import numpy as np

from faultshift.dsp.levels import STANDARD_GRAVITY_MM_S2, differentiate_signal

ZONE_LIMITS_MM_S = {
    "1-rigid": (2.3, 4.5, 7.1),
    "1-flexible": (3.5, 7.1, 11.0),
    "2-rigid": (1.4, 2.8, 4.5),
    "2-flexible": (2.3, 4.5, 7.1),
}
"""The RMS velocity at the boundaries A/B, B/C and C/D, by machine group and support.

Group 1 is over 300 kW, and group 2 from 15 to 300 kW.
"""

_ACCELERATION_MM_S2 = {
    "g": STANDARD_GRAVITY_MM_S2,
    "mg": STANDARD_GRAVITY_MM_S2 / 1000,
    "m/s2": 1000,
    "mm/s2": 1,
}
_VELOCITY_MM_S = {"mm/s": 1, "m/s": 1000, "in/s": 25.4}

UNITS = (*_ACCELERATION_MM_S2, *_VELOCITY_MM_S)


def parse_unit(text: str | None) -> str | None:
    """Return the one of ``UNITS`` that ``text`` spells, such as ``m/s2`` for ``m/s²``, or None."""
    unit = re.sub(r"[\s^*]", "", (text or "").casefold()).replace("²", "2").replace("sec", "s")
    unit = unit.replace("/s/s", "/s2")
    return unit if unit in UNITS else None


def convert_to_acceleration_g(signal: np.ndarray, unit: str, rate_hz: float) -> np.ndarray:
    """Return ``signal``, which is in one of ``UNITS`` and sampled at ``rate_hz``, in g."""
    if unit in _VELOCITY_MM_S:
        return differentiate_signal(signal, rate_hz) * (
            _VELOCITY_MM_S[unit] / STANDARD_GRAVITY_MM_S2
        )
    return signal.astype(float) * (_ACCELERATION_MM_S2[unit] / STANDARD_GRAVITY_MM_S2)


def get_zone(velocity_rms_mm_s: float, machine_group: str) -> str:
    """Return the zone, ``A`` to ``D``, for ``machine_group``, a key of ``ZONE_LIMITS_MM_S``."""
    return "ABCD"[bisect_left(ZONE_LIMITS_MM_S[machine_group], velocity_rms_mm_s)]
