"""Monitoring studies: healthy-only methods × data sets × seeds."""

import re
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from joblib import Parallel, delayed
from omegaconf import DictConfig, OmegaConf
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from faultshift import conf
from faultshift.core.atomic import write_text
from faultshift.core.errors import FaultshiftError
from faultshift.core.hashing import compute_code_hash, compute_hash
from faultshift.core.json_file import read_json, write_json
from faultshift.core.validation import check_choice, check_range
from faultshift.datasets.monitoring import MONITORING_DATASETS
from faultshift.detectors.limits import check_budget
from faultshift.evaluation.monitoring import compute_monitoring_metrics
from faultshift.io.csv_output import write_csv
from faultshift.study.monitoring_methods import (
    MONITORING_METHODS,
    SEEDED_METHODS,
    find_active_samples,
)
from faultshift.study.records import RESULT_COLUMNS
from faultshift.study.study_file import translate_yaml_errors
from faultshift.study.table_formats import Table, escape_markdown

_RECORD_DIRECTORY = "trials"
_METHOD_CODE = (
    "detectors",
    "dsp",
    "features/condition_indicators.py",
    "inference/alarms.py",
    "inference/monitoring/anomaly_scorers.py",
    "study/monitoring_methods.py",
)
_COLUMNS = {
    "f1": ("F1", "{:.3f}"),
    "detection_rate": ("Detected %", "{:.1f}"),
    "false_alarm_rate": ("False alarms %", "{:.1f}"),
    "events": ("Events", "{:.3g}"),
    "missed_events": ("Missed", "{:.3g}"),
    "false_alarms": ("False alarms", "{:.0f}"),
    "median_delay": ("Median delay", "{:.4g}"),
}
_NOTE = (
    "The percentages are of rows or snapshots, each scored by itself with no point adjustment. "
    "The last four columns count events, and alarms raised at a healthy sample; the delay is in "
    "samples. Values are means over seeds."
)


@dataclass
class MonitoringStudy:
    """A study file with ``kind: monitoring``.

    Attributes:
        kind: ``monitoring``.
        name: The study's name, in its records and tables.
        datasets: For each key of ``MONITORING_DATASETS`` to run, what that data is.
        methods: Keys of ``MONITORING_METHODS``.
        false_alarm_rate: The false-alarm budget of every method.
        seeds: The number of seeds, for the methods that use one.
    """

    kind: str
    name: str
    datasets: dict[str, str]
    methods: list[str]
    false_alarm_rate: float = 0.01
    seeds: int = 1


def load_monitoring_study(name: str) -> MonitoringStudy | None:
    """Return the study in the YAML file ``name``, or None if it is not of ``kind: monitoring``."""
    path = conf.find_config(name)
    with translate_yaml_errors(path):
        fields = OmegaConf.load(path)
        if not isinstance(fields, DictConfig) or fields.get("kind") != "monitoring":
            return None
        study = OmegaConf.to_object(OmegaConf.merge(MonitoringStudy, fields))
    assert isinstance(study, MonitoringStudy)
    if not re.fullmatch(r"[\w-]+", study.name) or not (study.datasets and study.methods):
        raise FaultshiftError(
            f"{path}: it needs `datasets`, `methods`, and a `name` of letters, digits, _ and -."
        )
    return study


def run_monitoring_study(
    study: MonitoringStudy,
    output_directory: Path,
    seed_count: int | None,
    methods: list[str] | None,
    job_count: int | None,
) -> None:
    """Run the trials that ``output_directory`` lacks, and rewrite its results and tables.

    Args:
        study: What to run.
        output_directory: A new directory, or one with earlier results of the same study.
        seed_count: The number of seeds; by default, the study's.
        methods: The names of the methods to run; by default, all.
        job_count: The number of processes; by default, one for each core.
    """
    seed_count = study.seeds if seed_count is None else seed_count
    check_range(1, **{"--seeds": seed_count})
    check_budget(study.false_alarm_rate)
    for dataset in study.datasets:
        check_choice("data set", dataset, MONITORING_DATASETS)
    for method in study.methods:
        check_choice("method", method, MONITORING_METHODS)
    for method in methods or ():
        check_choice("method", method, study.methods)
    package = Path(__file__).parents[1]
    code_hash = compute_code_hash(*(package / name for name in _METHOD_CODE))
    directory = output_directory / _RECORD_DIRECTORY / study.name
    if (output_directory / "results.csv").exists() and not directory.exists():
        raise FaultshiftError(f"{output_directory} holds another study. Give a new --out.")
    directory /= compute_hash(study.false_alarm_rate, code_hash)[:8]

    trials = [
        (dataset, method, seed)
        for dataset in study.datasets
        for method in methods or study.methods
        for seed in range(seed_count if method in SEEDED_METHODS else 1)
    ]
    jobs = [
        delayed(_run_trial)(path, *trial, study.false_alarm_rate)
        for trial in trials
        if not (path := directory / "{}-{}-{}.json".format(*trial)).exists()
    ]
    finished = Parallel(job_count or -1, return_as="generator_unordered")(jobs)
    for _ in tqdm(finished, study.name, len(jobs), unit="run"):
        pass
    records = [read_json(path) for path in sorted(directory.glob("*.json"))]
    print(_write_results(study, pd.DataFrame(records), output_directory))
    print(f"\nResults and tables are in {output_directory}")


def _run_trial(path: Path, dataset: str, method: str, seed: int, budget: float) -> None:
    start_seconds, runs = time.process_time(), []
    with threadpool_limits(1):
        for task in MONITORING_DATASETS[dataset]():
            score = MONITORING_METHODS[method](task, budget, seed)
            runs += [
                (find_active_samples(task, score(run.samples)), run.is_faulty) for run in task.runs
            ]
    record: dict[str, Any] = {"protocol": dataset, "method": method, "seed": seed}
    record |= {"seconds": time.process_time() - start_seconds} | compute_monitoring_metrics(runs)
    write_json(path, record)


def _write_results(study: MonitoringStudy, records: pd.DataFrame, directory: Path) -> str:
    """Write ``results.csv``, ``tables.md`` and ``tables.tex``, and return the tables as text."""
    scores = records.melt(["protocol", "method", "seed", "seconds"], list(_COLUMNS), "metric")
    scores = scores.assign(study=study.name, task="alarms").reindex(columns=RESULT_COLUMNS)
    write_csv(scores, directory / "results.csv")
    tables = []
    for dataset, description in study.datasets.items():
        means = records[records["protocol"] == dataset].groupby("method")[list(_COLUMNS)].mean()
        means = means.reindex([method for method in study.methods if method in means.index])
        body = {title: means[name].map(text.format) for name, (title, text) in _COLUMNS.items()}
        tables.append(Table(description, pd.DataFrame({"Method": means.index.to_series()} | body)))
    heading = f"# {escape_markdown(study.name)}"
    note = f"The false-alarm budget is {100 * study.false_alarm_rate:g}%. {_NOTE}"
    markdown = "\n\n".join([heading, note, *map(Table.to_markdown, tables)])
    write_text(directory / "tables.md", markdown + "\n")
    write_text(directory / "tables.tex", "\n\n".join(map(Table.to_latex, tables)) + "\n")
    return "\n\n".join(map(Table.to_text, tables))
