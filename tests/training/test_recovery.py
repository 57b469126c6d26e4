"""Recovery from killed processes, full disks, damaged files and concurrent runs."""

import json
import os
import random
import shutil
import signal
import time
from pathlib import Path

import pandas as pd
import pytest
import yaml

from faultshift.cli import main

MMEC = {
    "data.dataset": "simulated",
    "data.source": "small",
    "data.target": "large",
    "data.features": {"name": "spectrum", "band": 16},
    "data.windows_per_recording": 60,
    "data.steps_per_epoch": 12,
    "trainer.accelerator": "cpu",
}
OPTIONS = [
    "--config=conf/mmec_cwru.yaml",
    *(f"--{k}={json.dumps(v).strip('"')}" for k, v in MMEC.items()),
]
FIT = ["fit", *OPTIONS, "--figures=false", "--acceptance=false"]
STUDY = {
    "name": "s",
    "data": "simulated",
    "seeds": 2,
    "figures": [],
    "protocols": {"p": MMEC | {"trainer.max_epochs": 3}},
    "transfers": [{"source": "small", "target": "large"}],
    "methods": {
        "mmec": {"config": "conf/mmec_cwru.yaml"},
        "linear": {"config": "conf/mmec_cwru.yaml", "estimator": "logistic"},
    },
}


@pytest.fixture(autouse=True)
def _use_own_cache(monkeypatch, _use_empty_working_directory):
    monkeypatch.setenv("FAULTSHIFT_CACHE", str(Path("store").resolve()))
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    Path("s.yaml").write_text(yaml.safe_dump(STUDY))


def read_predictions(directory):
    return Path(directory, "predictions.csv").read_text()


def read_scores(directory):
    return pd.read_csv(f"{directory}/results.csv").drop(columns="seconds")


def kill_after_file_appears(start_cli_process, argv, pattern, max_delay):
    """Kill the command at a random moment after it writes a file that matches ``pattern``."""

    def list_matches():
        return {(item, item.lstat().st_mtime_ns) for item in Path().glob(pattern)}

    before, command = list_matches(), start_cli_process(argv)
    while command.process.is_alive() and list_matches() <= before:
        time.sleep(0.005)
    return command.wait(random.uniform(0, max_delay)) is None


def test_a_fit_that_is_killed_repeatedly_equals_an_uninterrupted_one(start_cli_process):
    random.seed(0)
    assert start_cli_process([*FIT, "--name=whole"]).wait() == 0
    shutil.rmtree("store")
    assert kill_after_file_appears(start_cli_process, ["prepare", *OPTIONS], "store/.locks/*", 0.02)
    assert kill_after_file_appears(start_cli_process, FIT, "runs/mmec_cwru-*/config.yaml", 0.05)
    assert all(
        kill_after_file_appears(start_cli_process, FIT, "runs/mmec_cwru-*/last.ckpt", 0.1)
        for _ in range(3)
    )
    last = start_cli_process(FIT)
    assert last.wait() == 0
    assert "Resuming from" in last.errors
    assert read_predictions("runs/mmec_cwru-0") == read_predictions("runs/whole-0")
    assert [item.name for item in Path("runs").glob("mmec*")] == ["mmec_cwru-0"]
    assert not list(Path().rglob("*.part"))


def test_a_damaged_checkpoint_starts_the_run_again(start_cli_process):
    assert kill_after_file_appears(start_cli_process, FIT, "runs/*/last.ckpt", 0)
    last = Path("runs/mmec_cwru-0/last.ckpt")
    last.write_bytes(last.read_bytes()[:999])
    assert main(FIT) == main(FIT) == 0
    assert read_predictions("runs/mmec_cwru-0") == read_predictions("runs/mmec_cwru-1")


def test_a_study_that_is_killed_or_damaged_equals_an_uninterrupted_one(start_cli_process):
    random.seed(1)
    argv = ["study", "s.yaml", "--jobs=1"]
    assert kill_after_file_appears(
        start_cli_process, [*argv, "--out=interrupted"], "interrupted/runs/*/config.yaml", 0.1
    )
    assert kill_after_file_appears(
        start_cli_process, [*argv, "--out=interrupted"], "interrupted/cells/*.json", 0.1
    )
    next(Path("interrupted/cells").glob("*.json")).write_text("{")
    assert main([*argv, "--out=interrupted"]) == main([*argv, "--out=whole"]) == 0
    assert read_scores("interrupted").equals(read_scores("whole"))


def test_runs_that_share_a_cache_and_a_root_do_not_interfere(start_cli_process):
    assert [item.wait() for item in [start_cli_process(FIT), start_cli_process(FIT)]] == [0, 0]
    assert read_predictions("runs/mmec_cwru-0") == read_predictions("runs/mmec_cwru-1")
    studies = [start_cli_process(["study", "s.yaml", "--jobs=1", "--out=out"]) for _ in range(2)]
    assert [item.wait() for item in studies] == [0, 0]
    assert (
        len(list(Path("out/runs").glob("p-*")))
        == len(read_scores("out").groupby(["method", "seed"]))
        == 4
    )


@pytest.mark.parametrize(("prepared", "file"), [(False, ".h5"), (True, "last.ckpt")])
def test_a_full_disk_gives_a_message_and_a_retry_succeeds(start_cli_process, prepared, file):
    assert not prepared or main(["prepare", *OPTIONS]) == 0
    command = start_cli_process(FIT, resource_limits={"RLIMIT_FSIZE": 50_000})
    assert command.wait() == 1
    assert f"{file}: File too large." in command.errors
    assert "Traceback" not in command.errors
    assert not list(Path().rglob("*.part"))
    assert main(FIT) == 0


@pytest.mark.parametrize("directory", ["store", "runs"])
def test_a_directory_that_cannot_be_written_is_named(directory, assert_cli_error):
    Path(directory).write_text("mine")  # a file in its place stops even root
    assert directory in assert_cli_error(main(FIT))
    assert Path(directory).read_text() == "mine"


@pytest.mark.parametrize(("signal_number", "status"), [(signal.SIGTERM, 143), (signal.SIGINT, 130)])
def test_signal_gives_its_conventional_exit_status_and_no_model(
    start_cli_process, signal_number, status
):
    command = start_cli_process([*FIT, "--trainer.max_epochs=500"])
    while command.process.is_alive() and not Path("runs/mmec_cwru-0/last.ckpt").exists():
        time.sleep(0.01)
    os.kill(command.process.pid, signal_number)
    assert command.wait() == status
    assert "Traceback" not in command.errors
    assert not Path("runs/mmec_cwru-0/model.ckpt").exists()
