import shutil
from pathlib import Path

import pandas as pd
import pytest

from faultshift import conf
from faultshift.cli import main
from faultshift.study import trial, versions

STORED_STUDY = Path(__file__).parents[1] / "formats/1/unfinished_study"
INDEX = ["method", "seed", "task", "metric"]


@pytest.fixture
def executed_trials(monkeypatch):
    """Replace training with a stub whose score is the number of earlier calls."""
    trials = []

    def run_stub(executed, directory):
        scores = {"health": {"macro_f1": len(trials), "leakage": 0}}
        trials.append(executed)
        return {"scores": scores, "seconds": 1, "folder": "absent"}

    monkeypatch.setattr(trial, "run_trial", run_stub)
    return trials


@pytest.fixture
def local_config():
    """A copy of a shipped config, which takes precedence over the package's."""
    Path("conf").mkdir()
    return Path(shutil.copy(conf.find_config("conf/mmec_cwru.yaml"), "conf"))


def replace_text(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def read_f1_scores():
    return pd.read_csv("out/results.csv").query("metric == 'macro_f1' and task == 'health'")


def resume_stored_study(*options):
    shutil.copytree(STORED_STUDY / "cells", "out/cells")
    return main(["study", str(STORED_STUDY / "study.yaml"), "--out=out", "--jobs=1", *options])


def test_format1_records_are_tabulated_whole_without_a_run(executed_trials):
    assert resume_stored_study("--seeds=1", "--methods=mmec") == 0
    assert not executed_trials
    expected = pd.read_csv(STORED_STUDY / "finished_results.csv").query("seed == 0")
    pd.testing.assert_frame_equal(pd.read_csv("out/results.csv"), expected.reset_index(drop=True))


def test_format1_study_resumes_to_the_scores_of_an_uninterrupted_one():
    assert resume_stored_study("--methods=mmec") == 0
    assert len(list(Path("out/runs").glob("blocked-*"))) == 1
    actual, expected = (
        pd.read_csv(path).query("method == 'mmec'").set_index(INDEX)["value"].sort_index()
        for path in ("out/results.csv", STORED_STUDY / "finished_results.csv")
    )
    pd.testing.assert_series_equal(actual, expected, atol=0.01)


def test_format1_results_of_a_replaced_method_get_their_own_row(executed_trials):
    assert resume_stored_study() == 0
    assert [(item.method, item.seed) for item in executed_trials] == [
        *(("recommended", 0), ("mmec", 1), ("recommended", 1))
    ]
    scores = read_f1_scores()
    assert scores.query("method == 'recommended'")["value"].tolist() == [0, 2]
    earlier = scores[scores["method"].str.startswith("recommended (earlier")]
    assert earlier["value"].tolist() == pytest.approx([97.77], abs=0.01)


def test_format1_study_resumes_after_a_class_has_moved(executed_trials, local_config):
    replace_text(local_config, "faultshift.models.", "moved.")
    assert resume_stored_study("--methods=mmec") == 0
    assert [item.seed for item in executed_trials] == [1]


def test_format1_study_with_other_settings_is_rejected(assert_cli_error):
    shutil.copytree(STORED_STUDY, "out", dirs_exist_ok=True)
    replace_text(Path("out/study.yaml"), "window: 1024", "window: 512")
    assert "other settings" in assert_cli_error(main(["study", "out/study.yaml", "--out=out"]))


def test_other_settings_are_rejected(run_study, executed_trials, assert_cli_error):
    assert run_study() == 0
    status = run_study("--seeds=2", protocols={"blocked": {"data.window": 512}})
    assert "other settings" in assert_cli_error(status)
    assert len(executed_trials) == 1


@pytest.mark.parametrize(
    ("old", "new", "is_same_method"),
    [
        ("trainer:", "# a comment\ntrainer:", True),
        ("faultshift.models.", "moved.", True),
        ("steps_per_epoch: 50", "steps_per_epoch: 51", False),
        (".MMEC", ".DANN", False),
    ],
)
def test_only_a_changed_config_value_separates_results(
    run_study, executed_trials, local_config, old, new, is_same_method
):
    methods = {"m": {"config": "conf/mmec_cwru.yaml"}}
    assert run_study(methods=methods) == 0
    original = local_config.read_text()
    replace_text(local_config, old, new)
    assert run_study("--seeds=2", methods=methods) == 0
    expected = [0, 1] if is_same_method else [1, 2]
    assert read_f1_scores().query("method == 'm'")["value"].tolist() == expected
    assert len(read_f1_scores()) == len(executed_trials)
    local_config.write_text(original)
    assert run_study(methods=methods) == 0
    assert len(executed_trials) == expected[-1] + 1  # the first result is current again


def test_new_method_revision_separates_results(run_study, executed_trials, monkeypatch):
    methods = {"m": {"config": "conf/mmec_cwru.yaml", "set": {"model": "DANN"}}}
    assert run_study(methods=methods) == 0
    monkeypatch.setitem(versions.METHOD_REVISIONS, "DANN", 99)
    assert run_study(methods=methods) == 0
    assert read_f1_scores()["method"].nunique() == 2


def test_results_of_a_removed_transfer_leave_the_mean(run_study, executed_trials):
    assert run_study() == 0
    assert run_study(transfers=[{"source": "large", "target": "small"}]) == 0
    assert read_f1_scores().query("method == 'linear'")["source"].tolist() == ["large"]
