"""The axes of the sample figures."""

import numpy as np
import pytest

from faultshift.core.recording import Modality
from faultshift.features.extractor import SignalContext
from faultshift.features.pipeline import FeaturePipeline
from faultshift.features.registry import create_extractor
from faultshift.reporting.sample_plots import describe_axes, plot_samples


@pytest.mark.parametrize(
    ("features", "axis_name", "dimension"),
    [
        ("spectrum", "columns", -1),
        ("welch", "columns", -1),
        ("time_frequency", "rows", -2),
        ("stockwell", "rows", -2),
        ({"name": "bispectrum", "nfft": 96, "smoothing": 1, "stride": 3}, "rows", -2),
        ({"name": "bispectrum", "region": "quadrant", "band": [8, 24]}, "columns", -1),
    ],
    ids=str,
)
def test_tone_peaks_at_its_frequency_on_the_axis(features, axis_name, dimension):
    extractor, phase = create_extractor(features), 2 * np.pi * 1500 * np.arange(1024) / 12_000
    pipeline = FeaturePipeline(
        modality=Modality.VIBRATION, window=1024, rate_hz=12_000, extractor=extractor
    )
    signal = np.cos(phase) + 0.2 * np.cos(2 * phase)
    (values,) = extractor.transform(signal[None, None], SignalContext(12_000))
    profile = np.moveaxis(values, dimension, 0).reshape(values.shape[dimension], -1).max(axis=1)
    frequencies_khz = getattr(describe_axes(pipeline), axis_name).get_coordinates(len(profile))
    assert profile[np.isclose(frequencies_khz, 1.5)] == pytest.approx([profile.max()])


def test_process_samples_name_their_variables_and_share_one_color_bar():
    pipeline = FeaturePipeline(
        modality=Modality.PROCESS,
        window=5,
        rate_hz=0.1,
        extractor=create_extractor("window"),
        channels=["flow", "pressure"],
    )
    figure = plot_samples({"low": np.full((2, 5), -1), "high": np.full((2, 5), 3)}, pipeline)
    first, second, color_bar = figure.axes
    assert [label.get_text() for label in first.get_yticklabels()] == ["flow", "pressure"]
    assert (first.get_xlabel(), first.get_xlim()) == ("time (s)", (-5, 45))
    assert first.collections[0].get_clim() == second.collections[0].get_clim() == (-3, 3)
    assert color_bar.get_ylabel() == "asinh of the scaled value"
