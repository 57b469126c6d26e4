from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import faultshift
from faultshift.core.errors import InputError


@pytest.fixture(scope="module")
def model():
    return faultshift.load(Path(__file__).parents[1] / "formats/1/process.ckpt")


@pytest.fixture
def healthy_table(model):
    rows = np.concatenate(model.profile.baseline_windows).astype(float)
    step = pd.Timedelta(seconds=1 / model.pipeline.rate_hz)
    times = pd.date_range("2024-03-01", periods=len(rows), freq=step, tz="+08:00", name="time")
    return pd.DataFrame(rows, times, model.pipeline.channels)


def test_a_data_frame_is_matched_by_name_and_may_lack_values(model, healthy_table):
    expected = model.diagnose(healthy_table.to_numpy(), rate=model.pipeline.rate_hz)
    table = healthy_table.iloc[:, ::-1].rename(columns=str.upper)
    table.iloc[5, 0] = np.nan
    actual = model.diagnose(table)
    assert (actual.verdict, actual.caveat) == (expected.verdict, "")
    assert actual.confidence == pytest.approx(expected.confidence, abs=0.01)
    with pytest.raises(InputError, match="no rate"):
        model.diagnose(healthy_table.to_numpy())


def test_one_bad_tag_lowers_the_confidence_and_keeps_the_verdict(model, healthy_table):
    expected, name = model.diagnose(healthy_table), healthy_table.columns[0]
    healthy_table.assign(**{name: "Bad"}).to_csv("t.csv")
    actual = model.diagnose("t.csv")
    assert actual.verdict == expected.verdict != "unknown"
    assert actual.confidence <= 0.901 * expected.confidence
    assert name in actual.caveat


def test_a_table_with_mostly_bad_tags_is_rejected(model, healthy_table):
    healthy_table.iloc[:, 1:] = np.nan
    with pytest.raises(InputError, match="no two rows"):
        model.diagnose(healthy_table)


def test_an_alarm_has_the_local_time_of_the_table(model, healthy_table):
    healthy_table.iloc[300:, 0] += 100 * healthy_table.iloc[:, 0].std()
    start = pd.Timestamp(model.diagnose(healthy_table).events[0].start)
    assert start.utcoffset() == pd.Timedelta(hours=8)
    assert healthy_table.index[200] < start < healthy_table.index[400]
