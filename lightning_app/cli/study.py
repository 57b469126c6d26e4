"""``faultshift study``: run a grid of trials, and write its tables and figures."""

import argparse
from pathlib import Path
from typing import Any


def add_study_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's options to ``parser``."""
    parser.set_defaults(command=run_study_command)
    parser.add_argument("config", help="such as conf/studies/cwru.yaml")
    parser.add_argument(
        "--out",
        dest="output_directory",
        type=Path,
        required=True,
        metavar="DIR",
        help="a second call adds to this directory",
    )
    parser.add_argument(
        "--seeds", dest="seed_count", type=int, metavar="N", help="run the first N seeds, from 0"
    )
    parser.add_argument("--methods", metavar="A,B", help="run only these")
    parser.add_argument(
        "--jobs", dest="job_count", type=int, metavar="N", help="parallel runs (default: the cores)"
    )
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster instead")


def run_study_command(methods: str | None, **options: Any) -> int:
    """Run the comma-separated ``methods`` with ``options``, and return the exit status."""
    from faultshift.study.runner import run_study

    names = [name.strip() for name in methods.split(",")] if methods else None
    return 0 if run_study(methods=names, **options) else 1
