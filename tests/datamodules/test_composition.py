from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from faultshift.core.errors import FaultshiftError
from faultshift.core.labels import UNLABELLED
from faultshift.core.recording import Annotation, Modality, Recording
from faultshift.datamodules.composition import Composition, CompositionKind
from faultshift.datamodules.process import ProcessData


def build_recording(domain, *annotations):
    return Recording(
        path=domain,
        signal=np.arange(1000.0),
        rate_hz=1,
        modality=Modality.PROCESS,
        domain=domain,
        annotations=tuple(Annotation(*item) for item in annotations),
    )


SOURCE = [
    build_recording("a", (0, 400, "OK"), (400, 600, "leak"), (600, 700, "OK")),
    build_recording("a", (0, 1000, "wear")),
]
TARGET = [
    build_recording("b", (0, 100, None, True), (100, 500, "OK"), (500, 1000, "leak")),
    build_recording("b", (0, 1000, "wear")),
]


def count_labels(recordings):
    counts = Counter()
    for start, stop, label, _ in (
        item for recording in recordings for item in recording.annotations
    ):
        counts[label] += stop - start
    return counts


@pytest.mark.parametrize(
    ("text", "source_counts", "target_counts"),
    [
        ("all", count_labels(SOURCE), count_labels(TARGET)),
        ("healthy_only", count_labels(SOURCE), {None: 100, "OK": 400}),
        ("one_fault:leak", count_labels(SOURCE), {None: 100, "leak": 500}),
        ("unseen_fault:leak", {"OK": 500, "wear": 1000}, count_labels(TARGET)),
    ],
)
def test_composition_keeps_its_segments_and_the_reference(text, source_counts, target_counts):
    source, target = Composition.from_text(text).select_recordings(SOURCE, TARGET, 0)
    assert (count_labels(source), count_labels(target)) == (source_counts, target_counts)


def test_no_shift_halves_each_label_of_the_source_in_time():
    source, target = Composition.from_text("no_shift").select_recordings(SOURCE, TARGET, 0)
    assert [item[:3] for item in source[0].annotations] == [(0, 250, "OK"), (400, 500, "leak")]
    assert [item[:2] for item in target[0].annotations] == [(250, 400), (500, 600), (600, 700)]
    assert [recording.content_hash for recording in target] == [
        recording.content_hash for recording in SOURCE
    ]


def test_unnamed_fault_varies_with_the_seed():
    composition = Composition.from_text("one_fault")
    targets = [composition.select_recordings(SOURCE, TARGET, seed)[1] for seed in range(12)]
    assert {label for target in targets for label in count_labels(target)} == {None, "leak", "wear"}


def build_furnace_data(composition):
    return ProcessData(dataset="simulated", source="oct", target="nov", composition=composition)


def test_mostly_healthy_subsamples_only_the_training_faults():
    whole, subsampled = (
        build_furnace_data(name).domains["target"] for name in ("all", "mostly_healthy")
    )
    training = subsampled.ground_truth.iloc[subsampled.get_indices("train")]
    assert training["health"].value_counts(normalize=True).to_dict() == pytest.approx(
        {"normal": 0.95, "hanging": 0.025, "channeling": 0.025}, abs=0.001
    )
    assert len(subsampled.get_indices("test")) == len(whole.get_indices("test"))


@pytest.mark.parametrize("kind", list(CompositionKind))
def test_no_composition_leaks_test_samples_or_shows_target_labels(kind):
    data = build_furnace_data(kind.value)
    assert data.check_leakage(data.get_training_intervals())["target"] == 0
    target = data.get_subset("target", "train")
    assert set(target.labels["health"][target.indices]) == {UNLABELLED}
    assert len(data.label_set.classes) == (2 if kind == "unseen_fault" else 3)


def test_composition_needs_a_target():
    with pytest.raises(FaultshiftError, match="which needs"):
        ProcessData(dataset="simulated", source="oct", composition="no_shift")


@pytest.mark.parametrize(
    ("text", "source", "target", "expected"),
    [
        ("healthy", SOURCE, TARGET, "Choose from all"),
        ("all:leak", SOURCE, TARGET, "Choose from all"),
        ("one_fault:rust", SOURCE, TARGET, "not 'rust'. They share leak, wear"),
        ("unseen_fault", SOURCE[:1], TARGET, "three classes"),
        ("healthy_only", SOURCE[1:], TARGET, "needs a healthy class"),
        ("healthy_only", SOURCE, [replace(TARGET[1], annotations=())], "labelled 'OK'"),
    ],
)
def test_impossible_composition_is_rejected(text, source, target, expected):
    with pytest.raises(FaultshiftError, match=expected):
        Composition.from_text(text).select_recordings(source, target, 0)
