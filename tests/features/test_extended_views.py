"""The blocks that the recommended vibration method adds to the spectral views."""

import numpy as np
import pytest

from faultshift.features.extended_views import (
    ExtendedViews,
    compute_log_band_spectrum,
    compute_mellin_magnitude,
    compute_spectral_kurtosis,
)
from faultshift.features.extractor import SignalContext

NOISE = np.random.default_rng(0).standard_normal((4, 2**15))


def test_spectral_kurtosis_has_its_theoretical_values():
    tone = np.sin(2 * np.pi * 10 / 64 * np.arange(NOISE.shape[1]))
    gated = NOISE * (np.arange(NOISE.shape[1]) < NOISE.shape[1] / 4)
    assert compute_spectral_kurtosis(NOISE).mean() == pytest.approx(0, abs=0.02)
    assert compute_spectral_kurtosis(tone[None])[0, 9] == pytest.approx(-np.log(2), abs=1e-3)
    assert compute_spectral_kurtosis(gated).mean() == pytest.approx(np.log(4), abs=0.05)


def test_white_noise_has_the_same_density_in_every_log_band():
    hann_power = 3 / 8
    density = np.exp(compute_log_band_spectrum(NOISE)).mean(axis=0)
    assert [part.mean() for part in np.split(density, 3)] == pytest.approx([hann_power] * 3, 0.15)


def test_mellin_magnitude_depends_on_the_pattern_and_not_on_the_speed():
    orders = np.arange(0.25, 16.1, 0.125)

    def create_spectrum(peaks):
        return sum(np.exp(-0.5 * (np.log(orders / peak) / 0.04) ** 2) for peak in peaks)

    harmonics, faster, sidebands = compute_mellin_magnitude(
        np.array([create_spectrum(peaks) for peaks in ([3, 6, 9], [4.5, 9, 13.5], [5, 6, 7])])
    )
    assert np.square(harmonics - faster).sum() < np.square(harmonics - sidebands).sum() / 5


@pytest.mark.parametrize("window", [64, 1001, 6000])
def test_features_fill_the_layout_and_ignore_gain_and_offset(window):
    extractor, context = ExtendedViews(), SignalContext(rate_hz=12_000, rpm=1800)
    windows = NOISE[:, None, :window]
    features = extractor.transform(windows, context)
    assert features.shape[1:] == extractor.get_layout(1, window, context).shape
    np.testing.assert_allclose(extractor.transform(50 * windows + 3, context), features, atol=0.02)
    assert np.isfinite(extractor.transform(0 * windows, context)).all()
