"""The search for a harmonic series in envelope spectra."""

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import median

import numpy as np

from faultshift.dsp.envelope import EnvelopeSpectra

HARMONICS = np.arange(1, 5)

MAX_SLIP = 0.015
"""The largest relative difference between a fault frequency and its geometric value."""

_IMPACT_MARGIN_STDS = 1.5  # the series is significant already, so a wider margin only adds bias


@dataclass(frozen=True)
class HarmonicSeries:
    """The first four harmonics of a frequency, and their sidebands, in one band's envelope.

    Attributes:
        order: The fundamental, in shaft orders.
        sideband_spacing: In shaft orders; 0 for a series without sidebands.
        band_index: The band that the series modulates most.
        peak_to_noise: Of each harmonic, shape ``(4,)``.
        sideband_to_noise: The mean peak-to-noise ratio of the first two harmonics' first sidebands.
        modulation_index: Of the whole series, less three standard deviations of the noise.
        is_broadened: Whether most of its power lies beside its peaks. Slip does that, and gears
            and the mains do not.
        mask: The bins that it occupies, shape ``(bins,)``.
    """

    order: float
    sideband_spacing: float
    band_index: int
    peak_to_noise: np.ndarray
    sideband_to_noise: float
    modulation_index: float
    is_broadened: bool
    mask: np.ndarray


def compute_harmonic_score(log_ratios: Iterable[np.ndarray]) -> np.ndarray:
    """Return the sum of ``log_ratios``, which holds ``log1p(peak_to_noise)`` of each harmonic.

    Each term is limited by the fundamental's, so that a subharmonic of a series scores low.
    """
    fundamental, *overtones = log_ratios
    return sum((np.minimum(overtone, fundamental + 1) for overtone in overtones), fundamental)


def list_trial_factors(spectra: EnvelopeSpectra, order: float, tolerance: float) -> np.ndarray:
    """Return factors within ``1 ± tolerance`` that move ``order`` by at most one bin each."""
    count = int(2 * tolerance * order * spectra.revolutions) + 1
    return 1 + tolerance / count * np.arange(-count, count + 1)


def suppress_bins(spectra: EnvelopeSpectra, mask: np.ndarray | None) -> np.ndarray:
    """Return ``spectra.peak_to_noise``, with the bins in ``mask`` lowered to the noise floor."""
    ratios = spectra.peak_to_noise
    return ratios if mask is None else np.minimum(ratios, np.where(mask, np.float32(1), np.inf))


def search_fundamental(
    spectra: EnvelopeSpectra, peak_to_noise: np.ndarray, order: float, factors: np.ndarray
) -> tuple[float, np.ndarray]:
    """Find the multiple of ``order`` whose harmonics score highest in any band.

    Args:
        spectra: The envelope spectra.
        peak_to_noise: From ``suppress_bins``, shape ``(bands, bins)``.
        order: The expected fundamental.
        factors: The multiples of ``order`` to try.

    Returns:
        The best of ``factors``, and its harmonic score in each band.
    """
    bins = spectra.find_bins(HARMONICS[:, None] * (factors * order))

    def score_trials(ratios: np.ndarray, trial_bins: np.ndarray) -> np.ndarray:
        log_ratios = np.log(1 + ratios.take(trial_bins, axis=1))  # log1p is five times slower
        return compute_harmonic_score(log_ratios.swapaxes(0, 1))

    if bins.size > peak_to_noise.shape[1]:
        # Branch and bound: no band scores higher than the maximum of the bands does.
        [bounds] = score_trials(peak_to_noise.max(axis=0, keepdims=True), bins)
        is_viable = bounds >= score_trials(peak_to_noise, bins[:, [bounds.argmax()]]).max() - 1e-3
        bins, factors = bins[:, is_viable], factors[is_viable]
    scores = score_trials(peak_to_noise, bins)
    is_best = scores.max(axis=0) >= scores.max()
    return median(factors[is_best].tolist()), scores[:, is_best.argmax()]


def measure_series(
    spectra: EnvelopeSpectra,
    peak_to_noise: np.ndarray,
    order: float,
    sideband_spacing: float,
    band_scores: np.ndarray,
) -> HarmonicSeries:
    """Measure a series in the band that it modulates most, of those in which it scores well.

    Args:
        spectra: The envelope spectra.
        peak_to_noise: From ``suppress_bins``, shape ``(bands, bins)``.
        order: The fundamental.
        sideband_spacing: In orders, or 0.
        band_scores: From ``search_fundamental``, shape ``(bands,)``.
    """
    lines = order * HARMONICS[:, None] + sideband_spacing * np.arange(-2, 3)
    widths = _compute_half_widths(spectra, order)[:, None]
    mask = spectra.mask_orders(lines, widths)
    # A higher harmonic can coincide with another series, so the fundamental limits the total.
    indices = np.minimum(
        compute_modulation_indices(spectra, peak_to_noise, mask),
        4
        * compute_modulation_indices(
            spectra, peak_to_noise, spectra.mask_orders(lines[:1], widths[:1])
        ),
    )
    is_eligible = band_scores >= 0.75 * band_scores.max()
    band = int(np.argmax((indices + 1e-3 * band_scores) * is_eligible))
    bins = spectra.find_bins(lines)
    peaks, index = peak_to_noise[band, bins], float(indices[band])
    return HarmonicSeries(
        order=order,
        sideband_spacing=sideband_spacing,
        band_index=band,
        peak_to_noise=peaks[:, 2],
        sideband_to_noise=float(peaks[:2, 1::2].mean()) if sideband_spacing else 0.0,
        modulation_index=index,
        is_broadened=index**2 > 3 * spectra.power[band, [*set(bins.flat)]].sum(),
        mask=mask,
    )


def compute_modulation_indices(
    spectra: EnvelopeSpectra, peak_to_noise: np.ndarray, mask: np.ndarray, margin_stds: float = 3
) -> np.ndarray:
    """Return a lower bound on each band's modulation index, from its power in the bins of ``mask``.

    Power is summed, since slip spreads it. The bound is ``margin_stds`` standard deviations
    below the estimate. ``peak_to_noise`` has shape ``(bands, bins)``, and the result ``(bands,)``.
    """
    floor = spectra.noise_floor.compress(mask, axis=1)
    excess = np.vecdot(peak_to_noise.compress(mask, axis=1) - 1, floor)
    margin = margin_stds * np.sqrt(2 * np.vecdot(floor, floor))
    # There are two bins for each resolution cell, and the taper widens the cell by a tenth.
    return np.sqrt(np.maximum(excess - margin, 0) / 2.2)


def compute_impact_indices(
    spectra: EnvelopeSpectra, peak_to_noise: np.ndarray, order: float
) -> np.ndarray:
    """Return each band's modulation index at ``order``, with the fundamental weighted by a third.

    The balls of a healthy bearing modulate its noise smoothly, which gives a fundamental and
    little else. Impacts give harmonics of similar height. Shapes are as in
    ``compute_modulation_indices``.
    """
    lines, widths = order * HARMONICS, _compute_half_widths(spectra, order)
    fundamental, overtones = (
        compute_modulation_indices(
            spectra,
            peak_to_noise,
            spectra.mask_orders(lines[part], widths[part]),
            _IMPACT_MARGIN_STDS,
        )
        for part in (slice(1), slice(1, None))
    )
    return np.minimum(np.hypot(fundamental / 3, overtones), 4 * fundamental)


def mask_related_peaks(
    spectra: EnvelopeSpectra, series: HarmonicSeries, shaft_order: float, cage_order: float
) -> np.ndarray:
    """Return the bins of all harmonics and half harmonics of ``series``, and of their sidebands.

    Four sidebands on each side are masked, at spacings of ``shaft_order`` and of ``cage_order``.
    """
    harmonics = series.order * np.arange(int(spectra.orders[-1] / series.order) + 2)[:, None]
    sidebands = np.arange(-4, 5)
    lines = harmonics + np.hstack(
        [shaft_order * sidebands, cage_order * sidebands, series.order / 2]
    )
    return series.mask | mask_lines(spectra, lines)


def mask_lines(spectra: EnvelopeSpectra, orders: np.ndarray) -> np.ndarray:
    """Return the bins that peaks at ``orders`` occupy, if they are not broadened by slip."""
    return spectra.mask_orders(orders, 1 / spectra.revolutions + 0.002 * abs(orders))


def has_comparable_power(
    spectra: EnvelopeSpectra, series: HarmonicSeries, strongest: HarmonicSeries
) -> bool:
    """Return whether ``series`` has a third of the amplitude of ``strongest``, in its own band.

    A weaker series may be a product of the strongest one, since envelope detection is nonlinear.
    """
    power, strongest_power = (
        spectra.power[series.band_index, spectra.find_bins(order * HARMONICS[:2])].sum()
        for order in (series.order, strongest.order)
    )
    return bool(power >= strongest_power / 9)


def _compute_half_widths(spectra: EnvelopeSpectra, order: float) -> np.ndarray:
    return np.maximum(1 / spectra.revolutions, MAX_SLIP / 2 * order * HARMONICS)
