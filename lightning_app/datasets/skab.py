"""The Skoltech Anomaly Benchmark (SKAB), a water loop recorded by Katser and Kozitsin (real)."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from faultshift.core.recording import Annotation, Modality, Recording
from faultshift.core.validation import check_choice
from faultshift.datasets.download import fetch_files

RATE_HZ = 1.0
VARIABLES = (
    *("Accelerometer1RMS", "Accelerometer2RMS", "Current", "Pressure", "Temperature"),
    *("Thermocouple", "Voltage", "Volume Flow RateRMS"),
)
"""The inputs. The files' other columns, ``anomaly`` and ``changepoint``, are labels."""

EXPERIMENTS = (
    *(f"valve1/{number}" for number in range(16)),
    *(f"valve2/{number}" for number in range(4)),
    *(f"other/{number}" for number in range(1, 15)),
)
"""The benchmark's 34 experiments. Each starts healthy and contains one anomaly."""

DOMAINS: dict[str, tuple[str, Sequence[int]]] = {
    "inlet_valve_early": ("valve1", range(8)),
    "inlet_valve_late": ("valve1", range(8, 16)),
    "outlet_valve_early": ("valve2", (0, 1)),
    "outlet_valve_late": ("valve2", (2, 3)),
    "leak_early": ("other", (1, 2)),
    "leak_late": ("other", (4,)),
    "imbalance_early": ("other", (5, 6, 7)),
    "imbalance_late": ("other", (8, 9)),
}
"""The directory and experiment numbers of each domain, which is named after its fault."""


def load_domain(domain: str) -> list[Recording]:
    """Return the experiments of ``domain``, with their anomalies labelled by the fault's name."""
    check_choice("SKAB domain", domain, DOMAINS)
    directory, numbers = DOMAINS[domain]
    experiments = [f"{directory}/{number}" for number in numbers]
    return load_experiments(experiments, domain.rpartition("_")[0], domain)


def load_experiments(
    experiments: Sequence[str] = EXPERIMENTS, fault_label: str = "anomaly", domain: str = ""
) -> list[Recording]:
    """Return one recording for each of ``experiments``, annotated ``normal`` or ``fault_label``.

    Rows count as evenly spaced, as in the benchmark, although the logger skips some seconds.
    """
    names = [f"skab/{experiment}.csv" for experiment in experiments]
    return [
        _read_experiment(path, name, fault_label, domain)
        for name, path in zip(names, fetch_files(names), strict=True)
    ]


def _read_experiment(path: Path, name: str, fault_label: str, domain: str) -> Recording:
    table = pd.read_csv(path, sep=";", usecols=[*VARIABLES, "anomaly"])
    segments = table.groupby(table["anomaly"].diff().ne(0).cumsum())["anomaly"]
    return Recording(
        modality=Modality.PROCESS,
        path=name,
        signal=table[list(VARIABLES)].to_numpy(float),
        rate_hz=RATE_HZ,
        domain=domain,
        channels=VARIABLES,
        annotations=tuple(
            Annotation(
                int(flags.index[0]),
                int(flags.index[-1]) + 1,
                fault_label if flags.any() else "normal",
            )
            for _, flags in segments
        ),
    )
