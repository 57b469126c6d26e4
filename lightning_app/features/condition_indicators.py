"""The condition indicators of a vibration snapshot: level, band powers, envelope and kurtosis."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, ndimage

BAND_COUNT = 16
"""Bands of equal width, from 0 Hz to the Nyquist frequency."""

ENVELOPE_BANDS = ((1 / 8, 1 / 4), (1 / 4, 1 / 2), (1 / 2, 3 / 4), (3 / 4, 1))
"""The bands that are demodulated, in fractions of the Nyquist frequency."""

MIN_SAMPLES = 128

_WELCH_SAMPLES = 256
_FLOOR_BINS = 41
_MAX_FRAMES = 64  # of a long snapshot, evenly spaced
_MIN_POWER = 1e-30


def compute_band_powers(signal: np.ndarray, band_count: int = BAND_COUNT) -> np.ndarray:
    """Return the Welch power of ``signal``, shape ``(samples,)``, in ``band_count`` equal bands."""
    segment_samples = min(max(_WELCH_SAMPLES, 4 * band_count), len(signal))
    taper = np.hanning(segment_samples + 1)[:-1]
    segments = sliding_window_view(signal, segment_samples)[:: segment_samples // 2]
    density = 2 * (abs(fft.rfft(segments * taper)) ** 2).mean(axis=0) / (taper**2).sum()
    edges = np.arange(band_count) * (len(density) - 1) // band_count
    return np.add.reduceat(density[1:], edges) / segment_samples


def compute_envelope_peaks(signal: np.ndarray, frame_samples: int) -> np.ndarray:
    """Return the ratio of the highest envelope-spectrum line to its local floor, for each band.

    Repeated impacts raise it long before they change the overall level.

    Args:
        signal: Shape ``(samples,)``, with at least ``frame_samples`` samples.
        frame_samples: The length of the half-overlapping frames whose spectra are averaged.
    """
    hop = max(frame_samples // 2, len(signal) // _MAX_FRAMES)
    spectra = fft.rfft(sliding_window_view(signal, frame_samples)[::hop])
    ratios = []
    for band in ENVELOPE_BANDS:
        start, stop = (int(edge * spectra.shape[1]) for edge in band)
        envelope = abs(fft.ifft(spectra[:, start:stop], 2 * (stop - start))) ** 2
        modulation = envelope / envelope.mean(axis=1, keepdims=True).clip(min=_MIN_POWER) - 1
        power = abs(fft.rfft(modulation * np.hanning(modulation.shape[1]))) ** 2
        # The floor falls toward the band's width, and the first two bins hold the window's leakage.
        power = power.mean(axis=0)[2 : max(4, power.shape[1] // 2)] + _MIN_POWER
        floor = ndimage.median_filter(power, min(_FLOOR_BINS, len(power)), mode="mirror")
        ratios.append((power / floor).max())
    return np.array(ratios)


def compute_indicators(signal: np.ndarray, frame_samples: int) -> dict[str, np.ndarray]:
    """Return the blocks ``level``, ``bands``, ``envelope`` and ``kurtosis``, in decibels.

    Each has shape ``(channels, indicators)``. The envelope's are NaN if ``signal``, of shape
    ``(samples, channels)``, is shorter than ``frame_samples``.
    """
    channels = np.array(signal.T, float, order="C")
    channels -= channels.mean(axis=1, keepdims=True)
    power = (channels**2).mean(axis=1, keepdims=True).clip(min=_MIN_POWER)
    envelope = np.full((len(channels), len(ENVELOPE_BANDS)), np.nan)
    if len(signal) >= frame_samples:
        envelope[:] = [compute_envelope_peaks(channel, frame_samples) for channel in channels]
    blocks = {
        "level": power,
        "bands": np.array([compute_band_powers(channel) for channel in channels]),
        "envelope": envelope,
        "kurtosis": np.square(channels**2 / power).mean(axis=1, keepdims=True),
    }
    return {name: 10 * np.log10(block.clip(min=_MIN_POWER)) for name, block in blocks.items()}
