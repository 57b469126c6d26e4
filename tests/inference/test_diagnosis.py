"""``diagnose`` with a model. Stored models stand in wherever the method does not matter."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy
import soundfile
import torch

import faultshift
from faultshift.cli import main

FORMAT_1 = Path(__file__).parents[1] / "formats" / "1"
TIME = np.arange(36_000) / 12_000
NOISE = np.random.default_rng(0).standard_normal(len(TIME))


def diagnose_as_json(capsys, *argv):
    capsys.readouterr()
    status = main(["diagnose", *map(str, argv), "--json"])
    return status, json.loads(capsys.readouterr().out)


@pytest.mark.parametrize("state", ["healthy", "inner_race", "outer_race"])
@pytest.mark.parametrize("rate", [12_000, 44_100])
def test_new_recording_gets_its_class_at_any_rate(bearing_model, simulated, state, rate):
    signal = scipy.signal.resample_poly(simulated(state), rate // 300, 40)
    diagnosis = faultshift.load(bearing_model).diagnose(signal, rate=rate)
    assert (diagnosis.verdict, diagnosis.caveat) == (state, "")
    assert diagnosis.confidence > 0.9


@pytest.mark.parametrize(
    ("signal", "reason"),
    [
        (NOISE, "noise"),
        (np.sin(2 * np.pi * 50 * TIME) + 0.02 * NOISE, "hum"),
        (np.sin(2 * np.pi * 60 * TIME) + np.sin(2 * np.pi * 180 * TIME), "hum"),
        (np.full(len(TIME), 3.3), "dead"),
        (NOISE.cumsum(), "noise"),
        (np.sin(2 * np.pi * 777 * TIME), "unlike"),
    ],
)
def test_signal_without_a_machine_is_unknown(bearing_model, signal, reason):
    diagnosis = faultshift.load(bearing_model).diagnose(signal, rate=12_000)
    assert diagnosis.verdict == "unknown"
    assert reason in diagnosis.reason


def test_unseen_fault_is_unknown(bearing_model, simulated):
    assert (
        faultshift.load(bearing_model).diagnose(simulated("ball"), rate=12_000).verdict == "unknown"
    )


def test_another_machine_gets_a_part_only_with_its_own_rpm_and_bearing(bearing_model, simulated):
    # At 1192 rpm, the inner race's fault frequency equals the outer race's at the model's 1800 rpm.
    signal = simulated("inner_race", rpm=1192, resonances_hz=(5000,))
    diagnosis = faultshift.load(bearing_model).diagnose(signal, rate=12_000)
    assert diagnosis.verdict == "unknown"
    assert "--rpm 1800 and --bearing" in diagnosis.reason
    signal = simulated("outer_race", rpm=1300, resonances_hz=(5000,))
    diagnosis = faultshift.load(bearing_model).diagnose(
        signal, rate=12_000, rpm=1300, bearing="6205"
    )
    assert diagnosis.verdict == "outer_race"


def test_several_processes_give_the_results_of_one_in_order(simulated, capsys, monkeypatch):
    for index, state in enumerate(["outer_race", "healthy", "inner_race"]):
        soundfile.write(f"{index}.wav", simulated(state), 12_000, "FLOAT")
    files = [f"{name}.wav" for name in (0, "absent", 1, 2)]
    argv = [*files, f"--model={FORMAT_1}/bearing.ckpt"]
    expected = diagnose_as_json(capsys, *argv)
    assert [item["verdict"] for item in expected[1][:3]] == ["outer_race", None, "healthy"]
    monkeypatch.setattr("faultshift.cli.diagnose._MIN_FILES_PER_PROCESS", 2)
    assert diagnose_as_json(capsys, *argv) == expected


def test_invalid_file_does_not_prevent_other_verdicts(simulated, capsys):
    model = f"--model={FORMAT_1}/bearing.ckpt"
    Path("in").mkdir()
    for state in ("healthy", "outer_race"):
        soundfile.write(f"in/{state}.wav", simulated(state, 1), 12_000, "FLOAT")
    soundfile.write("in/brief.wav", simulated("healthy")[:900], 12_000)
    soundfile.write("in/slow.wav", simulated("healthy"), 4000)
    Path("in/empty.csv").touch()
    status, results = diagnose_as_json(capsys, "in", "absent.wav", model)
    assert status == 1
    assert [result["verdict"] for result in results] == [
        None,
        None,
        "healthy",
        "outer_race",
        None,
        None,
    ]
    failures = [result for result in results if "error" in result]
    for result, cause in zip(failures, ["too short", "empty", "12000", "No such"], strict=True):
        assert result["error"].startswith(result["file"])
        assert cause in result["error"]
    assert diagnose_as_json(capsys, "in/outer_race.wav", model) == (0, [results[3]])


def test_timeline_has_each_event_with_its_variable_and_no_outlier(plant_model, plant_table, capsys):
    plant = plant_table(np.repeat([0, 2, 0, 2, 0, 1, 0], [300, 35, 300, 200, 300, 200, 300]), 40)
    plant.iloc[100] += 1000
    plant[["z", "x", "y"]].rename(columns=str.upper).assign(other=None).to_csv("t.csv")
    status, (result,) = diagnose_as_json(capsys, "t.csv", "--model", plant_model)
    assert (status, result["verdict"]) == (0, "normal")
    drift, noise = result["events"]
    assert (drift["state"], drift["variables"]) == ("<script>drifted", {"x": "higher"})
    assert (noise["state"], set(noise["variables"].values())) == ("=noisy|_", {"more variable"})
    delay = pd.Timestamp(drift["raised"]) - plant.index[635]
    assert pd.Timedelta("350s") <= delay <= pd.Timedelta("10min")


@pytest.mark.parametrize(
    ("change", "expected"), [(lambda y: y - 12, "lower"), (lambda y: 40.1, "frozen")]
)
def test_new_fault_or_stuck_sensor_is_an_unknown_event(plant_model, plant_table, change, expected):
    plant, model = plant_table([0] * 900, 40), faultshift.load(plant_model)
    plant.iloc[300:600, 1] = change(plant.iloc[300:600, 1])
    (event,) = model.diagnose(plant, rate=0.1).events
    assert (event.state, next(iter(event.variables.items()))) == ("unknown", ("y", expected))
    assert f"y ({expected})" in model.diagnose(plant.iloc[300:600], rate=0.1).reason


def test_chunks_in_several_threads_give_the_result_of_one_chunk(plant_table, monkeypatch):
    model = faultshift.load(FORMAT_1 / "mmec.ckpt")
    table = plant_table([0] * 550 + [2] * 450, 40)
    expected = model.diagnose(table)
    assert expected.events
    monkeypatch.setattr("faultshift.inference.process_model._CHUNK_WINDOW_COUNT", 50)
    thread_count = torch.get_num_threads()
    torch.set_num_threads(3)
    diagnosis, restored_count = model.diagnose(table), torch.get_num_threads()
    torch.set_num_threads(thread_count)
    assert (diagnosis, restored_count) == (expected, 3)


def test_table_that_lacks_a_variable_is_rejected(plant_table, assert_cli_error):
    plant_table([0] * 99).drop(columns="y").to_csv("t.csv")
    message = assert_cli_error(main(["diagnose", "t.csv", f"--model={FORMAT_1}/process.ckpt"]))
    assert "no variable y" in message


def test_first_line_names_a_fault_in_45_percent_of_a_table(plant_table, capsys):
    plant_table([0] * 550 + [2] * 450, 40).to_csv("t.csv")
    assert main(["diagnose", "t.csv", f"--model={FORMAT_1}/mmec.ckpt"]) == 0
    first_line = capsys.readouterr().out.splitlines()[0]
    assert first_line.startswith("t.csv: normal")
    assert "drifted was raised at 2024-03-01 01:3" in first_line


def test_alarm_continues_across_short_gaps(plant_table):
    plant = plant_table([0] * 900 + [2] * 400, 40)
    plant[np.arange(1300) % 50 < 45].to_csv("gaps.csv")
    events = faultshift.load(FORMAT_1 / "mmec.ckpt").diagnose("gaps.csv").events
    assert [event.state for event in events] == ["drifted"]


def test_caveat_gives_the_fraction_of_rows_that_were_not_assessed(plant_table):
    plant = plant_table([0] * 1000, 40)
    plant[(np.arange(1000) < 700) | (np.arange(1000) % 50 < 25)].to_csv("gaps.csv")
    caveat = faultshift.load(FORMAT_1 / "mmec.ckpt").diagnose("gaps.csv").caveat
    assert caveat.startswith("15% of its rows could not be assessed")


def test_caveat_gives_the_times_of_a_fault_in_part_of_a_waveform(bearing_model, simulated):
    signal = np.hstack([simulated("healthy", 4), simulated("outer_race", 2)])
    diagnosis = faultshift.load(bearing_model).diagnose(signal, rate=12_000)
    assert (diagnosis.verdict, diagnosis.caveat) == ("healthy", "it is outer_race from 4 s to 6 s")
