"""The samples of a window, for networks that learn their own filters."""

from dataclasses import dataclass

import numpy as np

from faultshift.core.recording import Modality
from faultshift.features.extractor import FeatureExtractor, SignalContext, select_only_channel
from faultshift.features.scaling import normalize_power


@dataclass(frozen=True)
class Waveform(FeatureExtractor):
    """Each window's samples, with zero mean and unit variance."""

    name = "waveform"
    modality = Modality.VIBRATION

    def transform(self, windows: np.ndarray, context: SignalContext) -> np.ndarray:
        """Return float32 features of shape ``(n, samples)``."""
        return normalize_power(select_only_channel(windows)).astype(np.float32)
