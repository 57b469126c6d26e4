from itertools import product

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import get_window

from faultshift import bispectrum, bispectrum_images
from faultshift.dsp.bispectrum_kernels import _compile_kernel


def compute_triple_product(x, nfft, hop, taper):
    total = np.zeros((nfft, nfft), complex)
    starts = range(0, len(x) - nfft + 1, hop)
    for start in starts:
        segment = x[start : start + nfft]
        spectrum = np.fft.fft((segment - segment.mean()) * taper) / nfft
        for f1, f2 in np.ndindex(nfft, nfft):
            total[f1, f2] += spectrum[f1] * spectrum[f2] * spectrum[(f1 + f2) % nfft].conj()
    return np.fft.fftshift(total / len(starts))


def create_tones(bins, coupled, segments=200, nfft=64):
    rng = np.random.default_rng(0)
    phases = rng.uniform(0, 2 * np.pi, (segments, 3, 1))
    if coupled:
        phases[:, 2] = phases[:, 0] + phases[:, 1]
    angles = 2 * np.pi * np.outer(bins, np.arange(nfft)) / nfft
    return np.cos(angles + phases).sum(axis=1).ravel()


@pytest.mark.parametrize("nfft", [2, 15, 16, 24])
@pytest.mark.parametrize(("window", "overlap"), [("hann", 0.5), (None, 0.0), ("hamming", 0.75)])
def test_equals_the_direct_triple_product(nfft, window, overlap):
    x = np.random.default_rng(nfft).exponential(size=203)
    taper = get_window(window, nfft) if window else 1
    expected = compute_triple_product(x, nfft, nfft - int(nfft * overlap), taper)
    np.testing.assert_allclose(bispectrum(x, nfft, overlap, window), expected, atol=1e-13)


@pytest.mark.parametrize("bins", [(5, 9, 14), (20, 25, 45)], ids=["below", "past Nyquist"])
def test_only_phase_coupled_tones_give_a_peak(bins):
    peak = (32 + bins[0], 32 + bins[1])
    coupled, uncoupled = (
        bispectrum(create_tones(bins, c), 64, 0, None)[peak] for c in (True, False)
    )
    assert coupled == pytest.approx(1 / 8)  # three unit cosines, each 1/2 in its bin
    assert abs(uncoupled) < 0.02


def test_smoothing_averages_the_whole_plane_and_wraps_around():
    x = np.random.default_rng(0).exponential(size=(2, 200))
    unsmoothed = bispectrum(x, 16)
    shifted = [np.roll(unsmoothed, (i, j), (1, 2)) for i in (-1, 0, 1) for j in (-1, 0, 1)]
    np.testing.assert_allclose(bispectrum(x, 16, smoothing=1), np.mean(shifted, 0), atol=1e-13)


def test_leading_axes_are_a_batch():
    x = np.random.default_rng(0).exponential(size=(2, 3, 100))
    np.testing.assert_allclose(bispectrum(x, 16)[1, 2], bispectrum(x[1, 2], 16))
    assert bispectrum(x[:0], 16).shape == (0, 3, 16, 16)


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({}, slice(None)),
        ({"region": "quadrant"}, slice(16, None)),
        ({"region": "quadrant", "band": (3, 11)}, slice(19, 27)),
    ],
)
def test_a_pixel_is_the_log_magnitude_at_its_own_bins(options, kept):
    x = np.random.default_rng(0).exponential(size=(70, 2048))
    magnitude = abs(bispectrum(x, 32))[:, kept, kept]
    expected = np.log1p(1e7 * magnitude / magnitude.max((1, 2), keepdims=True)) / np.log1p(1e7)
    np.testing.assert_allclose(bispectrum_images(x, 32, **options), expected, atol=1e-3)


@pytest.mark.parametrize("nfft", [2, 3, 15, 130])
def test_whole_plane_of_any_size_is_the_direct_log_magnitude(nfft):
    x = np.random.default_rng(nfft).exponential(size=3 * nfft + 20)
    magnitude = abs(compute_triple_product(x, nfft, nfft - nfft // 2, get_window("hamming", nfft)))
    expected = np.log1p(1e7 * magnitude / magnitude.max()) / np.log1p(1e7)
    (actual,) = bispectrum_images(x[None], nfft, window="hamming")
    np.testing.assert_allclose(actual, expected, atol=1e-3)


@pytest.mark.parametrize(
    ("options", "bins"),
    [
        ({"smoothing": 1, "stride": 3}, range(-12, 12, 3)),
        ({"smoothing": 2, "region": "quadrant"}, range(12)),
        ({"smoothing": 0, "stride": 2, "region": "quadrant", "band": (3, 10)}, range(3, 10, 2)),
    ],
)
def test_a_smoothed_pixel_follows_equation_3(options, bins):
    x, nfft = np.random.default_rng(0).exponential(size=96), 24
    segments = sliding_window_view(x, nfft)[:: nfft // 2]
    spectra = np.fft.fft(segments - segments.mean(axis=1, keepdims=True)).T
    offsets = range(-options["smoothing"], options["smoothing"] + 1)
    sums = [
        sum(
            spectra[f1 + i1] * spectra[f2 + i2] * spectra[(-f1 - f2 - i1 - i2) % nfft]
            for i1, i2 in product(offsets, offsets)
        )
        for f1, f2 in product(bins, bins)
    ]
    magnitude = abs(np.mean(sums, axis=1)).reshape(len(bins), len(bins))
    expected = np.log1p(1e7 * magnitude / magnitude.max()) / np.log1p(1e7)
    (actual,) = bispectrum_images(x[None], nfft, window=None, **options)
    np.testing.assert_allclose(actual, expected, atol=1e-3)


@pytest.mark.parametrize("options", [{"smoothing": -1}, {"smoothing": 64}, {"stride": 0}], ids=str)
def test_an_image_option_out_of_range_is_rejected(options):
    with pytest.raises(ValueError, match=f"{min(options)} is "):
        bispectrum_images(np.zeros((1, 256)), **options)


@pytest.mark.parametrize("gain", [1e-20, 1e20])
def test_gain_and_offset_do_not_change_an_image(gain):
    x = np.random.default_rng(0).exponential(size=(2, 512))
    np.testing.assert_allclose(bispectrum_images(gain * (x + 1e5)), bispectrum_images(x), atol=1e-3)


def test_a_constant_signal_gives_a_zero_image():
    assert not bispectrum_images(np.full((1, 256), 0.1)).any()


@pytest.mark.parametrize(
    ("x", "options", "cause"),
    [
        (np.zeros(100), {}, "100 samples"),
        (np.full(200, np.nan), {}, "NaN"),
        (np.zeros(200, complex), {}, "real"),
        (np.zeros(200), {"overlap": 50}, "overlap"),
    ],
)
def test_invalid_input_is_rejected_with_its_cause(x, options, cause):
    with pytest.raises(ValueError, match=cause):
        bispectrum(x, **options)


def test_a_kernel_compiles_where_numba_finds_no_cache_directory():
    function = eval("lambda value: value + 1")  # with no source file, it has no cache directory
    assert _compile_kernel(function)(1) == 2
