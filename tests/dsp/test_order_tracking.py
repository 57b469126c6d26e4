import numpy as np
import pytest

from faultshift.core.errors import FaultshiftError
from faultshift.datasets.bearing_simulator import Machine
from faultshift.dsp.order_tracking import estimate_shaft_angle, resample_by_angle
from faultshift.dsp.tachometer import compute_tachometer_revolutions

RATE_HZ, SAMPLE_COUNT = 6000, 24_000
PROFILES = [
    {"speed_ramp": 0.1},
    {"speed_ramp": -0.05},
    {"speed_drift": 0.03, "drift_period_seconds": 3},
]


def compute_revolutions(**profile):
    return Machine(rpm=1400, rate_hz=RATE_HZ, **profile).compute_revolutions(SAMPLE_COUNT)


def create_harmonics(revolutions):
    noise = np.random.default_rng(0).standard_normal(SAMPLE_COUNT)
    return noise + sum(np.sin(2 * np.pi * order * revolutions) for order in (1, 3, 7.3))


def test_resampling_by_angle_turns_a_chirp_into_a_sinusoid():
    angle = np.linspace(0, 1, 2001) * np.linspace(0.8, 1, 2001)
    resampled = resample_by_angle(np.sin(2 * np.pi * 100 * angle[:-1]), angle)
    np.testing.assert_allclose(
        resampled[2:-2], np.sin(2 * np.pi * np.arange(2, 1998) / 20), atol=0.002
    )


@pytest.mark.parametrize("profile", PROFILES)
def test_the_shaft_angle_is_recovered_from_the_signal(profile):
    revolutions = compute_revolutions(**profile)
    angle = estimate_shaft_angle([create_harmonics(revolutions)], 4 * 1400 / 60, 1400 / 60)
    actual = np.interp(np.linspace(0, 1, SAMPLE_COUNT), np.linspace(0, 1, len(angle)), angle)
    assert (actual * revolutions[-1] - revolutions).std() < 0.03


@pytest.mark.parametrize("is_noise", [False, True])
def test_a_steady_machine_and_noise_are_not_tracked(is_noise):
    signal = create_harmonics(compute_revolutions() * (not is_noise))
    assert estimate_shaft_angle([signal], 4 * 1400 / 60, 1400 / 60) is None


def test_mains_hum_does_not_hide_a_ramp():
    hum = 5 * sum(
        np.sin(2 * np.pi * hz * np.arange(SAMPLE_COUNT) / RATE_HZ) for hz in (50, 100, 150, 250)
    )
    angle = estimate_shaft_angle(
        [create_harmonics(compute_revolutions(speed_ramp=0.1)) + hum], 93, 1400 / 60
    )
    assert angle[len(angle) // 2] == pytest.approx(0.475, abs=0.002)


@pytest.mark.parametrize(("pulse_count", "nominal_rpm"), [(1, None), (1, 1500), (4, 1300)])
def test_pulses_give_the_shaft_angle_despite_noise_and_a_missed_pulse(pulse_count, nominal_rpm):
    revolutions = compute_revolutions(speed_ramp=0.1)
    pulses = 5.0 * ((revolutions * pulse_count % 1 < 0.2) & (revolutions * pulse_count // 1 != 40))
    pulses += 0.2 * np.random.default_rng(0).standard_normal(SAMPLE_COUNT)
    actual = compute_tachometer_revolutions(pulses, RATE_HZ, nominal_rpm)
    np.testing.assert_allclose(actual[:-1], revolutions, atol=0.02)


def test_a_speed_channel_is_integrated():
    actual = compute_tachometer_revolutions(np.linspace(0, 1200, SAMPLE_COUNT), RATE_HZ, None)
    assert actual[[SAMPLE_COUNT // 2, -1]] == pytest.approx([10, 40], rel=1e-3)


def test_noise_is_rejected_as_a_tachometer():
    with pytest.raises(FaultshiftError, match="neither regular pulses"):
        compute_tachometer_revolutions(
            np.random.default_rng(0).standard_normal(SAMPLE_COUNT), RATE_HZ, 1400
        )
