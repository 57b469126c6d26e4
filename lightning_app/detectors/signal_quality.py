"""Signal-quality checks: a dead sensor, mains hum, sensor noise and clipping."""

import numpy as np
from scipy import fft

from faultshift.dsp.tapers import create_tukey_window

QUALITY_ISSUES = {
    "dead": "The signal is almost constant, so the sensor or its cable seems dead.",
    "hum": "The signal is mains hum, with no vibration beside it. Check the sensor's cable.",
    "noise": "The signal is featureless noise, with no tone or resonance of a running machine.",
}
"""The message for each issue. Model files store the keys."""

_MAX_SAMPLES = 2**17
_BAND_COUNT = 32
_ROUNDING_LEVEL = 1e-8  # a noise floor this far under the strongest tone is rounding error


def check_signal_quality(signal: np.ndarray, rate_hz: float) -> str | None:
    """Return the key in ``QUALITY_ISSUES`` that describes ``signal``, or None.

    Args:
        signal: Shape ``(samples,)``.
        rate_hz: Its sampling rate.
    """
    subsample = signal[:: len(signal) // _MAX_SAMPLES + 1]
    has_few_levels = all(len(np.unique(part)) <= 4 for part in (subsample[:100], subsample))
    if has_few_levels or (np.diff(subsample) == 0).mean() > 0.9:
        return "dead"
    head = signal[:_MAX_SAMPLES].astype(float)
    head = (head - head.mean()) / max(np.ptp(head), 1e-300)
    power = abs(fft.rfft(head * create_tukey_window(len(head), 1))) ** 2
    frequencies_hz, resolution_hz = fft.rfftfreq(len(head), 1 / rate_hz), rate_hz / len(head)
    for mains_hz in (50, 60):
        nearest_hz = np.maximum(np.round(frequencies_hz / mains_hz), 1) * mains_hz
        is_hum = abs(frequencies_hz - nearest_hz) < 4 * resolution_hz + 0.002 * frequencies_hz
        is_hum &= frequencies_hz < 12 * mains_hz
        fraction = power[is_hum].sum() / max(power.sum(), 1e-300)
        if resolution_hz < 3 and fraction > 0.5 and (fraction > 0.995 or _is_white(power[~is_hum])):
            return "hum"
    # A loose or settling sensor drifts. Its noise is then white above 20 Hz, or after differencing.
    differences = np.diff(head)
    if np.mean(np.square(differences**2)) >= 3.5 * np.mean(differences**2) ** 2:  # not Gaussian
        return None
    is_white = _is_white(power[frequencies_hz > min(20, rate_hz / 8)]) or _is_white(
        abs(fft.rfft(differences, len(head))) ** 2
    )
    return "noise" if is_white else None


def describe_clipping(signal: np.ndarray) -> list[str]:
    """Return one note if many samples of ``signal`` equal its maximum or minimum, or else none."""
    high, low = signal.max(), signal.min()
    clipped_count = np.count_nonzero(signal == high) + np.count_nonzero(signal == low)
    extreme_count = np.count_nonzero(abs(signal - (high + low) / 2) > 0.45 * (high - low))
    if clipped_count < max(10, extreme_count / 2) or high == low:
        return []
    fraction = clipped_count / signal.size
    return [f"{clipped_count} samples ({fraction:.2%}) are clipped. Widen the recorder's range."]


def estimate_bandwidth_hz(signal: np.ndarray, rate_hz: float) -> float:
    """Return the frequency above which a filter has removed the content of ``signal``.

    That is where its noise floor stays 60 dB under the floor's maximum, or half of ``rate_hz``.
    """
    head = signal[:_MAX_SAMPLES].astype(float)
    amplitudes = abs(fft.rfft((head - head.mean()) * create_tukey_window(len(head), 1)))
    floors = np.array([np.median(band) for band in np.array_split(amplitudes, _BAND_COUNT)])
    has_content = (floors >= 1e-3 * floors.max()) & (floors > _ROUNDING_LEVEL * amplitudes.max())
    band_count = len(np.trim_zeros(has_content, "b"))
    return float(band_count / _BAND_COUNT * rate_hz / 2)


def _is_white(power: np.ndarray) -> bool:
    """Test for tones and uneven bands. An anti-alias filter may shape the top fifth."""
    power = power[3 : len(power) * 4 // 5]
    bands = np.array([band.mean() for band in np.array_split(power, min(_BAND_COUNT, len(power)))])
    max_deviation = 6 * np.sqrt(2 * len(bands) / len(power)) * bands.mean()
    max_peak = (np.log(len(power)) + 12) * power.mean()
    return bool(abs(bands - bands.mean()).max() <= max_deviation and power.max() <= max_peak)
