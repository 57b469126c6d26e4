"""Envelope analysis of one segment: its spectra, its harmonic series and its speed."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import Literal

import numpy as np
from scipy import fft

from faultshift.core.recording import Recording
from faultshift.physics.bearings import DEFECTS, Bearing
from faultshift.physics.defects import WindowThresholds
from faultshift.physics.findings import Finding, find_series
from faultshift.physics.grading import THRESHOLDS
from faultshift.physics.segment import SegmentSpectra, compute_segment_spectra
from faultshift.physics.speed import find_speed_ratio

MIN_REVOLUTIONS = 8
"""A shorter segment is not analyzed."""

MIN_SAMPLES_PER_REVOLUTION = 24
"""Nor is one at a lower sampling rate."""

_SPEED_REVOLUTIONS = 50


@dataclass(frozen=True, kw_only=True)
class Speed:
    """The shaft speed of a segment.

    Attributes:
        rpm: Its mean.
        source: Where that comes from. It is ``nominal`` if the signal does not show the speed.
        range_rpm: The lowest and highest speed.
    """

    rpm: float
    source: Literal["tachometer", "signal", "nominal"]
    range_rpm: tuple[float, float]


type SegmentAnalysis = tuple[SegmentSpectra, list[list[Finding]], Speed]


def analyze_segment(
    signal: np.ndarray,
    rate_hz: float,
    rpm: float,
    bearing: Bearing | None,
    tachometer_angle: np.ndarray | None = None,
) -> SegmentAnalysis:
    """Return a segment's spectra, the findings of each channel, and the speed.

    The arguments are those of ``compute_segment_spectra``.
    """
    if tachometer_angle is None:
        return _analyze_buffer(signal.tobytes(), signal.dtype, signal.shape, rate_hz, rpm, bearing)
    return _analyze_spectra(
        compute_segment_spectra(signal, rate_hz, rpm, bearing, tachometer_angle), bearing
    )


def find_speed_interval(recording: Recording, rpm: float) -> tuple[int, int]:
    """Return the sample range of the first 50 revolutions at ``rpm`` of the longest interval."""
    start, stop = max(recording.contiguous_intervals, key=lambda item: item[1] - item[0])
    length = round(_SPEED_REVOLUTIONS * 60 * recording.rate_hz / rpm)
    return start, min(stop, start + fft.next_fast_len(length, real=True))


def correct_nominal_rpm(recording: Recording) -> float | None:
    """Return the speed in ``find_speed_interval``, if the ``rpm`` of ``recording`` is over 2% off.

    Otherwise the result is its ``rpm``, which the search in a window refines by itself.
    """
    if not (rpm := recording.rpm):
        return None
    samples_per_revolution = 60 * recording.rate_hz / rpm
    signal = recording.signal[slice(*find_speed_interval(recording, rpm))]
    if (
        samples_per_revolution < MIN_SAMPLES_PER_REVOLUTION
        or len(signal) < MIN_REVOLUTIONS * samples_per_revolution
    ):
        return rpm
    *_, speed = analyze_segment(signal, recording.rate_hz, rpm, recording.bearing)
    return speed.rpm if abs(speed.rpm / rpm - 1) > WindowThresholds.speed_tolerance else rpm


# A model's features, its detectors and its reported speed all analyze the same segment.
@lru_cache(maxsize=4)
def _analyze_buffer(
    buffer: bytes,
    dtype: np.dtype,
    shape: tuple[int, ...],
    rate_hz: float,
    rpm: float,
    bearing: Bearing | None,
) -> SegmentAnalysis:
    signal = np.frombuffer(buffer, dtype).reshape(shape)
    return _analyze_spectra(compute_segment_spectra(signal, rate_hz, rpm, bearing), bearing)


def _analyze_spectra(spectra: SegmentSpectra, bearing: Bearing | None) -> SegmentAnalysis:
    findings = [find_series(spectra, index, bearing) for index in range(len(spectra.envelopes))]
    return spectra, findings, _measure_speed(spectra, [*chain(*findings)])


def _measure_speed(spectra: SegmentSpectra, findings: list[Finding]) -> Speed:
    """Use the strongest series that is or resembles a defect's, since it also shows the speed."""
    defects = [item for item in findings if item.grade or item.source in DEFECTS]
    if strongest := max(
        defects, key=lambda item: (item.grade, item.evidence.impact_index), default=None
    ):
        log_likelihood = strongest.attribution.speed_log_likelihood
    else:
        log_likelihood = spectra.compute_speed_log_likelihood()
    ratio = find_speed_ratio(log_likelihood, THRESHOLDS.min_probability)
    rpm = 60 * spectra.shaft_hz * (1 if spectra.has_tachometer else ratio or 1)
    profile = np.ones(1)
    if spectra.angle is not None:
        steps = np.diff(spectra.angle[np.linspace(0, len(spectra.angle) - 1, 33).astype(int)])
        profile = steps / steps.mean()
    return Speed(
        rpm=rpm,
        source="tachometer" if spectra.has_tachometer else "signal" if ratio else "nominal",
        range_rpm=(float(rpm * profile.min()), float(rpm * profile.max())),
    )
