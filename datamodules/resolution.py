"""Choosing the bispectrum's resolution and band from the source's training windows."""

from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge

from faultshift.core.errors import FaultshiftError
from faultshift.datamodules.domain import TASKS
from faultshift.datamodules.recording_domain import RecordingDomain
from faultshift.features.images import BispectrumImage

_IMAGE_SIZE = 128  # the paper's
_WINDOWS_PER_RECORDING = 30


def list_candidates(window: int) -> list[BispectrumImage]:
    """Return each ``nfft`` that fits twice in ``window`` samples, with each band of 128 bins."""
    return [
        BispectrumImage(nfft, "quadrant", (low, low + _IMAGE_SIZE))
        for nfft in (256, 512, 1024)
        if nfft <= max(window // 2, 256)
        for low in range(0, nfft // 2, _IMAGE_SIZE)
    ]


def choose_bispectrum(source: RecordingDomain) -> BispectrumImage:
    """Return the candidate from which ridge regression best predicts health and speed.

    It is fitted on the first two thirds of each recording's training windows in ``source``, and
    scored on the rest by squared error, which still ranks candidates that classify perfectly.
    """
    windows = source.windows.iloc[source.get_indices("train")]
    position = windows.groupby("recording")["start"].rank(pct=True)
    bins = np.ceil(position * _WINDOWS_PER_RECORDING)
    indices = windows.groupby([windows["recording"], bins]).head(1).index.to_numpy()
    is_early = (position[indices] <= 2 / 3).to_numpy()
    if is_early.all() or not is_early.any():
        raise FaultshiftError("choose_resolution needs 3 training windows in each recording.")
    targets = pd.get_dummies(source.ground_truth.loc[indices, TASKS]).to_numpy(float)

    def compute_error(extractor: BispectrumImage) -> float:
        images = source.compute_features(replace(source.pipeline, extractor=extractor), indices)
        pixels = images.reshape(len(indices), -1).astype(np.float32)
        predictions = Ridge().fit(pixels[is_early], targets[is_early]).predict(pixels[~is_early])
        return float(np.square(predictions - targets[~is_early]).mean())

    return min(list_candidates(source.pipeline.window), key=compute_error)
