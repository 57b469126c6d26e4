import numpy as np
import pytest

from faultshift.features.extractor import SignalContext
from faultshift.features.registry import create_extractor


@pytest.mark.parametrize(("window", "bin_count"), [(8192, 512), (1024, 128)])
@pytest.mark.parametrize("gain", [1e-6, 1, 1e6])
def test_tone_has_the_hann_windows_power_fractions_at_any_gain(window, bin_count, gain):
    tone = gain * (3 + np.sin(2 * np.pi * np.arange(window) / 8))
    (features,) = create_extractor("welch").transform(tone[None, None], SignalContext(1.0))
    assert features.shape == (bin_count,)
    peak_index = bin_count // 4 - 1
    assert np.exp(features[peak_index - 1 : peak_index + 2]) == pytest.approx([1 / 6, 2 / 3, 1 / 6])
