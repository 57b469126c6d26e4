from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from faultshift.cli import main
from faultshift.datasets.monitoring import MONITORING_DATASETS, MonitoringTask, Run
from faultshift.study.monitoring import load_monitoring_study
from faultshift.study.monitoring_methods import MONITORING_METHODS


@pytest.fixture
def run_study(monkeypatch):
    """Run a study on three variables, one of which steps by ten standard deviations."""
    rows, is_faulty = np.random.default_rng(0).normal(50, 1, (700, 3)), np.arange(400) >= 200
    rows[500:] += [10, 0, 0]
    task = MonitoringTask([rows[:300]], [Run(rows[300:], is_faulty)], ("x", "y", "z"), 1)
    monkeypatch.setitem(MONITORING_DATASETS, "step", lambda: [task])

    def run_command(*options, dataset="step", name="s"):
        fields = f"datasets: {{{dataset}: a step}}, methods: [{', '.join(MONITORING_METHODS)}]"
        Path("s.yaml").write_text(f"{{kind: monitoring, name: {name}, {fields}}}")
        return main(["study", "s.yaml", "--out=out", "--jobs=1", *options])

    return run_command


def test_a_second_call_adds_methods_and_keeps_the_finished_ones(run_study):
    assert run_study("--methods=recommended,pca") == 0
    first = pd.read_csv("out/results.csv")
    assert run_study("--methods=pca,autoencoder,rms_limit") == 0
    results = pd.read_csv("out/results.csv")
    assert set(first["seconds"]) < set(results["seconds"])
    scores = results.pivot_table("value", "method", "metric")
    assert len(scores) == 4
    assert (scores["detection_rate"] > 95).all()
    assert (scores["false_alarm_rate"] < 4).all()
    assert "| recommended" in Path("out/tables.md").read_text()


def test_an_unknown_data_set_or_another_studys_directory_is_rejected(run_study, assert_cli_error):
    assert "Choose from skab" in assert_cli_error(run_study(dataset="skap"))
    assert run_study("--methods=pca") == 0
    assert "another study" in assert_cli_error(run_study("--methods=pca", name="other"))


@pytest.mark.parametrize("name", ["monitoring_process", "monitoring_bearing"])
def test_a_shipped_study_has_every_baseline_and_known_data_sets(name):
    study = load_monitoring_study(f"conf/studies/{name}.yaml")
    assert study.methods == list(MONITORING_METHODS)
    assert study.datasets.keys() <= MONITORING_DATASETS.keys()
