"""The hydraulic test rig of Helwig, Pignanelli and Schütze (2015), labelled by pump leakage."""

import numpy as np

from faultshift.core.recording import Modality, Recording
from faultshift.core.validation import check_choice
from faultshift.datasets.download import fetch_files

RATE_HZ = 1.0
CYCLE_ROWS = 60
COOLER_EFFICIENCIES = ("100", "20", "3")
"""The domains, in percent."""

SENSORS = ("TS1", "TS2", "TS3", "TS4", "VS1", "CE", "CP", "SE")
LABELS = ("normal", "weak_leakage", "severe_leakage")
"""The label for each leakage level in ``profile.txt``."""


def load_domain(cooler_efficiency: str) -> list[Recording]:
    """Return one recording for each leakage level: its load cycles, joined in time order.

    Cycles that the publishers flag as not yet in a steady state are left out.
    """
    check_choice("cooler efficiency", cooler_efficiency, COOLER_EFFICIENCIES)
    profile_path, *paths = fetch_files([f"hydraulic/{name}.txt" for name in ("profile", *SENSORS)])
    cooler, _, leakage, _, is_unsteady = np.loadtxt(profile_path, int, unpack=True)
    cycles = np.stack([np.loadtxt(path) for path in paths], axis=2)
    is_selected = (cooler == int(cooler_efficiency)) & (is_unsteady == 0)
    recordings = []
    for level, label in enumerate(LABELS):
        indices = np.flatnonzero(is_selected & (leakage == level))
        gap_indices = CYCLE_ROWS * (np.flatnonzero(np.diff(indices) > 1) + 1)
        recordings.append(
            Recording(
                modality=Modality.PROCESS,
                path=f"hydraulic/cooler_{cooler_efficiency}_{label}",
                signal=cycles[indices].reshape(-1, len(SENSORS)),
                rate_hz=RATE_HZ,
                domain=cooler_efficiency,
                label=label,
                channels=SENSORS,
                gap_indices=tuple(gap_indices.tolist()),
            )
        )
    return recordings
