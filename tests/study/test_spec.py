from dataclasses import replace
from pathlib import Path

import pytest

from faultshift import conf
from faultshift.cli import main
from faultshift.study.runner import check_study
from faultshift.study.study_file import load_study
from faultshift.study.trial import parse_trial_config

SHIPPED_STUDIES = [
    path
    for path in sorted(conf.find_config("conf/studies/cwru.yaml").resolve().parent.glob("*.yaml"))
    if "kind: monitoring" not in path.read_text("utf-8")
]


def test_study_variants_replace_the_default_variant():
    trials = load_study("conf/studies/cwru_noise.yaml").create_trials()
    assert {trial.variant for trial in trials} == {f"snr={db}" for db in (-15, -8, -4, -1, 4, 10)}


def test_overrides_apply_in_the_documented_order(write_study):
    method = {"config": "c", "own": ["z"], "set": {"d": 3, "e": 3}, "variants": {"v": {"e": 4}}}
    path = write_study(
        set={"a": 0, "b": 0, "z": 0},
        protocols={"p": {"b": 1, "c": 1}},
        transfers=[{"source": "s", "target": "t", "set": {"c": 2, "d": 2}}],
        methods={"m": method},
    )
    (trial,) = load_study(path).create_trials()
    assert [trial.overrides.get(name) for name in "abcdez"] == [0, 1, 2, 3, 4, None]


def test_a_study_file_that_is_not_utf_8_is_rejected(assert_cli_error):
    Path("study.yaml").write_text("name: Prüfstand", "cp1252")
    assert "study.yaml: not a study" in assert_cli_error(main(["study", "study.yaml", "--out=o"]))


def test_no_shift_runs_once_for_each_source(write_study):
    transfers = [
        {"source": "a", "target": "b"},
        {"source": "a", "target": "c"},
        {"source": "b", "target": "a", "compositions": ["one_fault:ball", "no_shift"]},
    ]
    study = load_study(write_study(compositions=["all", "no_shift"], transfers=transfers))
    assert [
        (trial.source + trial.target, trial.overrides["data.composition"])
        for trial in study.create_trials()
    ] == [
        *(("ab", "all"), ("ab", "no_shift"), ("ac", "all")),
        *(("ba", "one_fault:ball"), ("ba", "no_shift")),
    ]


@pytest.mark.parametrize("path", SHIPPED_STUDIES, ids=lambda path: path.stem)
def test_every_method_of_a_shipped_study_parses(path):
    study = load_study(f"conf/studies/{path.name}")
    check_study(study)
    last_trials = {trial.method: trial for trial in study.create_trials(seed_count=1)}
    assert last_trials.keys() == {name for name, spec in study.methods.items() if not spec.best_of}
    for trial in last_trials.values():
        data = parse_trial_config(trial, Path()).datamodule
        assert (data.source, data.target) == (trial.source, trial.target)


def test_trial_uses_a_gpu_only_when_the_study_sets_one():
    trial = load_study("conf/studies/demo_furnace.yaml").create_trials()[0]
    gpu_trial = replace(trial, overrides=trial.overrides | {"trainer.accelerator": "gpu"})
    configs = [parse_trial_config(item, Path()).config for item in (trial, gpu_trial)]
    assert [config.trainer.accelerator for config in configs] == ["cpu", "gpu"]
