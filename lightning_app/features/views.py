"""Three spectral views of a vibration window, none of which depends on its gain."""

from dataclasses import dataclass

import numpy as np
from scipy import fft, ndimage

from faultshift.core.recording import Modality
from faultshift.dsp.tapers import create_tukey_window
from faultshift.features.extractor import FeatureExtractor, SignalContext, select_only_channel
from faultshift.features.layout import FeatureLayout
from faultshift.features.scaling import normalize_power

ORDER_EDGES = np.arange(0.1875, 16.1, 0.125)
"""The bin edges of the envelope order spectrum, in multiples of the shaft frequency."""

_MAX_BAND_COUNT = 128
_MAX_TONAL_BIN_COUNT = 4096
# As fractions of the Nyquist frequency: the whole band, and then its parts.
_CARRIER_BANDS = ((0.02, 1.0), (0.02, 0.25), (0.25, 0.5), (0.5, 1.0))


@dataclass(frozen=True)
class SpectralViews(FeatureExtractor):
    """Three blocks of features.

    - ``shape``: cepstral coefficients of the log spectrum in wide bands. They show the resonances,
      and change little with speed.
    - ``envelope``: the envelope order spectrum, which depends on neither speed nor resonances.
    - ``lines``: the tonal spectrum, as each bin's power over the local floor. Tones remain visible
      in strong noise, and separate close speeds.
    """

    name = "views"
    modality = Modality.VIBRATION
    uses_rpm = True

    def get_layout(self, channel_count: int, window: int, context: SignalContext) -> FeatureLayout:
        """Return the three blocks' widths for ``window`` samples."""
        return FeatureLayout.from_blocks(
            {
                "shape": _count_bands(window) - 1,
                "envelope": 2 * (len(ORDER_EDGES) - 1),
                "lines": min(window, _MAX_TONAL_BIN_COUNT),
            }
        )

    def transform(self, windows: np.ndarray, context: SignalContext) -> np.ndarray:
        """Return the concatenated blocks, as float32 of shape ``(n, width)``."""
        windows = select_only_channel(windows)
        length, revolutions_per_sample = windows.shape[1], (context.rpm or 0) / 60 / context.rate_hz
        windows = normalize_power(windows).astype(np.float32)
        # A narrow taper uses more samples, and zero padding limits the scalloping loss.
        spectrum = fft.rfft(windows * create_tukey_window(length, 0.1), 2 * length)[:, 1:]
        power = abs(spectrum) ** 2 / length + 1e-7
        floor = np.exp(ndimage.uniform_filter1d(np.log(power), length // 8 + 1, axis=1))
        edges = np.linspace(0, length, _count_bands(length) + 1).astype(int)
        band_power = np.add.reduceat(power, edges[:-1], axis=1) / np.diff(edges)
        whitened = spectrum / np.sqrt(np.maximum(floor, power / 10))  # which also limits tones
        broadband, *subbands = (
            _compute_order_spectrum(
                whitened[:, int(low * length) : int(high * length)], length, revolutions_per_sample
            )
            for low, high in _CARRIER_BANDS
        )
        cepstrum = fft.dct(np.log(band_power, dtype=np.float32), norm="ortho")[:, 1:]
        tones = np.log(1 + power[:, :_MAX_TONAL_BIN_COUNT] / (8 * floor[:, :_MAX_TONAL_BIN_COUNT]))
        return np.hstack([cepstrum, broadband, np.mean(subbands, axis=0), tones])


def _count_bands(window: int) -> int:
    return min(_MAX_BAND_COUNT, window // 4)


def _compute_order_spectrum(
    band: np.ndarray, length: int, revolutions_per_sample: float
) -> np.ndarray:
    """Return log1p of the envelope's power in each order bin, relative to the median bin."""
    size = fft.next_fast_len(band.shape[1])
    envelope = abs(fft.ifft(band, size)[:, : size // 2])  # the other half is the zero padding
    power = abs(fft.rfft(envelope - envelope.mean(axis=1, keepdims=True), 2 * size)) ** 2
    edges = (ORDER_EDGES * revolutions_per_sample * 4 * length + 0.5).clip(max=power.shape[1] - 1)
    indices = edges.astype(int)
    power = power[:, : indices[-1] + 1].astype(float)
    cumulative = (power.cumsum(axis=1) - power)[:, indices] + (edges - indices) * power[:, indices]
    binned = np.diff(cumulative)
    median = np.median(binned, axis=1, keepdims=True) + 1e-6 * binned.mean(axis=1, keepdims=True)
    return np.log1p(binned.clip(min=0) / (2 * median).clip(min=1e-30)).astype(np.float32)
