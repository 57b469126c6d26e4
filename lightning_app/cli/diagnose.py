"""``faultshift diagnose``: a verdict for each file, as text, JSON or a report."""

import argparse
import json
import os
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from faultshift.cli.input_options import add_input_arguments, convert_input_options
from faultshift.core.errors import USER_ERRORS, format_error
from faultshift.core.memory import exempt_from_collection

if TYPE_CHECKING:
    from faultshift.inference.diagnosis import Diagnosis
    from faultshift.reporting.report import Report

_MAX_PROCESS_COUNT = 4  # each can take 1 GB for a long recording
_MIN_FILES_PER_PROCESS = 5


class _Summary(NamedTuple):
    """A diagnosis without its megabytes of evidence, which a worker need not send back."""

    fields: dict[str, Any]
    text: str


def add_diagnose_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's options to ``parser``."""
    parser.set_defaults(command=run_diagnose_command)
    parser.add_argument("paths", type=Path, nargs="+", metavar="FILE", help="or a directory")
    parser.add_argument(
        "--model",
        dest="model_path",
        type=Path,
        metavar="CKPT",
        help="without one, envelope analysis diagnoses a bearing",
    )
    add_input_arguments(parser)
    parser.add_argument(
        "--machine-group",
        metavar="G",
        help="for the ISO 20816-3 zone: 1-rigid, 1-flexible, 2-rigid or 2-flexible",
    )
    parser.add_argument("--json", dest="as_json", action="store_true", help="print one JSON list")
    parser.add_argument(
        "--report",
        dest="report_path",
        type=Path,
        metavar="HTML",
        help="write a page with the evidence",
    )


def run_diagnose_command(
    paths: list[Path],
    model_path: Path | None,
    as_json: bool,
    report_path: Path | None,
    **options: Any,
) -> int:
    """Diagnose the files at ``paths``, and return 0 if each got a verdict or else 1.

    Args:
        paths: Files and directories.
        model_path: A model file, or None for envelope analysis.
        as_json: Whether to print JSON instead of text.
        report_path: The HTML file to write, if any.
        **options: The keyword arguments of ``faultshift.diagnose``.
    """
    from faultshift.inference.rule import check_options, diagnose

    options = convert_input_options(options)
    check_options(options, needs_speed=not model_path)
    diagnose_file: Callable[..., Diagnosis] = diagnose
    model, report = None, None
    if model_path:
        from faultshift.inference.loading import load_recording_model

        # Several files may go to worker processes, which should share one import of torch.
        is_one_file = len(paths) == 1 and paths[0].is_file()
        with exempt_from_collection():
            model = load_recording_model(model_path, is_lazy=is_one_file)
        diagnose_file = model.diagnose
    if report_path:
        from faultshift.reporting.report import Report  # imports Matplotlib

        report = Report(report_path, model, model_path)
    results: list[dict[str, Any]] = []
    # Results would queue up in memory behind the report's plots.
    max_process_count = 1 if report else min(_MAX_PROCESS_COUNT, os.process_cpu_count() or 1)
    summarize_file = partial(_summarize_file, partial(diagnose_file, **options), report)
    for file, result in _diagnose_files(paths, summarize_file, max_process_count):
        if isinstance(result, str):
            print(f"faultshift: {result}", file=sys.stderr)
            results.append(
                {"file": str(file), "verdict": None, "confidence": None, "error": result}
            )
            if report:
                report.add_error(file, result)
            continue
        results.append(result.fields)
        if not as_json:
            print(result.text)
    if as_json:
        print(json.dumps(results, indent=2))
    if report:
        report.write_page()
        print(f"The report is {report_path}", file=sys.stderr)
    return int(any("error" in result for result in results))


def _diagnose_files(
    paths: list[Path], summarize_file: Callable[[Path], _Summary | str], max_process_count: int
) -> Iterator[tuple[Path, _Summary | str]]:
    """Yield each file in order, with its diagnosis or its error message."""
    from faultshift.core.process_pool import map_in_processes
    from faultshift.io.directories import list_files

    files = []
    for path in paths:
        listed_files, skip_messages = list_files(path)
        for message in skip_messages:
            print(message, file=sys.stderr)
        if not listed_files:
            yield path, f"{path}: the directory holds no file of a kind that can be read."
        files += listed_files
    process_count = min(max_process_count, len(files) // _MIN_FILES_PER_PROCESS)
    yield from zip(files, map_in_processes(summarize_file, files, process_count), strict=True)


def _summarize_file(
    diagnose_file: Callable[[Path], Diagnosis], report: Report | None, file: Path
) -> _Summary | str:
    """Diagnose ``file`` and add it to any ``report``, or return the error message."""
    from faultshift.reporting.text import format_diagnosis

    try:
        diagnosis = diagnose_file(file)
    except USER_ERRORS as error:
        return format_error(error)
    if report:
        report.add_diagnosis(diagnosis)
    return _Summary(diagnosis.as_dict(), format_diagnosis(diagnosis))
