"""What a waveform's time column may say of its rate, and what it may not."""

import numpy as np
import pandas as pd
import pytest

from faultshift import read_recording
from faultshift.core.errors import InputError

RATE_HZ = 5120
SIGNAL = np.random.default_rng(0).standard_normal(7680).round(4)
INDICES = np.arange(7680)
SECONDS = INDICES / RATE_HZ


def format_clock(seconds, time_format):
    return (pd.Timestamp("2024-03-14 23:59:59") + pd.to_timedelta(seconds, "s")).strftime(
        time_format
    )


def read_columns(columns, rate=None, rows=slice(None)):
    pd.DataFrame({**columns, "acc": SIGNAL}).iloc[rows].to_csv("a.csv", index=False)
    return read_recording("a.csv", rate)


@pytest.mark.parametrize(
    "columns",
    [
        {"time": SECONDS.round(4)},
        {"Time (s)": SECONDS.round(3)},
        {"t": 36_000 + SECONDS},
        {"Temps (ms)": 1000 * SECONDS},
        {"time_us": (1e6 * SECONDS).astype(int)},
        {"timestamp": 1_710_403_200 + SECONDS},
        {"timestamp": 1_710_403_200 * 10**9 + (1e9 * SECONDS).astype(int)},
        {"logged": format_clock(SECONDS, "%d.%m.%Y %H:%M:%S.%f")},
        {"Date": format_clock(SECONDS, "%Y-%m-%d"), "Time": format_clock(SECONDS, "%H:%M:%S.%f")},
    ],
    ids=lambda columns: next(iter(columns)),
)
def test_a_precise_clock_sets_the_rate(columns):
    recording = read_columns(columns)
    assert (recording.modality, recording.gap_indices) == ("vibration", ())
    assert recording.rate_hz == pytest.approx(RATE_HZ, rel=3e-4)
    np.testing.assert_array_equal(recording.signal[:, 0], SIGNAL)


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"time": format_clock(SECONDS, "%H:%M:%S")}, "too coarse"),
        ({"time": 1_710_403_200 + SECONDS.astype(int)}, "too coarse"),
        ({"Time (s)": INDICES // 32 * 32 / RATE_HZ + INDICES % 32 * 2e-5}, "uneven"),
        ({"Time (s)": INDICES // 1024 * 1024 / RATE_HZ + INDICES % 1024 * 2e-5}, "uneven"),
        ({"time": np.where(INDICES % 64, np.nan, SECONDS)}, "no time for sample 2"),
        ({"time": 1000 * SECONDS}, "states no unit"),
    ],
)
def test_an_unreliable_clock_neither_sets_the_rate_nor_overrules_the_user(columns, cause):
    with pytest.raises(InputError, match=f"{cause}.*--rate"):
        read_columns(columns)
    recording = read_columns(columns, RATE_HZ)
    assert (recording.rate_hz, recording.gap_indices) == (RATE_HZ, ())
    np.testing.assert_array_equal(recording.signal[:, 0], SIGNAL)


def test_only_a_clock_with_a_unit_contradicts_the_user():
    assert "suggests 5120 Hz" in read_columns({"time": SECONDS}, 12_000).notes[0]
    with pytest.raises(InputError, match=r"states 5120 .* 12000"):
        read_columns({"time (s)": SECONDS}, 12_000)


def test_a_pause_is_a_gap_even_in_a_coarse_clock():
    seconds = SECONDS + 600 * (INDICES >= 6000)
    assert read_columns({"time": seconds}).gap_indices == (6000,)
    seconds = 4 * SECONDS + 600 * (INDICES >= 6000)
    assert read_columns({"time": seconds.astype(int)}, RATE_HZ / 4).gap_indices == (6000,)


@pytest.mark.parametrize("lost_count", [1, 2, 3])
def test_frequent_dropouts_are_interpolated(lost_count):
    is_kept = 200 - lost_count > INDICES % 200
    recording = read_columns({"time": SECONDS.round(6)}, rows=is_kept)
    assert (recording.rate_hz, recording.gap_indices) == (RATE_HZ, ())
    np.testing.assert_array_equal(recording.signal[is_kept, 0], SIGNAL[is_kept])


def test_descending_times_are_rejected():
    with pytest.raises(InputError, match="go backward"):
        read_columns({"time": SECONDS[::-1]}, RATE_HZ)


def test_a_clock_in_four_columns_is_no_signal():
    whole_seconds, microseconds = divmod((1e6 * (59.5 + SECONDS)).astype(int), 10**6)
    clock = [INDICES * 0 + 9, 39 + whole_seconds // 60, whole_seconds % 60, microseconds]
    np.savetxt("a.csv", np.column_stack([*clock, SIGNAL, -SIGNAL]), "%g", ",")
    assert read_recording("a.csv", RATE_HZ).channels == ("4", "5")


def test_each_signal_uses_the_time_column_before_it():
    columns = {"time": SECONDS / 2, "fan": SIGNAL, "Time (s)": SECONDS, "acc": SIGNAL}
    rates = [read_recording(pd.DataFrame(columns), channel=name).rate_hz for name in ("fan", "acc")]
    assert rates == [2 * RATE_HZ, RATE_HZ]
