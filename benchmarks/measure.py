"""Time and memory measurements, and the table format, that the benchmarks share."""

import argparse
import os
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from timeit import timeit
from typing import NamedTuple

from tabulate import tabulate

type Task = Callable[[], object]

# A child's peak memory starts at its parent's size, so a small process launches the command.
_LAUNCHER = (
    "import resource, subprocess, sys;"
    "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


class CommandCost(NamedTuple):
    """A command's wall time with start-up, and its peak resident memory."""

    seconds: float
    megabytes: float


def time_tasks(
    *tasks: Task, rounds: int = 5, timer: Callable[[], float] = time.perf_counter
) -> list[float]:
    """Return each task's best seconds of ``rounds``. They alternate, so load affects all alike."""
    times = [[timeit(task, timer=timer, number=1) for task in tasks] for _ in range(rounds)]
    return [min(task_times) for task_times in zip(*times, strict=True)]


def measure_allocation(task: Task) -> float:
    """Return the peak memory that Python and NumPy allocate during ``task``, in MB."""
    tracemalloc.start()
    task()
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak_bytes / 1e6


def measure_command(
    *arguments: object, program: str = "faultshift", environment: Path = Path(sys.prefix)
) -> CommandCost:
    """Run ``program`` of the virtual ``environment`` with ``arguments``, and exit if it fails."""
    executable = environment / "bin" / program
    argv = [sys.executable, "-S", "-c", _LAUNCHER, executable, *arguments]
    start_time = time.perf_counter()
    process = subprocess.run([*map(str, argv)], capture_output=True, text=True, check=False)
    if process.returncode:
        raise SystemExit(process.stderr)
    unit_bytes = 1 if sys.platform == "darwin" else 1024
    return CommandCost(time.perf_counter() - start_time, int(process.stdout) * unit_bytes / 1e6)


def print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Print a Markdown table, with floats rounded to three significant digits."""
    cells = [
        [f"{float(f'{value:.3g}'):g}" if isinstance(value, float) else value for value in row]
        for row in rows
    ]
    print(f"\n## {title}\n\n{tabulate(cells, header, 'github', disable_numparse=True)}", flush=True)


def parse_scale(description: str | None) -> float:
    """Return the command line's ``--scale``: the factor on a benchmark's input sizes."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--scale", type=float, default=1.0, help="such as 0.1 for a quick check")
    return parser.parse_args().scale


@contextmanager
def use_temporary_directory() -> Iterator[None]:
    """Work in a new directory, with an empty feature cache in its subdirectory ``store``."""
    with TemporaryDirectory() as directory, chdir(directory):
        os.environ["FAULTSHIFT_CACHE"] = str(Path("store").resolve())
        yield
