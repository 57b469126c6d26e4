"""The search of a channel's envelope for every significant harmonic series."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from faultshift.dsp.envelope import EnvelopeSpectra
from faultshift.physics.attribution import Attribution, attribute_series, get_order_ranges
from faultshift.physics.bearings import Bearing
from faultshift.physics.grading import THRESHOLDS, Grade, SeriesEvidence, grade_series
from faultshift.physics.harmonics import (
    HARMONICS,
    MAX_SLIP,
    HarmonicSeries,
    compute_impact_indices,
    compute_modulation_indices,
    has_comparable_power,
    list_trial_factors,
    mask_lines,
    mask_related_peaks,
    measure_series,
    search_fundamental,
    suppress_bins,
)
from faultshift.physics.segment import SegmentSpectra, get_max_fundamental
from faultshift.physics.speed import SPEED_RATIOS, find_speed_ratio

UNNAMED_FAULT = "bearing_fault"


_MIN_ORDER, _MIN_FAULT_ORDER = 0.28, 1.9
_MIN_SLOW_ORDER = 0.1
_MAX_SERIES_COUNT = 5
_BALL_HALF_WIDTH = 0.025  # of the peak of a ball whose spin varies, as a fraction of its order


@dataclass(frozen=True)
class Finding:
    """A significant harmonic series.

    Attributes:
        series: Its measurements, in nominal orders.
        evidence: Its strength.
        attribution: The probabilities of its sources.
        grade: What it means for the bearing.
        source: A key of ``attribution.probabilities``, or ``UNNAMED_FAULT``.
    """

    series: HarmonicSeries
    evidence: SeriesEvidence
    attribution: Attribution
    grade: Grade
    source: str

    @property
    def speed_ratio(self) -> float:
        """The most probable true speed over the nominal one, given this series too."""
        return float(SPEED_RATIOS[self.attribution.speed_log_likelihood.argmax()])


def find_series(
    segment: SegmentSpectra, channel_index: int, bearing: Bearing | None
) -> list[Finding]:
    """Take the strongest series of a channel, grade it, mask its peaks, and search again.

    Args:
        segment: The spectra of all channels, which share the speed.
        channel_index: The channel to search.
        bearing: The geometry, if it is known.
    """
    spectra = segment.envelopes[channel_index]
    findings: list[Finding] = []
    strongest, mask = None, np.zeros(len(spectra.orders), bool)
    cage_order = float(np.mean(get_order_ranges(bearing)["cage"]))
    order_range = _MIN_FAULT_ORDER, min(get_max_fundamental(bearing), spectra.orders[-1] / 2)
    for _ in range(_MAX_SERIES_COUNT):
        if not (finding := _find_strongest_series(segment, spectra, mask, order_range, bearing)):
            break
        if finding.grade is Grade.FAULT and _is_harmonic_of_slower_impacts(finding, spectra):
            finding = replace(finding, grade=Grade.SUSPECT, source="other")
        series, speed = finding.series, finding.speed_ratio
        if not strongest or has_comparable_power(spectra, series, strongest):
            findings.append(finding)
        if finding.grade and not strongest:
            strongest = series
        if finding.grade is Grade.FAULT:
            mask |= mask_related_peaks(spectra, series, speed, speed * cage_order)
        elif finding.source == "shaft":
            mask |= series.mask | mask_lines(spectra, np.arange(0, spectra.orders[-1], speed))
        else:
            mask |= mask_related_peaks(spectra, series, speed, 0)
    findings = _demote_weaker_faults(findings)
    if any(finding.grade is Grade.FAULT for finding in findings):
        return findings
    if ratio := find_speed_ratio(
        segment.compute_speed_log_likelihood(), THRESHOLDS.min_probability
    ):
        mask |= mask_lines(spectra, ratio * np.arange(9))
    if finding := _find_strongest_series(
        segment, spectra, mask, (_MIN_ORDER, _MIN_FAULT_ORDER), bearing
    ):
        if bearing and _shows_ball_in_cage_series(finding, spectra, bearing):
            finding = replace(finding, grade=Grade.FAULT, source="ball")
        findings.append(finding)
    return findings


def _find_strongest_series(
    segment: SegmentSpectra,
    spectra: EnvelopeSpectra,
    mask: np.ndarray,
    order_range: tuple[float, float],
    bearing: Bearing | None,
) -> Finding | None:
    peak_to_noise = suppress_bins(spectra, mask)
    trial_orders = np.arange(*order_range, 1 / (2 * HARMONICS[-1] * spectra.revolutions))
    order, band_scores = search_fundamental(spectra, peak_to_noise, 1, trial_orders)
    series = measure_series(spectra, peak_to_noise, order, 0, band_scores)
    is_single_peak = series.peak_to_noise[0] >= THRESHOLDS.single_peak_to_noise
    if band_scores.max() < THRESHOLDS.series_score and not is_single_peak:
        return None
    if (order := _resolve_fundamental(spectra, peak_to_noise, series, order_range)) != series.order:
        factors = list_trial_factors(
            spectra, order * HARMONICS[-1], 0.3 / (order * spectra.revolutions)
        )
        factor, band_scores = search_fundamental(spectra, peak_to_noise, order, factors)
        series = measure_series(spectra, peak_to_noise, factor * order, 0, band_scores)
    log_likelihood = segment.compute_speed_log_likelihood(
        _list_related_orders(series.order, bearing)
    )
    attribution = attribute_series(series, spectra, log_likelihood, segment.shaft_hz, bearing)
    evidence = SeriesEvidence(
        modulation_index=series.modulation_index,
        impact_index=float(compute_impact_indices(spectra, peak_to_noise, series.order).max()),
        broadened_index=_compute_broadened_index(spectra, peak_to_noise, series.order),
        overtone_score=float(np.log1p(series.peak_to_noise[1:]).sum()),
        impulsiveness=spectra.impulsiveness,
    )
    grade, source = grade_series(evidence, attribution, bearing is not None), attribution.source
    if grade is Grade.FAULT:
        defect = attribution.name_defect(THRESHOLDS.min_probability)
        # Without the geometry, cage sidebands do not tell a ball from a race with unequal balls.
        source = defect if defect and (bearing or defect != "ball") else UNNAMED_FAULT
    return Finding(series, evidence, attribution, grade, source)


def _resolve_fundamental(
    spectra: EnvelopeSpectra,
    peak_to_noise: np.ndarray,
    series: HarmonicSeries,
    order_range: tuple[float, float],
) -> float:
    """Return the highest multiple or fraction of the order whose harmonics have most power."""
    band = series.band_index
    excess = ((peak_to_noise[band] - 1) * spectra.noise_floor[band]).clip(min=0)
    orders = series.order * np.array([4, 3, 2, 1, 1 / 2, 1 / 3])
    orders = orders[(orders >= order_range[0]) & (orders <= order_range[1])]
    limit = (HARMONICS[-1] + 0.01) * series.order
    powers = np.array(
        [excess[spectra.find_bins(np.arange(order, limit, order))].sum() for order in orders]
    )
    return float(orders[np.argmax(powers >= 0.6 * powers.max())])


def _list_related_orders(order: float, bearing: Bearing | None) -> list[float]:
    """Return the fundamentals of the peaks that may have the same source as a series at ``order``.

    The series may be a second harmonic. And BPFO is a multiple of the cage frequency, whose second
    harmonic can pass for a slow shaft.
    """
    orders = [candidate for candidate in (order, order / 2) if candidate >= _MIN_FAULT_ORDER]
    if bearing and SPEED_RATIOS[0] < order / bearing.orders["outer_race"] < SPEED_RATIOS[-1]:
        orders.append(order / round(bearing.orders["outer_race"] / bearing.orders["cage"]))
    return orders


def _compute_broadened_index(
    spectra: EnvelopeSpectra, peak_to_noise: np.ndarray, order: float
) -> float:
    narrow, wide = (
        compute_modulation_indices(
            spectra, peak_to_noise, spectra.mask_orders(np.array([order]), width)
        )
        for width in (0.5 / spectra.revolutions, _BALL_HALF_WIDTH * order)
    )
    return float((wide * (wide**2 > 2 * narrow**2)).max())


def _demote_weaker_faults(findings: list[Finding]) -> list[Finding]:
    """Make a fault suspect if other impacts are twice as strong, since it may be their product."""
    others = [item.evidence.impact_index for item in findings if item.grade is not Grade.FAULT]
    limit = max(others, default=0) / 2
    return [
        replace(item, grade=min(item.grade, Grade.SUSPECT))
        if item.evidence.impact_index < limit
        else item
        for item in findings
    ]


def _is_harmonic_of_slower_impacts(finding: Finding, spectra: EnvelopeSpectra) -> bool:
    """Test for a belt or a slower shaft: a fraction of the order with harmonics of like power."""
    order, power = finding.series.order, spectra.power[finding.series.band_index]
    min_power = power[spectra.find_bins(order * HARMONICS[:2])].mean() / 6
    max_divisor = int(order / max(_MIN_SLOW_ORDER, 2 / spectra.revolutions))
    for divisor in range(int(order / _MIN_FAULT_ORDER) + 1, max_divisor + 1):
        is_shaft = abs(order / divisor / finding.speed_ratio - 1) < 0.03
        lines = order * np.array([*range(1, divisor), *range(divisor + 1, 2 * divisor)]) / divisor
        if not is_shaft and np.sort(power[spectra.find_bins(lines)])[len(lines) // 4] >= min_power:
            return True
    return False


def _shows_ball_in_cage_series(
    finding: Finding, spectra: EnvelopeSpectra, bearing: Bearing
) -> bool:
    """Test for bursts of impacts near twice BSF that repeat at the cage frequency.

    A ball defect strikes only while the spin turns it onto a race. Its own frequency is then a
    hump in the continuum, but the ball still passes through the load zone with the cage.
    """
    speed = finding.series.order / bearing.orders["cage"]
    is_near = abs(SPEED_RATIOS / speed - 1) < 2 * MAX_SLIP
    speed_probability = softmax(finding.attribution.speed_log_likelihood)[is_near].sum()
    if (
        spectra.impulsiveness < THRESHOLDS.impulsiveness
        or speed_probability < 1 - THRESHOLDS.min_probability
    ):
        return False
    relative_orders = np.array([[0.6], [1], [1.4]]) + np.linspace(-0.1, 0.1, 400)
    bins = spectra.find_bins(relative_orders * speed * bearing.orders["ball"])
    below, center, above = np.median(spectra.power[0, bins], axis=1)
    return bool(center >= THRESHOLDS.ball_continuum_ratio * np.sqrt(below * above))
