"""``faultshift simulate``: write simulated recordings and their manifest."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from faultshift.core.errors import FaultshiftError
from faultshift.core.validation import check_range

type ManifestCells = dict[str, Any]

MAX_SECONDS = 86_400
MAX_RATE_HZ = 10_000_000

_MACHINES = {
    "bearing": "vibration",
    "furnace": "two months of 35 variables",
    "history": "a healthy history and later data with faults, of both machines",
}
_RECORDING_OPTIONS = ("states", "speeds_rpm", "seconds", "seed")


def add_simulate_arguments(parser: argparse.ArgumentParser) -> None:
    """Add a subcommand for each machine, and its options, to ``parser``."""
    machines = parser.add_subparsers(required=True, metavar="MACHINE")
    for name, purpose in _MACHINES.items():
        machine = machines.add_parser(name, argument_default=argparse.SUPPRESS, help=purpose)
        machine.set_defaults(command=run_simulate_command, machine=name)
        machine.add_argument(
            "--out",
            dest="output_directory",
            type=Path,
            required=True,
            metavar="DIR",
            help="a new or empty directory",
        )
        machine.add_argument("--seed", type=int)
    bearing = machines.choices["bearing"]
    bearing.add_argument("--states", nargs="+", help="such as healthy ball inner_race+outer_race")
    bearing.add_argument("--rpm", dest="speeds_rpm", type=float, nargs="+", metavar="N")
    bearing.add_argument("--speed-ramp", type=float, help="0.1 goes from 90%% to 110%% of rpm")
    bearing.add_argument("--speed-drift", type=float, help="a slow variation, as a fraction of rpm")
    bearing.add_argument("--defect-mm", type=float, nargs="+", help="one domain for each")
    bearing.add_argument("--load", type=float, help="as a fraction of the rated load")
    bearing.add_argument("--resonances", dest="resonances_hz", type=float, nargs="+", metavar="HZ")
    bearing.add_argument("--noise", type=float, help="its standard deviation in g")
    bearing.add_argument("--rate", dest="rate_hz", type=float, metavar="HZ")
    bearing.add_argument("--seconds", type=float)


def run_simulate_command(machine: str, output_directory: Path, **options: Any) -> int:
    """Write the recordings of ``machine`` and ``manifest.csv``, and return the exit status.

    Args:
        machine: ``bearing`` or ``furnace``; or ``history``, for which there is no manifest.
        output_directory: A new or empty directory.
        **options: The options that the command line gave, by their ``dest``.
    """
    import pandas as pd

    from faultshift.io.csv_output import write_csv

    _check_options(options)
    if output_directory.exists() and any(output_directory.iterdir()):
        raise FileExistsError(f"{output_directory} is not empty. Give --out a new directory.")
    if machine == "history":
        _write_history_files(output_directory, **options)
        print(f"Simulated histories and live data are in {output_directory}")
        return 0
    write_files = _write_bearing_files if machine == "bearing" else _write_furnace_files
    manifest_path = output_directory / "manifest.csv"
    write_csv(pd.DataFrame(write_files(output_directory, **options)), manifest_path)
    print(f"Simulated recordings are listed in {manifest_path}")
    return 0


def _check_options(options: dict[str, Any]) -> None:
    """Check what the simulators do not: they validate each value of a machine."""
    check_range(0, seed=options.get("seed"))
    check_range(0, MAX_SECONDS, seconds=options.get("seconds"))
    check_range(0, MAX_RATE_HZ, rate=options.get("rate_hz"))
    for flag, name in {"--rpm": "speeds_rpm", "--states": "states"}.items():
        if len(set(values := options.get(name, ()))) < len(values):
            raise FaultshiftError(f"{flag} is {values}; give each value once.")


def _write_bearing_files(
    directory: Path, defect_mm: list[float] | None = None, **options: Any
) -> Iterator[ManifestCells]:
    import numpy as np

    from faultshift.datasets import bearing_simulator

    recording_options = {name: options.pop(name) for name in _RECORDING_OPTIONS if name in options}
    sizes_mm = {f"{mm:g}mm": mm for mm in defect_mm or []} or bearing_simulator.DEFECT_SIZES_MM
    recordings = [
        recording
        for domain, mm in sizes_mm.items()
        for recording in bearing_simulator.simulate_recordings(
            bearing_simulator.Machine(defect_mm=mm, **options), domain, **recording_options
        )
    ]
    directory.mkdir(parents=True, exist_ok=True)
    for recording in recordings:
        np.save(directory / f"{recording.path}.npy", recording.signal[:, 0])
        yield {
            "path": f"{recording.path}.npy",
            "domain": recording.domain,
            "label": recording.label,
            "rate": f"{recording.rate_hz:g}",
            "rpm": f"{recording.rpm:g}",
            "bearing": str(recording.bearing),
            "asset": recording.asset,
        }


def _write_furnace_files(directory: Path, seed: int = 0) -> Iterator[ManifestCells]:
    import pandas as pd

    from faultshift.datasets import furnace_simulator

    directory.mkdir(parents=True, exist_ok=True)
    for month, season in furnace_simulator.SEASONS.items():
        (recording,) = furnace_simulator.load_by_month(month, seed)
        step = pd.Timedelta(seconds=furnace_simulator.STEP_SECONDS)
        times = pd.date_range(season.start, periods=len(recording.signal), freq=step, name="time")
        table = pd.DataFrame(recording.signal, times, recording.channels)
        table.to_csv(directory / f"{recording.path}.csv")
        for start, stop, label, _ in recording.annotations:
            yield {
                "path": f"{recording.path}.csv",
                "domain": month,
                "label": label,
                "start": times[start],
                "end": times[stop - 1],
            }


def _write_history_files(directory: Path, seed: int = 0) -> None:
    import numpy as np
    import pandas as pd

    from faultshift.datasets.monitoring import simulate_bearing_task, simulate_process_task

    process, bearing = simulate_process_task(seed), simulate_bearing_task(seed)
    row_time = snapshot_time = pd.Timestamp("2024-03-01")
    step = pd.Timedelta(seconds=1 / process.rate_hz)
    for name, rows, snapshots in (
        ("history", process.history[0], bearing.history),
        ("live", process.runs[0].samples, bearing.runs[0].samples),
    ):
        (snapshot_directory := directory / f"bearing_{name}").mkdir(parents=True)
        times = pd.date_range(row_time, periods=len(rows), freq=step, name="time")
        pd.DataFrame(rows, times, process.channels).to_csv(directory / f"furnace_{name}.csv")
        row_time = times[-1] + step
        for snapshot in snapshots:
            np.save(snapshot_directory / f"{snapshot_time:%Y-%m-%dT%H%M}.npy", snapshot[:, 0])
            snapshot_time += pd.Timedelta(hours=1)
