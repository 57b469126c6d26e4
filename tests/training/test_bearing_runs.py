"""Training the recommended vibration method from a manifest of simulated recordings."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import faultshift
from faultshift.cli import main
from faultshift.datasets.bearing_simulator import Machine, simulate_recordings
from faultshift.physics.bearings import BearingGeometry

STATES = ("healthy", "inner_race", "outer_race", "ball")
DOMAIN_OPTIONS = ["--data.manifest=rig.csv", "--data.source=old", "--data.target=new"]
OTHER_MACHINE = Machine(bearing=BearingGeometry(12, 0.2, 1), resonances_hz=(900, 5000), noise=0.1)


def write_domain(domain, speeds_rpm, states=STATES, machine=None, seconds=3):
    """Save simulated recordings, and return their manifest rows."""
    rows = []
    for item in simulate_recordings(machine or Machine(), domain, states, speeds_rpm, seconds):
        np.save(f"{item.path}.npy", item.signal)
        rows.append([f"{item.path}.npy", domain, item.label, item.rate_hz, item.rpm, item.bearing])
    return pd.DataFrame(rows, columns=["path", "domain", "label", "rate", "rpm", "bearing"])


@pytest.fixture
def manifest():
    """A rig of unknown geometry, whose new domain has twice the speed and another rate."""
    new = write_domain("new", [1800], machine=Machine(rate_hz=16_000))
    return pd.concat([write_domain("old", [900]), new]).drop(columns="bearing")


def fit_manifest(manifest, *options):
    """Return the target's metrics and predictions."""
    manifest.to_csv("rig.csv", index=False)
    argv = ["fit", "--config=conf/bearing.yaml", *DOMAIN_OPTIONS, "--figures=false", *options]
    assert main(argv) == 0
    directory = max(Path("runs").glob("bearing-*"))
    metrics = json.loads((directory / "metrics.json").read_text())["target"]
    return metrics, pd.read_csv(directory / "predictions.csv")


@pytest.mark.parametrize(
    "option", ["--figures=true", "--data.target_labelled=0.2", "--trainer.precision=bf16-true"]
)
def test_doubled_speed_needs_no_geometry(manifest, option):
    metrics, _ = fit_manifest(manifest, option)
    assert list(metrics) == ["health"]
    assert metrics["health"]["macro_f1"] > 90


@pytest.mark.parametrize("state", ["healthy", "outer_race"])
def test_target_in_one_state_is_given_that_state(manifest, state):
    metrics, _ = fit_manifest(manifest.query("domain == 'old' or label == @state"))
    assert metrics["health"]["accuracy"] == 100


def test_wrong_or_missing_target_labels_change_no_prediction(manifest):
    _, expected = fit_manifest(manifest)
    for label in ("healthy", None):
        labels = manifest["label"].where(manifest["domain"] == "old", label)
        _, actual = fit_manifest(manifest.assign(label=labels))
        assert actual.drop(columns="label").equals(expected.drop(columns="label"))


def test_asset_of_the_target_can_be_kept_out_of_training(manifest):
    manifest["asset"] = manifest["label"].where(manifest["label"] == "ball")
    _, predictions = fit_manifest(manifest, "--data.unseen_assets=true")
    assert "ball" in set(predictions["label"]) - set(predictions["predicted"])


def test_mmec_adapts_both_tasks_on_bearing_features(bearing_run):
    options = ["--data.features=spectrum", "--data.steps_per_epoch=30", "--trainer.max_epochs=4"]
    assert bearing_run("fit", "mmec_cwru", *options) == 0
    curves = pd.read_csv("runs/mmec_cwru-0/curves/metrics.csv")
    assert curves[["pool/health", "pool/speed"]].max().min() > 10


def test_missing_rpm_is_named(manifest, assert_cli_error):
    manifest.assign(rpm=[*manifest["rpm"][:-1], None]).to_csv("rig.csv", index=False)
    status = main(["fit", "--config=conf/bearing.yaml", *DOMAIN_OPTIONS])
    assert "1800rpm.npy has no `rpm`" in assert_cli_error(status)


def test_reference_is_not_scored_and_makes_its_machine_confidently_healthy():
    new = write_domain("new", [1300, 1301], ["healthy", "inner_race"], OTHER_MACHINE)
    manifest = pd.concat([write_domain("old", [900]), new], ignore_index=True)
    manifest = manifest.drop(columns="bearing")
    reference_path = new["path"][0]
    roles = (manifest["path"] == reference_path).map({True: "reference"})
    before, after = (
        fit_manifest(rows)[1].query("label == 'healthy'")
        for rows in (manifest, manifest.assign(role=roles))
    )
    assert len(after) == len(before) / 2
    assert set(after["predicted"]) == {"healthy"}
    assert after["confidence"].mean() > max(0.9, before["confidence"].mean())


def test_physics_carries_arbitrary_labels_to_another_machine():
    manifest = pd.concat(
        [write_domain("old", [900]), write_domain("new", [1300], STATES, OTHER_MACHINE)]
    )
    manifest["label"] = "state " + manifest["label"].rank(method="dense").astype(str)
    with_geometry, _ = fit_manifest(manifest)
    without_geometry, _ = fit_manifest(manifest.drop(columns="bearing"))
    assert with_geometry["health"]["macro_f1"] > 95 > without_geometry["health"]["macro_f1"]


@pytest.mark.parametrize("is_speed_scored", [False, True])
def test_several_speeds_give_physics_unless_speed_is_scored(is_speed_scored):
    states = STATES[:2]
    manifest = pd.concat(
        [write_domain("old", [900, 1800], states), write_domain("new", [1800], states)]
    )
    metrics, _ = fit_manifest(manifest, *["--data.speed_task=true"] * is_speed_scored)
    pipeline = faultshift.load("runs/bearing-0").pipeline
    assert ("speed" in metrics) == is_speed_scored
    assert (pipeline.prior is None) == is_speed_scored
    assert pipeline.fixed_rpm == (900 if is_speed_scored else None)
