"""Headers, delimiters, footers and encodings of text files."""

from pathlib import Path

import numpy as np
import pytest

from faultshift import read_recording
from faultshift.core.errors import InputError
from faultshift.io.stated_rates import parse_title_rate

RATE_HZ = 5120
SECONDS = np.arange(400) / RATE_HZ
X, Y = np.random.default_rng(0).standard_normal((2, 400)).round(4)


def format_rows(template):
    return "".join(
        template.format(t=t, x=x, y=y) + "\n" for t, x, y in zip(SECONDS, X, Y, strict=True)
    )


def read_text(text, file_encoding="utf-8", **options):
    Path("a.txt").write_text(text, file_encoding, newline="")
    return read_recording("a.txt", **options)


LVM_HEADER = "LabVIEW Measurement\t\nX_Columns\t{}\nTime\t08:00:00\n***End_of_Header***\t\n\t\n"
LVM_SEGMENT = (
    "Channels\t2\t\t\nSamples\t200\t200\t\nY_Unit_Label\tV\tg\t\nX_Dimension\tTime\tTime\t\n"
    "Delta_X\t1.953125E-4\t1.953125E-4\t\n***End_of_Header***\t\t\t\nX_Value\tx\ty\tComment\n"
)


@pytest.mark.parametrize(
    ("header", "template", "footer"),
    [
        ("# x y\n", "{x} {y}", ""),
        ("# x,y\n", "{x:.6e} {y:.6e}", ""),
        ("# x y\n", "{x},{y}", ""),
        ("#\ttime\tx\ty\n", "0\t{t}\t{x}\t{y}", ""),
        ("% time x y\n", "  {t:12.8f} {x:12.4e} {y:12.4e}", ""),
        ("Time [s] x [g] y [g]\n", "{t} {x} {y}", ""),
        ("Time (s)   Accel x   Accel y\n", "{t} {x} {y}", ""),
        ("Time (s) Accel x (g) Accel y (g)\n", "{t} {x} {y}", ""),
        ('"Time s" "Accel x" "Accel y"\n', "{t} {x} {y}", ""),
        ("Machine,Pump 3\nOperator,Kim\ny,x\n", "{y},{x}", "End of data\n"),
        ("Date,Monday\nx,y\n", "{x},{y}", ""),
        ("Legend\tx\ty\t\nOn/Off\tON\tON\t\nV/Unit\t1\t1\t\n\t\nData\t\n", "{x}\t{y}\t", ""),
        ("Channels:,x,y\n", "{x},{y}", ""),
        ("time,x,y\nSensitivity,100,100\nUnit,g,g\n", "{t},{x},{y}", ""),
        ("Gains\n10,10\n1,1\nx,y\nmV,mV\n", "{x},{y}", ""),
        ("Events\nType\tEvent\tTime\n1\tstarted\t0\n2\tstopped\t1.5\n\nx\ty\n", "{x}\t{y}", ""),
        ("".join(f"Setting {n};{n}\n" for n in range(300)) + "x;y\n", "{x};{y}", ""),
        ("time,x,y,comment\n", "{t},{x},{y}", ""),
        ("time,x,y\n", "{t},{x},{y}", "\nMax,0.9,0.8\nMin,-0.7,-0.6\nRMS,0.2,0.2,g,checked\n"),
        ("x,y\n", "{x},{y}", "Summary\nmax,max\n0.9,0.8\n"),
        ("y\n", "{y}", "Max,0.9\n"),
        ("x,y\n", "{x},\t{y}", "0.5"),
        ("x,y\n", "{x:.4f},{y:.4f}", "0.5000,0.1"),
        ("x,y\n", "{x},{y}", "0.5,-"),
        (LVM_HEADER.format("One") + LVM_SEGMENT, "{t:.6f}\t{x}\t{y}", ""),
    ],
    ids=lambda text: repr(text[:20]),
)
def test_names_are_aligned_with_their_columns(header, template, footer):
    recording = read_text(header + format_rows(template) + footer, rate=RATE_HZ, channel="y")
    np.testing.assert_array_equal(recording.signal[:, 0], Y)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("middle", "footer"),
    [("", ""), ("\n", ""), ("# pause\n", ""), ("x;y\n", ""), ("", "Max;0,9\n"), ("", "0,5")],
)
def test_a_file_of_many_blocks_reads_as_a_short_one(middle, footer, newline, monkeypatch):
    monkeypatch.setattr("faultshift.io.text._BLOCK_CHARACTERS", 2000)
    rows = format_rows("{x};{y}").replace(".", ",")
    text = f"Prüfstand\n\nx;y\n{rows}{middle}{rows}{footer}".replace("\n", newline)
    recording = read_text(text, "utf-8-sig", rate=RATE_HZ, channel="y")
    np.testing.assert_array_equal(recording.signal[:, 0], np.tile(Y, 2))


def test_a_last_row_without_a_newline_is_kept():
    text = "x,y\n" + format_rows("{x:.4f},{y:.4f}")
    assert len(read_text(text.rstrip(), rate=RATE_HZ).signal) == len(Y)


@pytest.mark.parametrize("header", ["time,x,y\n", ""])
@pytest.mark.parametrize("time", ["", "about 0.0"])
def test_a_first_row_with_an_invalid_time_is_skipped_with_a_note(header, time):
    recording = read_text(f"{header}{time},0.5,0.7\n" + format_rows("{t},{x},{y}"), rate=RATE_HZ)
    assert len(recording.signal) == len(Y)
    assert f"Left out for no number in column 1: row {1 + bool(header)}." in recording.notes


def test_a_header_with_more_names_than_columns_is_rejected():
    with pytest.raises(InputError, match=r"3 names .* 2 cells"):
        read_text("a,b,c\n" + format_rows("{x},{y}"), rate=RATE_HZ)


def test_text_among_the_samples_is_rejected_by_row_and_value():
    rows = format_rows("{x},{y}")
    with pytest.raises(InputError, match=r"1 samples of y .* row 402 is 'Over'\. Remove"):
        read_text(f"x,y\n{rows}0.5,Over\n{rows}", rate=RATE_HZ)


def test_a_row_with_more_cells_than_names_is_rejected_by_number():
    with pytest.raises(InputError, match="row 402: it has more cells"):
        read_text("x,y\n" + format_rows("{x},{y}") + "1,2,3,4\n" + format_rows("{x},{y}"))


def test_lvm_segments_are_joined_and_need_no_time_column():
    rows = format_rows("\t{x}\t{y}").replace(".", ",").splitlines(keepends=True)
    text = LVM_HEADER.format("No") + "".join([LVM_SEGMENT, *rows[:200], LVM_SEGMENT, *rows[200:]])
    recording = read_text(text)
    assert (recording.rate_hz, recording.units) == (RATE_HZ, ("V", "g"))
    np.testing.assert_array_equal(recording.signal, np.column_stack([X, Y]))
    with pytest.raises(InputError, match="spectrum"):
        read_text(text.replace("Time\tTime", "Frequency\tFrequency"))


@pytest.mark.parametrize("banner", ["", "Logger ready\n", "a,b\n"])
@pytest.mark.parametrize("gain", [1, 100])
def test_two_integer_columns_are_not_one_decimal_number(banner, gain):
    counts = (2048 + gain * np.column_stack([X, Y])).astype(int)
    text = banner + "".join(f"{first},{second}\n" for first, second in counts)
    np.testing.assert_array_equal(read_text(text, rate=RATE_HZ).signal, counts)


@pytest.mark.parametrize(
    "values", [Y, (20 + Y).round(1), (8000 + 9 * Y).round() / 4, 2.5 + Y / 100]
)
def test_one_column_may_have_decimal_commas(values):
    text = "acc\n" + "\n".join(map(str, values)).replace(".", ",")
    np.testing.assert_array_equal(read_text(text, rate=RATE_HZ).signal[:, 0], values)


@pytest.mark.parametrize("delimiter", [",", "\t", "   "])
def test_one_row_for_each_channel_is_transposed(delimiter):
    text = "\n".join(delimiter.join(map(str, row)) for row in (X, Y))
    np.testing.assert_array_equal(read_text(text, rate=RATE_HZ, channel=1).signal[:, 0], Y)
    assert read_text(text, rate=1 / 180).signal.shape == (400, 2)


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("Sample Rate,5.12E+03", 5120),
        ("Sample rate: 5,120 Hz", 5120),
        ("Sample rate: 12 000 Hz", 12_000),
        ("Sample rate: 10.000 Hz", 10_000),
        ("Sample rate: 5120.000000", 5120),
        ("Sample rate: 25,600.00 Hz", 25_600),
        ("Sample rate: 5.120 kHz", 5120),
        ("Sampling frequency;12,8;kHz", 12_800),
        ("Sampling frequency [kHz]\t25.6", 25_600),
        ("Sample rate,500,500,500", 500),
        ('"Sample rate","2.5 MS/s"', 2_500_000),
        ("fs = 12000\nkeyphasor", 12_000),
        ("Sample Interval,1.953125e-04", 5120),
        ("dt: 0.25 ms", 4000),
        ("Sample interval: 10 min", None),
        ("Sample rate: 1 s", None),
        ("Sample rate\n5", None),
    ],
)
def test_a_title_states_the_rate(title, expected):
    assert parse_title_rate(title) == expected


def test_an_oscilloscope_states_its_interval_under_a_surplus_name():
    rows = "".join(f"{index},{y},\n" for index, y in enumerate(Y))
    recording = read_text("X,CH1,Start,Increment,\nSequence,Volt,-0.75,1.953125e-04\n" + rows)
    assert (recording.channels, recording.rate_hz) == (("CH1",), RATE_HZ)


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("Käfig (m/s2)", "cp1252"),
        ("давление подшипника", "cp1251"),
        ("Käfig", "utf-8-sig"),
        ("Käfig", "utf-16"),
        ("acc", "utf-16-le"),
    ],
)
def test_an_encoding_is_detected_and_a_legacy_one_is_reported(name, encoding):
    recording = read_text(f"Zeit;{name}\r\n" + format_rows("{t};{y}\r"), encoding)
    assert recording.channels == (name,)
    assert any("--encoding" in note for note in recording.notes) == encoding.startswith("cp")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_late_accent_is_decoded(encoding):
    text = "time,y,state\n" + format_rows("{t},{y},ok") + "0.0782,1,Käfig\n"
    assert read_text(text, encoding, label_column="state").annotations[-1].label == "Käfig"


def test_a_stated_encoding_is_used_and_never_replaces_bytes():
    text = "time,温度\n" + format_rows("{t},{y}")
    assert read_text(text, "gbk", encoding="gbk").channels == ("温度",)
    with pytest.raises(InputError, match="not in the encoding"):
        read_text(text, "gbk", encoding="utf-8")
    with pytest.raises(InputError, match="'nope' is unknown"):
        read_text(text, encoding="nope")
