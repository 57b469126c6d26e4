"""Bearing recordings of the University of Electronic Science and Technology of China (real)."""

from faultshift.core.recording import Modality, Recording
from faultshift.core.validation import check_choice
from faultshift.datasets.download import fetch_files
from faultshift.io.mat import read_mat

RATE_HZ = 20_000
SPEEDS_RPM = {f"{rpm}rpm": rpm for rpm in (800, 1000, 1200, 1400)}
LABELS = {"N": "healthy", "I": "inner_race", "O": "outer_race", "B": "ball"}
"""The label for each file name prefix."""


def load_domain(domain: str) -> list[Recording]:
    """Return one recording of each state at the speed ``domain``, such as ``800rpm``."""
    check_choice("UESTC domain", domain, SPEEDS_RPM)
    rpm = SPEEDS_RPM[domain]
    labels = {f"uestc/{prefix}_{rpm}_5.mat": label for prefix, label in LABELS.items()}
    return [
        Recording(
            modality=Modality.VIBRATION,
            path=name,
            signal=read_mat(path)["Data"],
            rate_hz=RATE_HZ,
            domain=domain,
            label=label,
            rpm=rpm,
            asset=f"uestc-{label}",
        )
        for (name, label), path in zip(labels.items(), fetch_files(list(labels)), strict=True)
    ]
