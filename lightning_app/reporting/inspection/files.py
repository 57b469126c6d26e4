"""The summary and the warnings for one recording."""

import numpy as np
import pandas as pd

from faultshift.core.recording import Modality, Recording
from faultshift.detectors.signal_quality import (
    QUALITY_ISSUES,
    check_signal_quality,
    describe_clipping,
)
from faultshift.io.process import describe_stuck_variables

_MAX_MISSING_FRACTION = 0.05
_UNKNOWN_RATE_HZ = 1e9  # so that no check of the rate fails


def summarize_recording(recording: Recording) -> str:
    """Return the length, rate, time range and channels of ``recording`` as a phrase."""
    length, rate_hz, names = len(recording.signal), recording.rate_hz, ", ".join(recording.channels)
    if recording.modality is Modality.VIBRATION:
        timing = f"at {rate_hz:g} Hz, {length / rate_hz:.4g} s"
        timing = "with no rate" if recording.is_rate_assumed else timing
        return f"{length} samples of {names}, {timing}"
    timing = "with no rate" if recording.is_rate_assumed else f"a row every {1 / rate_hz:g} s"
    if recording.timestamps is not None:
        first, last = recording.format_times(np.array([0, -1]))
        timing += f", from {first} to {last}"
    return f"{length} rows, {timing}; {len(recording.channels)} variables: {names}"


def find_warnings(recording: Recording) -> list[str]:
    """Return sentences on clipping, dead or stuck channels, and lost rows in ``recording``."""
    if recording.modality is Modality.PROCESS:
        return _find_process_warnings(recording)
    rate_hz = _UNKNOWN_RATE_HZ if recording.is_rate_assumed else recording.rate_hz
    warnings = []
    for signal in recording.signal.T:
        warnings += describe_clipping(signal)
        if issue := check_signal_quality(signal, rate_hz):
            warnings.append(QUALITY_ISSUES[issue])
    return warnings


def _find_process_warnings(recording: Recording) -> list[str]:
    warnings = []
    is_constant = np.ptp(recording.signal, axis=0) == 0
    if is_constant.any():
        names = np.array(recording.channels)[is_constant]
        warnings.append(f"Dead or constant throughout: {', '.join(names)}.")
    if recording.missing_fraction > _MAX_MISSING_FRACTION:
        warnings.append(
            f"{recording.missing_fraction:.0%} of the rows are lost to missing values. "
            "Use fewer variables."
        )
    values = pd.DataFrame(recording.signal, columns=recording.channels)
    return warnings + describe_stuck_variables(values)
