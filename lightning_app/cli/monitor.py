"""``faultshift monitor``: alarms from data as it arrives."""

import argparse
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from faultshift.cli.input_options import add_input_arguments, convert_input_options
from faultshift.core.errors import FaultshiftError

if TYPE_CHECKING:
    from faultshift.inference.monitoring.session import MonitorSession


def add_monitor_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's options to ``parser``."""
    parser.set_defaults(command=run_monitor_command)
    parser.add_argument(
        "paths", type=Path, nargs="+", metavar="PATH", help="files, directories, or - for stdin"
    )
    parser.add_argument(
        "--model", dest="model_path", type=Path, required=True, metavar="CKPT", help="any model"
    )
    add_input_arguments(parser)
    for flag, metavar, purpose in (
        ("scores", "CSV", "write a line for each table row or vibration file"),
        ("state", "FILE", "continue from this file, and keep it up to date"),
        ("report", "HTML", "write a page with the trends and the alarms"),
    ):
        parser.add_argument(
            f"--{flag}", dest=f"{flag}_path", type=Path, metavar=metavar, help=purpose
        )
    parser.add_argument("--follow", action="store_true", help="keep watching for new data")
    parser.add_argument(
        "--json", dest="as_json", action="store_true", help="print a line for each transition"
    )


def run_monitor_command(
    paths: list[Path],
    model_path: Path,
    scores_path: Path | None,
    state_path: Path | None,
    report_path: Path | None,
    follow: bool,
    as_json: bool,
    **options: Any,
) -> int:
    """Monitor ``paths``, and return the exit status. An alarm does not change it.

    Args:
        paths: Files and directories, or ``-``.
        model_path: The model file, or its run directory.
        scores_path: The CSV file for the scores, if any.
        state_path: The state file, if any.
        report_path: The HTML file for the trend report, if any.
        follow: Whether to keep watching until interrupted.
        as_json: Whether to print JSON lines instead of text.
        **options: The keyword arguments of ``create_monitor``.
    """
    from faultshift.core.threads import use_serial_kernels
    from faultshift.inference.loading import compute_model_hash, load_recording_model
    from faultshift.inference.monitoring.session import MonitorSession
    from faultshift.inference.monitoring.state_file import StateFile

    outputs = [path.resolve() for path in (scores_path, state_path, report_path) if path]
    if len(set(outputs) - {path.resolve() for path in paths}) < len(outputs):
        raise FaultshiftError("Give --scores, --state and --report each a file of its own.")
    options = convert_input_options(options)
    monitor = load_recording_model(model_path).create_monitor(**options)
    report = None
    if report_path:
        from faultshift.reporting.trend_report import TrendReport  # imports Matplotlib

        report = TrendReport(report_path, monitor, model_path)
    session = MonitorSession(
        monitor,
        paths,
        follow=follow,
        as_json=as_json,
        state_file=StateFile(state_path, compute_model_hash(model_path)) if state_path else None,
        scores_path=scores_path,
        report=report,
    )
    with use_serial_kernels(), _stop_on_signals(session) as signal_numbers:
        session.run_monitor()
    if report:
        print(f"The report is {report_path}", file=sys.stderr)
    return 128 + signal_numbers[0] if signal_numbers else int(session.error_count > 0)


@contextmanager
def _stop_on_signals(session: MonitorSession) -> Iterator[list[int]]:
    """Make SIGINT and SIGTERM end ``session`` in order, and yield those that are received."""
    received: list[int] = []

    def request_stop(number: int, _frame: object) -> None:
        received.append(number)
        session.is_stop_requested = True
        if session.is_idle or len(received) > 1:
            raise KeyboardInterrupt

    is_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
    previous_handlers = {number: signal.signal(number, request_stop) for number in numbers}
    try:
        yield received
    finally:
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)
