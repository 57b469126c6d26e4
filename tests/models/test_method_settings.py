"""What each method may see and change, and its way through ``fit`` and the model file."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from lightning import Callback, Trainer
from torch import nn
from torch.utils.data import DataLoader

import faultshift
from faultshift.cli import main
from faultshift.core.errors import FaultshiftError
from faultshift.datamodules.batch import TARGET_DOMAIN, Batch, concatenate_batches
from faultshift.datamodules.process import ProcessData
from faultshift.detectors.knn import KnnNoveltyDetector
from faultshift.detectors.value_range import RangeDetector
from faultshift.models.adaptation import Adaptation
from faultshift.models.backbones.wdcnn import WDCNN
from faultshift.models.catalog import iterate_classes

pytestmark = pytest.mark.filterwarnings(
    "ignore:You (defined a `validation_step`|are trying to `self.log)"
)

METHODS = {
    item.__name__: item
    for item in iterate_classes(Adaptation)
    if ".baselines." in item.__module__ or item.__name__ == "MMEC"
}
SCHEMA = {"shape": [2, 8], "tasks": {"health": ["a", "b"]}, "source_count": 2}


@pytest.fixture(scope="module")
def plant_directory(plant_table, tmp_path_factory):
    """Three domains of three states. In ``wrong.csv``, the target's labels are shuffled or new."""
    directory, states, rows = tmp_path_factory.mktemp("domains"), ["normal", "noisy", "drifted"], []
    for level, domain in enumerate("abc"):
        for state, label in enumerate(states):
            path = f"{domain}_{label}.csv"
            plant_table([state] * 400, 0.2 * level, seed=len(rows)).to_csv(directory / path)
            rows.append((path, domain, label))
    manifest = pd.DataFrame(rows, columns=["path", "domain", "label"])
    manifest.to_csv(directory / "true.csv", index=False)
    manifest.loc[manifest["domain"] == "c", "label"] = ["drifted", "normal", "other"]
    manifest.to_csv(directory / "wrong.csv", index=False)
    return directory


@pytest.fixture(scope="module")
def data_modules(plant_directory):
    options = {"source": "b,a", "target": "c", "window": 16, "steps_per_epoch": 2, "balance": True}
    return [
        ProcessData(manifest=str(plant_directory / name), **options)
        for name in ("true.csv", "wrong.csv")
    ]


class StateRecorder(Callback):
    def __init__(self):
        self.states = []

    def on_train_epoch_end(self, trainer, pl_module):
        self.states.append({key: value.clone() for key, value in pl_module.state_dict().items()})


def create_batch():
    torch.manual_seed(0)
    indices = torch.arange(12)
    domain = indices // 4 - 1
    labels = {"health": (indices % 2).masked_fill(domain < 0, -1)}
    return Batch(torch.randn(12, 2, 8), labels, domain < 0, indices, domain)


def train_on_batch(name, batch, *callbacks, precision=None, **options):
    torch.manual_seed(0)
    model = METHODS[name](SCHEMA, **{"pretraining": 0.5} | options)
    settings = {"accelerator": "cpu", "max_epochs": 2, "barebones": True, "precision": precision}
    Trainer(callbacks=[*callbacks], **settings).fit(model, DataLoader([batch], batch_size=None))
    return model


@pytest.mark.parametrize("name", METHODS)
def test_wrong_target_labels_change_no_prediction(name, data_modules):
    logits = []
    for data in data_modules:
        torch.manual_seed(0)
        model = METHODS[name](data.schema, pretraining=0.4, backbone=WDCNN(width=2))
        Trainer(accelerator="cpu", max_epochs=3, limit_val_batches=0, barebones=True).fit(
            model, data
        )
        logits.append(model.predict_batches(data.predict_dataloader())["health"].logits)
    assert torch.equal(*logits)


def test_batches_name_each_windows_source(data_modules):
    data, _ = data_modules
    batch, source = concatenate_batches([*data.train_dataloader()]), data.domains["source"]
    source_batch = batch.select_rows(~batch.is_target)
    paths = source.ground_truth["path"].iloc[source_batch.indices]
    assert source_batch.domain.tolist() == ["ab".index(Path(path).name[0]) for path in paths]
    assert set(batch.domain[batch.is_target].tolist()) == {TARGET_DOMAIN}
    assert data.schema["source_count"] == 2


@pytest.mark.parametrize("name", ["GroupDRO", "VREx"])
def test_domain_generalization_reads_no_target_window(name):
    batch = create_batch()
    expected = train_on_batch(name, batch).state_dict()
    batch.features[batch.is_target] = torch.nan
    torch.testing.assert_close(train_on_batch(name, batch).state_dict(), expected, rtol=0, atol=0)


@pytest.mark.parametrize(
    ("name", "expected_layers"),
    [
        ("AdaBN", set()),
        ("Tent", {"extractor.layers.2", "extractor.layers.6", "extractor.layers.10"}),
        ("SHOT", {"neck.0", *(f"extractor.layers.{index}" for index in range(0, 12, 2))}),
    ],
)
def test_source_free_method_reads_no_source_and_changes_only_its_layers(name, expected_layers):
    class SourceEraser(Callback):
        def on_train_epoch_end(self, trainer, pl_module):
            batch.features[~batch.is_target] = torch.nan

    batch, recorder = create_batch(), StateRecorder()
    model = train_on_batch(name, batch, SourceEraser(), recorder)
    before, after = recorder.states
    assert all(value.isfinite().all() for value in after.values())
    changed_layers = {
        key.rpartition(".")[0]
        for key, _ in model.net.named_parameters()
        if not torch.equal(before[f"net.{key}"], after[f"net.{key}"])
    }
    assert changed_layers == expected_layers


def test_adabn_stores_the_targets_mean_and_variance():
    batch, norm = create_batch(), nn.BatchNorm1d(2)
    train_on_batch("AdaBN", batch, backbone=norm)
    variance, mean = torch.var_mean(batch.features[batch.is_target], dim=(0, 2))
    torch.testing.assert_close((norm.running_mean, norm.running_var), (mean, variance))


@pytest.mark.parametrize("precision", ["bf16-mixed", "bf16-true"])
@pytest.mark.parametrize(
    "name",
    ["JAN", "CDAN", "MCD", "MDD", "MCC", "M3SDA", "GroupDRO", "VREx", "SHOT", "PADA", "OSBP"],
)
def test_method_trains_in_half_precision(name, precision):
    model = train_on_batch(name, create_batch(), precision=precision)
    assert all(parameter.isfinite().all() for parameter in model.parameters())


def test_unsuitable_settings_are_rejected():
    with pytest.raises(FaultshiftError, match="several source domains"):
        METHODS["M3SDA"]({"shape": [8], "tasks": SCHEMA["tasks"]})
    with pytest.raises(FaultshiftError, match="field `domain`"):
        train_on_batch("GroupDRO", create_batch()._replace(domain=None))
    with pytest.raises(FaultshiftError, match="backbone lacks"):
        METHODS["Tent"](SCHEMA, backbone=nn.Flatten())
    with pytest.raises(FaultshiftError, match="no epoch on the source"):
        train_on_batch("SHOT", create_batch(), pretraining=0.4)
    with pytest.raises(FaultshiftError, match="no window of the target"):
        train_on_batch("AdaBN", create_batch().select_rows(torch.arange(4, 12)))


def fit_plant(directory, *options):
    data = [f"--data.manifest={directory}/true.csv", "--data.source=a,b", "--data.target=c"]
    run = ["--data.window=16", "--data.train_hop=4", "--figures=false", "--acceptance=false"]
    config = ["--config=conf/mmec_oct_nov.yaml", "--name=r", "--trainer.accelerator=cpu"]
    assert main(["fit", *config, *data, *run, *options]) == 0
    return pd.read_csv("runs/r-0/predictions.csv")


def test_extra_class_of_osbp_comes_out_as_unknown(plant_directory, plant_table, monkeypatch):
    def score_as_known(self, descriptors, predicted):
        return np.zeros(len(descriptors))

    options = [
        "--data.withhold=drifted",
        "--data.withhold_from=source",
        "--data.steps_per_epoch=12",
    ]
    # This tests the outputs, not the adversary. A negative weight makes the backbone cooperate, so
    # that a few steps bring the state that only the target has to the probability `boundary`.
    options += ["--model.weight=-1", "--model.boundary=0.8", "--model.pretraining=0"]
    predictions = fit_plant(plant_directory, "--model=OSBP", *options)
    modes = predictions.groupby("label")["predicted"].agg(lambda values: values.mode()[0])
    assert modes.to_dict() == {"drifted": "unknown", "noisy": "noisy", "normal": "normal"}
    model = faultshift.load("runs/r-0")
    monkeypatch.setattr(KnnNoveltyDetector, "score_samples", score_as_known)
    monkeypatch.setattr(RangeDetector, "score_samples", score_as_known)
    for state, expected in [(0, "normal"), (2, "unknown")]:
        assert model.diagnose(plant_table([state] * 400, 0.4, seed=99)).verdict == expected


def test_target_keeps_only_the_named_classes_and_a_multi_head_model_reopens(plant_directory):
    options = ["--model=M3SDA", "--model.backbone=TCN", "--data.target_classes=[normal,noisy]"]
    options += ["--data.steps_per_epoch=2", "--trainer.max_epochs=2"]
    predictions = fit_plant(plant_directory, *options)
    assert set(predictions["label"]) == {"normal", "noisy"}
    assert main(["test", "--config=runs/r-0/config.yaml", "--ckpt_path=runs/r-0/model.ckpt"]) == 0
    assert pd.read_csv("runs/r-1/predictions.csv").equals(predictions)
