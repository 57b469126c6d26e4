import io
import sys
from pathlib import Path

import pandas as pd
import pytest

from faultshift.cli import main
from faultshift.study.records import RESULT_COLUMNS


def test_later_calls_add_to_the_directory_and_repeat_no_trial(run_study, linear_method):
    network = {
        "config": "conf/cwru_transfer.yaml",
        "variants": {"": {}, "freeze=C1": {"model.freeze": ["C1"]}},
    }
    changes = {
        "methods": {"net": network, "linear": linear_method},
        "figures": ["scores", "confusion", "bispectra"],
    }
    assert run_study("--methods=net", **changes) == 0
    first = pd.read_csv("out/results.csv")
    assert list(first) == RESULT_COLUMNS
    assert len(list(Path("out/runs").glob("cwru_source-*"))) == 1
    assert {path.stem for path in Path("out/figures").iterdir()} == {
        *("scores_blocked", "confusion_health", "confusion_speed", "bispectra")
    }
    changes["figures"] = []
    assert run_study("--methods=linear", "--seeds=2", **changes) == 0
    assert run_study(**changes) == 0
    results = pd.read_csv("out/results.csv")
    assert results.query("method == 'net'").reset_index(drop=True).equals(first)
    assert len(list(Path("out/runs").glob("blocked-*"))) == 4
    assert results.query("method == 'linear' and metric == 'f1/healthy'")["value"].min() > 90
    assert "±" in Path("out/tables.md").read_text("utf-8")
    assert r"macro\_f1" in Path("out/tables.tex").read_text("utf-8")


def test_failed_trial_is_listed_and_the_others_finish(run_study, linear_method, assert_cli_error):
    invalid = {"config": "conf/cwru_source.yaml", "set": {"model.freeze": ["Z"]}}
    status = run_study(methods={"invalid": invalid, "linear": linear_method})
    assert "Cannot freeze" in assert_cli_error(status)
    assert set(pd.read_csv("out/results.csv")["method"]) == {"linear"}
    assert "Cannot freeze" in Path("out/tables.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("options", "changes", "expected"),
    [
        (["--methods=nets"], {}, "Choose from linear"),
        (["--seeds=0"], {}, "at least 1"),
        (["--jobs=0"], {}, "--jobs is 0"),
        (["--seeds=999999999"], {}, "a study holds"),
        ([], {"sedes": 2}, "sedes"),
        ([], {"figures": ["pie"]}, "pie"),
        ([], {"also_score": ["luck"]}, "luck"),
        ([], {"compositions": ["sick"]}, "healthy_only"),
        ([], {"transfers": [{"source": "a", "target": "b", "protocols": ["x"]}]}, "protocol"),
        ([], {"methods": {"m": {}}}, "`config` or `best_of`"),
        ([], {"methods": {"m": {"best_of": ["absent"]}}}, "absent"),
        ([], {"methods": {"m": {"config": "absent.yaml"}}}, "absent.yaml"),
        ([], {"methods": {"m": {"config": "conf/bearing.yaml", "estimator": "svm"}}}, "svm"),
    ],
)
def test_invalid_study_is_rejected_before_any_run(
    run_study, assert_cli_error, options, changes, expected
):
    assert expected in assert_cli_error(run_study(*options, **changes))
    assert not Path("out").exists()


def test_withheld_class_is_scored_as_unknown_and_physics_needs_no_training(run_study):
    overrides = {
        "data.dataset": "simulated",
        "data.speed_task": False,
        "data.windows_per_recording": 12,
        "data.withhold": "outer_race",
    }
    methods = {
        "recommended": {"config": "conf/bearing.yaml"},
        "physics": {"config": "conf/bearing.yaml", "estimator": "physics"},
    }
    assert run_study(methods=methods, set=overrides, also_score=["unknown"]) == 0
    scores = pd.read_csv("out/results.csv").set_index(["method", "metric"])["value"]
    assert scores["recommended", "auroc"] > 95
    assert scores["recommended", "f1/outer_race"] == 0
    assert scores["physics", "f1/inner_race"] > 60


def test_help_and_tables_print_under_cp1252(run_study, monkeypatch):
    stream = io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True)
    monkeypatch.setattr(sys, "stdout", stream)
    with pytest.raises(SystemExit, match="0"):
        main(["study", "--help"])
    assert b"--scheduler" in stream.buffer.getvalue()
    assert rb"\u" not in stream.buffer.getvalue()
    assert run_study(data="März → 轴承") == 0
    assert "Data: März".encode("cp1252") in stream.buffer.getvalue()
    assert "März → 轴承" in Path("out/tables.md").read_text("utf-8")


def test_documented_study_scores_its_compositions_on_a_manifest():
    page = (Path(__file__).parents[2] / "docs/studies.md").read_text("utf-8")
    Path("study.yaml").write_text(page.split("```yaml\n")[1].split("```")[0])
    states = ["--states", "healthy", "inner_race", "outer_race"]
    assert main(["simulate", "bearing", "--out=rig", "--rpm=1800", "--seconds=3", *states]) == 0
    assert main(["study", "study.yaml", "--out=out", "--jobs=1", "--methods=welch_linear"]) == 0
    scores = pd.read_csv("out/results.csv").set_index(["variant", "metric"])["value"]
    assert scores["all", "count/correct"] > scores["healthy_only", "count/correct"] == 3
    assert scores["healthy_only", "count/healthy_files"] == 1
    assert scores["healthy_only", "count/false_fault_files"] == 0
    assert scores["one_fault", "count/faulty_files"] == 1
    assert "Robustness by composition" in Path("out/tables.md").read_text("utf-8")
    assert Path("out/figures/risk_coverage.png").exists()
