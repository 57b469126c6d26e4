"""Overall vibration levels in engineering units."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import fft

from faultshift.dsp.tapers import create_tukey_window

STANDARD_GRAVITY_MM_S2 = 9806.65
VELOCITY_BAND_HZ = (10, 1000)
_SLOW_SHAFT_BAND_HZ = (2, 1000)  # so that 1× stays in the band under 600 rpm

_MAIN_LOBE_BINS = 3  # on each side of a tone, with a Hann window


@dataclass(frozen=True, kw_only=True)
class Levels:
    """The levels of one channel.

    Attributes:
        velocity_rms_mm_s: From 10 to 1000 Hz, or from 2 Hz for a shaft under 600 rpm.
        acceleration_rms_g: About the mean, over the whole bandwidth.
        acceleration_peak_g: The largest deviation from the mean.
        kurtosis: Of the acceleration: 3 for Gaussian noise, and 1.5 for a sinusoid.
        amplitude_1x_mm_s: The zero-to-peak velocity at the shaft frequency.
        amplitude_2x_mm_s: The same at twice the shaft frequency.
    """

    velocity_rms_mm_s: float
    acceleration_rms_g: float
    acceleration_peak_g: float
    kurtosis: float
    amplitude_1x_mm_s: float
    amplitude_2x_mm_s: float

    @property
    def crest_factor(self) -> float:
        """The acceleration's peak divided by its RMS, or 0 for a constant signal."""
        return self.acceleration_peak_g / (self.acceleration_rms_g or 1)

    def merge_segment(self, other: Self, other_fraction: float) -> Self:
        """Return the levels of two segments together, of which ``other`` is ``other_fraction``."""
        weights = np.array([1 - other_fraction, other_fraction])

        def pool_rms(name: str) -> float:
            return float(np.sqrt(weights @ np.square([getattr(self, name), getattr(other, name)])))

        rms = pool_rms("acceleration_rms_g")
        moments = [
            item.kurtosis * (item.acceleration_rms_g / (rms or 1)) ** 4 for item in (self, other)
        ]
        return type(self)(
            velocity_rms_mm_s=pool_rms("velocity_rms_mm_s"),
            acceleration_rms_g=rms,
            acceleration_peak_g=max(self.acceleration_peak_g, other.acceleration_peak_g),
            kurtosis=float(weights @ moments),
            amplitude_1x_mm_s=pool_rms("amplitude_1x_mm_s"),
            amplitude_2x_mm_s=pool_rms("amplitude_2x_mm_s"),
        )


def compute_levels(
    acceleration_g: np.ndarray, rate_hz: float, shaft_range_hz: tuple[float, float]
) -> Levels:
    """Return the levels of an acceleration waveform.

    Args:
        acceleration_g: Shape ``(samples,)``.
        rate_hz: Its sampling rate.
        shaft_range_hz: The lowest and highest shaft frequency. The power between them is 1×.
    """
    centered = acceleration_g - acceleration_g.mean(dtype=float)
    rms = float(np.sqrt(np.mean(centered**2)))
    frequencies_hz, amplitudes = compute_velocity_spectrum(centered, rate_hz)
    margin_hz = _MAIN_LOBE_BINS * frequencies_hz[1]

    def sum_amplitudes(low_hz: float, high_hz: float) -> float:
        in_band = amplitudes[(frequencies_hz >= low_hz) & (frequencies_hz <= high_hz)]
        return float(np.sqrt(in_band @ in_band / 1.5))  # a Hann window's noise bandwidth in bins

    low_hz, high_hz = shaft_range_hz
    band_hz = VELOCITY_BAND_HZ if low_hz > VELOCITY_BAND_HZ[0] else _SLOW_SHAFT_BAND_HZ
    return Levels(
        velocity_rms_mm_s=sum_amplitudes(*band_hz) / 2**0.5,
        acceleration_rms_g=rms,
        acceleration_peak_g=float(abs(centered).max()),
        kurtosis=float(np.mean(np.square(np.square(centered / (rms or 1))))),
        amplitude_1x_mm_s=sum_amplitudes(low_hz - margin_hz, high_hz + margin_hz),
        amplitude_2x_mm_s=sum_amplitudes(2 * low_hz - margin_hz, 2 * high_hz + margin_hz),
    )


def compute_velocity_spectrum(
    acceleration_g: np.ndarray, rate_hz: float, padding: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    """Return frequencies in Hz, and zero-to-peak velocities in mm/s with a Hann window.

    Args:
        acceleration_g: Shape ``(samples,)``.
        rate_hz: Its sampling rate.
        padding: The number of bins for each resolution cell.
    """
    window, length = create_tukey_window(len(acceleration_g), 1), padding * len(acceleration_g)
    spectrum = fft.rfft((acceleration_g - acceleration_g.mean(dtype=float)) * window, length)
    frequencies_hz = fft.rfftfreq(length, 1 / rate_hz)
    amplitudes = np.zeros(len(spectrum))
    amplitudes[1:] = abs(spectrum[1:]) / (np.pi * frequencies_hz[1:] * window.sum(dtype=float))
    return frequencies_hz, amplitudes * STANDARD_GRAVITY_MM_S2


def differentiate_signal(signal: np.ndarray, rate_hz: float) -> np.ndarray:
    """Return the time derivative of ``signal``, shape ``(samples,)``, sampled at ``rate_hz``.

    It is taken in the frequency domain, where high frequencies are not attenuated. An odd
    extension keeps the derivative continuous at both ends.
    """
    line = np.linspace(signal[0], signal[-1], len(signal), dtype=float)
    extended = np.concatenate([signal - line, (line - signal)[-2:0:-1]])
    angular_rates = 2j * np.pi * fft.rfftfreq(len(extended), 1 / rate_hz)
    derivative = fft.irfft(fft.rfft(extended) * angular_rates, len(extended))[: len(signal)]
    return derivative + (line[1] - line[0]) * rate_hz
