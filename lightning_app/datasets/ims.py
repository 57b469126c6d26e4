"""Test 2 of the IMS run-to-failure bearing data (real): every eighth one-second snapshot.

Bearing 1 fails on its outer race, and the other three survive. The labels are model-labelled:
the publishers state only which bearing had failed at the end.
"""

from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

from faultshift.core.recording import Modality, Recording
from faultshift.core.validation import check_choice
from faultshift.datasets.download import fetch_files
from faultshift.physics.bearings import CATALOG

RATE_HZ = 20_480  # published as 20 kHz, but the fault frequencies match 20,480 Hz
RPM = 2000
BEARING = CATALOG["ZA2115"]
SNAPSHOT_COUNT = 123  # excludes the published test's last snapshot, of a stopped rig
ONSET_INDEX = 67
"""The first snapshot after the RMS level of bearing 1 starts to rise."""

_START_TIME = datetime.fromisoformat("2004-02-12 10:32:39")
_INTERVAL = timedelta(minutes=80)
_FAULT_MIDPOINT = (ONSET_INDEX + SNAPSHOT_COUNT) // 2

# The column and the snapshots of each domain. The surviving bearings end at the onset, because
# their sensors later pick up the vibration of bearing 1.
_DOMAINS = {
    "bearing1": (0, range(SNAPSHOT_COUNT)),
    **{f"bearing{column + 1}": (column, range(ONSET_INDEX)) for column in (1, 2, 3)},
    "early": (0, [*range(ONSET_INDEX // 2), *range(ONSET_INDEX, _FAULT_MIDPOINT)]),
    "late": (0, [*range(ONSET_INDEX // 2, ONSET_INDEX), *range(_FAULT_MIDPOINT, SNAPSHOT_COUNT)]),
}


def fetch_snapshots() -> list[Path]:
    """Return the snapshot files in time order. Each has one text column for each bearing."""
    times = (_START_TIME + index * _INTERVAL for index in range(SNAPSHOT_COUNT))
    return fetch_files([f"ims/{time:%Y.%m.%d.%H.%M.%S}" for time in times])


def load_domain(domain: str) -> list[Recording]:
    """Return one recording for each snapshot of ``domain``.

    Args:
        domain: ``bearing1`` to ``bearing4``; or ``early`` or ``late``, which hold the first or the
            second half of both the healthy and the faulty snapshots of bearing 1.
    """
    check_choice("IMS domain", domain, _DOMAINS)
    (column, indices), paths = _DOMAINS[domain], fetch_snapshots()
    return [
        Recording(
            modality=Modality.VIBRATION,
            path=f"ims/{paths[index].name}#{column}",
            signal=np.loadtxt(paths[index], np.float32, usecols=column),
            rate_hz=RATE_HZ,
            domain=domain,
            label="healthy" if index < ONSET_INDEX else "outer_race",
            rpm=RPM,
            bearing=BEARING,
            asset=f"ims-bearing{column + 1}",
        )
        for index in indices
    ]
