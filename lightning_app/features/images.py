"""The bearing paper's images: the bispectrum, and the four inputs that it is compared with."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pywt
import scipy
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from faultshift.core.errors import FaultshiftError
from faultshift.core.recording import Modality
from faultshift.core.validation import check_range
from faultshift.features.extractor import FeatureExtractor, SignalContext, select_only_channel

_DYNAMIC_RANGE = 10**3


@dataclass(frozen=True)
class ImageExtractor(FeatureExtractor):
    """Grey images from 0 to 1, which do not depend on a window's gain or offset."""

    modality = Modality.VIBRATION

    @abstractmethod
    def compute_images(self, windows: np.ndarray) -> np.ndarray:
        """Return the ``(n, height, width)`` images of ``(n, samples)`` windows."""

    def transform(self, windows: np.ndarray, context: SignalContext) -> np.ndarray:
        """Return float16 images of shape ``(n, 1, height, width)``."""
        return self.compute_images(select_only_channel(windows))[:, None].astype(np.float16)


@dataclass(frozen=True)
class BispectrumImage(ImageExtractor):
    """The log magnitude of the bispectrum.

    Args:
        nfft: Samples in a segment.
        region: The ``full`` plane, or the ``quadrant`` of non-negative frequencies.
        band: The first bin of the quadrant to keep, and the bin after the last.
        taper: ``hann``, or ``boxcar`` for none.
        smoothing: The paper's L1: average over this many neighbouring bins on every side.
        stride: Keep every ``stride``-th bin. The paper's equation 3 has ``2 * smoothing + 1``.
    """

    name = "bispectrum"
    nfft: int = 128
    region: Literal["full", "quadrant"] = "full"
    band: tuple[int, int] | None = None
    taper: Literal["hann", "boxcar"] = "hann"
    smoothing: int = 0
    stride: int = 1

    def compute_images(self, windows: np.ndarray) -> np.ndarray:
        """Return square images, whose axes are both frequencies."""
        from faultshift.dsp.bispectrum import bispectrum_images  # imports numba

        return bispectrum_images(
            windows, self.nfft, self.region, self.band, self.taper, self.smoothing, self.stride
        )


@dataclass(frozen=True)
class StockwellImage(ImageExtractor):
    """The magnitude of the S-transform.

    Each voice is the spectrum shifted to its frequency, under a Gaussian whose width grows with
    that frequency. Aliasing it to ``size`` bins samples the voice exactly, with a shorter FFT.

    Args:
        size: The number of frequencies up to the Nyquist frequency, and of times.
    """

    name = "stockwell"
    size: int = 128

    def compute_images(self, windows: np.ndarray) -> np.ndarray:
        """Return images of shape ``(n, size, size)``: frequency by time."""
        check_range(1, windows.shape[1], size=self.size)
        size, sample_count = self.size, windows.shape[1] // self.size * self.size
        spectrum = fft.fft(_remove_mean(windows[:, :sample_count]))
        offsets = fft.fftfreq(sample_count, 1 / sample_count)
        aliased = np.empty((len(windows), size, size), np.complex64)
        for row, voice in enumerate(np.arange(1, size + 1) * sample_count // (2 * size)):
            gaussian = np.exp(-2 * (np.pi * offsets / max(voice, 1)) ** 2, dtype=np.float32)
            shifted = np.roll(spectrum, -voice, axis=1) * gaussian
            aliased[:, row] = shifted.reshape(len(windows), -1, size).sum(axis=1)
        return _scale_logarithmically(abs(fft.ifft(aliased)))


@dataclass(frozen=True)
class SpectrogramImage(ImageExtractor):
    """The magnitude of the short-time Fourier transform.

    Args:
        nfft: Samples in a segment. The hop is an eighth of it.
    """

    name = "time_frequency"
    nfft: int = 512

    def compute_images(self, windows: np.ndarray) -> np.ndarray:
        """Return images of shape ``(n, nfft // 2, samples // hop)``."""
        check_range(8, 8 * windows.shape[1], nfft=self.nfft)
        nfft, hop = self.nfft, self.nfft // 8
        padded = np.pad(_remove_mean(windows), [(0, 0), (nfft // 2, nfft // 2)])
        segments = sliding_window_view(padded, nfft, axis=1)[:, ::hop][:, : windows.shape[1] // hop]
        spectra = fft.rfft(segments * scipy.signal.get_window("hann", nfft).astype(np.float32))
        return _scale_logarithmically(abs(spectra[..., 1:]).mT)


@dataclass(frozen=True)
class WaveletPacketImage(ImageExtractor):
    """The magnitude of the wavelet packet coefficients.

    Args:
        wavelet: The name of a discrete wavelet in PyWavelets.
        level: The depth of the decomposition.
    """

    name = "wavelet"
    wavelet: str = "db8"
    level: int = 6

    def compute_images(self, windows: np.ndarray) -> np.ndarray:
        """Return images with one row for each of ``2**level`` bands, in frequency order."""
        check_range(1, windows.shape[1].bit_length() - 1, level=self.level)
        if self.wavelet not in pywt.wavelist(kind="discrete"):
            raise FaultshiftError(f"wavelet is {self.wavelet!r}; give a discrete one, such as db8.")
        tree = pywt.WaveletPacket(_remove_mean(windows), self.wavelet, "periodization", self.level)
        bands = [node.data for node in tree.get_level(self.level, "freq")]
        return _scale_logarithmically(abs(np.stack(bands, axis=1)))


@dataclass(frozen=True)
class WaveformImage(ImageExtractor):
    """The samples themselves, row by row, with 0.5 for their mean.

    Args:
        width: Samples in a row.
    """

    name = "raw"
    width: int = 64

    def compute_images(self, windows: np.ndarray) -> np.ndarray:
        """Return images of shape ``(n, samples // width, width)``."""
        check_range(1, windows.shape[1], width=self.width)
        sample_count = windows.shape[1] // self.width * self.width
        images = _remove_mean(windows[:, :sample_count]).reshape(len(windows), -1, self.width)
        return (1 + images / _find_peaks(abs(images))) / 2


def _remove_mean(windows: np.ndarray) -> np.ndarray:
    return (windows - windows.mean(axis=1, keepdims=True)).astype(np.float32)


def _find_peaks(images: np.ndarray) -> np.ndarray:
    return images.max(axis=(1, 2), keepdims=True).clip(min=np.finfo(np.float32).tiny)


def _scale_logarithmically(magnitude: np.ndarray) -> np.ndarray:
    # log1p is six times slower without AVX-512.
    images = np.log(1 + _DYNAMIC_RANGE * (magnitude / _find_peaks(magnitude)))
    return images / np.log(1 + _DYNAMIC_RANGE, dtype=images.dtype)
