"""The tasks that users wait for most, against another version of faultshift."""

import argparse
import shutil
import sys
from contextlib import chdir
from pathlib import Path

from inputs import write_plant, write_process_log, write_recordings
from measure import CommandCost, measure_command, print_table, use_temporary_directory

SETUP_COMMANDS = [
    "simulate bearing --out rig --rpm 1490 --seconds 5",
    "fit --config conf/bearing.yaml --data.manifest rig/manifest.csv --data.source small"
    " --data.target large --data.windows_per_recording 30 --figures false",
    "fit --config conf/process.yaml --data.manifest ../plant/manifest.csv --data.source a"
    " --data.target b --figures false",
]
"""Each version trains its own models."""

TASKS = {
    "diagnose --model, 100 files": ("diagnose ../files --model runs/bearing-0", 3),
    "fit, MMEC with figures": ("fit --config conf/mmec_oct_nov.yaml", 3),
    "diagnose --model, a year of rows": ("diagnose ../year.csv --model runs/process-0", 1),
    "make reproduce-cwru": (
        "study conf/studies/cwru.yaml --out cwru --seeds 1"
        " --methods bispectrum_mtl,no_transfer,spectrum_linear",
        1,
    ),
}
"""The command line of each task, and its number of rounds."""


def main(baseline_environment: Path) -> None:
    """Print the table, against the package in the virtual environment ``baseline_environment``."""
    environments = {"baseline": baseline_environment, "current": Path(sys.prefix)}

    def measure_version(version: str, command_line: str) -> CommandCost:
        shutil.rmtree("store", ignore_errors=True)
        with chdir(version):
            return measure_command(*command_line.split(), environment=environments[version])

    write_recordings("files", "outer_race", 100, 10)
    write_plant("plant", 1500)
    write_process_log("year.csv", 365 * 24 * 60)
    for version in environments:
        Path(version).mkdir()
        for command_line in SETUP_COMMANDS:
            measure_version(version, command_line)
    rows = []
    for name, (command_line, round_count) in TASKS.items():
        rounds = [
            [measure_version(version, command_line) for version in environments]
            for _ in range(round_count)
        ]
        baseline, current = map(min, zip(*rounds, strict=True))
        rows.append([name, *baseline, *current, current.seconds / baseline.seconds])
    header = ["Task", "Baseline, s", "Peak MB", "Current, s", "Peak MB", "Time over baseline"]
    print_table("Against another version", header, rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path, help="of that version, after `make install`")
    environment = parser.parse_args().checkout.resolve() / ".venv"
    with use_temporary_directory():
        main(environment)
