import pickle

import numpy as np
import pandas as pd
import pytest

import faultshift
from faultshift.core.errors import FaultshiftError
from faultshift.detectors.residual import ResidualDetector
from faultshift.detectors.spectral import SpectralDetector
from faultshift.inference.anomaly_model import AnomalyModel
from faultshift.inference.monitoring.table_stream import TableStream
from faultshift.inference.monitoring.trend import MAX_BUCKETS, Trend

STATES = np.repeat([0, 2, 0, 1, 0], [300, 200, 300, 200, 300])


@pytest.fixture(scope="module")
def process_model(plant_table):
    history = plant_table(np.zeros(1000, int), level=40).to_numpy()
    return AnomalyModel(ResidualDetector.fit([history], list("xyz"), 0.1, 0.001))


@pytest.fixture(scope="module")
def vibration_model(simulated):
    history = [simulated("healthy", 1, seed)[:, None] for seed in range(12)]
    return AnomalyModel(SpectralDetector.fit(history, ["signal"], 12_000, 0.01))


def damage_table(table):
    """Add short and long gaps, missing cells and a sentinel."""
    table = table.drop(table.index[[50, 51, 290, *range(100, 110), *range(600, 700)]])
    table.iloc[[20, 21, 400], 1] = np.nan
    table.iloc[150, 2] = -9999
    return table


def feed_chunks(model, chunks):
    """Score each chunk with a new monitor that has the previous one's state."""
    outputs, state = [], model.create_monitor().get_state()
    for chunk in chunks:
        monitor = model.create_monitor()
        monitor.set_state(state)
        outputs += monitor.score_input(chunk)
        state = monitor.get_state()
    transitions = [(t.event, t.time, t.onset, t.state) for o in outputs for t in o.transitions]
    return transitions, np.concatenate([output.scores for output in outputs])


def split_randomly(length, count, seed=0):
    edges = [0, *np.sort(np.random.default_rng(seed).integers(0, length, count)), length]
    return list(map(slice, edges, edges[1:], strict=False))


@pytest.mark.parametrize("kind", ["healthy_only", "classifier"])
def test_any_division_of_a_table_gives_the_alarms_of_the_whole(kind, plant_table, request):
    is_classifier = kind == "classifier"
    model = request.getfixturevalue("plant_model" if is_classifier else "process_model")
    model = faultshift.load(model) if is_classifier else model
    table = damage_table(plant_table(STATES, level=40, seed=5))
    expected, expected_scores = feed_chunks(model, [table])
    actual, scores = feed_chunks(model, [table[rows] for rows in split_randomly(len(table), 150)])
    assert [event for event, *_ in expected if event != "changed"] == ["raised", "cleared"] * 2
    assert actual == expected
    np.testing.assert_allclose(scores, expected_scores, atol=1e-4)


def test_a_classifiers_monitor_raises_its_alarms_when_diagnose_does(plant_model, plant_table):
    model, table = faultshift.load(plant_model), plant_table(STATES, level=40, seed=5)
    raised = [item for item in model.create_monitor().update(table) if item.event == "raised"]
    assert [item.time for item in raised] == [e.raised for e in model.diagnose(table).events]
    assert raised[0].contributions[0].name == "x"
    assert raised[0].contributions[0].expected == pytest.approx(40, abs=0.5)


def test_polls_of_a_rolling_buffer_raise_each_alarm_once(process_model, plant_table):
    table = plant_table(STATES, level=40, seed=5)
    polls = [table[max(0, stop - 120) : stop] for stop in range(20, len(table) + 1, 20)]
    assert feed_chunks(process_model, polls)[0] == feed_chunks(process_model, [table])[0]


def test_an_alarm_reports_its_raised_time_and_the_variables_values(process_model, plant_table):
    table = plant_table(STATES, level=40, seed=5).tz_localize("Asia/Shanghai")
    raised = process_model.create_monitor().update(table)[0]
    assert 300 <= raised.row < 305
    assert raised.format_text().startswith(f"{table.index[raised.row]}  alarm raised: anomaly")
    (cause, *_) = raised.contributions
    assert (cause.name, cause.behavior, round(cause.expected)) == ("x", "higher", 40)
    assert cause.observed == table["x"].iloc[raised.row]


def test_rows_of_every_form_give_the_same_scores(process_model, plant_table):
    table = plant_table(STATES[280:320], level=40)
    texts = table.reset_index().astype({"time": str})
    forms = [
        [table[["z", "x", "y"]].rename(columns=str.upper)],
        [texts.assign(remark="none")],
        table.to_numpy(),
        texts.to_dict("records"),
        [row for _, row in table.iterrows()],
    ]
    for chunks in forms:
        scores = feed_chunks(process_model, chunks)[1]
        np.testing.assert_allclose(scores, feed_chunks(process_model, [table])[1], atol=1e-4)


def test_faster_rows_are_decimated_and_slower_rows_are_rejected(process_model, plant_table):
    table = plant_table(STATES, level=40, seed=5)
    fast = table.resample("2s").ffill().shift(-4, "s").iloc[2:]
    assert len(feed_chunks(process_model, [fast])[0]) == 4
    with pytest.raises(FaultshiftError, match="60 s apart, and the model needs one every 10 s"):
        process_model.create_monitor().update(table[::6])


@pytest.mark.parametrize("data", [np.zeros((5, 2)), [["a", "b", "c"]], pd.DataFrame({"x": [1.0]})])
def test_rows_without_the_models_variables_are_rejected(process_model, data):
    with pytest.raises(FaultshiftError, match="y, z"):
        process_model.create_monitor().update(data)


def test_the_state_and_the_trend_do_not_grow(process_model):
    monitor, trend, sizes = process_model.create_monitor(), Trend(), []
    for seed in range(3):
        for output in monitor.score_input(np.random.default_rng(seed).normal(40, 1, (5000, 3))):
            trend.add_output(output)
        sizes.append(len(pickle.dumps(monitor.get_state())))
    assert max(sizes) - min(sizes) < 100
    assert len(trend.columns["count"]) <= MAX_BUCKETS
    assert trend.sample_count == 15_000


@pytest.mark.parametrize(
    ("start", "time_format"),
    [("2024-01-12 23:50", "%m/%d/%Y %H:%M:%S"), ("2024-10-27 01:55", "%Y-%m-%d %H:%M:%S")],
)
def test_text_in_pieces_keeps_its_rows_when_the_clock_is_reread(
    process_model, plant_table, start, time_format
):
    # The first is ambiguous until the 13th. The second is set back an hour at 03:00.
    table = plant_table(np.zeros(480, int), level=40)
    times = pd.date_range(start, periods=len(table), freq="10s", name="time")
    times = times.where(times.hour != 3, times - pd.Timedelta(hours=1))
    lines = table.set_index(times).to_csv(date_format=time_format).encode().splitlines(True)
    monitor, stream, rows = process_model.create_monitor(), TableStream(list("xyz")), []
    for first in range(0, len(lines), 61):
        for block in stream.parse_text(b"".join(lines[first : first + 61])):
            rows += [row for output in monitor.score_block(block, "") for row in output.rows]
    assert rows == list(range(len(table)))


def test_an_unreadable_line_is_skipped_with_a_note(plant_table):
    lines = plant_table(np.zeros(100, int)).to_csv().encode().splitlines(True)
    lines[81] = lines[81].rstrip() + lines[82]  # as two writers leave it
    blocks = list(TableStream(list("xyz")).parse_text(b"".join(lines)))
    rows = np.concatenate([block.row_indices for block in blocks if len(block.values)])
    assert rows.tolist() == [row for row in range(100) if row != 80]
    assert any("Row 80 cannot be read" in note for block in blocks for note in block.notes)


def test_any_division_of_a_signal_gives_the_alarms_of_the_whole(vibration_model, simulated):
    states = ["healthy", "outer_race", "healthy", *["outer_race"] * 3, "healthy"]
    signal = np.concatenate([simulated(state, 1, seed) for seed, state in enumerate(states, 20)])
    expected, _ = feed_chunks(vibration_model, [signal])
    chunks = [signal[samples] for samples in split_randomly(len(signal), 30)]
    assert expected == [("raised", 5, 3, "anomaly"), ("cleared", 6, 6, "healthy")]
    assert feed_chunks(vibration_model, chunks)[0] == expected


def test_snapshots_continue_across_the_blocks_of_a_long_file(vibration_model):
    signal = np.random.default_rng(0).standard_normal(2**20 + 30_000)
    snapshots = [item.signal for item in vibration_model.create_monitor().read_snapshots(signal)]
    assert list(map(len, snapshots)) == [12_000] * 88 + [22_576]
    np.testing.assert_array_equal(np.concatenate(snapshots)[:, 0], signal)


def test_physics_names_the_fault_only_if_the_speed_is_known(vibration_model, simulated):
    signal = simulated("outer_race", 1)
    assert vibration_model.diagnose(signal).verdict == "anomaly"
    assert vibration_model.diagnose(signal, rpm=1800, bearing="6205").verdict == "outer_race"
    assert vibration_model.diagnose(simulated("healthy", 1), rpm=1800).verdict == "healthy"


def test_a_stopped_machine_is_no_fault(vibration_model, process_model, plant_table, simulated):
    for diagnosis in (
        vibration_model.diagnose(0.01 * simulated("healthy", 1)),
        process_model.diagnose(plant_table(np.zeros(100, int)) / 100),
    ):
        assert (diagnosis.verdict, diagnosis.shares) == ("unknown", {"stopped": 1})
        assert "stopped" in diagnosis.reason


def test_a_vibration_classifier_can_be_monitored(bearing_model, simulated):
    monitor = faultshift.load(bearing_model).create_monitor(rpm=1800, bearing="6205")
    states = ["healthy", "inner_race", "healthy"]
    transitions = [item for state in states for item in monitor.update(simulated(state, 2))]
    assert [(item.event, item.state) for item in transitions] == [
        ("raised", "inner_race"),
        ("cleared", "healthy"),
    ]
