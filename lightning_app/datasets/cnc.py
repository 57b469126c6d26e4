"""Cycles of operation OP07 on two Bosch milling machines in production (real)."""

from fnmatch import fnmatch

import h5py
import numpy as np

from faultshift.core.recording import Modality, Recording
from faultshift.core.validation import check_choice
from faultshift.datasets.download import fetch_files, load_registry

RATE_HZ = 2000
FILE_PATTERNS = {
    "M01": "cnc/M01/*",
    "M02": "cnc/M02/*",
    "M01_2019": "cnc/M01/*_2019_*",
    "M01_later": "cnc/M01/*_202?_*",
}
"""The files of each domain: a machine, or machine M01 during or after 2019."""


def load_domain(domain: str, axes: str = "x") -> list[Recording]:
    """Return some ``axes`` of each cycle in ``domain``, labelled ``healthy`` or ``bad_cycle``."""
    check_choice("CNC domain", domain, FILE_PATTERNS)
    names = [name for name in load_registry() if fnmatch(name, FILE_PATTERNS[domain])]
    recordings = []
    for name, path in zip(names, fetch_files(names), strict=True):
        with h5py.File(path) as file:
            signal = file["vibration_data"][:][:, [*map("xyz".index, axes)]].astype(np.float32)
        recordings.append(
            Recording(
                modality=Modality.VIBRATION,
                path=name,
                signal=signal,
                rate_hz=RATE_HZ,
                channels=tuple(axes),
                domain=domain,
                label="healthy" if path.parent.name == "good" else "bad_cycle",
            )
        )
    return recordings
