"""Users' own classes, named by import path on the command line."""

import importlib
import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import faultshift
from faultshift.cli import main
from faultshift.core.errors import FaultshiftError
from faultshift.training.config import RunConfig

USER_MODULE = """
from dataclasses import dataclass

import numpy as np
import torch
from lightning import LightningDataModule
from torch import nn
from torch.utils.data import DataLoader

from faultshift.datamodules.batch import Batch
from faultshift.features.extractor import FeatureExtractor


class Backbone(nn.Sequential):
    def __init__(self, width: int = 3):
        super().__init__(nn.Flatten(), nn.LazyLinear(width), nn.BatchNorm1d(width), nn.ReLU())


@dataclass(frozen=True)
class Quantiles(FeatureExtractor):
    count: int = 3

    def transform(self, windows, context):
        return np.quantile(windows, np.linspace(0, 1, self.count), axis=2).transpose(1, 2, 0)


class Data(LightningDataModule):
    schema = {"shape": [2, 8], "tasks": {"health": ["normal", "fault"]}}

    def __init__(self, count: int = 32):
        super().__init__()
        self.labels, self.is_target = torch.arange(count) % 2, torch.arange(count) >= count // 2

    def create_loader(self, labels):
        features = torch.randn(len(labels), 2, 8) + 4 * self.labels[:, None, None]
        batch = Batch(features, {"health": labels}, self.is_target, torch.arange(len(labels)))
        return DataLoader([batch] * 6, batch_size=None)

    def train_dataloader(self):
        return self.create_loader(self.labels.where(~self.is_target, -1))

    def val_dataloader(self):
        return []

    def test_dataloader(self):
        return self.create_loader(self.labels)


class TupleData(Data):
    def train_dataloader(self):
        return DataLoader([(torch.zeros(2, 8), 0)] * 4, batch_size=2)
"""


@pytest.fixture
def user_module(monkeypatch):
    Path("user_code.py").write_text(USER_MODULE)
    monkeypatch.syspath_prepend(Path.cwd())
    yield importlib.import_module("user_code")
    del sys.modules["user_code"]


def fit_table(plant_table, *options):
    for level, name in enumerate(("normal", "drifted")):
        plant_table([2 * level] * 900, seed=level).to_csv(f"{name}.csv")
    Path("m.csv").write_text("path,label\nnormal.csv,normal\ndrifted.csv,drifted\n")
    data = [
        "--data.manifest=m.csv",
        "--data.source=null",
        "--data.target=null",
        "--data.steps_per_epoch=8",
    ]
    run = [
        "--model=SourceOnly",
        "--trainer.max_epochs=3",
        "--figures=false",
        "--acceptance=false",
        "--name=r",
    ]
    return main(["fit", "--config=conf/mmec_oct_nov.yaml", *data, *run, *options])


def test_optimizer_and_scheduler_replace_the_methods_own(fit_windows):
    options = [
        "--optimizer=Adam",
        "--optimizer.lr=0.01",
        "--lr_scheduler=StepLR",
        "--lr_scheduler.step_size=2",
    ]
    assert fit_windows(*options) == 0
    (optimizer,) = torch.load("runs/r-0/model.ckpt")["optimizer_states"]
    assert "exp_avg" in optimizer["state"][0]
    assert optimizer["param_groups"][0]["lr"] == pytest.approx(0.01 * 0.1**2)


def test_closed_form_method_rejects_an_optimizer(assert_cli_error):
    data = ["--data.dataset=simulated", "--data.source=small", "--data.target=large"]
    status = main(["fit", "--config=conf/bearing.yaml", *data, "--optimizer=Adam"])
    assert "closed form" in assert_cli_error(status)


def test_another_model_class_keeps_the_backbone_of_the_config():
    model = RunConfig(["--config=conf/cwru_waveform.yaml", "--model=DANN"]).config.model
    assert model.class_path.endswith(".DANN")
    assert model.init_args.backbone.class_path.endswith(".WDCNN")


def test_scheduler_alone_drives_the_methods_own_optimizer(fit_windows):
    assert fit_windows("--lr_scheduler=ExponentialLR", "--lr_scheduler.gamma=0.5") == 0
    (optimizer,) = torch.load("runs/r-0/model.ckpt")["optimizer_states"]
    assert optimizer["param_groups"][0]["lr"] == pytest.approx(0.02 * 0.5**4)


def test_external_backbone_trains_and_loads_only_when_the_caller_supplies_it(
    user_module, plant_table, assert_cli_error
):
    assert (
        fit_table(plant_table, "--model.backbone=user_code.Backbone", "--model.backbone.width=16")
        == 0
    )
    message = assert_cli_error(main(["diagnose", "drifted.csv", "--model=runs/r-0"]))
    assert "backbone 'Backbone' is not part of faultshift" in message
    for supplied in (user_module.Backbone, user_module.Backbone(16)):
        assert faultshift.load("runs/r-0", [supplied]).diagnose("drifted.csv").verdict == "drifted"
    assert main(["test", "--config=runs/r-0/config.yaml", "--ckpt_path=runs/r-0/model.ckpt"]) == 0
    assert (
        Path("runs/r-1/predictions.csv").read_text() == Path("runs/r-0/predictions.csv").read_text()
    )


def test_external_backbone_is_transferred_and_frozen(user_module, fit_windows):
    options = [
        "--data.source=old.h5",
        "--data.target=new.h5",
        "--trainer.max_epochs=1",
        "--figures=false",
    ]
    options += ["--model.backbone=user_code.Backbone", "--model.freeze=[backbone]"]
    assert main(["fit", "--config=conf/precomputed_images.yaml", *options]) == 0
    source, target = (
        torch.load(f"runs/precomputed_images{name}-0/model.ckpt")["state_dict"]
        for name in ("_source", "")
    )
    assert torch.equal(
        source["net.layers.backbone.1.weight"], target["net.layers.backbone.1.weight"]
    )


@pytest.mark.parametrize(
    ("spec", "count"),
    [("user_code.Quantiles", 3), ("{class_path: user_code.Quantiles, init_args: {count: 5}}", 5)],
)
def test_external_feature_extractor_trains_and_loads(user_module, plant_table, spec, count):
    assert fit_table(plant_table, f"--data.features={spec}") == 0
    with pytest.raises(FaultshiftError, match="feature extractor 'Quantiles'"):
        faultshift.load("runs/r-0")
    model = faultshift.load("runs/r-0", [user_module.Quantiles])
    assert model.pipeline.layout.shape == (3, count)
    assert model.diagnose("drifted.csv").verdict == "drifted"


def test_external_data_module_trains_mmec_with_its_pseudo_labels(user_module, assert_cli_error):
    fit = ["fit", "--config=conf/precomputed_windows.yaml", "--trainer.max_epochs=4", "--name=r"]
    assert main([*fit, "--data=user_code.Data", "--data.count=64"]) == 0
    assert (
        json.loads(Path("runs/r-0/metrics.json").read_text())["target"]["health"]["accuracy"] == 100
    )
    assert pd.read_csv("runs/r-0/curves/metrics.csv")["pool/health"].max() == 100
    probabilities = faultshift.load("runs/r-0").predict_probabilities(np.full((1, 2, 8), 4))
    assert probabilities["health"].argmax() == 1
    assert "must yield" in assert_cli_error(main([*fit, "--data=user_code.TupleData"]))


def test_backbone_of_the_wrong_shape_is_rejected(fit_windows, assert_cli_error):
    backbone = "{class_path: torch.nn.Linear, init_args: {in_features: 7, out_features: 2}}"
    assert "shape (n, 4, 12)" in assert_cli_error(fit_windows(f"--model.backbone={backbone}"))


def test_users_logger_and_progress_bar_keep_the_figures(fit_windows):
    logger = "--trainer.logger={class_path: CSVLogger, init_args: {save_dir: logs}}"
    assert fit_windows(logger, "--trainer.callbacks+=TQDMProgressBar", "--figures=true") == 0
    assert "pool/health" in next(Path("logs").rglob("metrics.csv")).read_text()
    figures = {path.stem for path in Path("runs/r-0/figures").iterdir()}
    assert {"confusion_target_health", "samples_source", "tsne_health"} <= figures
