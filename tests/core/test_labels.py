import pytest

from faultshift.core.labels import find_healthy_class


@pytest.mark.parametrize(
    ("classes", "expected_index"),
    [
        (["fouling", "Normal_operation"], 1),
        (["fouling", "no-fault"], 1),
        (["normal wear", "ok"], 1),
        (["baseline_drift", "abnormal", "normalized"], None),
    ],
)
def test_healthy_class_is_found_by_its_name(classes, expected_index):
    assert find_healthy_class(classes) == expected_index
