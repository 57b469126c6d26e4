"""Each reader against the bare library call that is told the file's layout."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pyuff
import soundfile
from measure import (
    measure_allocation,
    parse_scale,
    print_table,
    time_tasks,
    use_temporary_directory,
)
from nptdms import ChannelObject, TdmsFile, TdmsWriter
from scipy.io import loadmat, savemat

from faultshift import read_recording

RATE_HZ = 25_600
SAMPLE_COUNT = 200_000
VARIABLE_COUNT = 20


def create_signal_table(values: np.ndarray) -> pd.DataFrame:
    """Return ``values`` as one signal beside its time in seconds."""
    return pd.DataFrame({"time": np.arange(len(values)) / RATE_HZ, "acc": values})


def create_process_table(values: np.ndarray) -> pd.DataFrame:
    """Return a plant's table of a quarter as many rows as ``values``, one every 10 s."""
    rows = np.resize(values, (len(values) // 4, VARIABLE_COUNT))
    times = pd.date_range("2025-03-01", periods=len(rows), freq="10s", name="time")
    return pd.DataFrame(rows, times).add_prefix("v")


def write_tag_list(name: str, values: np.ndarray) -> None:
    """Write a process table to the CSV file ``name``, with one row for each of ``values``."""
    table = create_process_table(values[::5].round(2))
    table.stack().rename_axis(["time", "tag"]).rename("value").to_csv(name)


def write_lvm(name: str, values: np.ndarray) -> None:
    """Write ``values`` to the LabVIEW measurement file ``name``, after two lines of header."""
    rows = create_signal_table(values).round(7).to_csv(sep="\t", index=False, header=False)
    Path(name).write_text(f"LabVIEW Measurement\n***End_of_Header***\nX_Value\tacc\n{rows}")


def write_hdf5(name: str, values: np.ndarray) -> None:
    """Write ``values`` to the HDF5 file ``name``."""
    with h5py.File(name, "w") as file:
        file["x"] = values


def write_tdms(name: str, values: np.ndarray) -> None:
    """Write ``values`` to the TDMS file ``name``."""
    with TdmsWriter(name) as writer:
        writer.write_segment([ChannelObject("rig", "x", values)])


def write_uff(name: str, values: np.ndarray) -> None:
    """Write ``values`` to the UFF file ``name``."""
    record = pyuff.prepare_58(
        binary=0, func_type=1, data=values, x=np.arange(len(values)) / RATE_HZ, abscissa_spacing=1,
        rsp_node=1, rsp_dir=1, ref_node=1, ref_dir=1, abscissa_spec_data_type=17,
        ordinate_spec_data_type=12, orddenom_spec_data_type=0,
    )  # fmt: skip
    pyuff.UFF(name).write_datasets(record, "overwrite")


# For each file: how to write values to it, and the bare call that reads it.
CASES: dict[str, tuple[Callable[[str, np.ndarray], object], Callable[[str], object]]] = {
    "signal.csv": (
        lambda name, values: create_signal_table(values).to_csv(name, index=False),
        pd.read_csv,
    ),
    "signal_4_decimals.csv": (
        lambda name, values: (
            create_signal_table(values.round(4)).round(7).to_csv(name, index=False)
        ),
        pd.read_csv,
    ),
    "signal.csv.gz": (
        lambda name, values: create_signal_table(values).round(7).to_csv(name, index=False),
        pd.read_csv,
    ),
    "signal.lvm": (write_lvm, partial(pd.read_table, skiprows=2)),
    "process.csv": (
        lambda name, values: create_process_table(values).to_csv(name),
        partial(pd.read_csv, parse_dates=["time"]),
    ),
    "process_2_decimals.csv": (
        lambda name, values: create_process_table(values.round(2)).to_csv(name),
        partial(pd.read_csv, parse_dates=["time"]),
    ),
    "process_tag_list.csv": (
        write_tag_list,
        lambda name: pd.read_csv(name, parse_dates=["time"]).set_index(["time", "tag"]).unstack(),
    ),
    "signal.xlsx": (
        lambda name, values: create_signal_table(values[::20]).to_excel(name, index=False),
        partial(pd.read_excel, engine="calamine"),
    ),
    "signal.parquet": (
        lambda name, values: create_signal_table(values).to_parquet(name),
        pd.read_parquet,
    ),
    "signal.mat": (lambda name, values: savemat(name, {"x": values}), loadmat),
    **dict.fromkeys(
        ("signal.wav", "signal.flac"),
        (lambda name, values: soundfile.write(name, values / 9, RATE_HZ), soundfile.read),
    ),
    "signal.npy": (np.save, np.load),
    "signal.npz": (lambda name, values: np.savez(name, x=values), lambda name: np.load(name)["x"]),
    "signal.h5": (write_hdf5, lambda name: h5py.File(name)["x"][()]),
    "signal.tdms": (write_tdms, lambda name: TdmsFile.read(name)["rig"]["x"][:]),
    "signal.uff": (write_uff, lambda name: pyuff.UFF(name).read_datasets()),
}


def main(sample_count: int) -> None:
    """Print each format's time and memory, for ``sample_count`` samples and ten times as many."""
    rng, rows = np.random.default_rng(), []
    for name, (write, read_bare) in CASES.items():
        ratios, read = [], partial(read_recording, name, require_rate=False)
        for count in (sample_count, 10 * sample_count):
            write(name, rng.standard_normal(count))
            # CPU time, since pandas reads a CSV on however many cores are free.
            seconds, bare_seconds = time_tasks(
                read, partial(read_bare, name), rounds=3, timer=time.process_time
            )
            ratios.append(seconds / bare_seconds)
        rows.append([name, *ratios, 1000 * seconds, measure_allocation(read)])
    header = ["File", "Time over bare, small", "At 10×", "CPU ms at 10×", "MB at 10×"]
    print_table("Readers", header, rows)


if __name__ == "__main__":
    with use_temporary_directory():
        main(round(parse_scale(__doc__) * SAMPLE_COUNT))
