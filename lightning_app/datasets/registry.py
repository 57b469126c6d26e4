"""The data sets that ``--data.dataset`` names. Each maps a domain's name to its recordings."""

from collections.abc import Callable

from faultshift.core.recording import Recording
from faultshift.core.validation import check_choice
from faultshift.datasets import (
    bearing_simulator,
    cnc,
    cwru,
    furnace,
    furnace_simulator,
    hit_sm,
    hydraulic,
    ims,
    mfpt,
    skab,
    tep,
    tep_classic,
    uestc,
)

type DatasetLoader = Callable[[str], list[Recording]]

_MACHINES = {"cwru": cwru, "hit_sm": hit_sm, "mfpt": mfpt}


def load_machine(name: str) -> list[Recording]:
    """Return all recordings of the test rig ``name``."""
    check_choice("machine", name, _MACHINES)
    return _MACHINES[name].load_all_recordings()


VIBRATION_DATASETS: dict[str, DatasetLoader] = {
    "cwru": cwru.load_by_crack_size,
    "cwru_loads": cwru.load_by_motor_load,
    "hit_sm": hit_sm.load_domain,
    "uestc": uestc.load_domain,
    "ims": ims.load_domain,
    "cnc": cnc.load_domain,
    "machines": load_machine,
    "simulated": bearing_simulator.simulate_defect_size,
    "simulated_rig": bearing_simulator.simulate_compound_rig,
}
PROCESS_DATASETS: dict[str, DatasetLoader] = {
    "simulated": furnace_simulator.load_by_month,
    "furnace": furnace.load_domain,
    "tep": tep.load_domain,
    "tep_classic": tep_classic.load_domain,
    "skab": skab.load_domain,
    "hydraulic": hydraulic.load_domain,
}
