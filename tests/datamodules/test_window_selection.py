"""The choice of a process window from the source."""

import numpy as np
import pytest
from scipy.signal import lfilter

from faultshift.core.recording import Modality, Recording
from faultshift.datamodules.window_selection import select_window


def create_recordings(signal, segment_rows=None):
    """Return ``signal`` as recordings of ``segment_rows`` each, with alternating labels."""
    segments = np.split(signal, len(signal) // segment_rows if segment_rows else 2)
    channels = tuple(map(str, range(signal.shape[1])))
    settings = {"rate_hz": 1, "modality": Modality.PROCESS, "channels": channels}
    return [
        Recording(path=str(index), signal=segment, label=str(index % 2), **settings)
        for index, segment in enumerate(segments)
    ]


def generate_cycles(period, variable_count, row_count=6000):
    rng = np.random.default_rng(period)
    cycle = rng.normal(size=(period, variable_count))
    drift = np.linspace(0, 500, row_count)[:, None]
    return cycle[np.arange(row_count) % period] + rng.normal(
        drift, 0.5, (row_count, variable_count)
    )


@pytest.mark.parametrize(("period", "expected"), [(60, 60), (97, 97), (10, 30)])
@pytest.mark.parametrize("variable_count", [1, 5])
def test_the_window_holds_whole_cycles(period, expected, variable_count):
    assert select_window(create_recordings(generate_cycles(period, variable_count))) == expected


def test_files_of_one_cycle_each_give_that_cycle():
    assert select_window(create_recordings(generate_cycles(60, 3), segment_rows=60)) == 60


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("pole", [0, 0.99])
def test_noise_keeps_the_default(seed, pole):
    noise = lfilter([1], [1, -pole], np.random.default_rng(seed).normal(size=(1200, 1)), axis=0)
    assert select_window(create_recordings(noise)) == 35


def test_constant_variables_keep_the_default():
    assert select_window(create_recordings(np.ones((2000, 2)))) == 35


def test_short_events_shorten_the_window():
    noise = np.random.default_rng(0).normal(size=(600, 2))
    assert select_window(create_recordings(noise, segment_rows=30)) == 15
