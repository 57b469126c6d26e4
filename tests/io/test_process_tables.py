"""Historians' tables: times, layouts, missing values and labels."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from nptdms import ChannelObject, TdmsWriter
from scipy.io import savemat

from faultshift import read_recording
from faultshift.core.errors import InputError
from faultshift.core.hashing import compute_hash
from faultshift.io.process_rows import read_process_rows

TIMES = pd.date_range("2024-02-01 22:00", periods=200, freq="min", name="time")
VALUES = np.random.default_rng(0).normal([120, 6], [3, 0.2], (200, 2)).round(2)
TABLE = pd.DataFrame(VALUES, TIMES, ["Flow", "Top pressure"])
ELAPSED_SECONDS = 60 * np.arange(200)
UNIX_SECONDS = 1_706_824_800 + ELAPSED_SECONDS


def read_frame(frame, csv_options=None, **options):
    frame.to_csv("t.csv", **(csv_options or {}))
    return read_recording("t.csv", **options)


def read_with_times(columns):
    return read_frame(
        pd.DataFrame(columns).assign(**TABLE.reset_index(drop=True)), {"index": False}
    )


def assert_is_table(recording, expected=TABLE):
    assert (recording.modality, recording.channels) == ("process", tuple(expected))
    assert (recording.rate_hz, recording.gap_indices) == (pytest.approx(1 / 60), ())
    np.testing.assert_array_equal(recording.signal, expected)


@pytest.mark.parametrize(
    "text",
    [
        TABLE.to_csv(sep=";", decimal=",", date_format="%d.%m.%Y %H:%M"),
        TABLE.to_csv(sep="\t", date_format="%d/%m/%y %H:%M"),
        TABLE.to_csv(date_format="%m/%d/%Y %I:%M %p", lineterminator="\r\n"),
        TABLE.to_csv(sep=" "),
        TABLE.iloc[::-1].to_csv(),
        TABLE.assign(label=1, note="fine").to_csv(),
        TABLE.reset_index().to_csv(),
        TABLE.assign(sample=range(200)).to_csv(),
        TABLE.rename_axis(None).to_csv(),
        TABLE.map("{} bar".format).to_csv(),
        "Furnace 3 export,,\nCreated,2024-03-01 08:00,\n\n"
        + TABLE.to_csv().replace("\n", "\n,,\n"),
        TABLE.to_csv().replace("pressure\n", "pressure\n,m3/h,kPa\n") + "Total,24000,1200\n",
        TABLE[:100].to_csv() + TABLE[40:].to_csv(),
    ],
    ids=range(13),
)
def test_a_reformatted_table_reads_as_the_original(text):
    Path("t.csv").write_text(text, "utf-8", newline="")
    recording = read_recording("t.csv")
    assert_is_table(recording)
    np.testing.assert_array_equal(recording.timestamps, TIMES)


def test_the_hash_ignores_the_order_and_case_of_columns():
    recording = read_frame(TABLE.iloc[:, ::-1].rename(columns={"Flow": "flow"}))
    assert recording.channels == ("Top pressure", "flow")
    assert recording.content_hash == compute_hash(VALUES)


@pytest.mark.parametrize(
    "columns",
    [
        {"time": UNIX_SECONDS},
        {"t_stamp": UNIX_SECONDS * 10**3},
        {"logged": UNIX_SECONDS * 10**6},
        {"time": UNIX_SECONDS * 10**9},
        {"time": (719_529 + UNIX_SECONDS / 86_400).round(8)},
        {"date": (25_569 + UNIX_SECONDS / 86_400).round(6)},
        {"time": TIMES.strftime("%Y%m%d%H%M%S")},
        {"logged": TIMES.strftime("%Y%m%d%H%M%S")},
        {"time": TIMES.strftime("%Y%m%d%H%M")},
        {"time": TIMES.strftime("%Y%m%dT%H%M%S")},
        {"when": TIMES.strftime("%Y年%m月%d日 %H:%M:%S")},
        {"when": TIMES.strftime("%a %b %d %H:%M:%S PST %Y")},
        {"when": TIMES.strftime("%d-%b-%y %H:%M:%S")},
        {"when": TIMES.strftime("%Y-%m-%d %H:%M:%S,000")},
        {"_start": TIMES[0], "_stop": TIMES[-1], "_time": TIMES},
        {"Datum": TIMES.strftime("%d.%m.%Y"), "Uhrzeit": TIMES.strftime("%H:%M")},
        {"Date": TIMES.strftime("%Y%m%d"), "Time": TIMES.strftime("%I:%M:%S %p")},
        {"Date": TIMES.strftime("%Y%m%d"), "Time": TIMES.strftime("%H%M%S")},
        {part.title(): getattr(TIMES, part) for part in ("year", "month", "day", "hour", "minute")},
        {"Year": TIMES.year, "DOY": TIMES.day_of_year, "HHMM": TIMES.strftime("%H%M")},
    ],
    ids=lambda columns: str(np.ravel([*columns.values()][-1])[0]),
)
def test_dates_are_read_in_every_usual_form(columns):
    recording = read_with_times(columns)
    assert_is_table(recording)
    np.testing.assert_array_equal(recording.timestamps, TIMES)


@pytest.mark.parametrize(
    "columns",
    [
        {"t": ELAPSED_SECONDS},
        {"Time (min)": range(200)},
        {"time": 40_000 + ELAPSED_SECONDS},
        {"time": TIMES.strftime("%H:%M")},
        {"time": TIMES.strftime("%I:%M:%S %p")},
        {"time": [f"{22 + minute // 60}:{minute % 60:02}:00" for minute in range(200)]},
        {"elapsed": TIMES - pd.Timestamp("2024-02-01")},
        {"elapsed": [(time - TIMES[0]).isoformat() for time in TIMES]},
    ],
    ids=range(8),
)
def test_durations_and_times_of_day_give_seconds(columns):
    recording = read_with_times(columns)
    assert_is_table(recording)
    np.testing.assert_array_equal(recording.seconds, ELAPSED_SECONDS)


def test_invalid_parts_of_a_date_are_rejected_by_row():
    with pytest.raises(InputError, match=r"row 3: .* is not a date"):
        read_with_times({"Year": [2024, 2] * 100, "DOY": 32, "HHMM": TIMES.strftime("%H%M")})


def test_an_invalid_time_is_rejected_by_row_and_value():
    times = TIMES.astype(str).tolist()
    with pytest.raises(InputError, match=r"row 9: '2024-02-31 22:07:00'.*Write"):
        read_with_times({"time": [*times[:7], "2024-02-31 22:07:00", *times[8:]]})


@pytest.mark.parametrize(
    "temperatures", [VALUES[:, 0], VALUES[:, 0].round(), np.sort(VALUES[:, 0])]
)
def test_a_column_named_t_is_no_clock_unless_it_behaves_as_one(temperatures):
    frame = pd.DataFrame({"T": temperatures, "P": VALUES[:, 1]})
    assert_is_table(read_frame(frame, {"index": False}, rate=1 / 60), frame)


def test_the_rate_gives_the_unit_of_unlabelled_times_but_never_overrules_dates():
    recording = read_frame(TABLE.set_axis(pd.RangeIndex(200, name="time")), rate=1 / 60)
    np.testing.assert_allclose(recording.seconds, ELAPSED_SECONDS)
    with pytest.raises(InputError, match="Correct the `rate`"):
        read_frame(TABLE, rate=1)


@pytest.mark.parametrize("name", ["t.csv", "t.parquet", None])
def test_a_time_zone_is_kept_across_a_change_of_offset(name):
    table = TABLE.set_axis(pd.date_range("2024-10-27", periods=200, freq="min", tz="Europe/Berlin"))
    table.to_csv("t.csv")
    table.to_parquet("t.parquet")
    recording = read_recording(name or table)
    assert_is_table(recording)
    expected = ["2024-10-27 00:00:00+02:00", "2024-10-27 02:19:00+01:00"]
    assert recording.format_times(np.array([0, -1])) == expected


def test_the_end_of_daylight_saving_time_loses_no_rows():
    times = pd.date_range("2024-10-27", periods=200, freq="min", tz="Europe/Berlin", name="time")
    assert_is_table(read_frame(TABLE.set_axis(times.tz_localize(None))))


def write_tdms(path):
    with TdmsWriter(path) as writer:
        columns = TABLE.reset_index().items()
        writer.write_segment(
            [ChannelObject("log", name, item.to_numpy()) for name, item in columns]
        )


def write_durations(path):
    with pd.ExcelWriter(path) as writer:
        TABLE.to_excel(writer)
        for minute, (cell, *_) in enumerate(writer.sheets["Sheet1"].iter_rows(min_row=2)):
            cell.value, cell.number_format = (1400 + minute) / 1440, "[h]:mm:ss"


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("t.xlsx", TABLE.to_excel),
        ("t.xlsx", write_durations),
        ("t.parquet", TABLE.reset_index().set_axis(np.arange(200) ** 2).to_parquet),
        ("t.npz", lambda path: np.savez(path, logged=TIMES.to_numpy(), **TABLE)),
        ("t.npz", lambda path: np.savez(path, dt=60, **TABLE)),
        ("t.mat", lambda path: savemat(path, {"time": 719_529 + UNIX_SECONDS / 86_400, **TABLE})),
        ("t.tdms", write_tdms),
    ],
)
def test_a_process_table_is_the_same_in_every_format(name, write):
    write(name)
    assert_is_table(read_recording(name))


def test_two_sheets_of_data_are_rejected():
    with pd.ExcelWriter("t.xlsx") as writer:
        for month in ("oct", "nov"):
            TABLE[:20].to_excel(writer, sheet_name=month)
    with pytest.raises(InputError, match="oct and nov"):
        read_recording("t.xlsx")


def test_names_that_differ_only_in_case_are_rejected():
    with pytest.raises(InputError, match="'P' and 'p'"):
        read_recording(TABLE.set_axis(["P", "p"], axis=1))


LONG_TABLE = TABLE.melt(var_name="tag", ignore_index=False).reset_index()
STAGGER = pd.to_timedelta(np.repeat([0, 40], 200) + np.tile([0, -0.4, 0.3, 0.1], 100), "s")


@pytest.mark.parametrize(
    "frame",
    [
        LONG_TABLE,
        LONG_TABLE[["value", "tag", "time"]].sort_values("time", kind="stable"),
        LONG_TABLE.set_axis(["Zeit", "Messstelle", "Messwert"], axis=1),
        LONG_TABLE.assign(time=LONG_TABLE["time"] + STAGGER, unit="bar", quality=192),
        LONG_TABLE.assign(
            time=np.tile(UNIX_SECONDS, 2), plant="North", description=LONG_TABLE["tag"] + "!"
        ),
    ],
    ids=range(5),
)
def test_a_long_table_is_pivoted(frame):
    recording = read_frame(frame, {"index": False})
    assert_is_table(recording)
    np.testing.assert_array_equal(recording.timestamps, TIMES)


def test_tags_of_a_long_table_that_are_all_logged_on_change_are_held():
    is_logged = np.random.default_rng(0).random((200, 2)) < [0.7, 0.2]
    is_logged[[0, -1]], is_logged[50:70] = True, False
    long_table = LONG_TABLE[is_logged.T.ravel()]
    assert_is_table(read_frame(long_table, {"index": False}), TABLE.where(is_logged).ffill())


@pytest.mark.parametrize("row_count", [60, 200])
def test_a_long_table_that_starts_again_for_each_tag_is_no_change_of_the_clock(row_count):
    times = pd.date_range("2024-10-27", periods=200, freq="min", tz="Europe/Berlin", name="time")
    table = TABLE.set_axis(times.tz_localize(None))[:row_count]
    assert_is_table(read_frame(table.melt(var_name="tag", ignore_index=False)), table)


def test_several_machines_in_one_table_are_rejected():
    frame = pd.concat([TABLE.assign(machine="A"), TABLE.shift(30, "s").assign(machine="B")])
    with pytest.raises(InputError, match="'machine' divides its rows"):
        read_frame(frame)


def test_a_time_column_for_each_tag_must_agree():
    columns = {"a time": TIMES, "a": VALUES[:, 0], "b time": TIMES, "b": VALUES[:, 1]}
    assert read_recording(pd.DataFrame(columns)).channels == ("a", "b")
    with pytest.raises(InputError, match="its own time column"):
        read_recording(pd.DataFrame(columns | {"b time": TIMES.shift(100)}))


def test_a_tag_that_is_logged_on_change_is_held_but_not_through_a_bad_entry():
    table = TABLE.assign(Setpoint=TABLE["Flow"][::10])
    assert_is_table(read_frame(table), table.ffill())
    table.iloc[100, 2] = -9999
    assert read_frame(table).gap_indices == (100,)


IS_BAD = np.arange(200) % 50 == 7
FILLED = TABLE.assign(Flow=TABLE["Flow"].mask(IS_BAD).ffill())


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("Flow quality", 192, 0),
        ("Flow.Quality", 192, 24),
        ("Flow_Q", "Good", "Bad_CommFailure"),
        ("Flow status", "Good", "Uncertain"),
        ("FlowQuality", 0, 1),
        ("Flow valid", True, False),
        ("Flow StatusCode", 0, 0x80000000),
    ],
)
def test_a_value_of_bad_quality_is_missing(name, good, bad):
    table = TABLE.assign(Flow=TABLE["Flow"].mask(IS_BAD, 0), **{name: np.where(IS_BAD, bad, good)})
    assert_is_table(read_frame(table), FILLED)
    assert_is_table(read_frame(table, channel="flow,top pressure"), FILLED)


def test_a_repeated_quality_column_covers_the_variable_before_it():
    table = TABLE.assign(Flow=TABLE["Flow"].mask(IS_BAD, 0), Quality="Good")
    table.insert(1, "Quality", np.where(IS_BAD, "Bad", "Good"), allow_duplicates=True)
    assert_is_table(read_frame(table), FILLED)


@pytest.mark.parametrize("code", [-999, -9999, 32767, -32768, 65535, 9.9e37, "Bad", "I/O Timeout"])
def test_a_sentinel_is_missing(code):
    assert_is_table(
        read_frame(TABLE.assign(Flow=TABLE["Flow"].astype(object).mask(IS_BAD, code))), FILLED
    )


def test_a_sentinel_value_among_similar_readings_is_kept():
    table = TABLE.assign(Flow=(-999 + 100 * (TABLE["Flow"] - TABLE["Flow"].iloc[0])).round())
    assert_is_table(read_frame(table), table)


def test_mixed_units_in_cells_are_rejected():
    with pytest.raises(InputError, match="'Power' mixes the units W and kW"):
        read_frame(TABLE.assign(Power=np.where(IS_BAD, "1.2 kW", "900 W")))


def test_a_short_run_of_missing_values_is_filled_and_a_long_one_is_a_gap():
    table = TABLE.drop(TIMES[[50, 60, 61, 62, 63]])
    table.iloc[1, 0] = table.iloc[4:9, 1] = np.nan
    recording = read_recording(table)
    rows = [0, 0, 2, 3, *range(9, 50), 49, *range(51, 60), *range(64, 200)]
    np.testing.assert_array_equal(recording.signal[:, 0], VALUES[rows, 0])
    assert recording.gap_indices == (4, 55)


def test_each_preprocessing_step_is_in_the_notes():
    table = TABLE.astype(object)
    table.iloc[5, 0], table.iloc[20:30, 1], table.iloc[100:170, 0] = "Bad", None, 1.5
    notes = " ".join(read_frame(pd.concat([table[::-1], table[:2]])).notes)
    for expected in ("sorted", "2 rows with a repeat", "1 cells", "10 rows", "1 gaps", "(70 rows)"):
        assert expected in notes


def test_an_unusable_variable_can_be_kept_as_nan():
    table = TABLE.assign(Flow=TABLE["Flow"].where(np.arange(200) < 80, -9999))
    recording = read_recording(table, channel=list(TABLE), keep_unusable=True)
    assert (recording.unusable_channels, recording.missing_fraction) == (("Flow",), 0)
    assert np.isnan(recording.signal).sum(axis=0).tolist() == [120, 0]


def test_label_columns_are_left_out_unless_named_and_real_tags_stay():
    flags = (np.arange(200) > 120).astype(float)
    labels = ["anomaly", "changepoint", "faultNumber", "Fault code", "Normal/Attack", "is_anomaly"]
    tags = dict.fromkeys(["Fan Status", "Valve State", "Mode"], flags)
    tags |= dict.fromkeys(["Steam quality", "Fault current"], VALUES[:, 1])
    table = TABLE.assign(**tags, **dict.fromkeys(labels, flags))
    recording = read_frame(table)
    assert recording.channels == (*TABLE, *tags)
    assert f"Left out as labels: {', '.join(labels)}." in recording.notes
    assert read_frame(table, channel="flow;anomaly").channels == ("Flow", "anomaly")


def test_one_row_can_be_parsed_by_itself():
    rows = read_process_rows(
        b"Plant 3\ntime;Flow;P\n2024-02-01 22:00+02:00;Bad;1,5\n", ["p", "flow"]
    )
    assert rows.values.to_numpy().tolist() == [[1.5, np.inf]]
    assert (rows.times["seconds"].tolist(), rows.header_line_count) == ([1_706_817_600], 2)
