from dataclasses import replace

import numpy as np
import pytest

from faultshift.core.errors import FaultshiftError
from faultshift.core.recording import Modality, Recording
from faultshift.datamodules.vibration import VibrationData
from faultshift.datasets import bearing_simulator
from faultshift.datasets.registry import VIBRATION_DATASETS


def create_data(features, **options):
    settings = {"dataset": "simulated", "source": "small", "target": "large", "window": 2048}
    return VibrationData(features, windows_per_recording=20, **settings | options)


@pytest.mark.parametrize("speed_task", [True, False])
def test_recording_rpm_reaches_the_features_only_where_speed_is_not_scored(monkeypatch, speed_task):
    original = create_data("views", speed_task=speed_task, window=512)
    features = original.domains["target"].features

    def load_with_wrong_rpm(size):
        recordings = bearing_simulator.simulate_defect_size(size)
        return [replace(item, rpm=1500) for item in recordings] if size == "large" else recordings

    monkeypatch.setitem(VIBRATION_DATASETS, "simulated", load_with_wrong_rpm)
    changed = create_data("views", speed_task=speed_task, window=512).domains["target"].features
    assert ("speed" in original.schema["tasks"]) == speed_task
    assert np.array_equal(features, changed) == speed_task


def test_noise_has_the_requested_power_and_is_added_to_the_target_only():
    clean, noisy = create_data("spectrum"), create_data("spectrum", snr_db=-10)
    for role, ratio in {"source": 0, "target": 10}.items():
        before, after = (data.domains[role].recordings[4].signal for data in (clean, noisy))
        assert (after - before).var() / before.var() == pytest.approx(ratio, rel=0.03)


@pytest.mark.parametrize("unit_power", [True, False])
def test_unit_power_removes_the_signal_level(unit_power):
    power = np.exp(create_data("spectrum", unit_power=unit_power).domains["source"].features).sum(1)
    assert (power.max() / power.min() < 3) == unit_power


@pytest.mark.parametrize("value", [0, -1, np.inf, np.nan])
@pytest.mark.parametrize("option", ["window", "window_seconds"])
def test_invalid_window_is_rejected(option, value):
    with pytest.raises(FaultshiftError, match=f"{option} is {value}"):
        create_data("spectrum", **{option: value})


def test_chosen_band_is_the_one_that_separates_the_classes(monkeypatch):
    def load_tones(domain):
        rng, time = np.random.default_rng(0), np.arange(120_000)
        return [
            Recording(
                modality=Modality.VIBRATION,
                path=str(frequency),
                signal=np.sin(np.pi * frequency * time) + rng.standard_normal(len(time)),
                rate_hz=1,
                domain=domain,
                label=str(frequency),
            )
            for frequency in (0.860, 0.862)
        ]

    monkeypatch.setitem(VIBRATION_DATASETS, "simulated", load_tones)
    candidate = {"name": "bispectrum", "nfft": 512, "region": "quadrant", "band": (0, 128)}
    domains = create_data(candidate, choose_resolution=True).domains
    chosen = domains["target"].pipeline.extractor
    low, high = (2 * edge / chosen.nfft for edge in chosen.band)
    assert chosen.nfft == 1024
    assert low < 0.86 < high
    for domain in domains.values():  # none keeps the features of the configured candidate
        np.testing.assert_array_equal(domain.features, np.concatenate([*domain.compute_chunks()]))


@pytest.mark.parametrize(("features", "expected"), [("extended_views", 4096), ("views", 2000)])
def test_default_window_of_the_recommended_features_is_longer_at_a_low_rate(
    monkeypatch, features, expected
):
    def load_at_low_rate(size):
        recordings = bearing_simulator.simulate_defect_size(size)
        return [replace(item, rate_hz=4000) for item in recordings]

    monkeypatch.setitem(VIBRATION_DATASETS, "simulated", load_at_low_rate)
    assert create_data(features, window=None).domains["source"].pipeline.window == expected
