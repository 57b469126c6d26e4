"""What users stored with any release still opens. The fixtures are of simulated machines."""

import json
import shutil
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import faultshift
from faultshift.cli import main
from faultshift.core.intervals import compute_hop_starts
from faultshift.core.recording import Modality, Recording
from faultshift.physics.bearings import parse_bearing

FORMATS = Path(__file__).parent / "formats"
FORMAT_1 = FORMATS / "1"
MODEL_NAMES = ["bearing", "bispectrum", "process", "mmec"]


def load_golden_recording(model):
    golden = np.load(FORMAT_1 / "golden.npz")
    if model.pipeline.modality is Modality.PROCESS:
        signal, settings = golden["table"], {"channels": tuple(model.pipeline.channels)}
    else:
        signal, settings = golden["vibration"], {"rpm": 1800, "bearing": parse_bearing("6205")}
    pipeline = model.pipeline
    return Recording(
        path="",
        signal=signal.astype(float),
        rate_hz=pipeline.rate_hz,
        modality=pipeline.modality,
        **settings,
    )


def assert_same_predictions(actual_directory, expected_directory):
    actual, expected = (
        pd.read_csv(Path(directory, "predictions.csv"))
        for directory in (actual_directory, expected_directory)
    )
    pd.testing.assert_frame_equal(actual, expected, check_exact=False, atol=2e-3)


@pytest.mark.parametrize(
    ("directory", "name"),
    [*product(["1"], MODEL_NAMES), *product(["2/recommended"], ["bearing", "process"])],
)
def test_stored_model_gives_its_golden_probabilities_and_states(directory, name):
    model = faultshift.load(FORMATS / directory / f"{name}.ckpt")
    golden = np.load(FORMATS / directory / "golden.npz")
    recording, window = load_golden_recording(model), model.pipeline.window
    starts = compute_hop_starts(recording.contiguous_intervals, window, window // 2)
    scores = model.predictor.predict_windows(recording, starts)
    np.testing.assert_allclose(scores.probabilities, golden[f"{name}/probabilities"], atol=1e-3)
    np.testing.assert_array_equal(scores.states, golden[f"{name}/states"])


@pytest.mark.parametrize("name", ["process", "mmec"])
def test_format_1_model_gives_its_golden_events(name):
    model = faultshift.load(FORMAT_1 / f"{name}.ckpt")
    expected = json.loads((FORMAT_1 / "golden.json").read_text())[name]
    diagnosis = model.diagnose_recording(load_golden_recording(model))
    assert diagnosis.shares == expected["shares"]
    assert [(e.state, e.raised, list(e.rows), e.variables) for e in diagnosis.events] == [
        (e["state"], e["raised"], e["rows"], e["variables"]) for e in expected["events"]
    ]


def test_format_1_model_gives_its_verdicts(simulated, plant_table):
    for name in ("bearing", "bispectrum"):
        model = faultshift.load(FORMAT_1 / f"{name}.ckpt")
        for state in ("healthy", "outer_race"):
            assert model.diagnose(simulated(state), rate=12_000).verdict == state
    for name in ("process", "mmec"):
        model = faultshift.load(FORMAT_1 / f"{name}.ckpt")
        for state_index, state in ((0, "normal"), (2, "drifted")):
            assert model.diagnose(plant_table([state_index] * 300, 40), rate=0.1).verdict == state


@pytest.mark.parametrize("name", ["bearing", "process", "transfer"])
def test_format_1_config_and_model_repeat_their_predictions(name):
    run = FORMAT_1 / "runs" / name
    assert (
        main(["test", f"--config={run}/config.yaml", f"--ckpt_path={run}/model.ckpt", "--name=r"])
        == 0
    )
    assert_same_predictions("runs/r-0", run)


@pytest.mark.parametrize("name", ["bearing", "process"])
def test_format_1_config_trains_again(name):
    assert main(["fit", f"--config={FORMAT_1}/runs/{name}/config.yaml"]) == 0
    assert faultshift.load(f"runs/{name}-0").classes


def test_format_1_last_checkpoint_resumes_to_the_same_predictions():
    run = FORMAT_1 / "runs" / "mmec"
    assert (
        main(["fit", f"--config={run}/config.yaml", f"--ckpt_path={run}/last.ckpt", "--name=r"])
        == 0
    )
    assert_same_predictions("runs/r-0", run)


@pytest.mark.parametrize("directory", sorted(FORMATS.glob("*/study")), ids=lambda p: p.parent.name)
def test_stored_results_are_tabulated_again_without_a_run(directory):
    shutil.copytree(directory / "cells", "out/cells")
    assert main(["study", str(directory / "study.yaml"), "--out=out"]) == 0
    assert not Path("out/runs").exists()
    assert Path("out/results.csv").read_text() == (directory / "results.csv").read_text()


def test_model_of_a_later_format_asks_for_an_upgrade():
    checkpoint = torch.load(FORMAT_1 / "process.ckpt")
    checkpoint["faultshift"]["format"] = 99
    torch.save(checkpoint, "m.ckpt")
    with pytest.raises(ValueError, match="Upgrade faultshift"):
        faultshift.load("m.ckpt")


def test_format_2_healthy_only_models_give_their_golden_scores():
    directory = FORMATS / "2" / "monitor"
    golden = np.load(directory / "golden.npz")
    for name, data in {"process": directory / "rows.csv", "vibration": golden["signal"]}.items():
        outputs = faultshift.load(directory / f"{name}.ckpt").create_monitor().score_input(data)
        scores = np.concatenate([output.scores for output in outputs])
        np.testing.assert_allclose(scores, golden[f"{name}_scores"], atol=1e-4)


def test_a_stored_monitor_state_continues_within_its_alarm(capsys):
    shutil.copytree(FORMATS / "2" / "monitor", ".", dirs_exist_ok=True)
    argv = ["monitor", "rows.csv", "--model=process.ckpt", "--json"]
    assert main(argv) == main([*argv, "--state=state.json"]) == 0
    raised, cleared, resumed = map(json.loads, capsys.readouterr().out.splitlines())
    assert (raised["event"], resumed) == ("raised", cleared)
