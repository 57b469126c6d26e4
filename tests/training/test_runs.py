import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import torch
import yaml
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from faultshift.cli import main
from faultshift.conf import find_config
from faultshift.models.method import Method


@pytest.fixture(scope="module")
def transfer_run(bearing_run, tmp_path_factory):
    root = tmp_path_factory.mktemp("runs")
    options = ["--trainer.max_epochs=10", "--data.target_labelled=0.4", "--figures=true"]
    assert bearing_run("fit", "cwru_transfer", f"--trainer.default_root_dir={root}", *options) == 0
    return root / "cwru_transfer-0"


def read_predictions(directory):
    return Path(directory, "predictions.csv").read_text()


def read_metrics(directory):
    return json.loads(Path(directory, "metrics.json").read_text())


def test_run_learns_and_its_metrics_follow_from_its_predictions(transfer_run):
    metrics, table = read_metrics(transfer_run), pd.read_csv(transfer_run / "predictions.csv")
    assert list(table) == ["path", "start", "task", "label", "predicted", "confidence"]
    health = table.query("task == 'health'")
    assert len(health) == 15 * 24
    accuracy = 100 * (health["label"] == health["predicted"]).mean()
    assert metrics["target"]["health"]["accuracy"] == pytest.approx(accuracy)
    assert accuracy > 70  # chance is 20, and `inner_race+ball` resembles both of its parts
    assert metrics["target"]["health"]["f1/healthy"] > 95
    assert set(metrics["source"]) == {"health", "speed"}
    assert metrics["leakage"]["target"] == 0


def test_tensorboard_has_curves_figures_embeddings_and_hyperparameters(transfer_run):
    events = EventAccumulator(str(transfer_run)).Reload()
    curves = {f"train/{task}_{name}" for task in ("health", "speed") for name in ("loss", "f1")}
    curves |= {"val/health_f1", "train/learning_rate", "target_test/speed_macro_f1"}
    assert curves <= set(events.Tags()["scalars"])
    assert {"samples/source", "confusion/target_speed"} <= set(events.Tags()["images"])
    assert events.PluginTagToContent("hparams")
    assert "health" in (transfer_run / "projector_config.pbtxt").read_text()


def test_saved_config_repeats_the_run_and_another_seed_does_not(fit_windows):
    assert fit_windows() == 0
    assert main(["fit", "--config=runs/r-0/config.yaml"]) == 0
    assert main(["fit", "--config=runs/r-0/config.yaml", "--seed_everything=1"]) == 0
    assert (
        read_predictions("runs/r-0") == read_predictions("runs/r-1") != read_predictions("runs/r-2")
    )


def test_config_with_an_umlaut_is_read_back_under_an_ascii_locale(fit_windows, write_windows):
    write_windows("März.h5", seed=1)
    assert fit_windows("--data.target=März.h5") == 0
    code = "from faultshift.training.config import RunConfig; import locale"
    code += "; assert locale.getencoding() != 'UTF-8'"
    code += "; print(ascii(RunConfig(['--config=runs/r-0/config.yaml']).datamodule.target))"
    output = subprocess.check_output(
        [sys.executable, "-X", "utf8=0", "-c", code], env={"LC_ALL": "C"}
    )
    assert output.decode().strip() == ascii("März.h5")


def test_finished_source_stage_is_reused_only_if_it_is_the_same(fit_windows):
    fit = [
        "fit",
        "--config=conf/precomputed_images.yaml",
        "--data.source=old.h5",
        "--data.target=new.h5",
    ]
    fit += ["--trainer.max_epochs=1", "--figures=false", "--init_from=source.yaml"]
    config = yaml.safe_load(find_config("conf/precomputed_images_source.yaml").read_text())
    Path("source.yaml").write_text(yaml.safe_dump(config | {"trainer": {"max_epochs": 1}}))
    for options, stage_count in (([], 1), (["--model.freeze=[C1]"], 1), (["--model.hidden=8"], 2)):
        assert main([*fit, *options]) == 0
        assert len(list(Path("runs").glob("source-*"))) == stage_count


@pytest.mark.parametrize("command", ["validate", "test", "predict"])
def test_saved_model_repeats_its_predictions(transfer_run, command):
    options = [f"--ckpt_path={transfer_run}/model.ckpt", "--trainer.default_root_dir=.", "--name=r"]
    assert main([command, f"--config={transfer_run}/config.yaml", *options]) == 0
    if command == "validate":
        assert len(pd.read_csv("r-0/predictions.csv")) == 15 * 2 * 2  # two windows, two tasks
        assert "health" in read_metrics("r-0")["source"]
    else:
        assert read_predictions("r-0") == read_predictions(transfer_run)


def test_resumed_run_equals_an_uninterrupted_one(fit_windows, monkeypatch):
    def fail_in_last_epoch(self):
        if self.current_epoch == 3:
            raise OSError("power failure")

    assert fit_windows() == 0
    with monkeypatch.context() as patch:
        patch.setattr(Method, "on_train_epoch_start", fail_in_last_epoch)
        assert fit_windows() == 1
    assert (
        torch.load("runs/r-1/last.ckpt")["callbacks"]["CoTraining"]["pool"]["health"] >= 0
    ).sum() > 10
    assert main(["fit", "--config=runs/r-1/config.yaml", "--ckpt_path=runs/r-1/last.ckpt"]) == 0
    assert read_predictions("runs/r-2") == read_predictions("runs/r-0")


def test_recommended_method_writes_a_last_checkpoint(bearing_model, monkeypatch):
    def raise_os_error(*args):
        raise OSError("power failure")

    monkeypatch.setattr(Method, "on_fit_end", raise_os_error)
    config = bearing_model.with_name("config.yaml")
    assert main(["fit", f"--config={config}", "--trainer.default_root_dir=runs"]) == 1
    monkeypatch.delattr(Method, "on_fit_end")
    options = [
        "--ckpt_path=runs/bearing-0/last.ckpt",
        "--trainer.default_root_dir=runs",
        "--acceptance=false",
    ]
    assert main(["fit", f"--config={config}", *options]) == 0
    assert read_predictions("runs/bearing-1") == read_predictions(bearing_model.parent)


def test_leakage_counts_earlier_stages_and_protocol_blocked_rejects_it(
    bearing_run, assert_cli_error
):
    assert bearing_run("fit", "cwru_source", "--data.protocol=paper", "--data.source=large") == 0
    assert read_metrics("runs/cwru_source-0")["leakage"]["target"] > 50
    status = bearing_run("fit", "cwru_transfer", "--init_from=runs/cwru_source-0")
    assert "test windows hold samples" in assert_cli_error(status)


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("--data.sorce=small", "sorce"),
        ("--trainer.max_epochs=many", "max_epochs"),
        ("--data.target=huge", "small, large"),
        ("--data.source=null", "--data.source is required"),
        ("--data.features.nft=3", "nft"),
        ("--data.features.nfft=many", "nfft"),
        ("--data.target_labelled=15", "from 0 to 0.9"),
        ("--data.window=999999", "999999 samples"),
        ("--data.window_seconds=0", "above 0"),
        ("--model.freeze=[C9]", "C9"),
        ("--config=conf/absent.yaml", "no such config"),
        ("--init_from=absent.ckpt", "absent.ckpt"),
    ],
)
def test_invalid_option_gives_one_message_and_no_directory(
    bearing_run, assert_cli_error, option, cause
):
    message = assert_cli_error(bearing_run("fit", "cwru_source", option))
    assert cause in message
    assert "Namespace" not in message
    assert not Path("runs").exists()


def test_adaptation_without_a_target_is_rejected(fit_windows, assert_cli_error):
    assert "Give --data.target" in assert_cli_error(fit_windows("--data.target=null"))


@pytest.mark.parametrize("flag", ["--init_from", "--ckpt_path"])
@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("--model.kernels=[4,4,4]", "does not fit"),
        ("--data.features.nfft=32", "made with features"),
    ],
)
def test_incompatible_checkpoint_is_rejected(
    bearing_run, assert_cli_error, transfer_run, flag, option, cause
):
    status = bearing_run("fit", "cwru_source", f"{flag}={transfer_run}/model.ckpt", option)
    assert cause in assert_cli_error(status)


def test_loss_that_is_not_finite_leaves_no_model(fit_windows, assert_cli_error):
    assert "not finite" in assert_cli_error(
        fit_windows("--model=SourceOnly", "--model.learning_rate=1e30")
    )
    assert not list(Path("runs").rglob("*.ckpt"))


def test_prepare_fills_the_cache_that_fit_then_reads(bearing_run, monkeypatch):
    monkeypatch.setenv("FAULTSHIFT_CACHE", "store")
    assert bearing_run("prepare", "cwru_source") == 0
    entries = {file: file.stat().st_ino for file in Path("store").glob("*.h5")}
    assert len(entries) == 2
    assert bearing_run("fit", "cwru_source", "--trainer.max_epochs=1") == 0
    assert {file: file.stat().st_ino for file in Path("store").glob("*.h5")} == entries
