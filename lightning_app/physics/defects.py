"""The search of one window for each fault frequency, at a known and steady speed.

Stored models read its result through ``features/defect_evidence.py``, so it never changes.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from faultshift.dsp.envelope import EnvelopeSpectra, compute_envelope_spectra, demodulate_bands
from faultshift.physics.bearings import DEFECTS, Bearing
from faultshift.physics.harmonics import (
    HARMONICS,
    MAX_SLIP,
    HarmonicSeries,
    compute_harmonic_score,
    has_comparable_power,
    list_trial_factors,
    mask_related_peaks,
    measure_series,
    search_fundamental,
    suppress_bins,
)

MAINS_HARMONICS_HZ = np.outer([50, 60], [1, 2, 3, 4, 6]).ravel()
"""The frequencies at which motors and rectifiers modulate vibration."""


@dataclass(frozen=True)
class WindowThresholds:
    """The thresholds of the search in one window.

    Attributes:
        speed_tolerance: The largest relative error of the stated speed.
        fundamental_to_noise: The least peak-to-noise ratio of a series' fundamental.
        second_fundamental_to_noise: That of a series beside a stronger one.
        harmonic_to_noise: That of one more harmonic, or of the sidebands. Noise passes both,
            anywhere in the search, in about one window of 10,000.
        shaft_to_noise: That of the shaft harmonic that corrects the stated speed.
        fault_modulation: The least modulation index of a fault.
        ambiguous_modulation: That of a series which is reported as ambiguous.
        cage_modulation: That of a fault at the cage frequency, which has fewer peaks.
    """

    speed_tolerance: float = 0.02
    fundamental_to_noise: float = 14.0
    second_fundamental_to_noise: float = 28.0
    harmonic_to_noise: float = 7.0
    shaft_to_noise: float = 25.0
    fault_modulation: float = 0.3
    ambiguous_modulation: float = 0.1
    cage_modulation: float = 0.2


THRESHOLDS = WindowThresholds()

_ORDER_TOLERANCE = THRESHOLDS.speed_tolerance + MAX_SLIP


@dataclass(frozen=True)
class EnvelopeAnalysis:
    """The result of the search in one window. The keys are those of ``Bearing.orders``.

    Attributes:
        spectra: The window's envelope spectra.
        candidates: The best series near each fault frequency, whether significant or not.
        faults: The series that pass every test.
        ambiguous: The significant series that are weak, or lie on a shaft or mains harmonic.
    """

    spectra: EnvelopeSpectra
    candidates: dict[str, HarmonicSeries]
    faults: dict[str, HarmonicSeries]
    ambiguous: dict[str, HarmonicSeries]

    @property
    def defects(self) -> list[str]:
        """The faults in the order of ``DEFECTS``, with the cage frequency counted as ``ball``."""
        names = {name.replace("cage", "ball") for name in self.faults}
        return [name for name in DEFECTS if name in names]


def compute_max_order(bearing: Bearing) -> float:
    """Return the highest shaft order that the search for the faults of ``bearing`` reads."""
    return 1.05 * HARMONICS[-1] * max(bearing.orders.values())


def detect_bearing_faults(
    signal: np.ndarray, rate_hz: float, rpm: float, bearing: Bearing
) -> EnvelopeAnalysis:
    """Take the strongest series at a fault frequency, mask its peaks, and search for another.

    Args:
        signal: One window, shape ``(samples,)``.
        rate_hz: Its sampling rate.
        rpm: The shaft speed, within ``THRESHOLDS.speed_tolerance``.
        bearing: The geometry.
    """
    orders, shaft_hz = bearing.orders, rpm / 60
    max_order = compute_max_order(bearing)
    spectra = compute_envelope_spectra(
        demodulate_bands(signal, shaft_hz / rate_hz, max_order), max_order
    )
    search = _WindowSearch(spectra, orders, shaft_hz, _refine_shaft_order(spectra, orders))
    candidates = {name: search.find_series(name) for name in orders}
    remaining = {name: candidates[name] for name in DEFECTS}
    faults: dict[str, HarmonicSeries] = {}
    ambiguous: dict[str, HarmonicSeries] = {}
    mask = np.zeros(len(spectra.orders), bool)
    strongest = None
    while significant := [name for name, series in remaining.items() if _is_significant(series)]:
        name = max(significant, key=lambda name: _score_candidate(remaining[name]))
        series = remaining.pop(name)
        strongest = strongest or series
        if series is not strongest and not (
            has_comparable_power(spectra, series, strongest)
            and series.peak_to_noise[0] >= THRESHOLDS.second_fundamental_to_noise
        ):
            continue
        is_strong = series.modulation_index >= THRESHOLDS.fault_modulation
        if search.has_interfering_harmonic(name, series):
            if is_strong:
                ambiguous[name] = series
        elif is_strong:
            faults[name] = series
        elif series.modulation_index >= THRESHOLDS.ambiguous_modulation:
            ambiguous[name] = series
        speed = series.order / orders[name]
        mask |= mask_related_peaks(
            spectra, series, search.shaft_order or speed, speed * orders["cage"]
        )
        remaining = {
            name: search.find_series(name, mask)
            for name in remaining
            if search.find_highest_peak(name, mask) >= THRESHOLDS.second_fundamental_to_noise
        }
    if faults:
        return EnvelopeAnalysis(spectra, candidates, faults, ambiguous)
    # A ball defect strikes only while the spin turns it onto a race. That broadens its own
    # frequency, but it still passes through the load zone at the cage frequency.
    cage = search.find_series("cage", mask) if mask.any() else candidates["cage"]
    if _is_significant(cage) and cage.modulation_index >= THRESHOLDS.ambiguous_modulation:
        is_strong = cage.modulation_index >= THRESHOLDS.cage_modulation
        is_fault = is_strong and not ambiguous and not search.has_interfering_harmonic("cage", cage)
        (faults if is_fault else ambiguous)["cage"] = cage
    return EnvelopeAnalysis(spectra, candidates, faults, ambiguous)


@dataclass(frozen=True)
class _WindowSearch:
    """``shaft_order`` is the measured speed over the stated one, or None without shaft peaks."""

    spectra: EnvelopeSpectra
    orders: Mapping[str, float]
    shaft_hz: float
    shaft_order: float | None

    def find_series(self, name: str, mask: np.ndarray | None = None) -> HarmonicSeries:
        spectra, order = self.spectra, self.orders[name]
        peak_to_noise = suppress_bins(spectra, mask)
        factors = list_trial_factors(spectra, order * HARMONICS[-1], _ORDER_TOLERANCE)
        factor, scores = search_fundamental(spectra, peak_to_noise, order, factors)
        # A defect that rotates passes through the load zone: with the shaft, or with the cage.
        spacings = {"inner_race": self.shaft_order or factor, "ball": factor * self.orders["cage"]}
        return measure_series(
            spectra, peak_to_noise, factor * order, spacings.get(name, 0.0), scores
        )

    def find_highest_peak(self, name: str, mask: np.ndarray) -> float:
        """Return an upper bound on the fundamental's ratio in ``find_series(name, mask)``."""
        is_near = self.spectra.mask_orders(
            np.array([self.orders[name]]), _ORDER_TOLERANCE * self.orders[name]
        )
        return float(self.spectra.peak_to_noise.compress(is_near & ~mask, axis=1).max(initial=1))

    def has_interfering_harmonic(self, name: str, series: HarmonicSeries) -> bool:
        tolerance, harmonic = 0.2 / self.spectra.revolutions, max(1, round(series.order))
        if self.shaft_order:
            limit = tolerance * (1 + harmonic / 4) + 0.002 * harmonic
        else:
            slip = abs(series.order - self.orders[name])
            limit = min(THRESHOLDS.speed_tolerance * harmonic, 2 * slip) + tolerance
        if abs(series.order - harmonic * (self.shaft_order or 1)) <= limit:
            return True
        mains_distance = abs(MAINS_HARMONICS_HZ / self.shaft_hz - series.order).min()
        min_sideband = max(THRESHOLDS.fundamental_to_noise, series.peak_to_noise[0] / 20)
        is_on_mains = mains_distance <= tolerance + 0.002 * series.order
        return bool(is_on_mains and series.sideband_to_noise < min_sideband)


def _refine_shaft_order(spectra: EnvelopeSpectra, orders: Mapping[str, float]) -> float | None:
    """Return the measured speed over the stated one, from shaft harmonics far from any fault's."""
    fault_lines = np.outer([orders[name] for name in DEFECTS], HARMONICS).ravel()
    min_distance = 2 * THRESHOLDS.speed_tolerance + MAX_SLIP
    harmonics = [n for n in range(1, 9) if (abs(fault_lines / n - 1) > min_distance).all()] or [1]
    factors = list_trial_factors(spectra, harmonics[-1], 1.25 * THRESHOLDS.speed_tolerance)
    bins = spectra.find_bins(np.outer(factors, harmonics))
    peaks = np.vstack([spectra.peak_to_noise, spectra.tone_to_noise])[:, bins]
    scores = np.log1p(peaks / 10).max(axis=0).sum(axis=1)
    is_best = scores >= scores.max()
    is_significant = peaks[:, is_best].max() > THRESHOLDS.shaft_to_noise
    return float(factors[is_best].mean()) if is_significant else None


def _score_candidate(series: HarmonicSeries) -> float:
    """Sidebands decide between faults of similar frequency; an outer race needs none."""
    sidebands = series.sideband_to_noise if series.sideband_spacing else 4
    return float(compute_harmonic_score(np.log1p(series.peak_to_noise)) + np.log1p(sidebands))


def _is_significant(series: HarmonicSeries) -> bool:
    fundamental, others = series.peak_to_noise[0], series.peak_to_noise[1:]
    is_confirmed = max(*others, series.sideband_to_noise) >= THRESHOLDS.harmonic_to_noise or (
        series.is_broadened and fundamental >= 2 * THRESHOLDS.fundamental_to_noise
    )
    return fundamental >= THRESHOLDS.fundamental_to_noise and is_confirmed
