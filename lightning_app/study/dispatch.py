"""Parallel execution of trials, on this machine's cores or on a Dask cluster."""

import os
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from contextlib import chdir, contextmanager
from pathlib import Path
from threading import Lock

from filelock import FileLock
from joblib import Parallel, cpu_count, delayed, parallel_config

from faultshift.core.errors import FaultshiftError
from faultshift.study.records import RECORD_DIRECTORY, create_record, has_scores, save_record
from faultshift.study.spec import Trial

SCHEDULER_TIMEOUT_SECONDS = 10

_PROCESS_LOCK = Lock()  # seeds, thread counts and the working directory are global to a process


def dispatch_trials(
    trials: list[Trial], directory: Path, job_count: int | None, scheduler: str | None
) -> Iterator[str | None]:
    """Run and record ``trials``. Yield each one's error message, or None, as it finishes.

    Args:
        trials: The trials to run.
        directory: The absolute path of the study's directory.
        job_count: The number of local processes; by default, one for each core.
        scheduler: The address of a Dask scheduler to use instead of local processes.
    """
    finished_names = set()
    with _use_backend(scheduler) as worker_error:
        job_count = -1 if scheduler else max(1, min(job_count or cpu_count(), len(trials)))
        try:
            for name, error in _start_trials(trials, directory, job_count):
                finished_names.add(name)
                yield error
        except worker_error:
            # Any unfinished trial may have killed its process, so each is retried in isolation.
            for trial in (trial for trial in trials if trial.name not in finished_names):
                try:
                    yield from (error for _, error in _start_trials([trial], directory, 2))
                except worker_error:
                    error = "Its process was killed, possibly because it ran out of memory."
                    save_record(directory, create_record(trial) | {"error": error})
                    yield error


def _start_trials(
    trials: list[Trial], directory: Path, job_count: int
) -> Iterator[tuple[str, str | None]]:
    parallel = Parallel(n_jobs=job_count, batch_size=1, return_as="generator_unordered")
    return parallel(delayed(_record_trial)(trial, directory, Path.cwd()) for trial in trials)


@contextmanager
def _use_backend(scheduler: str | None) -> Iterator[type[Exception]]:
    """Select joblib's backend, and yield the exception that it raises when a worker dies."""
    if not scheduler:
        yield BrokenExecutor
        return
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise FaultshiftError("--scheduler needs Dask: install faultshift[cluster].") from error
    with Client(scheduler, timeout=SCHEDULER_TIMEOUT_SECONDS), parallel_config("dask"):
        yield KilledWorker


def _record_trial(trial: Trial, directory: Path, working_directory: Path) -> tuple[str, str | None]:
    """Run ``trial`` unless a concurrent study has finished it, and return its name and error."""
    from faultshift.study.trial import run_trial  # only workers need to import Lightning

    lock_path = directory / RECORD_DIRECTORY / ".locks" / trial.name
    with _PROCESS_LOCK, chdir(working_directory), FileLock(lock_path):
        record = create_record(trial)
        if has_scores(directory, record):
            return trial.name, None
        try:
            record |= run_trial(trial, directory)
        except Exception as error:
            if os.environ.get("FAULTSHIFT_TRACEBACK"):
                raise
            record["error"] = str(error) or type(error).__name__
        save_record(directory, record)
    return trial.name, record.get("error")
