from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from faultshift.core.errors import FaultshiftError
from faultshift.core.recording import Modality
from faultshift.datasets.user_files import load_manifest_recordings
from faultshift.physics.bearings import CATALOG, BearingGeometry

TIMES = pd.date_range("2024-02-01 23:00", periods=12, freq="10min", name="time")
TABLE = pd.DataFrame({"Top pressure": 1500.5 - np.arange(12), "flow": np.arange(12) + 0.25}, TIMES)
SIGNAL = np.random.default_rng(0).standard_normal(1000)


def load_recordings(manifest_text, table=TABLE, modality=Modality.PROCESS):
    table.to_csv("t.csv")
    Path("m.csv").write_text(manifest_text, "utf-8")
    return load_manifest_recordings(Path("m.csv"), None, modality)[0]


def load_annotations(manifest_text, table=TABLE):
    (recording,) = load_recordings(manifest_text, table)
    return [annotation[:3] for annotation in recording.annotations]


def test_variables_are_in_the_order_of_their_names_and_a_domain_is_optional():
    (recording,) = load_recordings("path\nt.csv")
    assert (recording.channels, recording.domain) == (("flow", "Top pressure"), "all")
    np.testing.assert_array_equal(recording.signal, TABLE.iloc[:, ::-1])


@pytest.mark.parametrize(
    ("end", "start"),
    [
        ("2024-02-01 23:40", "2024-02-01 23:50"),
        ("2024-02-01 23:50", "2024-02-01 23:50"),
        ("01/02/2024 23:40", "01/02/2024 23:50"),
        ("3000", "3000"),
        ("45323.9861111111", "45323.9930555556"),
    ],
)
def test_segments_of_one_file_make_one_recording(end, start):
    text = f"Path,Domain,Label,start,end\nt.csv,a,Fine,,{end}\nt.csv,A, fine ,{start},"
    assert load_annotations(text) == [(0, 5, "Fine"), (5, 12, "Fine")]


@pytest.mark.parametrize(
    "start", ["2024-02-01 23:50", "2024-02-01T21:50Z", "2024-02-01 16:50-05:00"]
)
def test_a_time_with_no_offset_is_in_the_zone_of_the_table(start):
    table = TABLE.tz_localize("+02:00")
    assert load_annotations(f"path,label,start\nt.csv,leak,{start}", table) == [(5, 12, "leak")]


def test_events_override_a_row_for_the_whole_file():
    text = "path,label,start,end,role\nt.csv,leak,1800,2400\nt.csv,ok\nt.csv,ok,,0,reference"
    assert load_annotations(text) == [(0, 1, "ok"), (1, 3, "ok"), (3, 5, "leak"), (5, 12, "ok")]


@pytest.mark.parametrize(
    ("name", "values", "row_label", "expected"),
    [
        ("Zustand", ["gut", "Käfig", None], "", ["gut", "Käfig", None]),
        ("faultNumber", [0, 7, 1], "", ["normal", "7", "1"]),
        ("anomaly", [0.0, 1.0, 0.0], "leak", ["normal", "leak", "normal"]),
    ],
)
def test_labels_come_from_a_label_column(name, values, row_label, expected):
    table = TABLE.assign(**{name: np.repeat(values, 4)})
    (recording,) = load_recordings(
        f"path,label,label_column\nt.csv,{row_label},{name.upper()}", table
    )
    assert recording.channels == ("flow", "Top pressure")
    assert recording.get_labels(np.arange(12)) == np.repeat(expected, 4).tolist()


def test_a_variable_that_mirrors_the_labels_is_left_out_unless_named(caplog):
    table = TABLE.assign(Code=np.repeat([5, 9], 6), **{"Fan Status": [0, 1] * 6})
    text = "path,label,start,end,channel\nt.csv,ok,,3000,{0}\nt.csv,leak,3600,,{0}"
    assert load_recordings(text.format(""), table)[0].channels == (
        "Fan Status",
        "flow",
        "Top pressure",
    )
    assert "mirror the labels: Code" in caplog.text
    assert load_recordings(text.format("flow;code"), table)[0].channels == ("Code", "flow")


def test_the_labels_of_the_target_never_select_variables():
    TABLE.assign(Code=np.repeat([5, 9], 6)).to_csv("t.csv")
    rows = "t.csv,old,ok,,\nt.csv,new,ok,,3000\nt.csv,new,leak,3600,"
    Path("m.csv").write_text(f"path,domain,label,start,end\n{rows}")
    domains = load_manifest_recordings(Path("m.csv"), ["old", "new"], Modality.PROCESS)
    assert [recording.channels[0] for (recording,) in domains] == ["Code", "Code"]


def test_the_encoding_column_decodes_a_file():
    TABLE.rename(columns={"flow": "przepływ"}).to_csv("p.csv", encoding="cp1250")
    assert load_recordings("path,encoding\np.csv,cp1250")[0].channels[0] == "przepływ"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("path\nabsent.csv", "row 2: absent.csv: No such file"),
        ("file,domain\nt.csv,a", "the column path"),
        ("path,domain", "no rows"),
        ("path,domain\nt.csv,", "`domain` is blank"),
        ("path,lable\nt.csv,x", "Is it 'label'"),
        ("path\nt.csv\nt.csv", "row 3: it overlaps"),
        ("path,start,end\nt.csv,0,3000\nt.csv,1200,", "row 3: it overlaps"),
        ("path,rate\nt.csv,10", "Correct the `rate`"),
        ("path,start\nt.csv,2025-01-01", "holds 2024-02-01 23:00"),
        ("path,start\nt.csv,2024-02-01 23:30+02:00", "has a UTC offset"),
        ("path,label_column\nt.csv,state", "no column 'state', only time"),
        ("path,role\nt.csv,test", "write `reference`"),
        ("path,bearing\nt.csv,9999", "row 2: .*9999"),
        ("path,bearing\nt.csv,balls=8,ball=1,pitch=5", "Put quotes"),
        ('path,rpm\nt.csv,"1,797"', "thousands separator"),
    ],
)
def test_an_invalid_manifest_is_rejected_with_its_cause(text, cause):
    with pytest.raises(FaultshiftError, match=cause):
        load_recordings(text)


def test_an_unknown_domain_is_rejected_with_the_known_ones():
    Path("m.csv").write_text("path,domain\nt.csv,b")
    with pytest.raises(FaultshiftError, match="no domain 'a'\\. It has b"):
        load_manifest_recordings(Path("m.csv"), ["a"], Modality.PROCESS)


def test_tables_with_no_time_need_a_rate_only_beside_others_that_have_one():
    np.savetxt("plain.dat", TABLE)
    assert load_recordings("path\nplain.dat")[0].is_rate_assumed
    with pytest.raises(FaultshiftError, match=r"plain\.dat has no rate"):
        load_recordings("path\nplain.dat\nt.csv")


def test_a_manifest_may_be_a_workbook_with_a_title_and_units():
    np.save("a.npy", SIGNAL)
    rows = [
        ["Rig 3", "", "", ""],
        [""] * 4,
        ["Path", "Domain", "RPM", "Rate"],
        ["", "", "1/min", "Hz"],
    ]
    pd.DataFrame([*rows, ["a.npy", 1, 900, 500]]).to_excel("m.xlsx", header=False, index=False)
    ((recording,),) = load_manifest_recordings(Path("m.xlsx"), ["1"], Modality.VIBRATION)
    assert (recording.domain, recording.rpm, recording.rate_hz) == ("1", 900, 500)


def test_one_signal_is_found_in_any_container():
    Path("sub").mkdir()
    np.save("sub/a.npy", SIGNAL[:, None])
    pulses = np.arange(1000) % 25 < 5  # 20 a second
    savemat("b.mat", {"anything": SIGNAL, "RPM": 1797})
    savemat("c.mat", {"t": np.arange(1000) / 500, "x": SIGNAL, "pulses": pulses})
    savemat("d.mat", {"X1_DE_time": SIGNAL, "X1_FE_time": -SIGNAL})
    text = """path;rate;channel;bearing;rpm;tachometer;unit
        sub\\a.npy;500;;6205;1797,5
        b.mat;500;;balls=8,ball=0.235,pitch=1.245,angle=0
        c.mat;;;;;pulses;g
        d.mat;500;de"""
    recordings = load_recordings(text, modality=Modality.VIBRATION)
    bearings = [recording.bearing for recording in recordings]
    assert bearings == [CATALOG["6205"], BearingGeometry(8, 0.235, 1.245), None, None]
    assert (recordings[0].rpm, recordings[2].units) == (1797.5, ("g",))
    np.testing.assert_array_equal(recordings[2].tachometer, pulses)
    assert recordings[2].rpm == 1200
    for recording in recordings:
        assert recording.rate_hz == 500
        np.testing.assert_array_equal(recording.signal, SIGNAL[:, None])


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.column_stack([SIGNAL, -SIGNAL]), r"2 signals \(0, 1\)"),
        (np.array([{}]), "Python objects"),
        (SIGNAL, "no rate"),
    ],
)
def test_an_ambiguous_or_pickled_signal_is_rejected(array, cause):
    np.save("a.npy", array)
    with pytest.raises(FaultshiftError, match=cause):
        load_recordings("path\na.npy", modality=Modality.VIBRATION)


@pytest.mark.parametrize("modality", Modality)
def test_an_array_of_windows_points_to_the_precomputed_configs(modality):
    np.save("a.npy", np.random.default_rng(0).random((400, 35, 35), np.float32))
    with pytest.raises(FaultshiftError, match=r"\(400, 35, 35\).*_windows\.yaml.*_images\.yaml"):
        load_recordings("path,rate\na.npy,1", modality=modality)
