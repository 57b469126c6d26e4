import numpy as np
import pytest
from scipy.signal import hilbert, welch

from faultshift.core.errors import FaultshiftError
from faultshift.datasets.bearing_simulator import Machine, simulate_impacts, simulate_vibration

ORDERS_6205 = {"inner_race": 5.4152, "outer_race": 3.5848, "ball": 4.7135}  # published by CWRU


def measure_peak_to_noise(state, rpm, order):
    """Return the envelope spectrum's peak at a shaft order, divided by the local median."""
    signal = simulate_vibration(Machine(rpm=rpm), state, 8, np.random.default_rng(0))
    hz, power = welch(abs(hilbert(np.diff(signal))), 12_000, nperseg=12_000)
    distance = abs(hz / (order * rpm / 60) - 1)
    return power[distance < 0.01].max() / np.median(power[distance < 0.3])


@pytest.mark.parametrize("rpm", [1200, 1800])
@pytest.mark.parametrize("state", ["healthy", *ORDERS_6205, "inner_race+ball", "outer_race+ball"])
def test_the_envelope_spectrum_shows_the_fault_frequencies_and_no_others(state, rpm):
    detected = {
        name for name, order in ORDERS_6205.items() if measure_peak_to_noise(state, rpm, order) > 30
    }
    assert detected == set(state.split("+")) - {"healthy"}


def test_a_rotating_defect_has_sidebands():
    assert measure_peak_to_noise("inner_race", 1800, 5.4152 + 1) > 30
    assert measure_peak_to_noise("ball", 1800, 4.7135 + 0.39828) > 30
    assert measure_peak_to_noise("outer_race", 1800, 3.5848 - 1) < 30


@pytest.mark.parametrize("change", [{"load": 1.0}, {"defect_mm": 1.5}, {"noise": 0.5}])
def test_load_size_and_noise_each_raise_the_level(change):
    levels = [
        simulate_vibration(machine, "outer_race", 1, np.random.default_rng(0)).std()
        for machine in (Machine(), Machine(**change))
    ]
    assert levels[1] > 1.2 * levels[0]


@pytest.mark.parametrize("value", [np.inf, np.nan, 0, -1])
@pytest.mark.parametrize("name", ["rpm", "rate_hz", "defect_mm", "damping", "drift_period_seconds"])
def test_a_parameter_that_must_be_positive_is_checked(name, value):
    with pytest.raises(FaultshiftError, match=f"is {value}; it must be a finite number above 0"):
        Machine(**{name: value})


@pytest.mark.parametrize("value", [np.inf, np.nan, -1])
@pytest.mark.parametrize("name", ["load", "noise", "slip", "speed_ramp", "speed_drift"])
def test_a_parameter_that_may_be_zero_is_checked(name, value):
    Machine(**{name: 0})
    with pytest.raises(FaultshiftError, match=f"{name} is {value}"):
        Machine(**{name: value})


@pytest.mark.parametrize("value", [np.inf, np.nan, 0])
def test_the_duration_and_every_resonance_are_checked(value):
    with pytest.raises(FaultshiftError, match=f"seconds is {value}"):
        simulate_vibration(Machine(), "healthy", value, np.random.default_rng(0))
    with pytest.raises(FaultshiftError, match=f"resonance is {value}"):
        Machine(resonances_hz=(1000, value))


def test_a_speed_that_the_rate_cannot_record_is_rejected():
    with pytest.raises(FaultshiftError, match="over half the rate"):
        Machine(rpm=1e12)


def test_the_speed_follows_the_ramp_and_the_drift():
    machine = Machine(speed_ramp=0.1, speed_drift=0.02, drift_period_seconds=4)
    rpm = np.gradient(machine.compute_revolutions(48_000)) * 12_000 * 60
    expected = 1800 * np.array([0.9, 0.95 + 0.02, 1, 1.05 - 0.02, 1.1])
    assert rpm[[0, 12_000, 24_000, 36_000, -1]] == pytest.approx(expected, rel=1e-4)


def test_impacts_follow_the_shaft_angle_on_a_ramp():
    machine = Machine(speed_ramp=-0.2, slip=0)
    force = simulate_impacts(machine, "outer_race", 48_000, np.random.default_rng(0))
    intervals = np.diff(machine.compute_revolutions(48_000)[force > 0])
    assert intervals == pytest.approx(1 / ORDERS_6205["outer_race"], rel=0.015)
