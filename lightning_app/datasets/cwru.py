"""Case Western Reserve University's drive-end bearing recordings (real)."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from faultshift.core.errors import FaultshiftError
from faultshift.core.recording import Modality, Recording
from faultshift.core.validation import check_choice
from faultshift.datasets.download import fetch_files
from faultshift.dsp.resampling import resample_recording
from faultshift.io.mat import read_mat
from faultshift.physics.bearings import CATALOG

RATE_HZ = 12_000
HEALTHY_RATE_HZ = 48_000  # read as 12 kHz, the healthy files would be trivial to tell apart
RPM = (1797, 1772, 1750, 1730)  # at 0, 1, 2 and 3 hp; files 98 and 99 do not store theirs
HEALTHY_FILE = 97
FAULTS = {
    "0.007": {"inner_race": 105, "ball": 118, "outer_race": 130},
    "0.014": {"inner_race": 169, "ball": 185, "outer_race": 197},
    "0.021": {"inner_race": 209, "ball": 222, "outer_race": 234},
}
"""By crack size in inches, the file at 0 hp. The next three numbers are the other loads."""

_MIN_SECONDS = 2


def load_by_crack_size(size: str) -> list[Recording]:
    """Return the bearing paper's data set for ``size`` inches: four states at 0, 1 and 2 hp."""
    check_choice("CWRU crack size", size, FAULTS)
    states = {"healthy": HEALTHY_FILE, **FAULTS[size]}
    return _load_recordings(states.items(), loads=(0, 1, 2), domain=size)


def load_by_motor_load(load: str) -> list[Recording]:
    """Return the ten classes of the standard benchmark at ``load``, from ``0`` to ``3`` hp."""
    check_choice("CWRU load", load, ("0", "1", "2", "3"))
    faults = {f"{name}_{size}": n for size, files in FAULTS.items() for name, n in files.items()}
    return _load_recordings(
        {"healthy": HEALTHY_FILE, **faults}.items(), loads=(int(load),), domain=load
    )


def load_all_recordings() -> list[Recording]:
    """Return the four states at every crack size and load."""
    states = [
        ("healthy", HEALTHY_FILE),
        *(pair for files in FAULTS.values() for pair in files.items()),
    ]
    return _load_recordings(states, loads=(0, 1, 2, 3), domain="cwru")


def _load_recordings(
    states: Iterable[tuple[str, int]], loads: tuple[int, ...], domain: str
) -> list[Recording]:
    requested = [(label, first, load) for label, first in states for load in loads]
    paths = fetch_files([f"cwru/{first + load}.mat" for _, first, load in requested])
    recordings = []
    for path, (label, first, load) in zip(paths, requested, strict=True):
        rate_hz = HEALTHY_RATE_HZ if first == HEALTHY_FILE else RATE_HZ
        recording = Recording(
            modality=Modality.VIBRATION,
            path=f"cwru/{path.name}",
            signal=_read_drive_end(path, first + load, rate_hz),
            rate_hz=rate_hz,
            domain=domain,
            label=label,
            rpm=RPM[load],
            bearing=CATALOG["6205"],
            asset=f"cwru-{first}",
        )
        recordings.append(resample_recording(recording, RATE_HZ))
    return recordings


def _read_drive_end(path: Path, number: int, rate_hz: int) -> np.ndarray:
    """Select the variable by its exact name, because file 99 also holds the variables of 98."""
    name, variables = f"X{number:03}_DE_time", read_mat(path)
    remedy = "Delete the file, and it is downloaded again."
    if name not in variables:
        names = ", ".join(variables) or "nothing"
        raise FaultshiftError(
            f"{path}: not CWRU's file {number}; it holds {names}, not {name}. {remedy}"
        )
    signal = np.asarray(variables[name])
    is_long_enough = signal.ndim == 1 and len(signal) >= _MIN_SECONDS * rate_hz
    if not (
        is_long_enough and signal.dtype.kind == "f" and np.isfinite(signal).all() and signal.std()
    ):
        raise FaultshiftError(f"{path}: {name} is not {_MIN_SECONDS} s or more of signal. {remedy}")
    return signal
