"""A blast furnace in 2012 (real), from the repository prm10/GL."""

import numpy as np

from faultshift.core.errors import FaultshiftError
from faultshift.core.recording import Modality, Recording, find_gap_indices
from faultshift.core.validation import check_choice
from faultshift.datasets.download import fetch_files
from faultshift.io.mat import read_mat
from faultshift.io.time_units import SECONDS_PER_DAY

STEP_SECONDS = 10
SEASONS = {"spring": (0, 1, 4, 5), "autumn": (2, 3, 6, 7, 8)}
"""The segment indices of each domain. An abnormal segment is one event, labelled throughout."""

LABELS = {0: "normal", 1: "hanging", 3: "channeling"}
COLUMNS = (
    *("oxygen_rate", "permeability", "co", "h2", "co2", "standard_velocity", "oxygen_flow"),
    *("cold_blast_flow", "kinetic_energy", "bosh_gas_volume", "bosh_gas_index"),
    *("flame_temperature", "top_pressure_1", "top_pressure_2", "oxygen_pressure"),
    *("cold_blast_pressure_1", "pressure_drop", "hot_blast_pressure_1", "actual_velocity"),
    *("hot_blast_temperature", *(f"top_temperature_{n}" for n in range(1, 5))),
    *("resistance", "blast_humidity", "coal_set_point", "coal_last_hour"),
)
INVALID_COLUMNS = ("co", "h2", "co2")  # the gas analyzer fails from the autumn on


def load_domain(season: str) -> list[Recording]:
    """Return one recording for each segment of ``season``, without ``INVALID_COLUMNS``."""
    check_choice("furnace season", season, SEASONS)
    (path,) = fetch_files(["furnace/data_labeled.mat"])
    cells = read_mat(path)
    if any(len(cells.get(name, ())) != 10 for name in ("input0", "time0", "label0")):
        raise FaultshiftError(
            f"{path}: expected 10 cells in each of input0, time0 and label0. "
            "Delete the file to download it again."
        )
    is_valid_column = ~np.isin(COLUMNS, INVALID_COLUMNS)
    return [
        Recording(
            modality=Modality.PROCESS,
            path=f"furnace/stretch_{number}",
            signal=cells["input0"][number][:, is_valid_column],
            rate_hz=1 / STEP_SECONDS,
            domain=season,
            label=LABELS[cells["label0"][number][0].argmax()],
            channels=tuple(name for name in COLUMNS if name not in INVALID_COLUMNS),
            gap_indices=find_gap_indices(cells["time0"][number] * SECONDS_PER_DAY, STEP_SECONDS),
        )
        for number in SEASONS[season]
    ]
