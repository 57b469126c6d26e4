"""``faultshift inspect``: what manifests and files hold, and what will harm a model."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from textwrap import fill

from tabulate import tabulate

from faultshift.core.errors import USER_ERRORS, FaultshiftError, format_error
from faultshift.core.recording import Modality, Recording
from faultshift.datasets import label_mirrors, user_files
from faultshift.io.channels import AmbiguousChannelError
from faultshift.io.directories import list_files
from faultshift.io.formats import PARQUET_SUFFIXES, is_container
from faultshift.io.header import NoHeaderError
from faultshift.io.manifest import ManifestRow, read_manifest
from faultshift.io.names import normalize_name
from faultshift.io.reader import read_recording
from faultshift.reporting.inspection import domains
from faultshift.reporting.inspection.files import find_warnings, summarize_recording

_MAX_LISTED_SIGNALS = 16
_LINE_WIDTH = 100


def inspect_paths(
    paths: list[Path], rate: float | None, channel: str | None, encoding: str | None
) -> bool:
    """Print the findings for each file, and return whether all could be read.

    Args:
        paths: Manifests, recordings, or directories of recordings.
        rate: Samples a second, where a file does not state that.
        channel: The signals or variables to read.
        encoding: The encoding of text files; None detects it.
    """
    errors = []
    for path in paths:
        files, skip_messages = list_files(path)
        for message in skip_messages:
            print(message)
        if not files:
            errors.append(f"{path}: the directory holds no file of a supported format.")
        for file in files:
            try:
                if rows := _read_manifest_rows(file, encoding):
                    errors += _inspect_manifest(file, rows)
                else:
                    _inspect_file(file, rate, channel, encoding)
            except USER_ERRORS as error:
                errors.append(format_error(error))
    for message in errors:
        print(f"faultshift: {message}", file=sys.stderr)
    return not errors


def _inspect_file(
    path: Path, rate: float | None, channel: str | None, encoding: str | None
) -> None:
    read = partial(read_recording, path, rate, encoding=encoding, require_rate=False)
    try:
        recordings = list(_split_signals(read(channel)))
        signal_count = len(recordings)
    except AmbiguousChannelError as error:
        if channel:
            raise
        recordings = [read([name]) for name in error.names[:_MAX_LISTED_SIGNALS]]
        signal_count = len(error.names)
    if signal_count > 1 and not channel:
        print(f"{path} holds {signal_count} signals. A classifier needs one as its `channel`.")
    for recording in recordings[:_MAX_LISTED_SIGNALS]:
        _print_section(f"{path}: {summarize_recording(recording)}", recording.notes)
        _print_section("Warnings", find_warnings(recording), "none")


def _split_signals(recording: Recording) -> Iterator[Recording]:
    if recording.modality is Modality.PROCESS:
        yield recording
        return
    for name, signal in zip(recording.channels, recording.signal.T, strict=True):
        yield replace(recording, signal=signal, channels=(name,), units=())


def _read_manifest_rows(path: Path, encoding: str | None) -> list[ManifestRow] | None:
    if not is_container(path) and path.suffix.lower() not in PARQUET_SUFFIXES:
        with suppress(NoHeaderError):
            if rows := read_manifest(path, encoding):
                return rows
            raise FaultshiftError(f"{path}: the manifest has no rows.")
    return None


def _inspect_manifest(path: Path, rows: list[ManifestRow]) -> list[str]:
    """Print the findings and return the errors, so that one bad row does not hide the others."""
    rows_by_domain = defaultdict(list)
    for row in rows:
        rows_by_domain[normalize_name(row.domain)].append(row)
    loader = user_files.RecordingLoader(modality=None, multichannel=True)
    recordings: domains.Domains = defaultdict(list)
    errors, summaries, warnings = [], [], []
    domain_groups = user_files.group_rows(list(rows_by_domain.values()))
    for groups in domain_groups:
        for group in groups:
            try:
                recording = loader.load_recording(group)
            except USER_ERRORS as error:
                errors.append(format_error(error))
                continue
            recordings[groups[0][0].domain].append(recording)
            summary = f"{recording.path}: {summarize_recording(recording)}."
            summaries.append(" ".join([summary, *recording.notes]))
            warnings += [f"{recording.path}: {warning}" for warning in find_warnings(recording)]
            if recording.modality is Modality.VIBRATION and len(recording.channels) > 1:
                warnings.append(f"{recording.path}: a classifier needs one signal as `channel`.")
    title = f"{path}: {len(rows)} rows, in the domains {', '.join(recordings)}"
    _print_section(title, dict.fromkeys(summaries))
    modalities = {item.modality for items in recordings.values() for item in items}
    if len(modalities) > 1:
        errors.append(f"{path} lists both vibration and process tables. Give each a manifest.")
    elif modalities:
        source = next(iter(recordings.values()))
        if mirrors := label_mirrors.find_label_mirrors(source, domain_groups[0]):
            warnings.append(label_mirrors.describe_label_mirrors(mirrors))
        _compare_domains(recordings, list(dict.fromkeys(warnings)))
    return errors


def _compare_domains(recordings: domains.Domains, warnings: list[str]) -> None:
    all_recordings = [recording for items in recordings.values() for recording in items]
    user_files.check_rates_are_known(all_recordings)
    counts = domains.count_windows(recordings)
    table = counts.map(lambda count: f"{count:.0f}", na_action="ignore").fillna("").reset_index()
    print(f"\n{tabulate(table.to_numpy(), ['Windows', *counts], disable_numparse=True)}\n")
    _print_section(
        "Largest shifts", domains.describe_shifts(recordings), "there is only one domain"
    )
    warnings += [*domains.find_duplicates(recordings), *domains.find_class_warnings(counts)]
    if all_recordings[0].modality is Modality.PROCESS:
        warnings += domains.find_missing_variables(recordings)
    rates = [recording.rate_hz for recording in all_recordings]
    if max(rates) > 1.001 * min(rates):
        warnings.append(f"The rates differ, and all will be resampled to {min(rates):g} a second.")
    _print_section("Warnings", warnings, "none")


def _print_section(title: str, lines: Iterable[str], empty_text: str = "") -> None:
    wrap = partial(fill, width=_LINE_WIDTH, subsequent_indent="    ", break_on_hyphens=False)
    items = [wrap(line, initial_indent="  ") for line in lines]
    ending = (":" if items else f": {empty_text}.") if empty_text else ""
    print(wrap(title + ending), *items, sep="\n")
