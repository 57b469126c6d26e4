"""Simulated bearing vibration: impacts that excite resonances, with shaft tones and noise."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.signal import lfilter

from faultshift.core.errors import FaultshiftError
from faultshift.core.recording import Modality, Recording
from faultshift.core.validation import check_choice, check_positive, check_range
from faultshift.physics.bearings import CATALOG, DEFECTS, Bearing, BearingGeometry

STATES = ("healthy", *DEFECTS, "inner_race+ball")
DEFECT_SIZES_MM = {"small": 0.3, "large": 0.8}

# Each defect has its own transfer path to the sensor, which weights the resonances differently.
_PATH_PHASES = {"outer_race": 0.0, "inner_race": 2.0, "ball": 4.0}
_IMPACT_GAINS = {"outer_race": 1.0, "inner_race": 1.0, "ball": 0.7}


@dataclass(frozen=True, kw_only=True)
class Machine:
    """A simulated machine.

    Attributes:
        rpm: The shaft speed, about which the ramp and the drift vary.
        speed_ramp: The speed goes linearly from ``1 - speed_ramp`` to ``1 + speed_ramp`` times
            ``rpm`` over a recording. A negative value is a run-down.
        speed_drift: The amplitude of a sinusoidal speed variation, as a fraction of ``rpm``.
        drift_period_seconds: The period of that variation.
        load: The radial load, as a fraction of the rated load. Impacts grow with it.
        defect_mm: The defect's length. A ball strikes it on entry and, harder, on exit.
        resonances_hz: The structure's modes. Those above the Nyquist frequency are not recorded.
        damping: Their damping ratio.
        slip: The standard deviation of the interval between impacts, as a fraction of it.
        noise: The standard deviation of white noise, in g.
        bearing: The geometry.
        rate_hz: The sampling rate.
    """

    rpm: float = 1800.0
    speed_ramp: float = 0.0
    speed_drift: float = 0.0
    drift_period_seconds: float = 4.0
    load: float = 0.5
    defect_mm: float = 0.5
    resonances_hz: tuple[float, ...] = (1400.0, 2900.0, 4100.0)
    damping: float = 0.03
    slip: float = 0.015
    noise: float = 0.05
    bearing: Bearing = CATALOG["6205"]
    rate_hz: float = 12_000.0

    def __post_init__(self) -> None:
        check_positive(
            rpm=self.rpm,
            rate=self.rate_hz,
            defect_mm=self.defect_mm,
            damping=self.damping,
            drift_period_seconds=self.drift_period_seconds,
        )
        check_range(0, load=self.load, noise=self.noise)
        check_range(0, 0.25, slip=self.slip, speed_drift=self.speed_drift)
        check_range(-0.5, 0.5, speed_ramp=self.speed_ramp)
        for resonance_hz in self.resonances_hz:
            check_positive(resonance=resonance_hz)
        nyquist_hz = self.rate_hz / 2
        if not any(resonance_hz < nyquist_hz for resonance_hz in self.resonances_hz):
            raise FaultshiftError(f"Give a resonance below half the rate, {nyquist_hz:g} Hz.")
        if (impact_hz := max(self.bearing.orders.values()) * self.rpm / 60) >= nyquist_hz:
            raise FaultshiftError(
                f"At {self.rpm:g} rpm a fault frequency is {impact_hz:g} Hz, which is over half "
                "the rate. Lower the speed or raise the rate."
            )

    def compute_revolutions(self, sample_count: int) -> np.ndarray:
        """Return the shaft angle in revolutions at each sample, shape ``(sample_count,)``."""
        seconds = np.arange(sample_count) / self.rate_hz
        angular_rate = 2 * np.pi / self.drift_period_seconds
        ramp = self.speed_ramp * seconds * (seconds * self.rate_hz / sample_count - 1)
        drift = self.speed_drift * (1 - np.cos(angular_rate * seconds)) / angular_rate
        return (seconds + ramp + drift) * self.rpm / 60


def simulate_vibration(
    machine: Machine, state: str, seconds: float, rng: np.random.Generator
) -> np.ndarray:
    """Return acceleration in g, with shape ``(samples,)``.

    Args:
        machine: The machine.
        state: ``healthy``, one of ``DEFECTS``, or several joined by ``+``.
        seconds: The duration.
        rng: The source of the noise, the phases and the slip.
    """
    defects = [] if state == "healthy" else state.split("+")
    if not set(defects) <= set(DEFECTS):
        raise FaultshiftError(
            f"No state is named {state!r}. Use healthy, or {' + '.join(DEFECTS)}."
        )
    check_range(2 / machine.rate_hz, seconds=seconds)
    sample_count = round(seconds * machine.rate_hz)
    revolutions = machine.compute_revolutions(sample_count)
    signal = machine.noise * rng.standard_normal(sample_count)
    for order, amplitude in ((1, 0.05), (2, 0.03), (3, 0.015), (23, 0.02)):  # shaft; gear mesh
        if order * machine.rpm / 60 < machine.rate_hz / 2:
            signal += amplitude * np.sin(2 * np.pi * (order * revolutions + rng.random()))
    roughness = 0.004 * rng.standard_normal(sample_count)
    signal += apply_modal_response(roughness, machine, path_phase=1.0)
    for defect in defects:
        force = simulate_impacts(machine, defect, sample_count, rng)
        signal += apply_modal_response(force, machine, _PATH_PHASES[defect])
    return signal


def simulate_impacts(
    machine: Machine, defect: str, sample_count: int, rng: np.random.Generator
) -> np.ndarray:
    """Return the force that ``defect`` causes in ``machine``, with shape ``(sample_count,)``."""
    orders, shaft_hz = machine.bearing.orders, machine.rpm / 60
    period = machine.rate_hz / (orders[defect] * shaft_hz)
    count = int((1.1 + machine.speed_drift) * sample_count / period) + 2
    times = period * (np.cumsum(1 + machine.slip * rng.standard_normal(count)) - rng.random())
    # A defect that rotates passes through the load zone: with the shaft, or with the cage.
    carrier = {"inner_race": 1.0, "ball": orders["cage"], "outer_race": 0.0}[defect]
    angle = 2 * np.pi * (carrier * shaft_hz * times / machine.rate_hz + rng.random() * carrier)
    force = (0.55 + 0.45 * np.cos(angle)) * rng.lognormal(0, 0.15, count)
    force *= _IMPACT_GAINS[defect] * (0.5 + machine.load) * np.sqrt(machine.defect_mm)
    force *= machine.rpm / 1800
    crossing = min(machine.defect_mm / 10, 0.4) * period  # balls lie about 10 mm apart
    times = np.concatenate([times - crossing, times])
    if machine.speed_ramp or machine.speed_drift:
        steady_times = machine.compute_revolutions(sample_count) * machine.rate_hz / shaft_hz
        times = np.interp(times, steady_times, np.arange(sample_count), left=-1, right=-1)
    indices = times.round().astype(int)
    is_inside = (indices >= 0) & (indices < sample_count)
    weights = np.concatenate([-0.3 * force, force])
    return np.bincount(indices[is_inside], weights[is_inside], sample_count)


def apply_modal_response(force: np.ndarray, machine: Machine, path_phase: float) -> np.ndarray:
    """Return the response of the resonances of ``machine`` to ``force``, shape ``(samples,)``.

    ``path_phase``, in radians, sets the relative gains of the resonances.
    """
    response = np.zeros(len(force))
    for index, resonance_hz in enumerate(machine.resonances_hz):
        if resonance_hz < machine.rate_hz / 2:
            step = 2 * np.pi * resonance_hz / machine.rate_hz
            decay = np.exp(-machine.damping * step)
            gain = (1 + 0.6 * np.cos(path_phase + 2.1 * index)) * decay * np.sin(step)
            response += lfilter([0, gain], [1, -2 * decay * np.cos(step), decay**2], force)
    return response


def simulate_recordings(
    machine: Machine,
    domain: str,
    states: tuple[str, ...] = STATES,
    speeds_rpm: tuple[float, ...] = (1500, 1650, 1800),
    seconds: float = 5.0,
    seed: int = 0,
) -> list[Recording]:
    """Return a recording of ``seconds`` for each of ``states`` at each of ``speeds_rpm``.

    ``domain`` names the recordings and, with ``seed``, seeds the generator.
    """
    check_range(0, seed=seed)
    rng = np.random.default_rng([seed, *domain.encode()])
    return [
        Recording(
            path=f"simulated_{domain}_{state}_{rpm:g}rpm",
            signal=simulate_vibration(replace(machine, rpm=rpm), state, seconds, rng).astype(
                np.float32
            ),
            rate_hz=machine.rate_hz,
            modality=Modality.VIBRATION,
            domain=domain,
            label=state,
            rpm=rpm,
            bearing=machine.bearing,
            asset=f"{domain}_{state}",
        )
        for state in states
        for rpm in speeds_rpm
    ]


def simulate_defect_size(size: str) -> list[Recording]:
    """Return the default machine's recordings for ``size``, a key of ``DEFECT_SIZES_MM``."""
    check_choice("simulated defect size", size, DEFECT_SIZES_MM)
    return simulate_recordings(Machine(defect_mm=DEFECT_SIZES_MM[size]), size)


def simulate_compound_rig(crack: str) -> list[Recording]:
    """Return a substitute for the bearing paper's private rig, with a ``6mm`` or ``12mm`` crack.

    It has that rig's states, speeds and sampling rate. The paper gives no geometry, so this one
    is invented, for a roller bearing of that size.
    """
    check_choice("simulated crack length", crack, ("6mm", "12mm"))
    machine = Machine(
        defect_mm=float(crack[:-2]) / 4,  # a crack's length lies across the track; this is along it
        resonances_hz=(2500.0, 7000.0, 14_000.0),
        bearing=BearingGeometry(balls=13, ball=9.0, pitch=46.5),
        noise=0.01,  # at a fifth of the default speed, impacts and noise are both about a fifth
        rate_hz=65_536.0,
    )
    states = ("healthy", "inner_race", "ball", "inner_race+ball")
    return simulate_recordings(machine, crack, states, speeds_rpm=(300, 400), seconds=10)
