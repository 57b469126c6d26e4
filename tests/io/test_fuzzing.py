"""Seeded property tests: whatever a file holds, a reader gives a result or a message."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from faultshift import read_recording
from faultshift.core.errors import FaultshiftError
from faultshift.core.recording import Modality
from faultshift.datasets.user_files import load_manifest_recordings
from faultshift.io.manifest import read_manifest
from faultshift.physics.bearings import parse_bearing

SEEDED = settings(
    max_examples=50,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[*HealthCheck],
)
TOKENS = st.sampled_from(
    [*',;\t|"\n\r .-:#\0é', "1e999", "nan", "Bad", "0", "1,5", "99999999999999999999", "time",
     "date", "2024-01-31", "31/12/99", "25:61", "0001-01-01", "+02:00", "True", "fs=0", "\n\n"]
)  # fmt: skip
EDITS = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 40), TOKENS), max_size=6)
TABLE = "time,a,b\n" + "".join(f"2024-01-31 08:{n:02},{n % 7}.5,{n % 3}\n" for n in range(12))
LONG_TABLE = "tag,time,value,quality\n" + "".join(
    f"{'ab'[n % 2]},2024-01-31 08:{n // 2:02}+02:00,{n % 7}.5,Good\n" for n in range(12)
)
SIGNAL = "t,x\n" + "".join(f"{n / 1000},{n % 7}.5\n" for n in range(70))
MANIFEST = (
    "path,domain,label,rpm,start,end\nt.csv,a,ok,1797,0,120\nt.csv,a,bad,1797,2024-01-31 08:05,\n"
)


def apply_edits(text, edits):
    for position, length, token in edits:
        index = int(position**2 * len(text))
        text = text[:index] + token + text[index + length % 13 * (length % 2) :]
    return text


@pytest.mark.parametrize(
    ("text", "read"),
    [
        (TABLE, read_recording),
        (LONG_TABLE, read_recording),
        (SIGNAL, partial(read_recording, modality="process")),
        (SIGNAL, read_recording),
        (MANIFEST, lambda path: load_manifest_recordings(path, ["a"], Modality.PROCESS)[0][0]),
    ],
    ids=["table", "long", "seconds", "signal", "manifest"],
)
@SEEDED
@given(edits=EDITS)
def test_a_corrupt_table_gives_finite_numbers_or_a_message_that_names_it(text, read, edits):
    Path("t.csv").write_text(TABLE)
    Path("f.csv").write_text(apply_edits(text, edits), "utf-8")
    try:
        result = read(Path("f.csv")).signal
    except FaultshiftError as error:
        result = str(error)
    if isinstance(result, str):
        assert "f.csv" in result
        assert "not a complete table" not in result  # which would hide an exception of our own
    else:
        assert np.isfinite(result).all()


@SEEDED
@given(
    ball_count=st.integers(3, 40),
    ball=st.floats(1, 9),
    suffix=st.sampled_from(["", ",angle=15", ",angle=" + "9" * 400, "9" * 400]),
)
def test_bearing_text_gives_the_textbook_orders_or_a_message(ball_count, ball, suffix):
    text = f"balls={ball_count},ball={ball:.3f},pitch=200{suffix}"
    if suffix not in ("", ",angle=15"):
        with pytest.raises(FaultshiftError):
            parse_bearing(text)
        return
    ratio = round(ball, 3) / 200 * np.cos(np.radians(15 if suffix else 0))
    orders = parse_bearing(text).orders
    assert orders["outer_race"] == pytest.approx(ball_count / 2 * (1 - ratio))
    assert orders["inner_race"] == pytest.approx(ball_count / 2 * (1 + ratio))


@SEEDED
@given(
    labels=st.lists(
        st.text('ab ,;"=é|', min_size=1).map(str.split).map(" ".join).filter(bool), min_size=1
    ),
    delimiter=st.sampled_from(",;\t"),
    order=st.permutations(["path", "domain", "label", "rpm"]),
    encoding=st.sampled_from(["utf-8-sig", "utf-16"]),
)
def test_a_manifest_survives_a_round_trip(labels, delimiter, order, encoding):
    table = pd.DataFrame({"path": "d\\x.wav", "domain": "007", "label": labels, "rpm": 1797.5})
    decimal = "," if delimiter == ";" else "."
    table[order].rename(columns=str.title).to_csv(
        "m.csv", sep=delimiter, decimal=decimal, index=False, encoding=encoding, quoting=1
    )
    actual = [(row.path, row.domain, row.label, row.rpm) for row in read_manifest(Path("m.csv"))]
    assert actual == [("d/x.wav", "007", label, 1797.5) for label in labels]
