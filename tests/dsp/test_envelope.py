import numpy as np
import pytest
from scipy.signal import windows

from faultshift.dsp.envelope import compute_envelope_spectra, demodulate_bands
from faultshift.dsp.peaks import compute_tone_to_noise, find_peaks, mask_mains_harmonics
from faultshift.dsp.tapers import create_tukey_window

RATE_HZ = 12_000
SECONDS = np.arange(4 * RATE_HZ) / RATE_HZ
NOISE = np.random.default_rng(0).standard_normal(len(SECONDS))


def compute_spectra(signal):
    return compute_envelope_spectra(demodulate_bands(signal, 30 / RATE_HZ, 20), 20)


@pytest.mark.parametrize("taper_fraction", [0.1, 1])
def test_the_tukey_window_equals_scipys(taper_fraction):
    np.testing.assert_allclose(
        create_tukey_window(501, taper_fraction), windows.tukey(501, taper_fraction), atol=1e-5
    )


def test_a_known_modulation_index_is_measured_at_its_order():
    spectra = compute_spectra(NOISE * (1 + 0.4 * np.cos(2 * np.pi * 90 * SECONDS)))
    assert spectra.orders[spectra.power[0].argmax()] == pytest.approx(3)
    assert spectra.power[0].max() ** 0.5 == pytest.approx(0.4, abs=0.04)


def test_the_peak_to_noise_ratio_of_noise_is_exponential():
    assert (compute_spectra(NOISE).peak_to_noise > 3).mean() == pytest.approx(np.exp(-3), rel=0.25)


def test_a_tone_between_bins_is_located_to_a_twentieth_of_a_bin():
    signal = NOISE + np.sin(2 * np.pi * 100.07 * SECONDS)
    peaks = find_peaks(compute_tone_to_noise(signal, 4000), revolutions=4, threshold=25)
    assert peaks.orders == pytest.approx([100.07], abs=0.0125)


def test_the_edge_of_an_ideal_filter_is_no_tone():
    spectrum = np.fft.rfft(NOISE)
    spectrum[1000:] *= 1e-3
    assert compute_tone_to_noise(np.fft.irfft(spectrum), 4000).max() < 25


def test_mains_harmonics_are_masked_within_the_grids_tolerance():
    frequencies_hz = np.array([0.01, 25, 50.1, 50.3, 119.8, 175, 601])
    assert mask_mains_harmonics(frequencies_hz, 0).tolist() == [0, 0, 1, 0, 1, 0, 1]
