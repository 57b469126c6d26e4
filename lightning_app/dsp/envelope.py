"""Envelope spectra of many frequency bands, on an axis of shaft orders."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, ndimage

from faultshift.dsp.tapers import create_tukey_window

_MAX_NARROW_BANDS = 16
_MEAN_TO_GEOMETRIC_MEAN = np.exp(np.euler_gamma)  # of an exponential variable


@dataclass(frozen=True)
class BandEnvelopes:
    """The squared envelopes of a whitened signal's narrow bands.

    Attributes:
        revolutions: The signal's length in shaft revolutions.
        squared: Shape ``(bands, samples)``. The samples span the signal, at a lower rate.
        hop_fraction: The distance between bands, as a fraction of the sampling rate.
        tone_to_noise: The signal's power spectrum divided by its noise floor, with no padding.
    """

    revolutions: float
    squared: np.ndarray
    hop_fraction: float
    tone_to_noise: np.ndarray


@dataclass(frozen=True)
class EnvelopeSpectra:
    """The envelope spectrum of each band. Bins are ``1 / (2 × revolutions)`` orders apart.

    Attributes:
        revolutions: The signal's length in shaft revolutions.
        bands: Edges as fractions of the sampling rate, shape ``(bands, 2)``. The first band is
            the whole spectrum.
        power: Shape ``(bands, bins)``. The square root of a peak is its modulation index.
        noise_floor: The mean of ``power`` where there is no peak, of the same shape.
        tone_to_noise: The signal's own spectrum divided by its noise floor, shape ``(bins,)``.
        impulsiveness: The peak of the broadband squared envelope in the median block of four
            revolutions, divided by that envelope's median. Isolated impulses do not raise it.
    """

    revolutions: float
    bands: np.ndarray
    power: np.ndarray
    noise_floor: np.ndarray
    tone_to_noise: np.ndarray
    impulsiveness: float

    @cached_property
    def peak_to_noise(self) -> np.ndarray:
        """``power / noise_floor``. For noise it is exponentially distributed, with mean 1."""
        return self.power / self.noise_floor

    @property
    def orders(self) -> np.ndarray:
        """The shaft order of each bin."""
        return np.arange(self.power.shape[1]) / (2 * self.revolutions)

    def find_bins(self, orders: np.ndarray) -> np.ndarray:
        """Return the index of the bin nearest to the magnitude of each of ``orders``."""
        nearest = np.rint(abs(orders) * (2 * self.revolutions)).astype(int)
        return np.minimum(nearest, self.power.shape[1] - 1)

    def mask_orders(self, orders: np.ndarray, tolerance: np.ndarray | float) -> np.ndarray:
        """Return whether each bin is within ``tolerance`` orders of one of ``orders``."""
        mask = np.zeros(self.power.shape[1], bool)
        limits = np.maximum((orders - tolerance, orders + tolerance), 0)
        for low, high in self.find_bins(limits).reshape(2, -1).T.tolist():
            mask[low : high + 1] = True
        return mask


def demodulate_bands(
    signal: np.ndarray, revolutions_per_sample: float, band_hop_orders: float
) -> BandEnvelopes:
    """Whiten a signal, limit its tones, and demodulate up to 16 bands that overlap by half.

    Args:
        signal: Shape ``(samples,)``, in any unit.
        revolutions_per_sample: The shaft frequency divided by the sampling rate.
        band_hop_orders: The least distance between bands, which is half of their width. It
            limits the orders that an envelope can hold.
    """
    revolutions = len(signal) * revolutions_per_sample
    signal = signal - signal.mean(dtype=float)
    signal = (signal / max(abs(signal).max(), 1e-300)).astype(np.float32)
    spectrum = fft.rfft(signal * create_tukey_window(len(signal), 0.04))
    power = abs(spectrum) ** 2 + np.float32(1e-12)
    floor = _smooth_power(power, max(31, round(2 * revolutions)))  # wider than any tone
    whitened = spectrum / np.sqrt(np.maximum(floor, power / 4))
    narrow, hop = _demodulate_narrow_bands(whitened, band_hop_orders * revolutions)
    return BandEnvelopes(revolutions, narrow, hop / len(signal), power / floor)


def compute_envelope_spectra(bands: BandEnvelopes, max_order: float) -> EnvelopeSpectra:
    """Return the envelope spectra up to ``max_order`` of ``bands``, and of their runs of 2, 4, ….

    Impacts excite a resonance whose frequency and width are not known, so every band is kept.
    """
    revolutions, narrow = bands.revolutions, bands.squared
    spans = np.array(_list_band_spans(len(narrow)))
    indices = np.arange(len(narrow))
    squared = ((spans[:, :1] <= indices) & (indices < spans[:, 1:])).astype(narrow.dtype) @ narrow
    blocks = np.arange(min(max(round(revolutions / 4), 1), 64))
    length, remainder = divmod(squared.shape[1], len(blocks))
    block_peaks = np.maximum.reduceat(squared[0], blocks * length + blocks.clip(max=remainder))
    impulsiveness = _compute_median(block_peaks) / (_compute_median(squared[0]) + 1e-30)
    # One large impulse disturbs the envelope less than it does the squared envelope.
    envelopes = np.sqrt(squared, out=squared)
    taper = create_tukey_window(envelopes.shape[1], 0.25)
    envelopes = (envelopes / (envelopes @ taper / taper.sum() + 1e-30)[:, None] - 1) * taper
    bin_count = min(int(2 * max_order * revolutions), len(taper)) + 1
    amplitudes = fft.rfft(envelopes, 2 * len(taper))[:, :bin_count] * (2 / taper.sum())
    envelope_power = abs(amplitudes) ** 2 + 1e-14
    bins = np.arange(bin_count)
    return EnvelopeSpectra(
        revolutions,
        (spans + np.array([0, 1])) * bands.hop_fraction,
        envelope_power,
        compute_running_median(envelope_power, max(48, round(3 * revolutions))) / np.log(2),
        np.interp(bins / 2, bins, np.resize(bands.tone_to_noise, bin_count)),
        float(impulsiveness),
    )


def compute_running_median(values: np.ndarray, width: int) -> np.ndarray:
    """Return the running median of each row of ``values``, which has shape ``(rows, bins)``.

    The medians of half-overlapping blocks of ``width`` bins are interpolated linearly.
    """
    width = min(width, values.shape[1])
    step = max(1, width // 2)
    medians = _compute_median(sliding_window_view(values, width, axis=1)[:, ::step])
    position = ((np.arange(values.shape[1]) - width / 2) / step).clip(0, medians.shape[1] - 1)
    blocks = position.astype(int)
    counts = np.bincount(blocks, minlength=medians.shape[1])
    slopes = np.diff(medians, append=medians[:, -1:])
    weight = (position - blocks).astype(np.float32)
    return medians.repeat(counts, axis=1) + weight * slopes.repeat(counts, axis=1)


def _compute_median(values: np.ndarray) -> np.ndarray:
    """Return the median of the last axis, by a SIMD sort, which is faster than ``np.median``."""
    ordered, count = np.sort(values), values.shape[-1]
    return (ordered[..., (count - 1) // 2] + ordered[..., count // 2]) / 2


def _smooth_power(power: np.ndarray, bin_count: int) -> np.ndarray:
    log_mean = ndimage.uniform_filter1d(np.log(power), bin_count)
    return np.float32(_MEAN_TO_GEOMETRIC_MEAN) * np.exp(log_mean)


def _demodulate_narrow_bands(whitened: np.ndarray, min_hop: float) -> tuple[np.ndarray, int]:
    """Return the squared envelopes of half-overlapping bands, and their hop in bins."""
    count = int(np.clip(len(whitened) // min_hop - 1, 1, _MAX_NARROW_BANDS))
    hop = len(whitened) // (count + 1)
    response = np.sqrt(np.sin(np.pi * (np.arange(2 * hop, dtype=np.float32) + 0.5) / (2 * hop)))
    bands = sliding_window_view(whitened, 2 * hop)[::hop][:count] * response
    return abs(fft.ifft(bands, fft.next_fast_len(3 * hop, real=True))) ** 2, hop


def _list_band_spans(count: int) -> list[tuple[int, int]]:
    """Return the index range of all ``count`` narrow bands, then of runs of 1, 2, 4, … bands."""
    widths = [2**n for n in range(count.bit_length()) if 2**n < count]
    starts = {w: sorted({*range(0, count - w, max(1, w // 2)), count - w}) for w in widths}
    return [(0, count), *((start, start + w) for w in widths for start in starts[w])]
