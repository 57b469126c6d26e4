import io
import json
import os
import signal
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import faultshift
from faultshift.cli import main
from faultshift.inference.monitoring import file_feed, session
from faultshift.inference.monitoring.state_file import StateFile

STATES = np.repeat([0, 2, 0, 1, 0], [300, 200, 300, 200, 300])


def fit_model(config, root, *options):
    trainer = f"--trainer.default_root_dir={root}"
    return main(["fit", f"--config=conf/{config}.yaml", trainer, *options])


@pytest.fixture(scope="module")
def process_model(plant_table, tmp_path_factory):
    root = tmp_path_factory.mktemp("process")
    plant_table(np.zeros(1000, int), level=40).to_csv(root / "history.csv")
    options = [f"--data.healthy={root}/history.csv", "--model.false_alarm_rate=0.001"]
    assert fit_model("process_anomaly", root, *options) == 0
    return root / "process_anomaly-0"


@pytest.fixture(scope="module")
def vibration_model(simulated, tmp_path_factory):
    root = tmp_path_factory.mktemp("vibration")
    np.save(root / "history.npy", simulated("healthy", 10))
    options = [f"--data.healthy={root}/history.npy", "--data.rate=12000"]
    assert fit_model("bearing_anomaly", root, *options) == 0
    return root / "bearing_anomaly-0"


@pytest.fixture
def live_text(plant_table):
    return plant_table(STATES, level=40, seed=5).to_csv().encode()


@pytest.fixture
def run_monitor(process_model, capsys):
    """Run the command, and return its transitions."""

    def run_command(*arguments, model=process_model):
        capsys.readouterr()
        assert main(["monitor", *arguments, f"--model={model}", "--json"]) == 0
        return parse_transitions(capsys.readouterr().out)

    return run_command


@pytest.fixture
def expected(run_monitor, live_text):
    """The transitions of the whole file, whose scores are left in whole.csv."""
    Path("live.csv").write_bytes(live_text)
    transitions = run_monitor("live.csv", "--scores=whole.csv")
    Path("live.csv").unlink()
    assert [event for event, *_ in transitions] == ["raised", "cleared"] * 2
    return transitions


def parse_transitions(text):
    return [(t["event"], t["time"], t["sequence"]) for t in map(json.loads, text.splitlines())]


def append_bytes(path, content):
    with Path(path).open("ab") as file:
        file.write(content)


def assert_same_scores(path):
    pd.testing.assert_frame_equal(pd.read_csv(path), pd.read_csv("whole.csv"), atol=2e-4)


def wait_until(condition, timeout=60):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_fit_prints_the_expected_rate_and_that_the_history_is_short(plant_table, capsys):
    plant_table(np.zeros(400, int), level=40).assign(valve=1).to_csv("history.csv")
    assert fit_model("process_anomaly", "runs", "--data.healthy=history.csv") == 0
    output = capsys.readouterr().out
    assert "Expected false-alarm rate: up to 1%" in output
    assert "too short to know" in output
    assert "not monitored: valve" in output


def test_a_manifests_healthy_rows_are_the_history(plant_table, assert_cli_error):
    plant_table(STATES, level=40).to_csv("t.csv")
    Path("m.csv").write_text("path,label,start,end\nt.csv,normal,0,2990\nt.csv,leak,3000,4990\n")
    assert fit_model("process_anomaly", "runs", "--data.manifest=m.csv") == 0
    assert faultshift.load("runs/process_anomaly-0").detector.limit.sample_count == 296
    Path("m.csv").write_text("path,label\nt.csv,normal\n")
    message = assert_cli_error(fit_model("process", "runs", "--data.manifest=m.csv"))
    assert "conf/process_anomaly.yaml" in message


def test_commands_that_need_a_network_point_to_the_monitor(process_model, assert_cli_error):
    status = main(["export", str(process_model), "--out=m.onnx"])
    assert "faultshift monitor" in assert_cli_error(status)


def test_the_scores_have_a_line_for_each_row(expected):
    scores = pd.read_csv("whole.csv")
    assert list(scores) == ["file", "row", "time", "score", "alarm", "state"]
    assert scores["row"].tolist() == list(range(len(STATES)))
    assert scores["time"][scores["alarm"].diff().abs() == 1].tolist() == [t[1] for t in expected]
    assert set(zip(scores["alarm"], scores["state"], strict=True)) == {
        (0, "healthy"),
        (1, "anomaly"),
    }


def test_calls_on_a_growing_file_equal_one_call(run_monitor, live_text, expected):
    edges, actual = [0, 5, 11, 40, 23_000, 23_001, 45_678, 70_000, len(live_text)], []
    for piece in map(slice, edges, edges[1:], strict=False):
        append_bytes("live.csv", live_text[piece])
        actual += run_monitor("live.csv", "--state=state.json", "--scores=scores.csv")
    assert actual == expected
    assert run_monitor("live.csv", "--state=state.json", "--scores=scores.csv") == []
    assert_same_scores("scores.csv")


def test_a_directory_of_overlapping_exports_is_read_in_time_order(run_monitor, live_text, expected):
    header, *lines = live_text.splitlines(keepends=True)
    Path("exports").mkdir()
    for name, start in zip("cab", (0, 400, 800), strict=True):
        Path(f"exports/{name}.csv").write_bytes(b"".join([header, *lines[start : start + 500]]))
    assert run_monitor("exports", "--scores=exports/scores.csv") == expected


def test_standard_input_gives_the_alarms_of_the_file(run_monitor, live_text, expected, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(live_text.rstrip())))
    monkeypatch.setattr(session, "BLOCK_BYTES", 9999)
    assert run_monitor("-", "--scores=scores.csv") == expected
    assert len(pd.read_csv("scores.csv")) == len(STATES)


@pytest.mark.parametrize("step", ["write_state", "print_pending_lines"])
@pytest.mark.parametrize("call_number", [3, 4])
def test_a_failure_around_saving_neither_loses_nor_repeats(
    step, call_number, process_model, run_monitor, live_text, expected, monkeypatch, capsys
):
    original, calls = getattr(StateFile, step), iter(range(1, 99))

    def fail_once(*arguments):
        if next(calls) == call_number:
            raise OSError("the disk is full")
        original(*arguments)

    monkeypatch.setattr(StateFile, step, fail_once)
    monkeypatch.setattr(file_feed, "BLOCK_BYTES", 20_000)
    Path("live.csv").write_bytes(live_text)
    options = ["live.csv", "--state=state.json", "--scores=scores.csv"]
    assert main(["monitor", *options, f"--model={process_model}", "--json"]) == 1
    assert parse_transitions(capsys.readouterr().out) + run_monitor(*options) == expected
    assert_same_scores("scores.csv")


def test_a_transition_is_reported_after_a_kill_while_it_is_printed(
    process_model, live_text, expected, monkeypatch, capsys
):
    def copy_state_and_fail(_line):
        Path("killed.json").write_bytes(Path("state.json").read_bytes())
        raise BrokenPipeError

    Path("live.csv").write_bytes(live_text)
    argv = ["monitor", "live.csv", f"--model={process_model}", "--json"]
    with monkeypatch.context() as patch:
        patch.setattr(session, "_print_line", copy_state_and_fail)
        assert main([*argv, "--state=state.json"]) == 1
    capsys.readouterr()
    assert main([*argv, "--state=killed.json"]) == 0
    output = capsys.readouterr()
    assert parse_transitions(output.out) == expected[1:]
    assert parse_transitions(output.err.splitlines()[1]) == expected[:1]
    assert main([*argv, "--state=killed.json"]) == 0
    assert "killed" not in capsys.readouterr().err


def test_alarms_before_unreadable_lines_are_reported_once_those_are_removed(
    process_model, run_monitor, live_text, expected
):
    Path("live.csv").write_bytes(live_text + b"1,2,3,4,5,6,7\n" * 150)
    assert main(["monitor", "live.csv", f"--model={process_model}", "--state=state.json"]) == 1
    Path("live.csv").write_bytes(live_text)
    assert run_monitor("live.csv", "--state=state.json") == expected


def test_follow_survives_being_killed(
    process_model, live_text, expected, start_cli_process, capsys
):
    argv = ["monitor", "live.csv", f"--model={process_model}", "--follow", "--json"]
    argv += ["--state=state.json", "--scores=scores.csv"]
    append_bytes("live.csv", live_text[:30_000])
    first = start_cli_process(argv)
    wait_until(lambda: first.output)
    assert main(argv) == 1
    assert "in use by another monitor" in capsys.readouterr().err
    append_bytes("live.csv", live_text[30_000:50_000])
    first.process.kill()
    assert first.wait() == -signal.SIGKILL
    second = start_cli_process(argv)
    append_bytes("live.csv", live_text[50_000:])
    wait_until(lambda: len((first.output + second.output).splitlines()) >= len(expected))
    second.process.terminate()
    assert second.wait() == 128 + signal.SIGTERM
    assert parse_transitions(first.output + second.output) == expected
    assert_same_scores("scores.csv")


def test_a_snapshot_that_is_still_being_written_is_waited_for(
    vibration_model, run_monitor, simulated
):
    def write_snapshot(hour, fraction, age_seconds):
        path, values = Path(f"in/2024-03-01T{hour:02}00.txt"), simulated("ball", 0.5, hour)
        np.savetxt(path, values[: int(fraction * len(values))])
        os.utime(path, (time.time() - age_seconds,) * 2)

    def run_command():
        return run_monitor("in", "--state=state.json", "--scores=s.csv", model=vibration_model)

    Path("in").mkdir()
    for hour, fraction in enumerate([1, 1, 0.6, 1]):
        write_snapshot(hour, fraction, age_seconds=10)
    assert run_command() == []
    assert len(pd.read_csv("s.csv")) == 2
    write_snapshot(2, 1, age_seconds=5)
    assert run_command() == [("raised", "2024-03-01 02:00:00", 1)]
    os.utime("in/2024-03-01T0000.txt", (time.time() - 3,) * 2)
    assert run_command() == []
    assert pd.read_csv("s.csv")["alarm"].tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("option", ["--state", "--scores", "--report"])
def test_an_output_never_overwrites_another_file(
    option, process_model, live_text, assert_cli_error
):
    Path("live.csv").write_bytes(live_text)
    Path("notes.txt").write_text("keep")
    assert_cli_error(main(["monitor", "live.csv", f"--model={process_model}", option, "notes.txt"]))
    assert Path("notes.txt").read_text() == "keep"


def test_a_corrupt_state_or_another_models_is_rejected(
    run_monitor, process_model, vibration_model, live_text, assert_cli_error
):
    Path("live.csv").write_bytes(live_text)
    run_monitor("live.csv", "--state=state.json")
    argv = ["monitor", "live.csv", "--state=state.json", "--model"]
    assert "another model" in assert_cli_error(main([*argv, str(vibration_model)]))
    Path("state.json").write_text(Path("state.json").read_text().replace('t": 1300', 't": 1200'))
    assert "corrupt" in assert_cli_error(main([*argv, str(process_model)]))


def test_an_unreadable_file_is_reported_and_the_others_are_scored(process_model, live_text, capsys):
    Path("other.csv").write_text("a,b\n1,2\n3,4\n")
    Path("live.csv").write_bytes(live_text)
    assert main(["monitor", "other.csv", "absent.csv", "live.csv", f"--model={process_model}"]) == 1
    output = capsys.readouterr()
    assert output.out.count("alarm raised") == 2
    assert "other.csv: it has no variable x" in output.err
    assert "absent.csv: No such file" in output.err


def test_the_report_covers_earlier_calls_and_escapes_names(run_monitor, live_text):
    for piece in (live_text[:45_000], live_text[45_000:]):
        append_bytes("<b>.csv", piece)
        run_monitor("<b>.csv", "--state=state.json", "--report=trend.html")
    page = Path("trend.html").read_text()
    assert "Of 1,300 rows" in page
    assert page.count("&lt;b&gt;.csv, row") == 2
    assert "x higher" in page
