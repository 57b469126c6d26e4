"""The probability of each possible source of a harmonic series, over all possible speeds."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.special import softmax

from faultshift.dsp.envelope import EnvelopeSpectra
from faultshift.dsp.peaks import MAINS_TOLERANCE
from faultshift.physics.bearings import DEFECTS, Bearing
from faultshift.physics.defects import MAINS_HARMONICS_HZ
from faultshift.physics.harmonics import HarmonicSeries
from faultshift.physics.speed import SPEED_RATIOS, compute_normal_density

SLIP_STD = 0.008
"""The standard deviation of a fault frequency about its geometric value, as a fraction of it."""

TYPICAL_ORDERS = {
    "inner_race": (4.25, 17.0),
    "outer_race": (2.2, 14.0),
    "ball": (3.3, 10.0),
    "cage": (0.35, 0.45),
}
"""The ranges for 7 to 30 rolling elements with diameters from 0.1 to 0.28 of the pitch's."""

_MAX_BALL_SKID = 0.03  # an unloaded ball spins slower than it would roll, never faster
# Amplitudes relative to the carrier. Unequal balls give any defect weak cage sidebands.
_MIN_SHAFT_SIDEBANDS, _MIN_CAGE_SIDEBANDS = 0.24, 0.3
_MIN_SIDEBAND_TO_NOISE = 2.5
_CHANCE_SIDEBAND_PROBABILITY = 0.02


class _Source(NamedTuple):
    """The prior weight of a source, and how often it has shaft and cage sidebands."""

    weight: float
    shaft_sidebands: float
    cage_sidebands: float


_SOURCES = {
    "inner_race": _Source(1.0, 0.97, 0.05),
    "outer_race": _Source(1.0, 0.15, 0.1),
    "ball": _Source(0.4, 0.1, 0.93),
    "shaft": _Source(0.15, 0.5, 0.05),  # for harmonic k, divided by k
    "mains": _Source(0.12, 0.1, 0.05),  # for each harmonic
    "other": _Source(0.07, 0.15, 0.05),  # for each e-fold of frequency
}


@dataclass(frozen=True)
class Attribution:
    """The posterior distribution of a series' source.

    Attributes:
        probabilities: Of each of ``DEFECTS``, ``shaft``, ``mains`` and ``other``.
        speed_log_likelihood: Of each of ``SPEED_RATIOS``, given the series too.
    """

    probabilities: dict[str, float]
    speed_log_likelihood: np.ndarray

    @property
    def source(self) -> str:
        """The most probable source."""
        return max(self.probabilities, key=self.probabilities.__getitem__)

    def sum_probabilities(self, *sources: str) -> float:
        """Return the probability that the source is one of ``sources``."""
        return sum(self.probabilities[source] for source in sources)

    def name_defect(self, min_probability: float) -> str | None:
        """Return the one of ``DEFECTS`` that has ``min_probability`` if the source is a defect."""
        limit = min_probability * self.sum_probabilities(*DEFECTS)
        return next((name for name in DEFECTS if self.probabilities[name] >= limit), None)


def get_order_ranges(bearing: Bearing | None) -> dict[str, tuple[float, float]]:
    """Return the lowest and highest value of each fault frequency of ``bearing``, in orders."""
    if bearing is None:
        return TYPICAL_ORDERS
    ranges = {name: (order, order) for name, order in bearing.orders.items()}
    return ranges | {
        "ball": ((1 - _MAX_BALL_SKID) * bearing.orders["ball"], bearing.orders["ball"])
    }


def attribute_series(
    series: HarmonicSeries,
    spectra: EnvelopeSpectra,
    speed_log_likelihood: np.ndarray,
    shaft_hz: float,
    bearing: Bearing | None,
) -> Attribution:
    """Apply Bayes' rule to the frequency and the sidebands of ``series``.

    Args:
        series: The series, in nominal orders.
        spectra: The spectra in which it was found.
        speed_log_likelihood: Of each of ``SPEED_RATIOS``, from peaks other than the series' own.
        shaft_hz: The nominal speed.
        bearing: The geometry, or None for any typical one.
    """
    ranges, true_orders = get_order_ranges(bearing), series.order / SPEED_RATIOS
    error = np.hypot(0.08 / (series.order * spectra.revolutions), 5e-4)
    densities = {
        name: _compute_order_density(true_orders, ranges[name], np.hypot(SLIP_STD, error))
        for name in DEFECTS
    }
    if bearing:  # a ball defect that strikes one race harder than the other repeats at BSF
        densities["ball"] += 0.5 * _compute_order_density(2 * true_orders, ranges["ball"], SLIP_STD)
    harmonics = np.rint(true_orders).clip(min=1)
    densities["shaft"] = compute_normal_density(np.log(true_orders / harmonics), error) / harmonics
    for name in ("inner_race", "outer_race") if bearing else ():
        # Agreement with a fault frequency that is itself a whole order says little for a defect.
        if abs(ranges[name][0] / round(ranges[name][0]) - 1) < SLIP_STD:
            densities[name] *= np.where(abs(true_orders / harmonics - 1) < 3 * error, 0.1, 1)
    mains_deviations = np.log(series.order * shaft_hz / np.unique(MAINS_HARMONICS_HZ))
    densities["mains"] = compute_normal_density(
        mains_deviations, np.hypot(MAINS_TOLERANCE / 2, error)
    ).sum()
    densities["other"] = np.ones(1)
    cage_orders = np.linspace(0.99 * ranges["cage"][0], 1.01 * ranges["cage"][1], 21)
    shaft_sidebands = _detect_sidebands(
        series, spectra, SPEED_RATIOS * np.arange(1, 4)[:, None, None], _MIN_SHAFT_SIDEBANDS
    )
    cage_sidebands = _detect_sidebands(
        series, spectra, SPEED_RATIOS * cage_orders[None, :, None], _MIN_CAGE_SIDEBANDS
    )
    likelihoods = np.array(
        [
            source.weight
            * densities[name]
            * _compute_sideband_likelihood(shaft_sidebands, source.shaft_sidebands)
            * _compute_sideband_likelihood(cage_sidebands, source.cage_sidebands)
            for name, source in _SOURCES.items()
        ]
    )
    joint = likelihoods @ softmax(speed_log_likelihood)
    return Attribution(
        dict(zip(_SOURCES, (joint / joint.sum()).tolist(), strict=True)),
        speed_log_likelihood + np.log(likelihoods.sum(axis=0)),
    )


def _compute_order_density(
    orders: np.ndarray, order_range: tuple[float, float], std: float
) -> np.ndarray:
    """Return a density of log orders that is flat in ``order_range``, with normal tails."""
    low, high = order_range
    deviations = np.log(orders / orders.clip(low, high))
    return compute_normal_density(deviations, std) / (
        1 + np.log(high / low) / (np.sqrt(2 * np.pi) * std)
    )


def _detect_sidebands(
    series: HarmonicSeries, spectra: EnvelopeSpectra, offsets: np.ndarray, min_amplitude: float
) -> np.ndarray:
    """Return, for each speed, whether sidebands are present (1), absent (-1) or under noise (0).

    ``offsets`` has shape ``(sidebands, alternative spacings, speeds)``, in orders.
    """
    carriers = series.order * np.array([1, 2])
    # Slip broadens sidebands and carrier alike, so both are read as the highest of three bins.
    power = ndimage.maximum_filter1d(spectra.power[series.band_index], 3)
    carrier_bins = spectra.find_bins(carriers)
    noise_power = 1.5 * len(offsets) * spectra.noise_floor[series.band_index, carrier_bins].mean()
    min_power = min_amplitude**2 * power[carrier_bins].mean()
    power[series.mask] = 0  # another harmonic of the series is no sideband
    lower, upper = (
        np.mean([power.take(spectra.find_bins(carrier + side)) for carrier in carriers], axis=0)
        for side in (-offsets, offsets)
    )
    # Modulation is symmetric, whereas another series can cross one side by chance.
    sideband_power = np.sqrt(lower * upper).sum(axis=0).max(axis=0)
    is_present = sideband_power > max(_MIN_SIDEBAND_TO_NOISE * noise_power, min_power + noise_power)
    return np.where(is_present, 1, -int(noise_power < 2 * min_power))


def _compute_sideband_likelihood(sidebands: np.ndarray, probability: float) -> np.ndarray:
    ratios = np.array([1 - probability, 1, probability / _CHANCE_SIDEBAND_PROBABILITY])
    return ratios[sidebands + 1]
