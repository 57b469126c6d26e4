"""Window functions. Importing ``scipy.signal`` for them would take a third of a diagnosis."""

from functools import lru_cache

import numpy as np


@lru_cache(maxsize=16)
def create_tukey_window(sample_count: int, taper_fraction: float) -> np.ndarray:
    """Return a read-only, symmetric float32 Tukey window of shape ``(sample_count,)``.

    Args:
        sample_count: The window's length.
        taper_fraction: The fraction of it within the two cosine tapers; 1 gives a Hann window.
    """
    edge_distance = 1 - abs(np.linspace(-1, 1, sample_count, dtype=np.float32))
    window = np.sin(np.pi / 2 * np.minimum(edge_distance / taper_fraction, 1)) ** 2
    window.flags.writeable = False
    return window
