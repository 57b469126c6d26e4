"""A whole study: run the missing trials, then rewrite the results, tables and figures."""

import sys
from collections import Counter
from pathlib import Path

from tqdm import tqdm

from faultshift.core.errors import FaultshiftError
from faultshift.core.validation import check_choice, check_range
from faultshift.io.csv_output import write_csv
from faultshift.study.dispatch import dispatch_trials
from faultshift.study.estimators import ESTIMATORS
from faultshift.study.extra_metrics import EXTRA_METRICS
from faultshift.study.figures import FIGURES, write_figures
from faultshift.study.monitoring import load_monitoring_study, run_monitoring_study
from faultshift.study.records import get_finished_names, load_records, tabulate_records
from faultshift.study.results import collect_results
from faultshift.study.spec import Study
from faultshift.study.study_file import load_study
from faultshift.study.tables import write_tables
from faultshift.study.versions import compute_method_version


def run_study(
    config: str,
    output_directory: Path,
    seed_count: int | None = None,
    methods: list[str] | None = None,
    job_count: int | None = None,
    scheduler: str | None = None,
) -> bool:
    """Run a study, and return whether every trial succeeded. A failure stops no other trial.

    Args:
        config: The study's YAML file.
        output_directory: A new directory, or one with earlier results of the same study.
        seed_count: The number of seeds; by default, the study's.
        methods: The names of the methods to run; by default, all.
        job_count: The number of local processes; by default, one for each core.
        scheduler: The address of a Dask scheduler to use instead of local processes.
    """
    check_range(1, **{"--jobs": job_count})
    if monitoring_study := load_monitoring_study(config):
        if scheduler:
            raise FaultshiftError("A monitoring study runs on this machine. Leave out --scheduler.")
        run_monitoring_study(monitoring_study, output_directory, seed_count, methods, job_count)
        return True
    study = load_study(config)
    check_study(study)
    trials = study.create_trials(seed_count, methods)
    finished_names = get_finished_names(load_records(output_directory, study))
    pending = [trial for trial in trials if trial.name not in finished_names]
    for trial in pending:
        compute_method_version(trial)  # a missing or invalid config fails before any training
    outcomes = dispatch_trials(pending, output_directory.resolve(), job_count, scheduler)
    finished_count = len(trials) - len(pending)
    progress = tqdm(
        outcomes, study.name, len(trials), initial=finished_count, unit="run", smoothing=0
    )
    error_counts = Counter(error for error in progress if error)

    records = load_records(output_directory, study)
    table = tabulate_records(records)
    if len(table):
        write_csv(table, output_directory / "results.csv")
        results = collect_results(study, table, records, output_directory)
        print(write_tables(results, output_directory))
        write_figures(results, output_directory / "figures")
        print(f"\nResults, tables and figures are in {output_directory}")
    for error, count in error_counts.items():
        print(f"faultshift: {count} of the runs failed: {error}", file=sys.stderr)
    return not error_counts


def check_study(study: Study) -> None:
    """Reject a ``study`` that names a figure, extra metric or estimator that does not exist."""
    for name in study.figures:
        check_choice("figure", name, FIGURES)
    for name in study.extra_metrics:
        check_choice("score", name, EXTRA_METRICS)
    for method in study.methods.values():
        if method.estimator:
            check_choice("estimator", method.estimator, ESTIMATORS)
