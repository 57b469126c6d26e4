import multiprocessing
import os
from pathlib import Path
from uuid import uuid4

import h5py
import numpy as np
import pandas as pd
import pytest
import torch

from faultshift.cli import main
from faultshift.datasets.bearing_simulator import Machine, simulate_vibration
from faultshift.training.console import suppress_lightning_warnings

SMALL_BEARING_OPTIONS = [
    "--data.dataset=simulated",
    "--data.source=small",
    "--data.target=large",
    "--data.windows_per_recording=40",
    '--data.features={"name": "bispectrum", "nfft": 64, "region": "quadrant"}',
    "--trainer.max_epochs=2",
    "--trainer.accelerator=cpu",
    "--figures=false",
    "--acceptance=false",
]


@pytest.fixture(autouse=True, scope="session")
def _use_temporary_directories(tmp_path_factory):
    torch.set_num_threads(1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FAULTSHIFT_DATA", str(tmp_path_factory.mktemp("data")))
        patch.setenv("FAULTSHIFT_CACHE", str(tmp_path_factory.mktemp("store")))
        patch.delenv("FAULTSHIFT_TRACEBACK", raising=False)
        yield


@pytest.fixture(autouse=True)
def _use_empty_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    suppress_lightning_warnings()


@pytest.fixture(scope="session")
def bearing_run():
    """Run a command on a few simulated windows, through the real entry point."""

    def run_command(command, config, *options):
        return main([command, f"--config=conf/{config}.yaml", *SMALL_BEARING_OPTIONS, *options])

    return run_command


@pytest.fixture
def assert_cli_error(capsys):
    """Check that a command failed with one message, and return it."""

    def check_status(status):
        message = capsys.readouterr().err
        assert status == 1
        assert message.count("faultshift: ") == 1
        assert "Traceback" not in message
        return message

    return check_status


@pytest.fixture(scope="session")
def plant_table():
    """A simulated plant, with a row every 10 s. State 1 is noisy; in state 2 `x` has drifted."""

    def simulate_table(states, level=0, seed=0):
        states, rng = np.asarray(states), np.random.default_rng(seed)
        means = level + 4 * np.outer(states == 2, [1, 0, 0])
        times = pd.date_range("2024-03-01", periods=len(states), freq="10s", name="time")
        return pd.DataFrame(rng.normal(means, 1 + 3 * (states == 1)[:, None]), times, list("xyz"))

    return simulate_table


@pytest.fixture(scope="session")
def plant_model(plant_table, tmp_path_factory):
    """The recommended method's run on that plant, whose target runs at level 40."""
    directory, rows = tmp_path_factory.mktemp("plant"), []
    states = np.repeat([0, 1, 2, 0] * 4, 350)
    for level in (0, 40):
        plant_table(states, level, seed=level + 1).to_csv(directory / f"{level}.csv")
        for first in range(0, len(states), 350):
            label = ["normal", "=noisy|_", "<script>drifted"][states[first]]
            rows.append((f"{level}.csv", level, label, 10 * first, 10 * (first + 349)))
    columns = ["path", "domain", "label", "start", "end"]
    pd.DataFrame(rows, columns=columns).to_csv(directory / "manifest.csv", index=False)
    return _fit_recommended_model("process", directory, "0", "40", "--trainer.max_epochs=5")


@pytest.fixture(scope="session")
def bearing_model(tmp_path_factory):
    """The recommended method's run on simulated bearings. It has no class `ball`."""
    directory, states = tmp_path_factory.mktemp("rig"), ["healthy", "inner_race", "outer_race"]
    options = ["--rpm=1800", "--seconds=10", "--states", *states]
    assert main(["simulate", "bearing", f"--out={directory}", *options]) == 0
    return _fit_recommended_model("bearing", directory, "small", "large")


def _fit_recommended_model(config, directory, source, target, *options):
    data = [
        f"--data.manifest={directory}/manifest.csv",
        f"--data.source={source}",
        f"--data.target={target}",
    ]
    output_options = [
        f"--trainer.default_root_dir={directory}",
        "--trainer.accelerator=cpu",
        "--figures=false",
    ]
    assert main(["fit", f"--config=conf/{config}.yaml", *data, *output_options, *options]) == 0
    return directory / f"{config}-0" / "model.ckpt"


@pytest.fixture(scope="session")
def simulated():
    """A new recording of the simulator's usual machine."""

    def simulate_signal(state, seconds=3, seed=99, **machine):
        return simulate_vibration(
            Machine(defect_mm=0.8, **machine), state, seconds, np.random.default_rng(seed)
        )

    return simulate_signal


class CliProcess:
    """A command in a process of its own, which is forked with the libraries already imported."""

    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["faultshift.study.trial"])
    code = """if True:
        import os, resource, signal, sys
        from faultshift.cli import main
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
        os.environ.update(environment)
        os.dup2(os.open(log, os.O_WRONLY), 2)
        os.dup2(os.open(log.with_suffix('.out'), os.O_WRONLY), 1)
        for name, limit in resource_limits.items():
            resource.setrlimit(getattr(resource, name), (limit, limit))
        sys.exit(main(argv))
    """

    def __init__(self, argv, resource_limits=None):
        self.log = Path(f"{uuid4()}.log").resolve()
        self.log.touch()
        self.log.with_suffix(".out").touch()
        variables = {
            "argv": argv,
            "resource_limits": resource_limits or {},
            "log": self.log,
            "environment": {**os.environ},
        }
        self.process = self.context.Process(target=exec, args=(self.code, variables))
        self.process.start()

    def wait(self, timeout=240):
        """Its exit status, or None if it had to be killed."""
        self.process.join(timeout)
        if (status := self.process.exitcode) is None:
            self.process.kill()
            self.process.join()
        return status

    @property
    def output(self):
        return self.log.with_suffix(".out").read_text()

    @property
    def errors(self):
        return self.log.read_text()


@pytest.fixture(scope="session")
def start_cli_process():
    return CliProcess


@pytest.fixture(scope="session")
def write_windows():
    """Write (n, 4, 12) windows with plain h5py. Each fault raises the level of one variable."""

    def write_file(path, seed=0, shift=0.0, count=60, **datasets):
        states = np.repeat([0, 1, 2], count)
        levels = 3 * np.eye(4)[states] * (states > 0)[:, None] + shift
        features = 500 + 20 * np.random.default_rng(seed).normal(
            levels[..., None], 1, (len(states), 4, 12)
        )
        health = np.array(["normal", "hanging", "channeling"], "S")[states]
        with h5py.File(path, "w") as file:
            for key, values in {"features": features, "health": health, **datasets}.items():
                if values is not None:
                    file[key] = values
        return features

    return write_file


@pytest.fixture
def fit_windows(write_windows):
    """Run `fit` on small precomputed windows, which is the quickest complete run."""
    write_windows("old.h5")
    write_windows("new.h5", seed=1)

    def run_fit(*options):
        data = ["--data.source=old.h5", "--data.target=new.h5", "--data.steps_per_epoch=6"]
        trainer = ["--trainer.max_epochs=4", "--trainer.accelerator=cpu", "--figures=false"]
        return main(
            ["fit", "--config=conf/precomputed_windows.yaml", "--name=r", *data, *trainer, *options]
        )

    return run_fit
