"""Harbin Institute of Technology's self-built bearing rig (real)."""

from collections.abc import Sequence

from faultshift.core.recording import Modality, Recording
from faultshift.core.validation import check_choice
from faultshift.datasets.download import fetch_files
from faultshift.io.reader import read_recording
from faultshift.physics.bearings import CATALOG

RATE_HZ = 51_200
DEFECT_DEGREES = (2, 5, 8)
RPM = (600, 900, 1200)


def load_domain(domain: str) -> list[Recording]:
    """Return ``domain``: a defect size at every speed (``2deg``), or the converse (``600rpm``)."""
    domains = {f"{size}deg": ((size,), RPM) for size in DEFECT_DEGREES}
    domains |= {f"{rpm}rpm": (DEFECT_DEGREES, (rpm,)) for rpm in RPM}  # type: ignore[misc]
    check_choice("HIT-SM domain", domain, domains)
    return _load_recordings(*domains[domain], domain)


def load_all_recordings() -> list[Recording]:
    """Return the three states at every defect size and speed."""
    return _load_recordings(DEFECT_DEGREES, RPM, "hit_sm")


def _load_recordings(sizes: Sequence[int], speeds: Sequence[int], domain: str) -> list[Recording]:
    labels = {"Normal": "healthy"}
    labels |= {f"IR{size}": "inner_race" for size in sizes}
    labels |= {f"OR{size}": "outer_race" for size in sizes}
    names = {
        f"hit_sm/self_built/{prefix}_{rpm}.mat": (prefix, rpm)
        for prefix in labels
        for rpm in speeds
    }
    return [
        Recording(
            modality=Modality.VIBRATION,
            path=name,
            signal=read_recording(path, RATE_HZ).signal.astype(float),
            rate_hz=RATE_HZ,
            domain=domain,
            label=labels[prefix],
            rpm=rpm,
            bearing=CATALOG["6205"],
            asset=f"hit_sm-{prefix}",
        )
        for (name, (prefix, rpm)), path in zip(names.items(), fetch_files(list(names)), strict=True)
    ]
