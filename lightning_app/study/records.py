"""A study's directory: one record for each finished trial, from which all tables are made."""

import json
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from faultshift.core.errors import FaultshiftError
from faultshift.core.json_file import write_json
from faultshift.io.csv_output import read_escaped_csv
from faultshift.study.spec import TRIAL_KEYS, Study, Trial, format_trial_name
from faultshift.study.versions import (
    compute_method_version,
    compute_settings_hash,
    migrate_fingerprint,
)

FORMAT = 2
RECORD_DIRECTORY = "cells"
RESULT_COLUMNS = [*TRIAL_KEYS, "task", "metric", "value", "seconds"]

type Record = dict[str, Any]
"""``TRIAL_KEYS`` and both hashes, with ``scores``, ``seconds`` and ``folder``, or an ``error``."""


def create_record(trial: Trial) -> Record:
    """Return the part of a record that identifies ``trial``, as its config files are now."""
    return {
        "format": FORMAT,
        **trial.keys,
        "settings_hash": compute_settings_hash(trial),
        "method_version": compute_method_version(trial),
    }


def save_record(directory: Path, record: Record) -> None:
    """Write ``record`` to the study ``directory``, beside those of other method versions."""
    write_json(_get_record_path(directory, record), record)


def has_scores(directory: Path, record: Record) -> bool:
    """Return whether the study ``directory`` holds scores under the identity of ``record``."""
    return "scores" in _read_record(_get_record_path(directory, record))


def load_records(directory: Path, study: Study) -> list[Record]:
    """Return the records in ``directory``, each with the added key ``is_current``.

    A record is current if ``study`` still has its trial, with the same method version. A damaged
    record is omitted, so that its trial runs again, and so is a failure that is out of date.

    Raises:
        FaultshiftError: If the directory holds another study, or a trial with other settings.
    """
    paths = sorted((directory / RECORD_DIRECTORY).glob("*.json"))
    records = [record for path in paths if (record := _read_record(path))]
    if not records and (directory / "results.csv").exists():
        raise FileExistsError(
            f"{directory} has a results.csv but no {RECORD_DIRECTORY}/ directory. Give a new --out."
        )
    if other_names := {record["study"] for record in records} - {study.name}:
        raise FaultshiftError(f"{directory} holds the study {min(other_names)}. Give a new --out.")
    seed_count = max((record["seed"] for record in records), default=0) + 1
    trials = {trial.name: trial for trial in study.create_trials(seed_count)}
    for record in records:
        _compare_record(record, trials.get(format_trial_name(record)), directory)
    finished_names = get_finished_names(records)
    return [
        record
        for record in records
        if "scores" in record
        or (record["is_current"] and format_trial_name(record) not in finished_names)
    ]


def get_finished_names(records: Iterable[Record]) -> set[str]:
    """Return the names of the trials that have scores in a current one of ``records``."""
    return {
        format_trial_name(record)
        for record in records
        if record["is_current"] and "scores" in record
    }


def tabulate_records(records: list[Record]) -> pd.DataFrame:
    """Return a table of ``RESULT_COLUMNS``, with one row for each metric of each record.

    Where a protocol has results of several versions of a method, each earlier version gets a
    method name of its own, such as ``recommended (earlier 3fa2c1)``, so that no mean mixes them.
    """
    scored = [record for record in records if "scores" in record]
    suffixes = defaultdict(set)
    for record in scored:
        suffixes[record["protocol"], record["method"]].add(_format_version_suffix(record))
    rows = []
    for record in scored:
        keys = {name: record[name] for name in TRIAL_KEYS}
        if len(suffixes[record["protocol"], record["method"]]) > 1:
            keys["method"] += _format_version_suffix(record)
        rows += [
            [*keys.values(), task, metric, value, round(record["seconds"], 2)]
            for task, metrics in record["scores"].items()
            for metric, value in metrics.items()
        ]
    return pd.DataFrame(rows, columns=RESULT_COLUMNS)


def read_predictions(run_directory: Path) -> pd.DataFrame:
    """Return the labelled rows of a run's ``predictions.csv``."""
    table = read_escaped_csv(run_directory / "predictions.csv")
    return table[table["label"] != ""].astype({"confidence": float})


def _get_record_path(directory: Path, record: Record) -> Path:
    name = f"{format_trial_name(record)}-{record['method_version'][:6]}.json"
    return directory / RECORD_DIRECTORY / name


def _read_record(path: Path) -> Record:
    """Return the record at ``path``, or an empty one if the file is missing or damaged."""
    try:
        record = json.loads(path.read_bytes())
        record_format = record["format"]
    except ValueError, FileNotFoundError, KeyError, TypeError:
        return {}
    if record_format not in (1, FORMAT):
        raise FaultshiftError(
            f"{path}: its format is {record_format!r}, not 1 or {FORMAT}. Upgrade faultshift."
        )
    return record if record.keys() >= set(TRIAL_KEYS) else {}


def _compare_record(record: Record, trial: Trial | None, directory: Path) -> None:
    """Migrate ``record`` in place, and set ``is_current``. ``trial`` is None if it was removed."""
    if record["format"] == 1:
        hashes = migrate_fingerprint(record["fingerprint"], trial) if trial else ("", "")
        record["settings_hash"], record["method_version"] = hashes
    if trial is None:
        record["is_current"] = False
        return
    has_same_settings = record["settings_hash"] == compute_settings_hash(trial)
    if "scores" in record and not has_same_settings:
        raise FaultshiftError(
            f"{directory} holds {trial.method} with other settings. Give a new --out."
        )
    record["is_current"] = record["method_version"] == compute_method_version(trial)


def _format_version_suffix(record: Record) -> str:
    if record["is_current"]:
        return ""
    return f" (earlier {record['method_version'][:6] or 'format 1'})"
