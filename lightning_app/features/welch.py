"""The gain-normalized log Welch spectrum, which is the input of the linear vibration baseline."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import welch

from faultshift.core.recording import Modality
from faultshift.core.validation import check_range
from faultshift.features.extractor import FeatureExtractor, SignalContext, select_only_channel

_MIN_SEGMENTS_PER_WINDOW = 4  # with fewer, a linear model fits the periodogram's noise
_POWER_FLOOR = 1e-12


@dataclass(frozen=True)
class LogWelchSpectrum(FeatureExtractor):
    """The log of each bin's fraction of the power, by Welch's method, without zero frequency.

    Args:
        segment: The samples in a Hann segment, but at most a quarter of the window.
    """

    name = "welch"
    modality = Modality.VIBRATION
    segment: int = 1024

    def __post_init__(self) -> None:
        check_range(4, segment=self.segment)

    def transform(self, windows: np.ndarray, context: SignalContext) -> np.ndarray:
        """Return float32 features of shape ``(n, segment // 2)``."""
        windows = select_only_channel(windows)
        segment = min(self.segment, windows.shape[1] // _MIN_SEGMENTS_PER_WINDOW)
        power = welch(windows, nperseg=segment)[1][:, 1:]
        total_power = power.sum(axis=1, keepdims=True) + np.finfo(np.float32).tiny
        return np.log(power / total_power + _POWER_FLOOR).astype(np.float32)
