"""Several processes, a cluster and a GPU."""

import json
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import pytest
import torch
import yaml
from distributed import Client, LocalCluster

from faultshift.cli import main

BEARING_OPTIONS = [
    "--data.dataset=simulated",
    "--data.source=small",
    "--data.target=large",
    "--data.window=4096",
]
BEARING_OPTIONS += ["--data.windows_per_recording=60", "--data.speed_task=false", "--figures=false"]
IMAGES = '--data.features={"name": "bispectrum", "nfft": 64, "region": "quadrant"}'
SPECTRA = '--data.features={"name": "spectrum", "band": 32}'
RANK_SCRIPT = """
import json, os, sys
from faultshift.callbacks.pseudo_labels import PseudoLabels
from faultshift.cli import main

def on_fit_end(self, trainer, model):
    with open(f"pools-{trainer.global_rank}", "a") as file:
        print(self.pool["health"].tolist(), file=file)

PseudoLabels.on_fit_end = on_fit_end
for argv in json.loads(sys.argv[1]):
    assert main(argv) == 0
"""


@pytest.fixture
def fit_commands(plant_model):
    plant = [f"--config={plant_model.with_name('config.yaml')}", "--trainer.default_root_dir=runs"]
    return {
        "paper": [
            "fit",
            "--config=conf/cwru_transfer.yaml",
            *BEARING_OPTIONS,
            IMAGES,
            "--trainer.max_epochs=12",
        ],
        "mmec": [
            "fit",
            "--config=conf/mmec_cwru.yaml",
            *BEARING_OPTIONS,
            SPECTRA,
            "--data.source=large",
            "--data.steps_per_epoch=15",
        ],
        "dann": [
            "fit",
            "--config=conf/mmec_cwru.yaml",
            *BEARING_OPTIONS,
            SPECTRA,
            "--data.source=large",
            "--data.steps_per_epoch=15",
            "--model=DANN",
        ],
        "bearing": ["fit", "--config=conf/bearing.yaml", *BEARING_OPTIONS],
        "process": ["fit", *plant],
    }


def assert_similar_accuracy(first, second):
    tables = [pd.read_csv(f"runs/{name}-0/predictions.csv") for name in (first, second)]
    assert tables[0][["path", "start"]].equals(tables[1][["path", "start"]])
    expected, actual = (100 * (table["label"] == table["predicted"]).mean() for table in tables)
    assert expected > 85
    assert actual == pytest.approx(expected, abs=3), second


def test_two_processes_train_as_one_does_with_one_pool_and_score_each_window_once(fit_commands):
    ddp_options = ["--trainer.accelerator=cpu", "--trainer.strategy=ddp", "--trainer.devices=2"]
    Path("ranks.py").write_text(RANK_SCRIPT)
    commands = [[*argv, *ddp_options, f"--name={name}_two"] for name, argv in fit_commands.items()]
    subprocess.run([sys.executable, "ranks.py", json.dumps(commands)], check=True, timeout=400)
    first, second = (Path(f"pools-{rank}").read_text().splitlines() for rank in (0, 1))
    assert first == second
    assert [len(set(json.loads(pool))) > 3 for pool in first] == [True]
    for name, argv in fit_commands.items():
        assert main([*argv, "--trainer.accelerator=cpu", f"--name={name}"]) == 0
        assert_similar_accuracy(name, f"{name}_two")
    assert not list(Path("runs").glob("*_two-1"))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_gpu_trains_as_the_cpu_does(fit_commands):
    for name, argv in fit_commands.items():
        for device in ("cpu", "cuda"):
            assert main([*argv, f"--trainer.accelerator={device}", f"--name={name}_{device}"]) == 0
        assert_similar_accuracy(f"{name}_cpu", f"{name}_cuda")


def test_mixed_precision_trains_the_papers_network(fit_commands):
    mixed = ["--trainer.accelerator=cpu", "--trainer.precision=bf16-mixed", "--init_from=null"]
    assert main([*fit_commands["paper"], *mixed, "--name=r"]) == 0
    assert (
        json.loads(Path("runs/r-0/metrics.json").read_text())["target"]["health"]["accuracy"] > 60
    )


@pytest.fixture
def write_study():
    settings = {
        "data.dataset": "simulated",
        "data.windows_per_recording": 30,
        "trainer.accelerator": "cpu",
    }
    spec = {
        "name": "s",
        "data": "simulated",
        "seeds": 4,
        "figures": [],
        "protocols": {"p": settings | {"data.features": {"name": "spectrum", "band": 16}}},
        "transfers": [{"source": "small", "target": "large"}],
        "methods": {"mmec": {"config": "conf/mmec_cwru.yaml", "set": {"data.steps_per_epoch": 8}}},
    }

    def write_spec(**changes):
        Path("s.yaml").write_text(yaml.safe_dump(spec | changes))

    write_spec()
    return write_spec


def read_scores(directory):
    return pd.read_csv(f"{directory}/results.csv").drop(columns="seconds")


def test_cluster_that_loses_a_worker_gives_the_serial_results(write_study, start_cli_process):
    with ExitStack() as stack:
        cluster = LocalCluster(
            n_workers=0, host="127.0.0.1", dashboard_address=None, processes=True
        )
        address = stack.enter_context(cluster).scheduler_address
        command = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--host=127.0.0.1"]
        command += ["--nthreads=2", "--no-nanny", "--no-dashboard", "--memory-limit=0"]
        workers = [stack.enter_context(subprocess.Popen(command, cwd="/")) for _ in range(2)]
        for worker in workers:
            stack.callback(worker.kill)
        stack.enter_context(Client(address)).wait_for_workers(2, timeout=120)
        study_process = start_cli_process(
            ["study", "s.yaml", "--out=cluster", f"--scheduler={address}"]
        )
        while study_process.process.is_alive() and not list(
            Path().glob("cluster/runs/*/config.yaml")
        ):
            time.sleep(0.02)
        workers[0].kill()
        assert len(list(Path().glob("cluster/cells/*.json"))) < 4
        assert study_process.wait() == 0, study_process.errors
    assert main(["study", "s.yaml", "--out=serial", "--jobs=1"]) == 0
    assert read_scores("cluster").equals(read_scores("serial"))


def test_trial_that_kills_its_process_fails_alone(write_study, assert_cli_error, monkeypatch):
    Path("fatal.py").write_text(
        "import os\nfrom faultshift.models.mmec import MMEC\n"
        "class Fatal(MMEC):\n    def training_step(self, batch): os._exit(9)\n"
    )
    monkeypatch.syspath_prepend(Path.cwd())
    valid_method = {"config": "conf/mmec_cwru.yaml", "estimator": "logistic"}
    write_study(
        seeds=1,
        methods={
            "a": {"config": valid_method["config"], "set": {"model": "fatal.Fatal"}},
            "b": valid_method,
        },
    )
    assert "was killed" in assert_cli_error(main(["study", "s.yaml", "--out=out", "--jobs=2"]))
    assert main(["study", "s.yaml", "--out=serial", "--jobs=1", "--methods=b"]) == 0
    assert read_scores("out").equals(read_scores("serial"))
    assert "was killed" in Path("out/tables.md").read_text()
