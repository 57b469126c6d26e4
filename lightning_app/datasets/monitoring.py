"""Tasks for healthy-only monitoring: a healthy history, and later runs with known faults."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from faultshift.core.recording import Recording
from faultshift.datasets import cnc, furnace, furnace_simulator, ims, skab, tep, tep_classic
from faultshift.datasets.bearing_simulator import Machine, simulate_vibration
from faultshift.io.directories import sort_by_time

type Samples = np.ndarray | list[np.ndarray]
"""Rows of shape ``(n, variables)``, or ``n`` snapshots of shape ``(samples, channels)``."""

SIMULATED_MACHINE = Machine()

_SKAB_HISTORY_ROWS = 400
_IMS_HISTORY_SNAPSHOTS = 25  # those before number 200 of the full test
_SIMULATED_HISTORY_ROWS = 8640  # one day
_SIMULATED_STATES = (
    ("normal", 1440), ("hanging", 360), ("normal", 1440), ("channeling", 360), ("normal", 720),
)  # fmt: skip
_SIMULATED_SNAPSHOTS = {"history": 48, "healthy": 24, "faulty": 48}


class Run(NamedTuple):
    """Consecutive ``samples``, and whether each ``is_faulty``."""

    samples: Samples
    is_faulty: np.ndarray


class MonitoringTask(NamedTuple):
    """One model's healthy ``history`` in segments, and the ``runs`` that it then monitors."""

    history: list[np.ndarray]
    runs: list[Run]
    channels: tuple[str, ...]
    rate_hz: float


def _create_run(recording: Recording, rows: slice = slice(None)) -> Run:
    labels = recording.get_labels(np.arange(len(recording.signal)))
    return Run(recording.signal[rows], (np.array(labels) != "normal")[rows])


def _create_task(example: Recording, history: list[np.ndarray], runs: list[Run]) -> MonitoringTask:
    return MonitoringTask(history, runs, example.channels, example.rate_hz)


def _split_recording(recording: Recording, history_rows: int) -> MonitoringTask:
    run = _create_run(recording, slice(history_rows, None))
    return _create_task(recording, [recording.signal[:history_rows]], [run])


def _halve_healthy_recordings(recordings: list[Recording]) -> MonitoringTask:
    """Take the first half of each healthy recording as history, and monitor all the rest."""
    history, runs = [], []
    for recording in recordings:
        half = len(recording.signal) // 2 if recording.label == "normal" else 0
        history += [recording.signal[:half]] if half else []
        runs.append(_create_run(recording, slice(half, None)))
    return _create_task(recordings[0], history, runs)


def _load_skab() -> Iterator[MonitoringTask]:
    return (_split_recording(item, _SKAB_HISTORY_ROWS) for item in skab.load_experiments())


def _load_tep_classic() -> Iterator[MonitoringTask]:
    history = tep_classic.load_run(0, "train")
    runs = [_create_run(tep_classic.load_run(fault, "test")) for fault in (0, *tep_classic.FAULTS)]
    yield _create_task(history, [history.signal], runs)


def _load_tep_mode(mode: str) -> Iterator[MonitoringTask]:
    yield _halve_healthy_recordings(tep.load_domain(mode))


def _load_furnace() -> Iterator[MonitoringTask]:
    return (_halve_healthy_recordings(furnace.load_domain(name)) for name in furnace.SEASONS)


def _load_ims(seconds: float = 1) -> Iterator[MonitoringTask]:
    """Each bearing is one task, of the first ``seconds`` of each snapshot."""
    for number in range(1, 5):
        recordings = ims.load_domain(f"bearing{number}")
        snapshots = [item.signal[: round(seconds * item.rate_hz)] for item in recordings]
        is_faulty = np.array([recording.label != "healthy" for recording in recordings])
        run = Run(snapshots[_IMS_HISTORY_SNAPSHOTS:], is_faulty[_IMS_HISTORY_SNAPSHOTS:])
        yield _create_task(recordings[0], snapshots[:_IMS_HISTORY_SNAPSHOTS], [run])


def _load_cnc() -> Iterator[MonitoringTask]:
    """The earliest third of each machine's healthy cycles is its history; any other is a run."""
    for machine in ("M01", "M02"):
        cycles = {Path(cycle.path): cycle for cycle in cnc.load_domain(machine, "xyz")}
        healthy = sort_by_time([path for path, cycle in cycles.items() if cycle.label == "healthy"])
        history = [cycles.pop(path) for path in healthy[: len(healthy) // 3]]
        runs = [Run([item.signal], np.array([item.label != "healthy"])) for item in cycles.values()]
        yield _create_task(history[0], [cycle.signal for cycle in history], runs)


def simulate_process_task(seed: int = 0) -> MonitoringTask:
    """Return a healthy day of the simulated furnace, and then half a day with two faults."""
    recording = furnace_simulator.simulate_healthy_history(
        _SIMULATED_HISTORY_ROWS, _SIMULATED_STATES, seed
    )
    return _split_recording(recording, _SIMULATED_HISTORY_ROWS)


def simulate_bearing_task(seed: int = 0) -> MonitoringTask:
    """Return one-second snapshots of a simulated bearing, in which an outer-race defect grows."""
    rng, counts = np.random.default_rng(seed), _SIMULATED_SNAPSHOTS
    defects_mm = [0.0] * (counts["history"] + counts["healthy"])
    defects_mm += np.geomspace(0.002, 1, counts["faulty"]).tolist()
    snapshots = []
    for defect_mm in defects_mm:
        machine = replace(SIMULATED_MACHINE, defect_mm=defect_mm or 1, load=rng.uniform(0.4, 0.6))
        signal = simulate_vibration(machine, "outer_race" if defect_mm else "healthy", 1, rng)
        snapshots.append(signal[:, None].astype(np.float32))
    run = Run(snapshots[counts["history"] :], np.array(defects_mm[counts["history"] :]) > 0)
    history = snapshots[: counts["history"]]
    return MonitoringTask(history, [run], ("signal",), SIMULATED_MACHINE.rate_hz)


MONITORING_DATASETS: dict[str, Callable[[], Iterator[MonitoringTask]]] = {
    "skab": _load_skab,
    "tep_classic": _load_tep_classic,
    **{f"tep_mode_{mode}": partial(_load_tep_mode, mode) for mode in tep.MODES},
    "furnace": _load_furnace,
    "ims": _load_ims,
    "ims_short": partial(_load_ims, 0.1),
    "cnc": _load_cnc,
    "simulated_bearing": lambda: iter([simulate_bearing_task()]),
}
"""The tasks of each data set, by the name that a monitoring study uses."""
