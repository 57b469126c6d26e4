"""The spectra of one segment of a recording, on an axis of orders that follows the shaft."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from faultshift.dsp.envelope import EnvelopeSpectra, compute_envelope_spectra, demodulate_bands
from faultshift.dsp.order_tracking import estimate_shaft_angle, resample_by_angle
from faultshift.dsp.peaks import Peaks, compute_tone_to_noise, find_peaks, mask_mains_harmonics
from faultshift.physics.bearings import Bearing
from faultshift.physics.defects import compute_max_order
from faultshift.physics.speed import SPEED_RATIOS, compute_speed_log_likelihood

MIN_TONE_TO_NOISE = 25.0
MIN_ENVELOPE_PEAK_TO_NOISE = 16.0

_DEFAULT_BAND_HOP_ORDERS = 24.0
_MIN_SEARCHED_ORDER = 12.0
_MAX_TRACKED_BANDS = 4
_MAX_TONE_ORDER = 64
_DITHER = 1e-5  # of the peak; whitening would otherwise amplify a noiseless signal's rounding error


@dataclass(frozen=True, kw_only=True)
class SegmentSpectra:
    """The spectra of every channel of a segment. Orders are multiples of ``shaft_hz``.

    Attributes:
        shaft_hz: The nominal speed, or the tachometer's mean.
        has_tachometer: Whether ``shaft_hz`` is the true speed.
        angle: The shaft angle at evenly spaced times, if the spectra are order-tracked.
        envelopes: The envelope spectra of each channel.
        tones: The peaks of each channel's own spectrum, without mains harmonics.
        peak_lists: The peaks of all the waveforms, and those of all the envelopes.
    """

    shaft_hz: float
    has_tachometer: bool
    angle: np.ndarray | None
    envelopes: list[EnvelopeSpectra]
    tones: list[Peaks]
    peak_lists: list[Peaks]

    @property
    def revolutions(self) -> float:
        """The segment's length, at ``shaft_hz``."""
        return self.envelopes[0].revolutions

    def compute_speed_log_likelihood(self, excluded_orders: Iterable[float] = ()) -> np.ndarray:
        """Return the log likelihood of each of ``SPEED_RATIOS``.

        The harmonics of ``excluded_orders`` are left out, so that a series is no evidence that it
        is a harmonic of the shaft.
        """
        if self.has_tachometer:
            return -0.5 * (np.log(SPEED_RATIOS) / 3e-4) ** 2
        peak_lists = self.peak_lists
        for order in excluded_orders:
            peak_lists = [
                peaks.select_peaks(
                    abs(peaks.orders - order * np.rint(peaks.orders / order))
                    > 0.5 / self.revolutions + 0.003 * peaks.orders
                )
                for peaks in peak_lists
            ]
        return compute_speed_log_likelihood(peak_lists, self.revolutions)


def get_max_fundamental(bearing: Bearing | None) -> float:
    """Return the highest nominal order at which a series is searched for."""
    highest = max(bearing.orders.values()) if bearing else 14
    return max(_MIN_SEARCHED_ORDER, 1.02 * SPEED_RATIOS[-1] * highest)


def compute_segment_spectra(
    signal: np.ndarray,
    rate_hz: float,
    rpm: float,
    bearing: Bearing | None,
    tachometer_angle: np.ndarray | None = None,
) -> SegmentSpectra:
    """Demodulate every channel, track the speed, and find the peaks.

    Args:
        signal: Shape ``(samples, channels)``.
        rate_hz: The sampling rate.
        rpm: The nominal speed or, with a tachometer, the true mean speed.
        bearing: The geometry, which sets the width of the bands.
        tachometer_angle: The shaft angle at evenly spaced times over the segment, if measured.
    """
    shaft_hz = rpm / 60
    hop_orders = compute_max_order(bearing) if bearing else _DEFAULT_BAND_HOP_ORDERS
    waveforms = (signal - signal.mean(axis=0, dtype=float)).T
    waveforms = (waveforms / np.maximum(abs(waveforms).max(axis=1, keepdims=True), 1e-300)).astype(
        np.float32
    )
    waveforms += _DITHER * np.random.default_rng(0).standard_normal(waveforms.shape, np.float32)
    channels = [
        demodulate_bands(waveform, shaft_hz / rate_hz, hop_orders) for waveform in waveforms
    ]
    revolutions, angle = channels[0].revolutions, tachometer_angle
    if angle is None:
        envelopes = [
            np.sqrt(group.sum(axis=0))
            for bands in channels
            for group in np.array_split(bands.squared, min(_MAX_TRACKED_BANDS, len(bands.squared)))
        ]
        angle = estimate_shaft_angle([*waveforms, *envelopes], revolutions, shaft_hz)
    if angle is not None:
        waveforms = resample_by_angle(waveforms, angle)
        channels = [
            replace(bands, squared=resample_by_angle(bands.squared, angle).clip(min=0))
            for bands in channels
        ]

    def find_machine_peaks(peak_to_noise: np.ndarray, threshold: float) -> Peaks:
        peaks = find_peaks(peak_to_noise, revolutions, threshold)
        return peaks.select_peaks(
            ~mask_mains_harmonics(peaks.orders * shaft_hz, 0.2 * shaft_hz / revolutions)
        )

    spectra = [
        compute_envelope_spectra(bands, 4 * get_max_fundamental(bearing)) for bands in channels
    ]
    bin_count = round(2 * _MAX_TONE_ORDER * revolutions)
    tone_to_noise = np.array([compute_tone_to_noise(waveform, bin_count) for waveform in waveforms])
    envelope_to_noise = np.max([channel.peak_to_noise.max(axis=0) for channel in spectra], axis=0)
    return SegmentSpectra(
        shaft_hz=shaft_hz,
        has_tachometer=tachometer_angle is not None,
        angle=angle,
        envelopes=spectra,
        tones=[find_machine_peaks(ratios, MIN_TONE_TO_NOISE) for ratios in tone_to_noise],
        peak_lists=[
            find_machine_peaks(tone_to_noise.max(axis=0), MIN_TONE_TO_NOISE / 2),
            find_machine_peaks(envelope_to_noise, MIN_ENVELOPE_PEAK_TO_NOISE),
        ],
    )
