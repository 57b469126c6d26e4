"""The log periodogram of a window."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from faultshift.core.recording import Modality
from faultshift.core.validation import check_range
from faultshift.features.extractor import FeatureExtractor, SignalContext, select_only_channel


@dataclass(frozen=True)
class LogSpectrum(FeatureExtractor):
    """The log of the Hann-windowed power spectrum, without its zero-frequency bin.

    Args:
        band: The number of adjacent bins to average.
    """

    name = "spectrum"
    modality = Modality.VIBRATION
    band: int = 1

    def transform(self, windows: np.ndarray, context: SignalContext) -> np.ndarray:
        """Return float32 features of shape ``(n, samples // 2 // band)``."""
        windows = select_only_channel(windows)
        sample_count = windows.shape[1]
        check_range(1, sample_count // 2, band=self.band)
        hann = np.hanning(sample_count + 1)[:-1]
        tapered = windows - windows.mean(axis=1, keepdims=True)
        tapered *= hann * np.sqrt(2 / (hann @ hann))
        spectrum = fft.rfft(tapered)[:, 1:]
        power = spectrum.real**2 + spectrum.imag**2
        power[:, -1] /= 2 - sample_count % 2  # the Nyquist bin has no negative frequency
        bin_count = power.shape[1] // self.band * self.band
        bands = power[:, :bin_count].reshape(len(windows), -1, self.band).mean(axis=2)
        floor = 1e-12 * bands.max(axis=1, keepdims=True) + np.finfo(np.float32).tiny
        return np.log(bands + floor).astype(np.float32)
