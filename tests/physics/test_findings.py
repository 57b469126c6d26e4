from dataclasses import replace

import numpy as np
import pytest

from faultshift.dsp.peaks import Peaks
from faultshift.physics.attribution import Attribution, attribute_series
from faultshift.physics.bearings import CATALOG, DEFECTS, DataSheetBearing
from faultshift.physics.findings import find_series
from faultshift.physics.grading import THRESHOLDS, Grade, SeriesEvidence, grade_series
from faultshift.physics.harmonics import measure_series
from faultshift.physics.segment import compute_segment_spectra
from faultshift.physics.speed import SPEED_RATIOS, compute_speed_log_likelihood, find_speed_ratio

WEAK = SeriesEvidence(
    modulation_index=0.1, impact_index=0.05, broadened_index=0, overtone_score=3, impulsiveness=3
)


def create_attribution(**probabilities):
    sources = dict.fromkeys([*DEFECTS, "shaft", "mains"], 0.0) | probabilities
    return Attribution(sources | {"other": 1 - sum(sources.values())}, np.zeros(len(SPEED_RATIOS)))


@pytest.mark.parametrize(
    ("threshold", "field", "changes", "source", "expected"),
    [
        ("suspect_impact_index", "impact_index", {}, "outer_race", (Grade.BENIGN, Grade.SUSPECT)),
        ("fault_impact_index", "impact_index", {}, "outer_race", (Grade.SUSPECT, Grade.FAULT)),
        ("fault_impact_index", "impact_index", {}, "other", (Grade.BENIGN, Grade.SUSPECT)),
        ("strong_modulation", "impact_index", {}, "inner_race", (Grade.SUSPECT, Grade.FAULT)),
        ("strong_modulation", "modulation_index", {}, "other", (Grade.BENIGN, Grade.SUSPECT)),
        ("strong_modulation", "broadened_index", {}, "ball", (Grade.BENIGN, Grade.FAULT)),
        (
            "ball_pass_impact_index",
            "impact_index",
            {"overtone_score": 8},
            "outer_race",
            (Grade.BENIGN, Grade.SUSPECT),
        ),
        ("overtone_score", "overtone_score", {}, "ball", (Grade.BENIGN, Grade.SUSPECT)),
        ("overtone_score", "overtone_score", {}, "outer_race", (Grade.BENIGN, Grade.BENIGN)),
        (
            "impulsiveness",
            "impulsiveness",
            {"impact_index": 0.2},
            "inner_race",
            (Grade.SUSPECT, Grade.FAULT),
        ),
    ],
)
def test_the_grade_changes_at_each_threshold(threshold, field, changes, source, expected):
    values = [getattr(THRESHOLDS, threshold) * factor for factor in (0.99, 1.01)]
    evidence = [replace(WEAK, **changes, **{field: value}) for value in values]
    attribution = create_attribution(**{source: 0.9})
    assert (
        tuple(grade_series(item, attribution, has_geometry=True) for item in evidence) == expected
    )


@pytest.mark.parametrize(
    ("probabilities", "expected"),
    [
        ({"outer_race": 0.71}, Grade.FAULT),
        ({"outer_race": 0.69}, Grade.SUSPECT),
        ({"shaft": 0.79}, Grade.SUSPECT),
        ({"shaft": 0.81}, Grade.BENIGN),
        ({"mains": 0.9, "outer_race": 0.009}, Grade.BENIGN),
        ({"mains": 0.9, "outer_race": 0.011}, Grade.SUSPECT),
    ],
)
def test_strong_impacts_are_graded_by_the_probability_of_their_source(probabilities, expected):
    evidence = replace(WEAK, impact_index=0.5)
    assert (
        grade_series(evidence, create_attribution(**probabilities), has_geometry=True) is expected
    )


@pytest.mark.parametrize(
    ("probability", "has_geometry", "expected"),
    [(0.96, True, Grade.FAULT), (0.94, True, Grade.SUSPECT), (0.96, False, Grade.SUSPECT)],
)
def test_a_weak_inner_race_series_needs_a_close_match_to_the_geometry(
    probability, has_geometry, expected
):
    assert (
        grade_series(
            replace(WEAK, impact_index=0.2),
            create_attribution(inner_race=probability),
            has_geometry,
        )
        is expected
    )


def test_noise_seldom_has_a_significant_series():
    rng, bearing = np.random.default_rng(0), CATALOG["6205"]
    segments = [
        compute_segment_spectra(rng.standard_normal((12_000, 1)), 12_000, 1800, bearing)
        for _ in range(40)
    ]
    assert sum(bool(find_series(segment, 0, bearing)) for segment in segments) <= 2


@pytest.mark.parametrize(
    ("speed_ratio", "expected"), [(None, None), (1.058, "outer_race"), (0.948, "inner_race")]
)
def test_two_speeds_that_fit_different_parts_name_no_part(speed_ratio, expected):
    # 5.5× is BPFO at 1.058 times the nominal speed, and BPFI at 0.948. Noise hides any sidebands.
    bearing = DataSheetBearing(bpfo=5.2, bpfi=5.8, bsf=8.9, ftf=0.473)
    noise = np.random.default_rng(0).standard_normal((12_000, 1))
    (spectra,) = compute_segment_spectra(noise, 12_000, 1740, bearing).envelopes
    series = measure_series(spectra, spectra.peak_to_noise, 5.5, 0, np.ones(len(spectra.bands)))
    log_likelihood = -1e6 * (SPEED_RATIOS - speed_ratio) ** 2 if speed_ratio else 0 * SPEED_RATIOS
    attribution = attribute_series(series, spectra, log_likelihood, 29, bearing)
    assert attribution.sum_probabilities(*DEFECTS) > 0.9
    assert attribution.name_defect(THRESHOLDS.min_probability) == expected


def estimate_ratio(orders, ratios):
    peaks = Peaks(np.array(orders, float), np.array(ratios, float))
    return find_speed_ratio(compute_speed_log_likelihood([peaks], 100), THRESHOLDS.min_probability)


def test_harmonics_that_agree_outweigh_one_strong_tone():
    assert estimate_ratio([1.08, 1.86, 2.79, 4.65], [1e6, 50, 40, 30]) == pytest.approx(
        0.93, abs=0.001
    )


@pytest.mark.parametrize("orders", [[], [7.3]])
def test_no_speed_is_measured_from_no_peak_or_one_that_fits_two_harmonics(orders):
    assert estimate_ratio(orders, [1000] * len(orders)) is None
