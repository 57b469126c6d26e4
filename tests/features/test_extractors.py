import numpy as np
import pytest
from scipy.signal import ShortTimeFFT, periodogram

from faultshift.core.errors import FaultshiftError
from faultshift.core.recording import Modality
from faultshift.datasets.bearing_simulator import Machine, simulate_vibration
from faultshift.detectors.descriptors import DescriptorPipeline
from faultshift.features.extractor import SignalContext
from faultshift.features.images import SpectrogramImage, StockwellImage
from faultshift.features.layout import FeatureLayout
from faultshift.features.pipeline import FeaturePipeline
from faultshift.features.process import WindowDynamics, WindowStatistics
from faultshift.features.registry import create_extractor
from faultshift.features.scaling import Scaling
from faultshift.features.spectrum import LogSpectrum
from faultshift.features.views import ORDER_EDGES, SpectralViews

NOISE = np.random.default_rng(0).standard_normal((2, 2048))
CONTEXT = SignalContext(rate_hz=12_000, rpm=1800)


def test_stockwell_equals_its_time_domain_definition():
    signal = NOISE[0, :128] - NOISE[0, :128].mean()
    time = np.arange(128)
    expected = np.empty((16, 16))
    for row, column in np.ndindex(16, 16):
        frequency = 4 * (row + 1) / 128
        lags = time - 8 * column + 128 * np.arange(-2, 3)[:, None]  # the window wraps around
        gaussian = frequency * np.exp(-((lags * frequency) ** 2) / 2).sum(axis=0)
        expected[row, column] = abs(
            (signal * gaussian * np.exp(-2j * np.pi * frequency * time)).sum()
        )
    actual = np.expm1(StockwellImage(16).compute_images(signal[None])[0] * np.log1p(1000)) / 1000
    np.testing.assert_allclose(actual, expected / expected.max(), atol=0.01)


@pytest.mark.parametrize("name", ["stockwell", "time_frequency", "wavelet"])
def test_tone_peaks_in_the_row_of_its_frequency(name):
    (image,) = create_extractor(name).compute_images(np.sin(np.pi * 0.305 * np.arange(2048))[None])
    assert (image.mean(axis=1).argmax() + 0.5) / len(image) == pytest.approx(0.305, abs=0.012)


def test_spectrogram_equals_scipys_transform():
    centered = NOISE - NOISE.mean(axis=1, keepdims=True)
    transform = ShortTimeFFT.from_window("hann", 1, 512, 448)
    magnitude = abs(transform.stft(centered, 0, NOISE.shape[1] // 64))[:, 1:]
    expected = np.log1p(1000 * magnitude / magnitude.max(axis=(1, 2), keepdims=True)) / np.log(1001)
    np.testing.assert_allclose(SpectrogramImage().compute_images(NOISE), expected, atol=1e-4)


def test_log_spectrum_equals_scipys_periodogram():
    expected = np.log(periodogram(NOISE, window="hann")[1][:, 1:])
    np.testing.assert_allclose(
        LogSpectrum().transform(NOISE[:, None], CONTEXT), expected, atol=1e-3
    )


@pytest.mark.parametrize("name", ["bispectrum", "raw", "stockwell", "time_frequency", "wavelet"])
def test_image_is_from_0_to_1_and_ignores_gain_and_offset(name):
    compute_images = create_extractor(name).compute_images
    images = compute_images(NOISE)
    assert 0 <= images.min() < images.max() <= 1 + 1e-6
    np.testing.assert_allclose(compute_images(300 * NOISE + 7), images, atol=1e-3)
    assert np.isfinite(compute_images(0 * NOISE)).all()


@pytest.mark.parametrize(("rpm", "rate_hz"), [(900, 12_000), (1800, 51_200)])
def test_envelope_view_peaks_at_the_fault_order_at_any_speed_and_rate(rpm, rate_hz):
    machine = Machine(rpm=rpm, rate_hz=rate_hz, noise=0.02)
    signal = simulate_vibration(machine, "outer_race", 1, np.random.default_rng(0))
    extractor, context = SpectralViews(), SignalContext(rate_hz, rpm)
    features = extractor.transform(signal[None, None], context)
    (envelope,) = extractor.get_layout(1, len(signal), context).select_blocks(features, "envelope")
    peak = envelope[: len(ORDER_EDGES) - 1].argmax()
    assert ORDER_EDGES[peak] < 3.5848 < ORDER_EDGES[peak + 1]


def test_views_ignore_gain_and_are_finite_for_silence():
    loud, quiet, silent = (
        SpectralViews().transform(gain * NOISE[:, None], CONTEXT) for gain in (1e4, 1e-4, 0)
    )
    np.testing.assert_allclose(loud, quiet, atol=1e-3)
    assert np.isfinite(silent).all()


@pytest.mark.parametrize("window", [64, 256, 511, 2048, 5000])
def test_descriptors_are_the_shape_and_envelope_blocks_for_any_window(window):
    pipeline = FeaturePipeline(
        modality=Modality.VIBRATION, window=window, rate_hz=12_000, extractor=LogSpectrum()
    )
    descriptors = DescriptorPipeline.from_classifier_pipeline(pipeline)
    features = SpectralViews().transform(np.resize(NOISE, (2, 1, window)), CONTEXT)
    width = min(window // 4, 128) - 1 + 254
    np.testing.assert_array_equal(descriptors.select_descriptors(features), features[:, :width])


def test_layout_selects_blocks_by_name():
    layout = FeatureLayout((3, 2), {"a": 2, "b": 3, "c": 1})
    assert layout.select_blocks(np.arange(6).reshape(1, 3, 2), "c", "a").tolist() == [[5, 0, 1]]


def test_process_features_match_hand_computed_values():
    ramp = np.linspace(-1, 1, 35, dtype=np.float32)[None, None]
    expected = [0, ramp.std(), -1, 1, 1, 0]
    np.testing.assert_allclose(
        WindowStatistics().transform(np.sinh(ramp), CONTEXT)[0], expected, atol=1e-6
    )
    level, slope, log_std, _, log_roughness, _ = WindowDynamics().transform(3 * ramp + 2, CONTEXT)[
        0, :, 0
    ]
    assert (level, slope) == pytest.approx((2, 3))
    assert np.exp([log_std, log_roughness]) == pytest.approx(
        [3 * ramp.std() + 1e-3, 1e-3], rel=1e-3
    )


def test_set_point_with_zero_iqr_is_scaled_by_its_standard_deviation():
    assert Scaling.fit(np.array([[0.0]] * 9 + [[10.0]])) == Scaling([0], [3])


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ({"name": "spectra"}, "Choose from bispectrum"),
        ({"name": "spectrum", "bands": 2}, "take band"),
        ({"name": "spectrum", "band": 0}, "band is 0"),
        ({"name": "wavelet", "wavelet": "db0"}, "db8"),
        ("pathlib.Path", "not a subclass"),
    ],
)
def test_invalid_extractor_spec_is_rejected(spec, cause):
    with pytest.raises(FaultshiftError, match=cause):
        create_extractor(spec).transform(NOISE[:, None], CONTEXT)
