from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from faultshift.core.intervals import (
    find_overlaps,
    intersect_intervals,
    merge_intervals,
    merge_training_intervals,
    slice_intervals,
    subtract_intervals,
)
from faultshift.core.recording import Annotation, Modality, Recording
from faultshift.datamodules.recording_domain import RecordingDomain
from faultshift.datamodules.splits import Splitter
from faultshift.features.pipeline import FeaturePipeline
from faultshift.features.spectrum import LogSpectrum

seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)
interval_lists = st.lists(st.tuples(st.integers(0, 60), st.integers(0, 60)), max_size=5).map(
    merge_intervals
)


def create_recording(sample_count, seed=0, **options):
    signal = np.random.default_rng(seed).standard_normal(sample_count)
    return Recording(
        modality=Modality.VIBRATION,
        path="x",
        signal=signal,
        rate_hz=100,
        **{"domain": "a", "label": "ok", **options},
    )


def get_samples(intervals):
    return {sample for start, stop in intervals for sample in range(start, stop)}


def get_split_samples(table, split, window):
    return get_samples((start, start + window) for start in table.query("split == @split")["start"])


@seeded
@given(interval_lists, interval_lists, st.integers(1, 9))
def test_intervals_behave_as_sets(first, second, window):
    a, b = get_samples(first), get_samples(second)
    assert get_samples(intersect_intervals(first, second)) == a & b
    assert get_samples(subtract_intervals(first, second)) == a - b
    assert get_samples(slice_intervals(first, 3, 11)) == set(sorted(a)[3:11])
    expected_overlaps = [bool(a & set(range(start, start + window))) for start in range(70)]
    assert find_overlaps(np.arange(70), window, first).tolist() == expected_overlaps


@seeded
@given(
    st.integers(200, 3000),
    st.integers(2, 60),
    st.sampled_from([0, 0.01, 0.15, 0.6]),
    st.sampled_from([None, 50]),
)
def test_no_test_sample_is_in_a_training_window_of_either_domain(length, window, fraction, count):
    shared = create_recording(length)
    splitter = Splitter(
        window=window, hop=window, train_hop=3, count=count, target_labelled=fraction
    )
    tables = splitter.split_source([shared], [shared]), splitter.split_target([shared])
    trained = set().union(
        *(get_split_samples(t, split, window) for t in tables for split in ("train", "val"))
    )
    assert trained
    assert not trained & set().union(
        *(get_split_samples(table, "test", window) for table in tables)
    )


@pytest.mark.parametrize("protocol", ["paper", "blocked"])
def test_twelve_recordings_give_the_papers_counts(protocol):
    source, target = ([create_recording(61_000, seed + n) for n in range(12)] for seed in (0, 9))
    splitter = Splitter(
        window=2048, hop=1, train_hop=1, count=200, target_labelled=0.15, protocol=protocol
    )
    tables = splitter.split_source(source, target), splitter.split_target(target)
    assert [table["split"].value_counts().to_dict() for table in tables] == [
        {"train": 1944, "val": 216, "test": 240},
        {"train": 324, "val": 36, "test": 2040},
    ]


def test_blocked_target_bounds_are_15_and_20_percent():
    splitter = Splitter(window=10, hop=1, train_hop=1, target_labelled=0.15)
    table = splitter.split_target([create_recording(1000)])
    for split, bounds in {"train": (0, 150), "val": (150, 200), "test": (200, 1000)}.items():
        assert get_split_samples(table, split, 10) == set(range(*bounds))


def test_leakage_equals_a_count_sample_by_sample():
    shared = create_recording(5000)
    duplicate = replace(shared, domain="b", signal=shared.signal + 1)  # as after added noise
    splitter = Splitter(
        window=40, hop=1, train_hop=1, count=60, target_labelled=0.15, protocol="paper"
    )
    tables = splitter.split_source([shared], [duplicate]), splitter.split_target([duplicate])
    pipeline = FeaturePipeline(
        modality=Modality.VIBRATION, window=40, rate_hz=100, extractor=LogSpectrum()
    )
    source, target = (
        RecordingDomain([shared], tables[0], pipeline, 0),
        RecordingDomain([duplicate], tables[1], pipeline, 0),
    )
    trained = get_split_samples(tables[0], "train", 40) | get_split_samples(tables[1], "train", 40)
    starts = tables[1].query("split == 'test'")["start"]
    expected = [bool(trained & set(range(start, start + 40))) for start in starts]
    assert 0 < sum(expected) < len(expected)
    assert (
        target.find_leaked_windows(
            merge_training_intervals(
                source.get_training_intervals(), target.get_training_intervals()
            )
        ).tolist()
        == expected
    )


def test_target_windows_ignore_labels_and_never_cross_a_gap_or_the_halfway_line():
    annotations = (Annotation(0, 123, "ok"), Annotation(123, 1001, "bad"))
    splitter = Splitter(window=35, hop=35, train_hop=4)
    table = splitter.split_target(
        [create_recording(1001, annotations=annotations, gap_indices=(300, 777))]
    )
    assert table.equals(
        splitter.split_target([create_recording(1001, label=None, gap_indices=(300, 777))])
    )
    for line in (300, 500, 777):
        assert not ((table["start"] < line) & (table["start"] + 35 > line)).any()


def test_a_fault_at_the_end_of_a_source_file_is_trained_on():
    late = create_recording(
        1000, annotations=(Annotation(0, 900, "ok"), Annotation(900, 1000, "bad"))
    )
    table = Splitter(window=10, hop=10, train_hop=10).split_source([late], [])
    assert (table.query("split == 'train'")["start"] >= 900).sum() == 8


@pytest.mark.parametrize("protocol", ["blocked", "paper"])
def test_six_folds_train_on_different_sixths(protocol):
    recording, trained = create_recording(6000), []
    for fold in range(6):
        splitter = Splitter(
            window=10, hop=10, train_hop=10, target_labelled=1 / 6, fold=fold, protocol=protocol
        )
        table = splitter.split_target([recording])
        assert table["start"].is_unique
        trained += table.query("split == 'train'")["start"].tolist()
    assert len(trained) == len(set(trained)) >= 540
