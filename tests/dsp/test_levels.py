from dataclasses import asdict

import numpy as np
import pytest

from faultshift.dsp.levels import compute_levels
from faultshift.physics.severity import convert_to_acceleration_g, get_zone, parse_unit

RATE_HZ = 10_000
SECONDS = np.arange(2 * RATE_HZ) / RATE_HZ


def create_sinusoid(amplitude, frequency_hz):
    return amplitude * np.sin(2 * np.pi * frequency_hz * SECONDS + 0.3)


def test_the_levels_of_a_sinusoid_equal_those_worked_out_by_hand():
    # 2 g at 24.7 Hz is 2 × 9806.65 / (2π × 24.7) = 126.38 mm/s peak. Gravity is an offset.
    levels = compute_levels(1 + create_sinusoid(2, 24.7), RATE_HZ, (24.7, 24.7))
    assert levels.amplitude_1x_mm_s == pytest.approx(126.38, rel=0.002)
    assert levels.velocity_rms_mm_s == pytest.approx(89.36, rel=0.002)
    assert levels.amplitude_2x_mm_s < 0.01
    actual = (
        levels.acceleration_rms_g,
        levels.acceleration_peak_g,
        levels.crest_factor,
        levels.kurtosis,
    )
    assert actual == pytest.approx((1.414, 2, 1.414, 1.5), rel=0.01)


def test_velocity_excludes_what_is_outside_10_to_1000_hz():
    # 0.1 g at 50 Hz is 3.122 mm/s peak.
    signal = create_sinusoid(1, 5) + create_sinusoid(0.1, 50) + create_sinusoid(30, 1100)
    levels = compute_levels(signal, RATE_HZ, (25, 25))
    assert levels.velocity_rms_mm_s == pytest.approx(3.122 / 2**0.5, rel=0.002)
    assert levels.amplitude_2x_mm_s == pytest.approx(3.122, rel=0.002)


def test_velocity_includes_1x_of_a_shaft_under_600_rpm():
    # 0.1 g at 5 Hz is 31.22 mm/s peak.
    levels = compute_levels(create_sinusoid(0.1, 5), RATE_HZ, (5, 5))
    assert levels.velocity_rms_mm_s == pytest.approx(31.22 / 2**0.5, rel=0.01)


def test_merged_levels_equal_those_of_the_joined_segments():
    first, second = create_sinusoid(1, 25), create_sinusoid(3, 25)[:RATE_HZ]
    merged = compute_levels(first, RATE_HZ, (25, 25)).merge_segment(
        compute_levels(second, RATE_HZ, (25, 25)), 1 / 3
    )
    joined = asdict(compute_levels(np.concatenate([first, second]), RATE_HZ, (25, 25)))
    for name in ("acceleration_rms_g", "acceleration_peak_g", "kurtosis"):
        assert getattr(merged, name) == pytest.approx(joined[name])
    assert merged.velocity_rms_mm_s == pytest.approx(44.146 * (11 / 3) ** 0.5, rel=0.002)


@pytest.mark.parametrize(
    ("text", "amplitude"), [("G", 1), ("m/s²", 9.80665), ("m/s^2", 9.80665), ("mm/sec", 1.7277)]
)
def test_each_unit_is_converted_to_g(text, amplitude):
    # 1 g at 903.4 Hz is 9806.65 / (2π × 903.4) = 1.7277 mm/s.
    acceleration = convert_to_acceleration_g(
        create_sinusoid(amplitude, 903.4), parse_unit(text), RATE_HZ
    )
    assert acceleration.std() == pytest.approx(0.5**0.5, rel=0.001)
    assert abs(acceleration).max() == pytest.approx(1, rel=0.02)


def test_volts_are_no_engineering_unit():
    assert parse_unit("V") is None


@pytest.mark.parametrize(
    ("group", "expected"), [("2-rigid", "ABCDD"), ("1-rigid", "AABCD"), ("1-flexible", "AAABC")]
)
def test_the_zone_depends_on_the_machine_group(group, expected):
    assert "".join(get_zone(velocity, group) for velocity in (1.3, 2.2, 3, 5, 8)) == expected
