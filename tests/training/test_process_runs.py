"""``fit`` on process tables that a manifest lists."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import faultshift
from faultshift.cli import main
from faultshift.models.method import Method

STATES = ["calm", "=noisy", "drifted"]


@pytest.fixture(autouse=True)
def _write_plant(_use_empty_working_directory):
    """Write a generated plant with three variables, whose second domain has an offset."""
    rng, rows = np.random.default_rng(0), []
    for domain, offset in (("1", 0), ("2", 40)):
        state = np.repeat([0, 1, 2, 0] * 2, 350)
        values = rng.normal(
            offset + 4 * np.outer(state == 2, [1, 0, 0]), 1 + 3 * (state == 1)[:, None]
        )
        table = pd.DataFrame(values, columns=list("xyz")).assign(stuck=5)
        table.rename_axis("seconds").to_csv(f"{domain}.csv")
        rows += [
            (f"{domain}.csv", domain, STATES[state[n]], n, n + 349) for n in range(0, 2800, 350)
        ]
    pd.DataFrame(rows, columns=["path", "domain", "label", "start", "end"]).to_csv(
        "plant.csv", index=False
    )


def write_level_plant(rows):
    """Replace the plant by one file of noise for each (path, domain, label, role, means) row."""
    rng = np.random.default_rng(0)
    for path, *_, means in rows:
        table = pd.DataFrame(rng.normal(means, 1, (900, np.shape(means)[-1])))
        table.add_prefix("v").rename_axis("t").to_csv(path)
    manifest = pd.DataFrame([row[:4] for row in rows], columns=["path", "domain", "label", "role"])
    manifest.to_csv("plant.csv", index=False)


def run_fit(config, *options):
    data = ["--data.manifest=plant.csv", "--data.source=1", "--data.target=2"]
    size = ["--trainer.max_epochs=4", "--data.steps_per_epoch=15", "--trainer.accelerator=cpu"]
    output = ["--figures=false", "--acceptance=false", "--name=r"]
    return main(["fit", f"--config=conf/{config}.yaml", *data, *size, *output, *options])


def read_predictions(run_index):
    return pd.read_csv(f"runs/r-{run_index}/predictions.csv").drop(columns="label")


def read_target_metrics(run_index=0):
    return json.loads(Path(f"runs/r-{run_index}/metrics.json").read_text())["target"]


def test_the_recommended_method_follows_a_plant_to_another_operating_point():
    assert run_fit("process", "--figures=true") == 0
    assert read_target_metrics()["health"]["balanced_accuracy"] > 95
    assert set(read_predictions(0)["predicted"]) == {"calm", "'=noisy", "drifted"}
    assert read_predictions(0)["start"].tolist() == list(range(1400, 2800, 35))


@pytest.mark.parametrize("config", ["process", "mmec_oct_nov"])
def test_wrong_or_missing_target_labels_change_no_prediction(config):
    manifest = pd.read_csv("plant.csv")
    source, target = (rows for _, rows in manifest.groupby("domain"))
    mislabelled = target.assign(label=["other", *target["label"][:-1]])
    unlabelled = pd.DataFrame({"path": ["2.csv"], "domain": [2]})
    for rows in (target, mislabelled, unlabelled):
        pd.concat([source, rows]).to_csv("plant.csv", index=False)
        assert run_fit(config) == 0
    assert read_predictions(1).equals(read_predictions(0))
    assert read_predictions(2).equals(read_predictions(0))
    assert read_target_metrics(2) == {}


@pytest.mark.parametrize("config", ["process", "mmec_oct_nov"])
def test_a_resumed_run_ends_with_the_same_predictions(config, monkeypatch):
    def fail_in_last_epoch(self):
        if self.current_epoch == 3:
            raise OSError("power failure")

    assert run_fit(config, "--data.scaling=domain") == 0
    with monkeypatch.context() as patch:
        patch.setattr(Method, "on_train_epoch_start", fail_in_last_epoch)
        assert run_fit(config, "--data.scaling=domain") == 1
    if config == "mmec_oct_nov":
        states = torch.load("runs/r-1/last.ckpt")["callbacks"].values()
        (pool,) = (state["pool"] for state in states if "pool" in state)
        assert (pool["health"] >= 0).sum() > 10
    assert run_fit(config, "--data.scaling=domain", "--ckpt_path=runs/r-1/last.ckpt") == 0
    assert read_predictions(2).equals(read_predictions(0))


def test_a_second_config_does_not_drop_co_training():
    Path("more.yaml").write_text("trainer: {callbacks: [{class_path: LearningRateMonitor}]}")
    assert run_fit("mmec_oct_nov", "--config=more.yaml") == 0
    pool = pd.read_csv("runs/r-0/curves/metrics.csv")["pool/health"].dropna()
    assert pool.is_monotonic_increasing
    assert pool.iloc[0] == 0 < pool.iloc[-1]


def test_a_reference_is_never_scored_even_in_the_second_half():
    manifest = pd.read_csv("plant.csv")
    manifest.assign(role=[""] * 15 + ["reference"]).to_csv("plant.csv", index=False)
    assert run_fit("process") == 0
    assert read_predictions(0)["start"].tolist() == list(range(1400, 2450, 35))
    assert read_target_metrics()["health"]["balanced_accuracy"] > 95


def test_a_target_that_lacks_a_variable_is_rejected(assert_cli_error):
    pd.read_csv("2.csv").drop(columns="y").to_csv("2.csv", index=False)
    assert "2.csv lacks y" in assert_cli_error(run_fit("process"))


@pytest.mark.parametrize("has_reference", [False, True])
def test_a_displaced_faulty_target_is_unknown_without_a_reference(has_reference, caplog):
    rows = [("normal.csv", 1, "normal", "", [0]), ("high.csv", 1, "high", "", [3])]
    rows += [("target.csv", 2, "high", "", [43])]
    rows += [("reference.csv", 2, "", "reference", [40])] * has_reference
    write_level_plant(rows)
    assert run_fit("process") == 0
    diagnosis = faultshift.load("runs/r-0").diagnose("target.csv")
    assert diagnosis.verdict == ("high" if has_reference else "unknown")
    assert ("`reference`" in diagnosis.reason) == ("`reference`" in caplog.text) != has_reference


def test_target_labels_add_a_class_that_the_source_lacks():
    means = {"normal": [0, 0], "high": [3, 0], "low": [0, -3]}
    rows = [(f"1{name}.csv", 1, name, "", means[name]) for name in ("normal", "high")]
    rows += [(f"2{name}.csv", 2, name, "", np.add(value, 40)) for name, value in means.items()]
    write_level_plant(rows)
    assert run_fit("process", "--data.target_labelled=0.15") == 0
    assert read_target_metrics()["health"]["balanced_accuracy"] > 95


def test_a_model_that_adapted_to_one_target_is_not_used_on_another(assert_cli_error):
    assert run_fit("process") == 0
    options = ["--config=runs/r-0/config.yaml", "--ckpt_path=runs/r-0/model.ckpt"]
    assert main(["test", *options]) == 0
    assert read_predictions(1).equals(read_predictions(0))
    message = assert_cli_error(main(["test", *options, "--data.target=1"]))
    assert "made with target 2, not 1" in message
