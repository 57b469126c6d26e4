"""The Society for Machinery Failure Prevention Technology's faulty bearings (real).

By Eric Bechhoefer, under CC BY-NC-SA 4.0: they are for evaluation, and train nothing that ships.
"""

from faultshift.core.recording import Modality, Recording
from faultshift.datasets.download import fetch_files
from faultshift.io.reader import read_recording
from faultshift.physics.bearings import BearingGeometry

RATE_HZ = 48_828
RPM = 1500
BEARING = BearingGeometry(balls=8, ball=0.235, pitch=1.245)


def load_all_recordings() -> list[Recording]:
    """Return an inner-race and an outer-race fault at five loads each. None is healthy."""
    names = {
        f"mfpt/{race.title()}RaceFault_vload_{load}.mat": f"{race}_race"
        for race in ("inner", "outer")
        for load in range(1, 6)
    }
    return [
        Recording(
            modality=Modality.VIBRATION,
            path=name,
            signal=read_recording(path, RATE_HZ, "gs").signal,
            rate_hz=RATE_HZ,
            domain="mfpt",
            label=label,
            rpm=RPM,
            bearing=BEARING,
            asset=f"mfpt-{label}",
        )
        for (name, label), path in zip(names.items(), fetch_files(list(names)), strict=True)
    ]
