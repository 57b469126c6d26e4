from collections import Counter

import numpy as np
import pytest
from scipy.io import savemat

from faultshift.datamodules.process import ProcessData
from faultshift.datasets import furnace, furnace_simulator, tep


@pytest.fixture
def data_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("FAULTSHIFT_DATA", str(tmp_path))
    return tmp_path


def write_tep(data_directory, flag=1.0, late=0.0):
    """Write generated files with Tennessee Eastman's layout."""
    (data_directory / "tep").mkdir(exist_ok=True)
    rng = np.random.default_rng(0)
    for mode in (1, 2):
        for fault in tep.DISTURBANCES:
            table = np.hstack([rng.normal(10 * mode, mode, (400, 53)), np.zeros((400, 28))])
            table[:, 49], table[:, 52 + max(fault, 1)] = 7, flag * bool(fault)
            table[370:, :49] += late
            savemat(data_directory / f"tep/m{mode}d{fault:02}.mat", {f"m{mode}d{fault:02}": table})


def create_tep_data(**options):
    data = ProcessData(dataset="tep", source="1", target="2", **options)
    data.setup()
    return data


def test_the_fault_flags_are_never_an_input(data_directory):
    write_tep(data_directory, flag=1)
    flagged = create_tep_data()
    write_tep(data_directory, flag=0)
    assert flagged.schema["shape"] == [53, 35]
    for side, domain in create_tep_data().domains.items():
        np.testing.assert_array_equal(domain.features, flagged.domains[side].features)


@pytest.mark.parametrize(("basis", "center"), [("source", 10), ("domain", 20), ("reference", 20)])
def test_scaling_follows_its_basis_ignores_test_rows_and_allows_a_constant(
    data_directory, basis, center
):
    write_tep(data_directory)
    target = create_tep_data(scaling=basis, healthy_reference=True).domains["target"]
    assert np.mean(target.pipeline.scaling.location[:49]) == pytest.approx(center, abs=0.2)
    assert not target.features[:, 49].any()
    write_tep(data_directory, late=1000)
    assert (
        create_tep_data(scaling=basis, healthy_reference=True).domains["target"].pipeline
        == target.pipeline
    )


def test_the_reference_is_the_first_fifth_of_the_normal_recording(data_directory):
    write_tep(data_directory)
    data = create_tep_data(healthy_reference=True)
    is_labelled = data.get_adaptation_subset().labels["health"] == data.label_set.healthy_index
    windows = data.domains["target"].windows[is_labelled]
    assert (set(windows["recording"]), windows["start"].tolist()) == ({0}, [*range(0, 46, 7)])
    assert (create_tep_data().get_adaptation_subset().labels["health"] < 0).all()


def test_the_real_furnace_drops_its_invalid_columns_and_keeps_its_gaps(data_directory):
    cells = {name: np.empty(10, object) for name in ("input0", "time0", "label0")}
    for number in range(10):
        cells["input0"][number] = np.tile(np.arange(28.0), (50, 1))
        cells["time0"][number] = (
            735_000 + (10 * np.arange(50) + 600 * (np.arange(50) >= 20)) / 86_400
        )
        cells["label0"][number] = np.eye(5)[[{4: 1, 5: 3}.get(number, 0)] * 50]
    (data_directory / "furnace").mkdir()
    savemat(data_directory / "furnace/data_labeled.mat", cells)
    spring = furnace.load_domain("spring")
    assert [recording.label for recording in spring] == [
        "normal",
        "normal",
        "hanging",
        "channeling",
    ]
    assert spring[0].signal[0].tolist() == [0, 1, *range(5, 28)]
    assert spring[0].gap_indices == (20,)


@pytest.mark.parametrize(
    ("month", "counts"), [("oct", (1391, 412, 632)), ("nov", (1288, 923, 118))]
)
def test_the_simulated_target_has_the_papers_class_counts(month, counts):
    data = ProcessData(dataset="simulated", source="oct", target=month, train_hop=35)
    actual = Counter(data.domains["target"].ground_truth["health"].dropna())
    assert (actual["normal"], actual["hanging"], actual["channeling"]) == counts
    assert data.schema["shape"] == [35, 35]


def test_the_simulated_events_follow_the_physics():
    (october,) = furnace_simulator.load_by_month("oct")
    labels = np.array(october.get_labels(np.arange(len(october.signal))))

    def compute_change(state, name, measure=np.mean):
        values = october.signal[:, october.channels.index(name)]
        return measure(values[labels == state]) - measure(values[labels == "normal"])

    assert (
        compute_change("hanging", "hot_blast_pressure_1")
        > 0
        > compute_change("channeling", "hot_blast_pressure_1")
    )
    for name in ("cold_blast_flow", "top_pressure_1", "permeability"):
        assert compute_change("hanging", name) < 0 < compute_change("channeling", name)
    assert compute_change("channeling", "permeability", lambda values: np.diff(values).std()) > 0
