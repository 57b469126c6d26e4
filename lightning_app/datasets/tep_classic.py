"""The classic Tennessee Eastman benchmark, as simulated by the Braatz group."""

import numpy as np

from faultshift.core.recording import Annotation, Modality, Recording
from faultshift.core.validation import check_choice
from faultshift.datasets import tep
from faultshift.datasets.download import fetch_files

DOMAINS = ("train", "test")
FAULTS = range(1, 22)
UNOBSERVABLE_FAULTS = (3, 9, 15)
STEP_SECONDS = 180
TEST_ONSET_ROW = 160
VARIABLES = tep.VARIABLES[:52]


def load_domain(domain: str) -> list[Recording]:
    """Return the normal run and the 18 runs with an observable fault, of ``train`` or ``test``."""
    check_choice("classic Tennessee Eastman domain", domain, DOMAINS)
    return [load_run(fault, domain) for fault in (0, *FAULTS) if fault not in UNOBSERVABLE_FAULTS]


def load_run(fault: int, domain: str) -> Recording:
    """Return one simulation run.

    Args:
        fault: The disturbance's number, or 0 for normal operation.
        domain: ``train``, whose runs are faulty throughout, or ``test``, whose faults start at
            ``TEST_ONSET_ROW``.
    """
    name = f"tep_braatz/d{fault:02}{'_te' if domain == 'test' else ''}.dat"
    (path,) = fetch_files([name])
    signal = np.loadtxt(path)
    if path.name == "d00.dat":  # the only file that is published transposed
        signal = signal.T
    annotations = [Annotation(0, len(signal), tep.format_label(fault))]
    if fault and domain == "test":
        faulty = annotations[0]._replace(start=TEST_ONSET_ROW)
        annotations = [Annotation(0, TEST_ONSET_ROW, "normal"), faulty]
    return Recording(
        modality=Modality.PROCESS,
        path=name,
        signal=signal,
        rate_hz=1 / STEP_SECONDS,
        domain=domain,
        annotations=tuple(annotations),
        channels=VARIABLES,
    )
