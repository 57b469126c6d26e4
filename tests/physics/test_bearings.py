import pytest

from faultshift.core.errors import FaultshiftError
from faultshift.physics.bearings import CATALOG, BearingGeometry, parse_bearing

DATA_SHEET = "bpfo=3.585,bpfi=5.415,bsf=2.357,ftf=0.398"


@pytest.mark.parametrize(
    ("bearing", "expected"),
    [
        (CATALOG["6205"], [5.4152, 3.5848, 4.7135, 0.39828]),
        (CATALOG["6203"], [4.9469, 3.0530, 3.9874]),
        (BearingGeometry(8, 0.235, 1.245), [118.875 / 25, 81.125 / 25]),
    ],
)
def test_geometry_gives_the_published_fault_frequencies(bearing, expected):
    assert [*bearing.orders.values()][: len(expected)] == pytest.approx(expected, rel=1e-4)


def test_a_data_sheets_ball_defect_strikes_at_twice_bsf():
    assert parse_bearing(DATA_SHEET).orders == pytest.approx(CATALOG["6205"].orders, rel=1e-3)


@pytest.mark.parametrize("text", [DATA_SHEET, "balls=9,ball=8e-6,pitch=3.9e-5", "ZA-2115"])
def test_a_bearing_is_parsed_back_from_its_text(text):
    assert parse_bearing(str(parse_bearing(text))) == parse_bearing(text)


def test_an_exponent_is_part_of_the_number():
    assert parse_bearing("balls=9,ball=8e-3,pitch=4E-2") == BearingGeometry(9, 0.008, 0.04)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("balls=9,ball=1e-300,pitch=5", "No bearing has balls=9,ball=1e-300"),
        ("balls=9,ball=1,pitch=1e999", "No bearing has"),
        ("balls=9,ball=1,pitch=5,angle=nan", "Give its geometry"),
        ("balls=9,ball=1,ball=2,pitch=5", "Give its geometry"),
        ("bpfo=107,bpfi=162,bsf=70,ftf=11.9", "not Hz"),
        ("bpfo=5.4,bpfi=3.6,bsf=2.4,ftf=0.4", "bpfo from 1 to bpfi"),
        ("bpfo=3.585,bpfi=5.415", "data sheet's orders"),
    ],
)
def test_an_impossible_bearing_is_rejected(text, message):
    with pytest.raises(FaultshiftError, match=message):
        parse_bearing(text)
