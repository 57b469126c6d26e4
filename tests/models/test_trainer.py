"""Methods under a plain Lightning Trainer."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from lightning import Trainer
from lightning.pytorch.callbacks import EarlyStopping, LambdaCallback, ModelCheckpoint
from sklearn.metrics import f1_score

import faultshift
from faultshift.callbacks.co_training import CoTraining
from faultshift.core.errors import FaultshiftError
from faultshift.core.labels import UNLABELLED
from faultshift.datamodules.precomputed import PrecomputedWindows
from faultshift.datamodules.process import ProcessData
from faultshift.evaluation.classification import compute_class_metrics
from faultshift.models.backbones.resnet import ResNet18
from faultshift.models.epoch_metrics import EpochMetrics
from faultshift.models.mmec import MMEC
from faultshift.training.trainer import choose_accelerator, limit_training_threads


@pytest.fixture
def data(write_windows):
    write_windows("old.h5")
    write_windows("new.h5", seed=1)
    return PrecomputedWindows(source="old.h5", target="new.h5", steps_per_epoch=5, balance=True)


def create_trainer(**options):
    defaults = {
        "enable_progress_bar": False,
        "enable_model_summary": False,
        "enable_checkpointing": False,
    }
    return Trainer(accelerator="cpu", logger=False, **defaults | options)


def get_pool(trainer):
    (callback,) = (item for item in trainer.callbacks if isinstance(item, CoTraining))
    return callback.pool["health"]


def test_mmec_supplies_co_training_unless_the_trainer_has_a_subclass(data):
    class Custom(CoTraining): ...

    for callbacks in ([], [Custom()]):
        trainer = create_trainer(max_epochs=3, callbacks=callbacks)
        trainer.fit(MMEC(data.schema), data)
        assert (get_pool(trainer) != UNLABELLED).sum() > 40


@pytest.mark.parametrize("weights_only", [False, True])
def test_plain_checkpoint_opens_in_diagnose_and_in_lightning(plant_table, weights_only):
    rows = ["path,domain,label"]
    for seed, (domain, label) in enumerate((d, s) for d in "ab" for s in ("normal", "drifted")):
        plant_table([2 * (label == "drifted")] * 700, seed=seed).to_csv(f"{domain}_{label}.csv")
        rows.append(f"{domain}_{label}.csv,{domain},{label}")
    Path("m.csv").write_text("\n".join(rows))
    data = ProcessData(manifest="m.csv", source="a", target="b", scaling="source")
    checkpoint = ModelCheckpoint(save_weights_only=weights_only)
    create_trainer(max_epochs=4, callbacks=[checkpoint], enable_checkpointing=True).fit(
        MMEC(data.schema, mu=0.2), data
    )
    assert (
        faultshift.load(checkpoint.best_model_path).diagnose("b_drifted.csv").verdict == "drifted"
    )
    assert MMEC.load_from_checkpoint(checkpoint.best_model_path).mu == 0.2


@pytest.mark.parametrize(
    "create_options",
    [
        lambda: {"max_epochs": 100, "max_steps": 20},
        lambda: {"max_steps": 20},
        lambda: {
            "max_epochs": 20,
            "callbacks": [EarlyStopping("val/health_loss", min_delta=99, patience=1)],
        },
    ],
    ids=["max_steps and max_epochs", "max_steps", "EarlyStopping"],
)
def test_run_that_stops_early_still_adapts(data, create_options):
    trainer = create_trainer(**create_options())
    trainer.fit(MMEC(data.schema), data)
    assert trainer.current_epoch < 10
    assert "train/health_minimax" in trainer.callback_metrics
    assert (get_pool(trainer) != UNLABELLED).any()


def test_run_that_is_stopped_in_pretraining_is_rejected(data):
    stop = LambdaCallback(
        on_train_epoch_end=lambda trainer, _: setattr(trainer, "should_stop", True)
    )
    with pytest.raises(FaultshiftError, match="adapts only after 3"):
        create_trainer(max_epochs=10, callbacks=[stop]).fit(MMEC(data.schema), data)


def test_auto_accelerator_is_the_cpu_only_for_a_small_network_in_one_process():
    schema = {"shape": [35, 35], "tasks": {"health": ["normal", "fault"]}}
    small, large = MMEC(schema), MMEC(schema, backbone=ResNet18())
    defaults = {"accelerator": "auto", "strategy": "auto", "devices": 1, "num_nodes": 1}
    assert choose_accelerator(defaults, small) == "cpu"
    assert choose_accelerator(defaults, large) == "auto"
    assert choose_accelerator(defaults | {"accelerator": "gpu"}, small) == "gpu"
    assert choose_accelerator(defaults | {"devices": 2}, small) == "auto"


@pytest.mark.parametrize(
    ("shape", "backbone_class", "expected"),
    [([35, 35], None, 1), ([35, 35], ResNet18, 2), ([2048], None, 2), ([1, 64, 64], None, 2)],
)
def test_only_a_small_network_on_short_windows_trains_on_one_thread(
    shape, backbone_class, expected, request
):
    schema = {"shape": shape, "tasks": {"health": ["normal", "fault"]}}
    model = MMEC(schema, backbone=backbone_class and backbone_class())
    torch.set_num_threads(2)
    request.addfinalizer(lambda: torch.set_num_threads(1))
    with limit_training_threads(model):
        assert torch.get_num_threads() == expected
    assert torch.get_num_threads() == 2


def test_f1_curve_uses_the_macro_average_of_the_metrics_file_for_1000_classes():
    generator = torch.Generator().manual_seed(0)
    labels = torch.randint(-1, 600, (5000,), generator=generator)  # 400 classes are only predicted
    predicted = labels.where(labels % 3 == 0, torch.randint(1000, (5000,), generator=generator))
    metrics = EpochMetrics()
    metrics.add_predictions("health", torch.eye(1000)[predicted], labels)
    expected, actual = labels[labels >= 0].numpy(), predicted[labels >= 0].numpy()
    f1 = 100 * f1_score(expected, actual, labels=np.unique(expected), average="macro")
    assert metrics.pop_results()["health_f1"] == pytest.approx(f1)
    assert compute_class_metrics(pd.Series(expected), pd.Series(actual))[
        "macro_f1"
    ] == pytest.approx(f1)


def test_source_uses_no_private_lightning_name():
    root = Path(__file__).parents[2]
    pattern = re.compile(
        r"_current_fx_name|(trainer|pl_module|strategy|parser)\._|_set_seed|lightning\S* import _"
    )
    packages = ("lightning_app", "models", "callbacks", "datamodules")
    files = [file for package in packages for file in (root / package).rglob("*.py")]
    assert len(files) > 100
    assert [file.name for file in files if pattern.search(file.read_text("utf-8"))] == []
