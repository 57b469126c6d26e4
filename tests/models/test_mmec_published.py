"""The schedule and the sample sets of MMEC's Algorithm 1."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from faultshift.callbacks.merged_co_training import MergedCoTraining
from faultshift.core.labels import UNLABELLED
from faultshift.datamodules.batch import Batch
from faultshift.datamodules.loaders import WindowSubset
from faultshift.models.mmec_published import PublishedMMEC, has_converged

OPTIONS = [
    "--model=PublishedMMEC",
    "--model.plateau_epochs=1",
    "--model.min_delta=100",  # so pretraining converges in its second epoch
    "--trainer.max_epochs=8",
    "--acceptance=false",
]


@pytest.mark.parametrize(
    ("losses", "expected"),
    [
        ([0.5, 0.5], False),
        ([0.5, 0.3, 0.6], False),
        ([0.5, 0.45, 0.6], True),
        ([0.2, 0.9, 0.5, 0.3], True),
    ],
)
def test_convergence_compares_recent_losses_with_the_lowest_earlier_one(losses, expected):
    assert has_converged(losses, plateau_epochs=2, min_delta=0.1) is expected


def resample_batch(labelled_count):
    """Resample 1000 rows of each domain, for 300 source and 2000 target windows."""
    callback, indices = MergedCoTraining(), np.arange(2000)
    no_labels = {"health": np.full(2000, UNLABELLED)}
    callback.target = WindowSubset(indices[:, None], no_labels, indices, is_target=True)
    callback.pool = {"health": torch.where(torch.arange(2000) < labelled_count, 2, UNLABELLED)}
    callback.source_count = 300
    is_target = torch.arange(2000) >= 1000
    labels = {"health": torch.where(is_target, UNLABELLED, 0)}
    return callback.resample_batch(
        Batch(torch.zeros(2000, 1), labels, is_target, torch.arange(2000))
    )


@pytest.mark.parametrize(
    ("labelled_count", "expected_fraction"), [(0, 0), (100, 0.25), (900, 0.75)]
)
def test_labelled_rows_are_uniform_over_the_merged_set(labelled_count, expected_fraction):
    batch = resample_batch(labelled_count)
    labelled = batch.select_rows(batch.labels["health"] != UNLABELLED)
    assert len(labelled.indices) == 1000
    assert labelled.is_target.float().mean() == pytest.approx(expected_fraction, abs=0.04)
    target = batch.select_rows(batch.is_target)
    assert torch.equal(target.labels["health"] == 2, target.indices < labelled_count)
    assert torch.equal(target.features[:, 0].long(), target.indices)


@pytest.mark.parametrize(("labelled_count", "expected_count"), [(900, 1000), (1997, 3), (2000, 0)])
def test_unlabelled_rows_are_distinct_windows_outside_the_pool(labelled_count, expected_count):
    batch = resample_batch(labelled_count)
    indices = batch.indices[batch.labels["health"] == UNLABELLED]
    assert len(indices) == len(indices.unique()) == expected_count
    assert (indices >= labelled_count).all()


def read_pool_curve(run_name):
    curves = pd.read_csv(f"runs/{run_name}/curves/metrics.csv")
    return curves.groupby("epoch")["pool/health"].mean().tolist()


def test_adaptation_starts_at_convergence_and_stops_with_a_full_pool(fit_windows):
    assert fit_windows(*OPTIONS) == 0
    pool = read_pool_curve("r-0")
    assert pool[:2] == [0, 0]
    assert pool[2] > 0
    assert len(pool) == pool.index(100) + 1 < 8


def test_max_epochs_bounds_both_phases(fit_windows):
    bounds = ["--model.plateau_epochs=9", "--model.threshold=1", "--trainer.max_epochs=3"]
    assert fit_windows(*OPTIONS, *bounds) == 0
    curves = pd.read_csv("runs/r-0/curves/metrics.csv")
    assert curves.dropna(subset="train/health_minimax")["epoch"].tolist() == [1, 2]


def test_resumed_run_keeps_its_phase_and_its_predictions(fit_windows, monkeypatch):
    def fail_in_fourth_epoch(self):
        if self.current_epoch == 3:
            raise OSError("interrupted")

    options = [*OPTIONS, "--model.threshold=0.999"]
    assert fit_windows(*options) == 0
    with monkeypatch.context() as patch:
        patch.setattr(PublishedMMEC, "on_train_epoch_start", fail_in_fourth_epoch)
        assert fit_windows(*options) == 1
    assert fit_windows(*options) == 0
    expected, actual = (Path(f"runs/r-{index}/predictions.csv").read_text() for index in (0, 1))
    assert actual == expected
