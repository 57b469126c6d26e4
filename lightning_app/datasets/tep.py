"""The Tennessee Eastman process in three operating modes, as simulated by Liu, Li and He (2024)."""

import numpy as np

from faultshift.core.errors import FaultshiftError
from faultshift.core.recording import Modality, Recording
from faultshift.core.validation import check_choice
from faultshift.datasets.download import fetch_files
from faultshift.io.mat import read_mat

MODES = ("1", "2", "3")
DISTURBANCES = (0, 1, 2, 4, 7, 10, 11, 12, 14, 17)
STEP_SECONDS = 36

# The 28 columns after these are the fault flags, that is the label.
VARIABLES = (*(f"xmeas_{n}" for n in range(1, 42)), *(f"xmv_{n}" for n in range(1, 13)))


def format_label(disturbance: int) -> str:
    """Return the class name of ``disturbance``, where 0 is normal operation."""
    return f"fault_{disturbance:02}" if disturbance else "normal"


def load_domain(mode: str) -> list[Recording]:
    """Return one recording for each of ``DISTURBANCES`` in the operating ``mode``.

    File ``dNN`` holds disturbance NN from its first row, as its fault flags show.
    """
    check_choice("Tennessee Eastman mode", mode, MODES)
    paths = fetch_files([f"tep/m{mode}d{number:02}.mat" for number in DISTURBANCES])
    recordings = []
    for number, path in zip(DISTURBANCES, paths, strict=True):
        table = np.asarray(read_mat(path).get(path.stem))
        if table.shape[1:] != (81,) or not np.isfinite(table).all():
            raise FaultshiftError(
                f"{path}: expected a finite table {path.stem} with 81 columns. "
                "Delete the file to download it again."
            )
        recordings.append(
            Recording(
                modality=Modality.PROCESS,
                path=f"tep/{path.name}",
                signal=table[:, : len(VARIABLES)],
                rate_hz=1 / STEP_SECONDS,
                domain=mode,
                label=format_label(number),
                channels=VARIABLES,
            )
        )
    return recordings
