"""The simulated files that the benchmarks of whole commands read."""

from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from pyarrow import Table, csv
from scipy.signal import lfilter

from faultshift.datasets.bearing_simulator import Machine, simulate_vibration

_RATE_HZ = 48_000
_VARIABLE_COUNT = 50
_STATES = ("normal", "drift", "noise")

_rng = np.random.default_rng()


def write_recordings(directory: str, state: str, file_count: int, seconds: float) -> None:
    """Write WAV files of a bearing in ``state`` at 1490 rpm and 48 kHz, named from ``0.wav``."""
    machine = Machine(rpm=1490, defect_mm=0.8, rate_hz=_RATE_HZ)
    Path(directory).mkdir()
    for index in range(file_count):
        signal = simulate_vibration(machine, state, seconds, _rng) / 9
        soundfile.write(f"{directory}/{index}.wav", signal, _RATE_HZ)


def write_process_table(path: str, states: np.ndarray) -> None:
    """Write a CSV of 50 AR(1) variables, with a row a minute for each index in ``states``."""
    values = 100 + lfilter([1], [1, -0.8], _rng.normal(size=(_VARIABLE_COUNT, len(states))))
    values[3] += 8 * (states == _STATES.index("drift"))
    values[7] += 8 * (states == _STATES.index("noise")) * _rng.normal(size=len(states))
    times = pd.date_range("2025-01-01", periods=len(states), freq="min", unit="s")
    columns = {f"tag{index}": column.round(3) for index, column in enumerate(values)}
    csv.write_csv(Table.from_pydict({"time": times, **columns}), path)


def write_process_log(path: str, row_count: int) -> None:
    """Write a process table that ends every 8000 of its ``row_count`` rows with a short fault."""
    cycles, offsets = np.divmod(np.arange(row_count), 8000)
    write_process_table(path, (offsets >= 7800) * (1 + cycles % 2))


def write_plant(directory: str, row_count: int) -> None:
    """Write ``manifest.csv``, and two tables of each state in the domains ``a`` and ``b``."""
    Path(directory).mkdir()
    manifest = pd.MultiIndex.from_product([["a", "b"], _STATES * 2], names=["domain", "label"])
    paths = [f"{index}.csv" for index in range(len(manifest))]
    for path, (_, state) in zip(paths, manifest, strict=True):
        write_process_table(f"{directory}/{path}", np.full(row_count, _STATES.index(state)))
    manifest.to_frame().assign(path=paths).to_csv(f"{directory}/manifest.csv", index=False)
