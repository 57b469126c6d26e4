"""Randomly drawn simulated machines, with gears, mains hum and impulses that mimic a fault."""

from dataclasses import replace

import numpy as np

from faultshift.core.recording import Modality, Recording
from faultshift.datasets.bearing_simulator import Machine, apply_modal_response, simulate_impacts
from faultshift.physics.bearings import BearingGeometry


def simulate_random_recording(
    state: str, seconds: float, rng: np.random.Generator, speed_ramp: float = 0.0
) -> Recording:
    """Return a recording of a new random machine. Its ``rpm`` is up to 2% from the true speed.

    Args:
        state: ``healthy``, a defect, or several joined by ``+``.
        seconds: The duration.
        rng: The source of the machine's parameters and of its noise.
        speed_ramp: As in ``Machine``.
    """
    machine = replace(_draw_machine(rng), speed_ramp=speed_ramp)
    times = np.arange(round(seconds * machine.rate_hz)) / machine.rate_hz
    revolutions = machine.compute_revolutions(len(times))
    noise = _normalize_std(rng.standard_normal(len(times)))
    noise += rng.uniform(0, 2) * _normalize_std(
        _excite_modes(rng.standard_normal(len(times)), machine, rng)
    )
    # The balls of a healthy bearing modulate its noise slightly as they pass through the load
    # zone. So do the shaft, and drives at unrelated frequencies.
    orders = machine.bearing.orders
    for order in (1, orders["outer_race"], orders["inner_race"], rng.uniform(1, 10)):
        modulation = sum(_create_tone(n * order * revolutions, rng) / n for n in (1, 2, 3))
        noise *= 1 + _draw_log_uniform(rng, 0.005, 0.2) * modulation
    signal = (
        _normalize_std(noise)
        + _simulate_gears(revolutions, machine, rng)
        + _simulate_mains(times, machine, rng)
    )
    indices = rng.integers(len(times), size=rng.poisson(seconds * rng.uniform(0, 4)))
    random_impulses = np.bincount(indices, rng.lognormal(0, 0.7, len(indices)), len(times))
    signal += rng.uniform(0, 30) * _excite_modes(random_impulses, machine, rng)
    if rng.random() < 0.2:  # a chipped tooth, or vanes
        cycles = rng.choice([1, 1, 2, 3, 4, 5]) * revolutions
        signal += rng.uniform(0, 1) * _normalize_std(
            _excite_modes(_create_pulses(cycles), machine, rng)
        )
    amplitude = _draw_log_uniform(rng, 0.3, 5)
    for defect in [] if state == "healthy" else state.split("+"):
        force = simulate_impacts(machine, defect, len(times), rng)
        signal += (
            amplitude * rng.uniform(0.7, 1.4) * _normalize_std(_excite_modes(force, machine, rng))
        )
    return Recording(
        path=f"simulated_{state}",
        signal=signal.astype(np.float32),
        rate_hz=machine.rate_hz,
        modality=Modality.VIBRATION,
        domain="random",
        label=state,
        rpm=machine.rpm * rng.uniform(0.98, 1.02),
        bearing=machine.bearing,
    )


def _draw_machine(rng: np.random.Generator) -> Machine:
    rate_hz, ratio = float(rng.choice([12_000, 12_000, 20_000, 25_600])), rng.uniform(0.14, 0.27)
    return Machine(
        rpm=_draw_log_uniform(rng, 500, 3600),
        defect_mm=_draw_log_uniform(rng, 0.1, 3),
        resonances_hz=tuple(rate_hz * rng.uniform(0.06, 0.45, rng.integers(1, 4))),
        damping=_draw_log_uniform(rng, 0.01, 0.1),
        slip=_draw_log_uniform(rng, 0.002, 0.02),
        bearing=BearingGeometry(round(rng.uniform(0.5, 0.85) * np.pi / ratio), ratio, 1.0),
        rate_hz=rate_hz,
    )


def _simulate_gears(
    revolutions: np.ndarray, machine: Machine, rng: np.random.Generator
) -> np.ndarray:
    """Return shaft harmonics, and a gear mesh with its harmonics and sidebands."""
    teeth, max_order = int(rng.integers(11, 60)), 0.45 * machine.rate_hz / (machine.rpm / 60)
    shaft = sum(rng.uniform(0, 2) / n * _create_tone(n * revolutions, rng) for n in range(1, 6))
    mesh = sum(
        _create_tone(n * teeth * revolutions, rng) / n for n in (1, 2, 3) if n * teeth < max_order
    )
    modulation = 1 + sum(
        rng.uniform(0, 0.5) / n * _create_tone(n * revolutions, rng) for n in (1, 2, 3)
    )
    return np.add(shaft, _draw_log_uniform(rng, 0.1, 8) * mesh * modulation)


def _simulate_mains(times: np.ndarray, machine: Machine, rng: np.random.Generator) -> np.ndarray:
    """Return hum and, for one machine in five, a rectifier's spikes."""
    cycles = times * rng.choice([50, 60]) * rng.uniform(0.999, 1.001)
    hum = _draw_log_uniform(rng, 0.1, 5) * sum(
        _create_tone(n * cycles, rng) / n for n in range(1, 8)
    )
    spikes = _normalize_std(
        _excite_modes(_create_pulses(rng.choice([1, 2, 2, 6]) * cycles), machine, rng)
    )
    return hum + (rng.random() < 0.2) * rng.uniform(0, 1) * spikes


def _excite_modes(force: np.ndarray, machine: Machine, rng: np.random.Generator) -> np.ndarray:
    return apply_modal_response(force, machine, path_phase=rng.uniform(0, 2 * np.pi))


def _create_pulses(cycles: np.ndarray) -> np.ndarray:
    return np.diff(np.floor(cycles), prepend=0)


def _create_tone(cycles: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.sin((2 * np.pi * ((cycles + rng.random()) % 1)).astype(np.float32))


def _normalize_std(signal: np.ndarray) -> np.ndarray:
    return signal / max(signal.std(), 1e-30)


def _draw_log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return low * (high / low) ** rng.random()
