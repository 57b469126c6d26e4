"""The curves that are computed from hidden labels, and a run's row in HParams."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from lightning import Callback
from tensorboard.backend.event_processing.data_provider import MultiplexerDataProvider
from tensorboard.backend.event_processing.plugin_event_multiplexer import EventMultiplexer
from tensorboard.context import RequestContext
from tensorboard.plugins.base_plugin import TBContext
from tensorboard.plugins.hparams.backend_context import Context

from faultshift.callbacks.target_scores import score_predictions

CALLBACK = "--trainer.callbacks+=TargetScores"


def test_scores_omit_windows_without_a_prediction_or_a_label():
    labels = pd.Series(["a", "a", "a", "b", None, "b"])
    scores = dict(score_predictions("p", labels, np.array([0, 0, 1, 1, 1, -1]), ["a", "b", "c"]))
    assert [scores[f"p_count/{name}"] for name in "abc"] == [2, 3, 0]
    assert scores["p_accuracy"] == 75
    assert scores["p_balanced_accuracy"] == pytest.approx(100 * (2 / 3 + 1) / 2)


def test_unlabelled_target_gets_class_counts_alone():
    scores = dict(score_predictions("p", pd.Series([None, None]), np.array([1, 1]), ["a", "b"]))
    assert scores == {"p_count/a": 0, "p_count/b": 2}


def test_curves_end_at_the_final_score_and_change_no_prediction(fit_windows, write_windows):
    write_windows("new.h5", seed=1, shift=1.5)
    assert fit_windows("--acceptance=false") == fit_windows("--acceptance=false", CALLBACK) == 0
    expected, actual = (Path(f"runs/r-{index}/predictions.csv").read_text() for index in (0, 1))
    assert actual == expected
    curves = pd.read_csv("runs/r-1/curves/metrics.csv").groupby("epoch").mean()
    scores = json.loads(Path("runs/r-1/metrics.json").read_text())["target"]["health"]
    assert curves["target_test/health_accuracy"].notna().tolist() == [True] * 4
    assert curves["target_test/health_accuracy"][3] == pytest.approx(scores["accuracy"])
    pool_sizes = curves.filter(like="pool/health_count/").sum(axis=1)
    training_count = 180 - len(actual.splitlines()[1:])
    assert (100 * pool_sizes / training_count).tolist() == pytest.approx(
        curves["pool/health"].tolist()
    )
    assert curves["pool/health_accuracy"].notna().tolist() == [False, True, True, True]


def test_a_users_subclass_replaces_the_default_callback(fit_windows, monkeypatch):
    Path("own_scores.py").write_text(
        "from faultshift.callbacks.target_scores import TargetScores\n"
        "class Scores(TargetScores): ..."
    )
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setattr("faultshift.training.fit.Figures", lambda _directory: Callback())
    options = ["--acceptance=false", "--figures=true", "--trainer.callbacks+=own_scores.Scores"]
    assert fit_windows(*options) == 0
    assert pd.read_csv("runs/r-0/curves/metrics.csv")["target_test/health_accuracy"].count() == 4


def test_early_stopping_cannot_monitor_a_target_score(fit_windows):
    monitor = "--trainer.callbacks.monitor=target_test/health_accuracy"
    third_epoch = "--trainer.check_val_every_n_epoch=3"  # by then the score has been logged
    with pytest.raises(RuntimeError, match="not available") as error:
        fit_windows(CALLBACK, "--trainer.callbacks+=EarlyStopping", monitor, third_epoch)
    available_metrics = str(error.value).partition("following")[2]
    assert "val/health_f1" in available_metrics
    assert "target_test" not in available_metrics


def test_hparams_table_has_the_settings_of_every_method(fit_windows):
    for model in ("MMEC", "DANN"):
        assert fit_windows(f"--model={model}", "--trainer.max_epochs=1", "--acceptance=false") == 0
    multiplexer = EventMultiplexer().AddRunsFromDirectory("runs").Reload()
    context = Context(TBContext(data_provider=MultiplexerDataProvider(multiplexer, "runs")))
    request = (RequestContext(), "")
    experiment = context.experiment_from_metadata(
        *request, True, context.hparams_metadata(*request), None
    )
    names = {info.name for info in experiment.hparam_infos}
    assert {"method", "model.mu", "model.weight", "model.width", "data.batch_size"} <= names
    assert "target/health_accuracy" in {info.name.tag for info in experiment.metric_infos}
