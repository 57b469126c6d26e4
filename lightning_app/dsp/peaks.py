"""Spectral peaks with interpolated frequencies, and the mains harmonics among them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import fft, ndimage

from faultshift.dsp.tapers import create_tukey_window

MAINS_HZ = (50, 60)
MAINS_TOLERANCE = 0.003
"""The largest relative deviation of a grid from its nominal frequency."""

_REFERENCE_BINS = 65  # on each side of a tone, at two bins for each resolution cell
_MAX_DYNAMIC_RANGE = 1e10  # weaker peaks are leakage and rounding error


@dataclass(frozen=True)
class Peaks:
    """The peaks of a spectrum, from the highest peak-to-noise ratio to the lowest.

    Attributes:
        orders: Their frequencies in shaft orders, shape ``(peaks,)``.
        peak_to_noise: Their power divided by the noise floor, of the same shape.
    """

    orders: np.ndarray
    peak_to_noise: np.ndarray

    def select_peaks(self, mask: np.ndarray) -> Self:
        """Return the peaks for which ``mask`` is true."""
        return type(self)(self.orders[mask], self.peak_to_noise[mask])


def find_peaks(peak_to_noise: np.ndarray, revolutions: float, threshold: float) -> Peaks:
    """Return the local maxima over ``threshold``, located by parabolic interpolation.

    Args:
        peak_to_noise: A spectrum with bins ``1 / (2 × revolutions)`` orders apart.
        revolutions: The signal's length in shaft revolutions.
        threshold: The least peak-to-noise ratio.
    """
    is_maximum = peak_to_noise == ndimage.maximum_filter1d(peak_to_noise, 9)  # not a sidelobe
    bins = np.flatnonzero((is_maximum & (peak_to_noise > threshold))[4:-1]) + 4
    bins = bins[np.argsort(-peak_to_noise[bins])]
    left, center, right = (np.log(peak_to_noise[bins + shift] + 1e-9) for shift in (-1, 0, 1))
    offsets = (right - left) / (2 * (2 * center - left - right) + 1e-9)
    return Peaks((bins + offsets) / (2 * revolutions), peak_to_noise[bins])


def compute_tone_to_noise(signal: np.ndarray, bin_count: int) -> np.ndarray:
    """Return the Hann spectrum of ``signal``, padded to twice its length, over its noise floor.

    The floor is the greater of the medians on either side of a bin (greatest-of CFAR), so that
    neither a filter's edge nor a resonance is taken for a tone.
    """
    tapered = (signal - signal.mean()) * create_tukey_window(len(signal), 1)
    power = abs(fft.rfft(tapered, 2 * len(signal))[:bin_count]) ** 2
    medians = np.pad(ndimage.median_filter(power, _REFERENCE_BINS), _REFERENCE_BINS // 2, "edge")
    floor = np.maximum(medians[: len(power)], medians[-len(power) :]) / np.log(2)
    return power / (floor + power.max() / _MAX_DYNAMIC_RANGE + np.finfo(power.dtype).tiny)


def mask_mains_harmonics(frequencies_hz: np.ndarray, tolerance_hz: float) -> np.ndarray:
    """Return whether each of ``frequencies_hz`` is within ``tolerance_hz`` of a mains harmonic."""
    nearest = [np.maximum(np.round(frequencies_hz / hz), 1) * hz for hz in MAINS_HZ]
    distances = abs(frequencies_hz - np.array(nearest)).min(axis=0)
    return distances <= tolerance_hz + MAINS_TOLERANCE * frequencies_hz
