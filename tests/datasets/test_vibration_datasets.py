"""The UESTC, IMS and CNC loaders, on generated files with the published layouts."""

import h5py
import numpy as np
import pytest
from scipy.io import savemat

from faultshift.core.errors import FaultshiftError
from faultshift.datasets import cnc, ims, uestc
from faultshift.datasets.download import load_registry


@pytest.fixture
def create_files(tmp_path, monkeypatch):
    """Return a function that calls ``write(path, index)`` for each registered file of a set."""
    monkeypatch.setenv("FAULTSHIFT_DATA", str(tmp_path))

    def write_files(prefix, write):
        for index, name in enumerate(sorted(n for n in load_registry() if n.startswith(prefix))):
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            write(tmp_path / name, index)

    return write_files


def test_uestc_labels_follow_the_file_names(create_files):
    create_files("uestc/", lambda path, index: savemat(path, {"Data": np.ones((9, 1))}))
    actual = {item.path: (item.label, item.rpm) for item in uestc.load_domain("800rpm")}
    assert actual["uestc/N_800_5.mat"] == ("healthy", 800)
    assert actual["uestc/O_800_5.mat"] == ("outer_race", 800)
    assert len(actual) == 4


def test_ims_domains_select_their_column_and_their_side_of_the_onset(create_files):
    create_files("ims/", lambda path, index: np.savetxt(path, [1000 * np.arange(4) + index] * 2))
    labels = {item.path: item.label for item in ims.load_domain("bearing1")}
    assert labels["ims/2004.02.16.02.32.39#0"] == "healthy"
    assert labels["ims/2004.02.16.03.52.39#0"] == "outer_race"
    assert [item.signal[0, 0] for item in ims.load_domain("bearing3")] == [*range(2000, 2067)]
    early, late = (ims.load_domain(stage) for stage in ("early", "late"))
    assert sorted(item.path for item in early + late) == sorted(labels)
    assert {item.label for item in early} == {item.label for item in late} == {*labels.values()}


def test_cnc_years_partition_a_machine(create_files):
    def write_cycle(path, index):
        with h5py.File(path, "w") as file:
            file["vibration_data"] = np.tile([1, 2, 3], (5, 1))

    create_files("cnc/", write_cycle)
    machine = cnc.load_domain("M01")
    years = cnc.load_domain("M01_2019") + cnc.load_domain("M01_later")
    assert sorted(item.path for item in years) == sorted(item.path for item in machine)
    assert [item.label for item in machine].count("bad_cycle") == 4
    np.testing.assert_array_equal(machine[0].signal, np.ones((5, 1)))


@pytest.mark.parametrize(
    ("dataset", "choice"), [(uestc, "800rpm"), (ims, "bearing1"), (cnc, "M01")]
)
def test_an_unknown_domain_lists_the_choices(dataset, choice):
    with pytest.raises(FaultshiftError, match=f"domain 'other'. Choose from {choice}"):
        dataset.load_domain("other")
