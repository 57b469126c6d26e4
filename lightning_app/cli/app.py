"""The commands. Each imports what it needs when it runs, so that ``--help`` answers at once."""

import argparse
import atexit
import gc
import io
import logging
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from faultshift.cli.diagnose import add_diagnose_arguments
from faultshift.cli.export import add_export_arguments
from faultshift.cli.monitor import add_monitor_arguments
from faultshift.cli.run import RUN_COMMANDS, execute_run_command
from faultshift.cli.simulate import add_simulate_arguments
from faultshift.cli.study import add_study_arguments
from faultshift.core.errors import USER_ERRORS, format_error
from faultshift.core.memory import skip_collection_at_exit


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command in ``argv``, or on the command line, and return its exit status."""
    arguments = list(sys.argv[1:] if argv is None else argv)
    logging.basicConfig(format="%(message)s")
    if isinstance(sys.stdout, io.TextIOWrapper):  # a legacy code page lacks most characters
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        if arguments and arguments[0] in RUN_COMMANDS:
            execute_run_command(arguments[0], arguments[1:])
            return 0
        options = vars(_create_parser().parse_args(arguments))
        return int(options.pop("command")(**options))
    except USER_ERRORS as error:
        if os.environ.get("FAULTSHIFT_TRACEBACK"):
            raise
        print(f"faultshift: {format_error(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def run_cli(*command: str) -> int:
    """Run ``main`` as a process's entry point, with settings that only a whole process may have."""
    gc.set_threshold(200_000)
    atexit.register(skip_collection_at_exit)  # first, so that it runs after all other handlers
    return main([*command, *sys.argv[1:]])


def run_fit_cli() -> int:
    """Run ``fit``, the alias of ``faultshift fit``."""
    return run_cli("fit")


def _create_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="faultshift", description="Diagnose machine faults when operating conditions shift."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    inspect = commands.add_parser(
        "inspect", help="say what files or a manifest hold, and warn of problems"
    )
    inspect.set_defaults(command=_run_inspect_command)
    inspect.add_argument("paths", type=Path, nargs="+", metavar="MANIFEST|FILE")
    inspect.add_argument("--encoding", metavar="NAME", help="of text files, such as cp1250")
    inspect.add_argument("--rate", type=float, metavar="HZ", help="where a file does not say")
    inspect.add_argument("--channel", metavar="C", help="the signal, where a file has several")

    add_diagnose_arguments(commands.add_parser("diagnose", help="give a verdict for each file"))
    add_monitor_arguments(commands.add_parser("monitor", help="raise alarms as data arrives"))

    for name, purpose in RUN_COMMANDS.items():
        commands.add_parser(name, help=purpose)

    add_export_arguments(commands.add_parser("export", help="write a model as ONNX"))
    add_study_arguments(
        commands.add_parser("study", help="run a grid of methods, transfers and seeds")
    )
    add_simulate_arguments(
        commands.add_parser("simulate", help="write simulated recordings and their manifest")
    )
    return parser


def _run_inspect_command(**options: Any) -> int:
    from faultshift.cli.inspect import inspect_paths

    return 0 if inspect_paths(**options) else 1
