"""SKAB, the hydraulic rig and classic Tennessee Eastman, read from files with their layouts."""

import numpy as np
import pandas as pd
import pytest

from faultshift.core.errors import FaultshiftError
from faultshift.core.recording import Annotation
from faultshift.datasets import hydraulic, skab, tep_classic
from faultshift.datasets.download import load_registry


@pytest.fixture
def data_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("FAULTSHIFT_DATA", str(tmp_path))
    for name in ("skab/other", "hydraulic", "tep_braatz"):
        (tmp_path / name).mkdir(parents=True)
    return tmp_path


def test_skab_flags_become_annotations_and_not_inputs(data_directory):
    table = pd.DataFrame(np.arange(48.0).reshape(6, 8), columns=skab.VARIABLES)
    flagged = table.assign(anomaly=[0.0, 0, 1, 1, 1, 0], changepoint=0.0)
    flagged.to_csv(data_directory / "skab/other/4.csv", sep=";", index_label="datetime")
    (recording,) = skab.load_domain("leak_late")
    np.testing.assert_array_equal(recording.signal, table)
    assert recording.annotations == (
        Annotation(0, 2, "normal"),
        Annotation(2, 5, "leak"),
        Annotation(5, 6, "normal"),
    )


def test_hydraulic_cycles_are_selected_and_joined_with_gaps(data_directory):
    # Columns: cooler, valve, leakage, accumulator, unsteady.
    profile = [[20, 100, leakage, 130, 0] for leakage in (0, 0, 1, 2, 0)]
    profile += [[20, 100, 0, 130, 1], [100, 100, 0, 130, 0]]
    np.savetxt(data_directory / "hydraulic/profile.txt", profile, "%d")
    for index, sensor in enumerate(hydraulic.SENSORS):
        cycles = np.arange(7 * 60).reshape(7, 60) + 1000 * index
        np.savetxt(data_directory / f"hydraulic/{sensor}.txt", cycles)
    normal, weak, _ = hydraulic.load_domain("20")
    assert normal.signal[:, 0].tolist() == [*range(120), *range(240, 300)]
    assert normal.gap_indices == (120,)
    assert (weak.label, weak.signal[0, :2].tolist()) == ("weak_leakage", [120, 1120])


def test_classic_runs_have_their_orientation_and_onset(data_directory):
    signal = np.arange(200.0 * 52).reshape(200, 52)
    for name, stored in {"d00": signal.T, "d04": signal, "d04_te": signal}.items():
        np.savetxt(data_directory / f"tep_braatz/{name}.dat", stored)
    np.testing.assert_array_equal(tep_classic.load_run(0, "train").signal, signal)
    assert tep_classic.load_run(4, "train").get_labels(np.array([0])) == ["fault_04"]
    labels = tep_classic.load_run(4, "test").get_labels(np.array([159, 160]))
    assert labels == ["normal", "fault_04"]


def test_every_file_has_a_url():
    expected = {f"skab/{name}.csv" for name in skab.EXPERIMENTS}
    expected |= {f"hydraulic/{name}.txt" for name in ("profile", *hydraulic.SENSORS)}
    expected |= {f"tep_braatz/d{n:02}{suffix}.dat" for n in range(22) for suffix in ("", "_te")}
    assert expected <= load_registry().keys()


@pytest.mark.parametrize("module", [skab, hydraulic, tep_classic])
def test_an_invalid_domain_lists_the_choices(module):
    with pytest.raises(FaultshiftError, match=r"Unknown .* 'x'\. Choose"):
        module.load_domain("x")
