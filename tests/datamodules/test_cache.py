import os
import pickle
import subprocess
import sys
from dataclasses import replace

import h5py
import numpy as np
import pytest
import torch

from faultshift.core.errors import FaultshiftError
from faultshift.core.labels import UNLABELLED
from faultshift.core.recording import Modality, Recording
from faultshift.datamodules.cache import Hdf5Array, load_features
from faultshift.datamodules.vibration import VibrationData
from faultshift.features.defect_evidence import DefectPrior
from faultshift.features.pipeline import FeaturePipeline
from faultshift.features.spectrum import LogSpectrum

VALUES = np.arange(12.0).reshape(6, 2)


@pytest.fixture(autouse=True)
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("FAULTSHIFT_CACHE", str(tmp_path / "store"))
    return tmp_path / "store"


def create_data(**options):
    return VibrationData(
        dataset="simulated",
        features={"name": "spectrum", "band": 16},
        source="small",
        target="large",
        windows_per_recording=20,
        window=2048,
        **options,
    )


def test_entry_is_computed_once_and_again_if_damaged(cache_directory):
    load_features("key", 6, lambda: [VALUES[:4], VALUES[4:]], 1e9)
    np.testing.assert_array_equal(load_features("key", 6, pytest.fail, 1e9), VALUES)
    path = cache_directory / "key.1.h5"
    path.write_bytes(path.read_bytes()[:-20])
    np.testing.assert_array_equal(load_features("key", 6, lambda: [-VALUES], 1e9), -VALUES)


@pytest.mark.parametrize("max_bytes", [0, 1e9])
def test_no_flipped_bit_in_an_entry_is_served(cache_directory, max_bytes):
    load_features("key", 6, lambda: [VALUES], 1e9)
    path = cache_directory / "key.1.h5"
    content = path.read_bytes()
    for index in [content.index(VALUES.tobytes()) + 20, *range(0, len(content), 61)]:
        damaged = bytearray(content)
        damaged[index] ^= 16
        path.unlink()
        path.write_bytes(damaged)
        actual = load_features("key", 6, lambda: [VALUES], max_bytes)
        np.testing.assert_array_equal(actual[np.arange(6)], VALUES)


def test_interrupted_entry_leaves_no_file(cache_directory):
    def yield_half():
        yield VALUES[:3]
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        load_features("key", 6, yield_half, 1e9)
    assert not list(cache_directory.glob("*.h5*"))


def test_entry_on_disk_serves_any_rows_and_can_be_pickled():
    entry, indices = load_features("key", 6, lambda: [VALUES], 0), np.array([4, 0, 4, 2])
    np.testing.assert_array_equal(entry[indices], VALUES[indices])
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(entry))[indices], VALUES[indices])


def list_keys(directory):
    return {path.name.split(".")[0] for path in directory.glob("*.h5")}


@pytest.fixture
def two_entry_cache(cache_directory, monkeypatch):
    """A cache that is full with the entries a and b, of which a is older."""
    for timestamp, key in enumerate("ab"):
        load_features(key, 6, lambda: [VALUES], 1e9)
        os.utime(cache_directory / f"{key}.1.h5", (timestamp, timestamp))
    entry_bytes = (cache_directory / "a.1.h5").stat().st_size
    monkeypatch.setenv("FAULTSHIFT_CACHE_GB", str(2.5 * entry_bytes / 1e9))
    return cache_directory


def test_least_recently_used_entry_is_evicted(two_entry_cache):
    load_features("a", 6, pytest.fail, 1e9)
    load_features("c", 6, lambda: [VALUES], 1e9)
    assert list_keys(two_entry_cache) == {"a", "c"}


def test_open_entries_and_foreign_files_are_never_evicted(two_entry_cache, monkeypatch):
    monkeypatch.setenv("FAULTSHIFT_CACHE_GB", "0")
    h5py.File(two_entry_cache / "foreign.1.h5", "w").close()
    open_entry = load_features("a", 6, pytest.fail, 0)
    load_features("c", 6, lambda: [VALUES], 1e9)
    assert list_keys(two_entry_cache) == {"a", "c", "foreign"}
    code = "import numpy, faultshift.datamodules.cache as cache; "
    code += "cache.load_features('d', 1, lambda: [numpy.ones((1, 1))], 1e9)"
    subprocess.run([sys.executable, "-c", code], check=True)
    assert list_keys(two_entry_cache) == {"a", "d", "foreign"}
    del open_entry
    load_features("e", 6, lambda: [VALUES], 1e9)
    assert list_keys(two_entry_cache) == {"e", "foreign"}


@pytest.mark.parametrize("limit", ["ten", "-1", "nan"])
def test_invalid_size_limit_is_rejected(monkeypatch, limit):
    monkeypatch.setenv("FAULTSHIFT_CACHE_GB", limit)
    with pytest.raises(FaultshiftError, match="FAULTSHIFT_CACHE_GB"):
        load_features("key", 6, pytest.fail, 1e9)


def test_key_depends_on_content_and_settings_but_not_on_the_path():
    recording = Recording(modality=Modality.VIBRATION, path="a", signal=np.arange(99.0), rate_hz=1)
    pipeline = FeaturePipeline(
        modality=Modality.VIBRATION, window=8, rate_hz=1, extractor=LogSpectrum()
    )
    starts, prior = np.arange(3), DefectPrior({"first": np.zeros(1)})
    keys = [
        pipeline.compute_cache_key(recording, starts),
        pipeline.compute_cache_key(replace(recording, signal=-recording.signal), starts),
        pipeline.compute_cache_key(recording, starts + 1),
        *(
            replace(pipeline, **change).compute_cache_key(recording, starts)
            for change in (
                {"window": 9},
                {"extractor": LogSpectrum(band=2)},
                {"prior": prior},
                {"prior": DefectPrior({"first": np.ones(1)})},
            )
        ),
    ]
    assert len(set(keys)) == len(keys)
    assert pipeline.compute_cache_key(replace(recording, path="b"), starts) == keys[0]


def test_batches_are_the_same_from_memory_and_from_disk():
    in_memory, on_disk = create_data(), create_data(memory_gb=0)
    assert isinstance(on_disk.domains["source"].features, Hdf5Array)
    for first, second in zip(in_memory.train_dataloader(), on_disk.train_dataloader(), strict=True):
        assert torch.equal(first.features, second.features)


def test_batch_row_holds_the_features_and_label_of_its_window():
    data = create_data()
    batch, domain = next(iter(data.train_dataloader())), data.domains["source"]
    recording_index, start, _ = domain.windows.iloc[int(batch.indices[0])]
    recording = domain.recordings[recording_index]
    expected = LogSpectrum(16).transform(recording.signal[start : start + 2048].T[None], None)
    np.testing.assert_allclose(batch.features[:1], expected, rtol=1e-4)
    assert data.schema["tasks"]["health"][batch.labels["health"][0]] == recording.label


def test_hidden_labels_are_in_no_training_validation_or_prediction_batch():
    data = create_data()
    loaders = data.train_dataloader(), data.val_dataloader(), data.predict_dataloader()
    for task in ("health", "speed"):
        labels = torch.cat([b.labels[task][b.is_target] for loader in loaders for b in loader])
        assert set(labels.tolist()) == {UNLABELLED}
