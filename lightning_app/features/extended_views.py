"""The features of the recommended vibration method."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from faultshift.dsp.tapers import create_tukey_window
from faultshift.features.extractor import SignalContext, select_only_channel
from faultshift.features.layout import FeatureLayout
from faultshift.features.scaling import normalize_power
from faultshift.features.views import ORDER_EDGES, SpectralViews

_FRAME_SAMPLES = 64  # short enough to resolve single impacts
_LOG_BAND_COUNT = 96
_LOG_BAND_RANGE = 400  # the ratio of the Nyquist frequency to the lowest band's frequency
_LOG_ORDERS = np.geomspace(0.3, 16, 160)
_MELLIN_COEFFICIENT_COUNT = 119


@dataclass(frozen=True)
class ExtendedViews(SpectralViews):
    """The blocks of ``SpectralViews``, followed by three more that do not depend on gain.

    - ``kurtosis``: the spectral kurtosis, which shows the bands that impacts excite.
    - ``log_bands``: the spectrum on a logarithmic frequency axis, which resolves low frequencies.
    - ``mellin``: the pattern of harmonics and sidebands in the envelope spectrum, which is the
      same at any speed, whether or not ``rpm`` is known.
    """

    name = "extended_views"

    def get_layout(self, channel_count: int, window: int, context: SignalContext) -> FeatureLayout:
        """Return the six blocks' widths for ``window`` samples."""
        return FeatureLayout.from_blocks(
            {
                **super().get_layout(channel_count, window, context).blocks,
                "kurtosis": _FRAME_SAMPLES // 2 - 1,
                "log_bands": _LOG_BAND_COUNT,
                "mellin": _MELLIN_COEFFICIENT_COUNT,
            }
        )

    def transform(self, windows: np.ndarray, context: SignalContext) -> np.ndarray:
        """Return the concatenated blocks, as float32 of shape ``(n, width)``."""
        views = super().transform(windows, context)
        layout = super().get_layout(1, windows.shape[2], context)
        envelope = layout.select_blocks(views, "envelope")
        signals = normalize_power(select_only_channel(windows)).astype(np.float32)
        blocks = [
            views,
            compute_spectral_kurtosis(signals),
            compute_log_band_spectrum(signals),
            compute_mellin_magnitude(np.add(*np.hsplit(envelope, 2))),
        ]
        return np.hstack(blocks, dtype=np.float32)


def compute_spectral_kurtosis(signals: np.ndarray) -> np.ndarray:
    """Return ``log(1 + kurtosis / 2)`` in each STFT bin of ``(n, samples)`` ``signals``.

    It is 0 for stationary Gaussian noise, ``-log(2)`` for a tone, and positive for impacts. The
    bins at zero and at the Nyquist frequency are left out.
    """
    frames = sliding_window_view(signals, _FRAME_SAMPLES, axis=1)[:, :: _FRAME_SAMPLES // 4]
    power = abs(fft.rfft(frames * create_tukey_window(_FRAME_SAMPLES, 1.0))[..., 1:-1]) ** 2 + 1e-12
    return np.log(np.square(power / power.mean(axis=1, keepdims=True)).mean(axis=1) / 2)


def compute_log_band_spectrum(signals: np.ndarray) -> np.ndarray:
    """Return the log power density of ``(n, samples)`` ``signals`` in constant-ratio bands."""
    length = signals.shape[1]
    power = abs(fft.rfft(signals * create_tukey_window(length, 1.0))) ** 2 / length
    top = power.shape[1] - 1
    edges = np.geomspace(1 + top / _LOG_BAND_RANGE, top, _LOG_BAND_COUNT + 1)
    cumulative = [np.interp(edges, np.arange(top + 1), row.cumsum(dtype=float)) for row in power]
    return np.log(np.diff(cumulative) / np.diff(edges) + 1e-9)


def compute_mellin_magnitude(order_spectra: np.ndarray) -> np.ndarray:
    """Return the root magnitude of the Mellin transform of ``(n, bins)`` ``order_spectra``.

    It is the Fourier transform over log order, where a change of speed is a translation.
    """
    orders = (ORDER_EDGES[:-1] + ORDER_EDGES[1:]) / 2
    resampled = np.array([np.interp(_LOG_ORDERS, orders, row) for row in order_spectra])
    transform = fft.rfft(resampled - resampled.mean(axis=1, keepdims=True), 2 * len(_LOG_ORDERS))
    return np.sqrt(abs(transform[:, 1 : _MELLIN_COEFFICIENT_COUNT + 1]))
