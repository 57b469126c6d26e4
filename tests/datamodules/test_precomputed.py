import json
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import torch

import faultshift
from faultshift.cli import main
from faultshift.core.errors import FaultshiftError
from faultshift.datamodules.batch import concatenate_batches
from faultshift.datamodules.cache import Hdf5Array
from faultshift.datamodules.precomputed import PrecomputedWindows
from faultshift.datamodules.sample_splits import split_by_class, split_without_labels
from faultshift.io import feature_file
from faultshift.io.feature_file import FeatureFile


def read_metrics(name):
    return json.loads(Path(f"runs/{name}/metrics.json").read_text())


def write_images(path, seed):
    """Write images whose bright row is the state, and whose bright column is the speed."""
    health, speed = np.repeat([0, 1, 2], 40), np.tile(np.repeat([900, 1800], 20), 3)
    images = np.random.default_rng(seed).integers(0, 60, (120, 16, 16), np.uint8)
    images[np.arange(120), 2 + 5 * health] += 150
    images[np.arange(120), :, speed // 130] += 40
    np.savez_compressed(path, features=images, health=health, speed=speed)


def test_windows_train_mmec_and_the_model_repeats_its_predictions(fit_windows, assert_cli_error):
    assert fit_windows(f"--data.target={Path('new.h5').resolve()}") == 0
    assert read_metrics("r-0")["target"]["health"]["balanced_accuracy"] > 95
    predictions, model = pd.read_csv("runs/r-0/predictions.csv"), faultshift.load("runs/r-0")
    probabilities = model.predict_probabilities(h5py.File("new.h5")["features"])["health"]
    np.testing.assert_allclose(
        probabilities[predictions["start"]].max(1), predictions["confidence"], atol=1e-5
    )
    assert str(Path.cwd()).encode() not in Path("runs/r-0/model.ckpt").read_bytes()
    assert "precomputed" in assert_cli_error(main(["diagnose", "new.h5", "--model=runs/r-0"]))


def test_images_train_the_multitask_network_with_transfer_and_freezing():
    write_images("old.npz", 0)
    write_images("new.npz", 1)
    options = [
        "--data.source=old.npz",
        "--data.target=new.npz",
        "--model.freeze=[C1]",
        "--figures=false",
    ]
    assert (
        main(["fit", "--config=conf/precomputed_images.yaml", "--trainer.max_epochs=6", *options])
        == 0
    )
    scores = read_metrics("precomputed_images-0")["target"]
    assert min(scores["health"]["accuracy"], scores["speed"]["accuracy"]) > 90
    source, target = (
        torch.load(f"runs/precomputed_images{name}-0/model.ckpt")["state_dict"]
        for name in ("_source", "")
    )
    assert torch.equal(source["net.layers.C1.0.weight"], target["net.layers.C1.0.weight"])
    assert not torch.equal(source["net.layers.C2.0.weight"], target["net.layers.C2.0.weight"])


def test_prepared_files_give_the_predictions_of_the_run_on_recordings(
    bearing_run, assert_cli_error
):
    assert bearing_run("prepare", "cwru_source", "--out=features") == 0
    assert bearing_run("fit", "cwru_source") == 0
    options = [
        "--data.source=features/source.h5",
        "--data.target=features/target.h5",
        "--data.target_labelled=0.15",
    ]
    options += [
        "--data.steps_per_epoch=null",
        "--trainer.max_epochs=2",
        "--figures=false",
        "--name=r",
    ]
    assert main(["fit", "--config=conf/precomputed_images_source.yaml", *options]) == 0
    expected, actual = (
        pd.read_csv(f"runs/{name}-0/predictions.csv").iloc[:, 2:] for name in ("cwru_source", "r")
    )
    pd.testing.assert_frame_equal(actual, expected)
    assert "exists" in assert_cli_error(bearing_run("prepare", "cwru_source", "--out=features"))


def test_labelled_split_follows_the_stored_order_within_each_class():
    labels = pd.DataFrame({"health": ["a", "b"] * 20, "speed": None})
    splits = split_by_class(labels, None, 0.15, 0.05)
    assert splits[::2].tolist() == splits[1::2].tolist() == ["train"] * 3 + ["val"] + ["test"] * 16


@pytest.mark.parametrize("seed", range(5))
def test_no_split_divides_a_group(seed):
    groups = np.random.default_rng(seed).integers(12, size=200)
    labels = pd.DataFrame({"health": (groups % 2).astype(str), "speed": None})
    for splits in (split_by_class(labels, groups, 0.81, 0.09), split_without_labels(200, groups)):
        assert (pd.Series(splits).groupby(groups).nunique() == 1).all()
        assert {"train", "test"} <= set(splits)


def test_hidden_labels_change_no_training_batch(write_windows):
    write_windows("old.h5")
    batches = []
    for labels in ({}, {"health": None}, {"health": np.arange(180) % 7}):
        write_windows("new.h5", seed=1, **labels)
        data = PrecomputedWindows(source="old.h5", target="new.h5", scaling="domain")
        batches.append(concatenate_batches([*data.train_dataloader()]))
    for batch in batches[1:]:
        assert torch.equal(batch.features, batches[0].features)
        assert torch.equal(batch.labels["health"], batches[0].labels["health"])


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("name", ["a.h5", "a.npz"])
def test_large_file_is_read_in_chunks_and_served_from_disk(name, order, write_windows, monkeypatch):
    monkeypatch.setattr(feature_file, "_CHUNK_BYTES", 4000)
    features = write_windows("a.h5")
    np.savez("a.npz", features=features.astype(">f8", order), health=np.repeat(["ok", "März"], 90))
    assert max(map(len, FeatureFile(Path(name)).iterate_chunks("features"))) == 10
    stored = PrecomputedWindows(source=name, scaling="none", memory_gb=0).domains["source"].features
    assert isinstance(stored, Hdf5Array)
    np.testing.assert_allclose(stored[np.arange(180)], features, rtol=1e-6)


@pytest.mark.parametrize(
    ("datasets", "cause"),
    [
        ({"health": None, "label": np.zeros(180)}, "--data.health_key"),
        ({"health": np.eye(3)[[0] * 180]}, "one-hot"),
        ({"features": np.zeros((180, 48))}, "variables, steps"),
        ({"features": np.zeros((180, 4, 12), complex)}, "real numbers"),
        ({"features": np.zeros((180, 5, 12))}, "Compute both"),
        ({"features": np.pad(np.full((1, 4, 12), np.nan), [(7, 172), (0, 0), (0, 0)])}, "sample 7"),
    ],
)
def test_invalid_file_is_rejected_with_its_cause(write_windows, datasets, cause):
    write_windows("old.h5", **datasets)
    write_windows("new.h5")
    with pytest.raises(FaultshiftError, match=f"(?s)(?=.*old.h5).*{cause}"):
        PrecomputedWindows(source="old.h5", target="new.h5").setup()


def test_pickled_labels_are_not_loaded():
    np.savez("a.npz", features=np.ones((2, 4, 12)), health=np.array([{}, {}]))
    with pytest.raises(FaultshiftError, match="no Python objects"):
        PrecomputedWindows(source="a.npz").setup()


def test_copy_of_the_source_is_rejected_as_the_target(fit_windows, write_windows, assert_cli_error):
    write_windows("new.h5", seed=0)
    assert "hold samples that the model trains on" in assert_cli_error(fit_windows())
