"""A simulated blast furnace, in place of the MMEC paper's private data.

The hidden state is the burden's resistance to gas flow. It determines the blast flow and pressure,
from which the other variables are derived. Levels and noise match the real data of ``furnace.py``.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.signal import lfilter

from faultshift.core.recording import Annotation, Modality, Recording
from faultshift.core.validation import check_choice

STEP_SECONDS = 10
WINDOW_ROWS = 35
_ROWS_PER_HOUR = 3600 // STEP_SECONDS
_ATMOSPHERE_KPA = 101.3


@dataclass(frozen=True, kw_only=True)
class Season:
    """The furnace's operating point and dynamics in one month.

    Attributes:
        start: The date of the first row.
        window_counts: The number of 35-row windows in each state, as in the paper.
        flow: The cold blast flow, in 10,000 m³/h.
        top_kpa: The top pressure.
        resistance: The burden's resistance coefficient when healthy.
        oxygen: The oxygen flow, in m³/h.
        blast_celsius: The hot blast temperature.
        humidity: The blast humidity, in g/m³.
        coal: The coal injection rate, in t/h.
        flow_noise_std: The measurement noise of ``flow``, in the same unit.
        flow_sensitivity: The exponent by which flow falls with resistance. With a low value, an
            event changes the pressure rather than the flow.
        top_coupling: The exponent by which top pressure follows flow, despite its controller.
        resistance_std: The relative standard deviation of a healthy burden's resistance.
        stove_rows: The rows between stove changeovers.
        charge_rows: The rows between charges.
    """

    start: str
    window_counts: dict[str, int]
    flow: float
    top_kpa: float
    resistance: float
    oxygen: float
    blast_celsius: float
    humidity: float
    coal: float
    flow_noise_std: float
    flow_sensitivity: float
    top_coupling: float
    resistance_std: float
    stove_rows: int
    charge_rows: int


SEASONS = {
    "oct": Season(
        start="2017-10-01",
        window_counts={"normal": 1391, "hanging": 412, "channeling": 632},
        flow=19.4, top_kpa=196.0, resistance=4.7, oxygen=7500, blast_celsius=1085, humidity=20,
        coal=27.5, flow_noise_std=0.19, flow_sensitivity=0.35, top_coupling=0.12,
        resistance_std=0.035, stove_rows=420, charge_rows=46,
    ),
    "nov": Season(
        start="2017-11-01",
        window_counts={"normal": 1288, "hanging": 923, "channeling": 118},
        flow=19.3, top_kpa=195.6, resistance=4.75, oxygen=7000, blast_celsius=1115, humidity=14,
        coal=26.0, flow_noise_std=0.28, flow_sensitivity=0.2, top_coupling=0.25,
        resistance_std=0.045, stove_rows=350, charge_rows=58,
    ),
}  # fmt: skip

_MEAN_EVENT_WINDOWS = {"hanging": 16, "channeling": 8}  # on average, 93 and 47 minutes
_HANGING_RESISTANCE_RISE = 0.20  # in log resistance, at an event's median severity
_CHANNELING_RESISTANCE_DROP = 0.21


def load_by_month(month: str, seed: int = 0) -> list[Recording]:
    """Return the one recording of ``month``, a key of ``SEASONS``, simulated with ``seed``."""
    check_choice("simulated month", month, SEASONS)
    return [_simulate_month(month, seed)]


def simulate_healthy_history(
    history_rows: int, live_states: Sequence[tuple[str, int]], seed: int = 0
) -> Recording:
    """Return ``history_rows`` healthy rows of October, then each state for its number of rows.

    The faults are more severe than a month's, most of which lie within the healthy range.
    """
    states = [("normal", history_rows), *live_states]
    edges = np.cumsum([0, *(row_count for _, row_count in states)]).tolist()
    annotations = tuple(
        map(Annotation, edges, edges[1:], (state for state, _ in states), strict=False)
    )
    return _simulate_recording("oct", annotations, np.random.default_rng(seed), severity=2.5)


@cache
def _simulate_month(month: str, seed: int) -> Recording:
    season, rng = SEASONS[month], np.random.default_rng([seed, *month.encode()])
    return _simulate_recording(month, _draw_annotations(season, rng), rng)


def _simulate_recording(
    month: str, annotations: tuple[Annotation, ...], rng: np.random.Generator, severity: float = 1
) -> Recording:
    hanging, channeling = (
        severity * _draw_severity(annotations, state, rng) for state in ("hanging", "channeling")
    )
    variables = _simulate_variables(SEASONS[month], hanging, channeling, rng)
    return Recording(
        modality=Modality.PROCESS,
        path=f"simulated_{month}",
        signal=np.column_stack(list(variables.values())).astype(np.float32),
        rate_hz=1 / STEP_SECONDS,
        domain=month,
        annotations=annotations,
        channels=tuple(variables),
    )


def _draw_annotations(season: Season, rng: np.random.Generator) -> tuple[Annotation, ...]:
    """Return alternating healthy segments and events, with half of each state in each half."""
    segments: list[tuple[str | None, int]] = []
    for half in (0, 1):
        window_counts = {
            state: (count + half) // 2 for state, count in season.window_counts.items()
        }
        events = [
            (state, length)
            for state, mean_length in _MEAN_EVENT_WINDOWS.items()
            for length in _draw_partition(
                window_counts[state], round(window_counts[state] / mean_length), rng
            )
        ]
        healthy_lengths = _draw_partition(window_counts["normal"], len(events), rng)
        for healthy_length, event_index in zip(
            healthy_lengths, rng.permutation(len(events)), strict=True
        ):
            segments += [("normal", healthy_length), events[event_index]]
    if sum(season.window_counts.values()) % 2:  # so that the midpoint falls between two windows
        segments.append((None, 1))
    stops = WINDOW_ROWS * np.cumsum([length for _, length in segments])
    return tuple(
        Annotation(stop - WINDOW_ROWS * length, stop, state)
        for (state, length), stop in zip(segments, stops.tolist(), strict=True)
    )


def _draw_partition(total: int, part_count: int, rng: np.random.Generator) -> list[int]:
    return (
        4 + rng.multinomial(total - 4 * part_count, rng.dirichlet(np.full(part_count, 4.0)))
    ).tolist()


def _draw_severity(
    annotations: tuple[Annotation, ...], state: str, rng: np.random.Generator
) -> np.ndarray:
    """Return each row's severity: an event rises over minutes, and decays within one minute."""
    severity = np.zeros(annotations[-1].stop)
    for start, stop, label, _ in annotations:
        if label == state:
            build_up = 1 - np.exp(-np.arange(stop - start) / rng.uniform(10, 40))
            severity[start:stop] = rng.lognormal(0, 0.35) * build_up
    return _apply_lag(severity, 3)


def _apply_lag(values: np.ndarray, rows: float) -> np.ndarray:
    """Return ``values`` through a first-order lag whose time constant is ``rows``."""
    decay = np.exp(-1 / rows)
    return lfilter([1 - decay], [1, -decay], values - values[0]) + values[0]


def _simulate_variables(
    season: Season, hanging: np.ndarray, channeling: np.ndarray, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    rows = np.arange(len(hanging))

    def draw_noise(std: float) -> np.ndarray:
        return std * rng.standard_normal(len(rows))

    def draw_drift(std: float, time_constant_rows: float) -> np.ndarray:
        """Return AR(1) noise."""
        decay = np.exp(-1 / time_constant_rows)
        return lfilter([np.sqrt(1 - decay**2)], [1, -decay], draw_noise(std))

    def draw_set_point(level: float, std: float, step: float) -> np.ndarray:
        """Return a quantized set point that operators change every four hours."""
        offsets = draw_drift(std, 12 * _ROWS_PER_HOUR)[
            rows // (4 * _ROWS_PER_HOUR) * (4 * _ROWS_PER_HOUR)
        ]
        return step * np.round((level + offsets) / step)

    stove_phase = rows % season.stove_rows
    # At a changeover, blast is drawn off to fill a stove.
    changeover = _apply_lag((stove_phase < 10).astype(float), 2)
    charge = 2 * np.pi * (rows / season.charge_rows + draw_drift(0.5, _ROWS_PER_HOUR))

    log_resistance_change = _HANGING_RESISTANCE_RISE * hanging - channeling * (
        _CHANNELING_RESISTANCE_DROP + draw_drift(0.03, 5)
    )
    relative_resistance = np.exp(
        draw_drift(season.resistance_std, 2 * _ROWS_PER_HOUR)
        + draw_drift(0.012, 12)
        + log_resistance_change
    )
    relative_flow = relative_resistance**-season.flow_sensitivity * (
        1 + draw_drift(0.012, 6 * _ROWS_PER_HOUR)
    )
    flow = season.flow * relative_flow * (1 + 0.06 * changeover) + draw_noise(season.flow_noise_std)
    oxygen = draw_set_point(season.oxygen, 500, 250) + draw_drift(55, 8)
    coal = draw_set_point(season.coal, 0.7, 0.5)
    humidity = season.humidity * (1 + 0.08 * np.sin(2 * np.pi * rows / (24 * _ROWS_PER_HOUR)))
    humidity = (
        humidity + draw_drift(1.5, 24 * _ROWS_PER_HOUR) + draw_noise(0.004 * season.humidity**2)
    )
    blast_celsius = season.blast_celsius + draw_drift(20, 8 * _ROWS_PER_HOUR) + draw_noise(0.6)
    blast_celsius += _apply_lag(30 * (0.5 - stove_phase / season.stove_rows), 5)

    def compute_bosh_gas(blast: np.ndarray) -> np.ndarray:
        """Return the bosh gas volume in m³/min, from air, oxygen, moisture and coal hydrogen."""
        air = blast * 10_000 / 60
        return 1.21 * air + oxygen / 30 + humidity * (air + oxygen / 60) / 402 + 9.3 * coal

    top = (
        season.top_kpa * relative_flow**season.top_coupling
        + 0.6 * np.sin(charge)
        + draw_drift(0.7, 4)
    )
    top += draw_drift(0.8, 4 * _ROWS_PER_HOUR) + channeling * draw_drift(0.7, 3)
    burden_gas_flow = compute_bosh_gas(season.flow * relative_flow * (1 - 0.12 * changeover))
    hot = np.sqrt(top**2 + season.resistance / 100 * relative_resistance * burden_gas_flow**1.7)
    hot_1, top_1, bosh = hot + draw_noise(0.2), top + draw_noise(0.15), compute_bosh_gas(flow)
    standard_velocity = 11.87 * flow
    velocity = standard_velocity * (blast_celsius / 273 + 1) / (1 + hot_1 / _ATMOSPHERE_KPA)
    cold = hot + 0.06 * (season.flow * relative_flow) ** 2

    top_celsius = (
        220
        + draw_drift(18, 3 * _ROWS_PER_HOUR)
        + 14 * np.sin(charge)
        + 12 * _apply_lag(hanging, 60)
    )
    uptakes = [
        top_celsius + draw_drift(9, _ROWS_PER_HOUR) + draw_drift(3, 8)
        + draw_noise(0.6) + _apply_lag(channeling, 15) * heating
        for heating in (24, 6, 6, 6)  # channels form most under the first uptake
    ]  # fmt: skip
    bypass = _apply_lag(channeling, 30)  # gas that goes up a channel reduces no ore
    gas_utilization = draw_drift(0.5, 3 * _ROWS_PER_HOUR) - 0.4 * bypass
    flame = 1570 + 0.808 * blast_celsius - 5.85 * humidity + (0.437 * oxygen - 290 * coal) / flow
    return {
        "oxygen_rate": 0.00733 * oxygen / flow,
        "permeability": 100 * flow / (hot_1 - top_1),
        "co": 26.6 - 0.7 * gas_utilization + draw_drift(0.15, 4),
        "h2": 1.2 + 0.04 * humidity + draw_drift(0.2, 3 * _ROWS_PER_HOUR) + draw_noise(0.03),
        "co2": 32.4 + gas_utilization + draw_drift(0.15, 4),
        "standard_velocity": standard_velocity,
        "oxygen_flow": oxygen,
        "cold_blast_flow": flow,
        "kinetic_energy": 8.83e-5 * flow * velocity**2,
        "bosh_gas_volume": bosh,
        "bosh_gas_index": bosh / 60.82,
        "flame_temperature": flame,
        "top_pressure_1": top_1,
        **{f"top_pressure_{n}": top + 0.2 * n + draw_noise(0.15) for n in (2, 3, 4)},
        "oxygen_pressure": (cold + 0.0065 * oxygen + draw_noise(0.8)) / 1000,
        **{f"cold_blast_pressure_{n}": (cold + draw_noise(0.2)) / 1000 for n in (1, 2)},
        "pressure_drop": hot_1 - top_1,
        "hot_blast_pressure_1": hot_1 / 1000,
        "hot_blast_pressure_2": (hot + draw_noise(0.2)) / 1000,
        "actual_velocity": velocity,
        "cold_blast_temperature": 90
        + season.humidity
        + 0.25 * _apply_lag(cold, 60)
        + draw_drift(2, _ROWS_PER_HOUR),
        "hot_blast_temperature": blast_celsius,
        **{f"top_temperature_{n}": values for n, values in enumerate(uptakes, 1)},
        "downcomer_temperature": _apply_lag(np.mean(uptakes, axis=0), 12) - 15 + draw_noise(0.4),
        "resistance": 100 * (hot_1**2 - top_1**2) / bosh**1.7,
        "blast_humidity": humidity,
        "coal_set_point": coal,
        "coal_this_hour": coal * (rows % _ROWS_PER_HOUR) / _ROWS_PER_HOUR,
        "coal_last_hour": (coal + draw_noise(0.1))[
            np.maximum(rows // _ROWS_PER_HOUR - 1, 0) * _ROWS_PER_HOUR
        ],
    }
