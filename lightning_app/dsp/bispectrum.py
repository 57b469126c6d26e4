"""The direct estimate of the bispectrum, and grayscale images of it.

With ``f3 = -(f1 + f2)`` modulo ``nfft``, the bispectrum of a real signal is the mean of
``X(f1) X(f2) X(f3)``. Permuting the three leaves it unchanged and negating them conjugates it, so
only a twelfth of the plane is computed.
"""

from functools import cache, reduce
from itertools import product
from operator import iadd
from typing import Literal, NamedTuple

import numpy as np
import scipy
from numpy.typing import ArrayLike
from scipy import fft, ndimage

from faultshift.core.errors import FaultshiftError
from faultshift.core.validation import check_range
from faultshift.dsp.bispectrum_kernels import (
    average_triple_products,
    compute_magnitudes,
    extract_segments,
    gather_pixels,
)

DYNAMIC_RANGE_DECADES = 7
"""The powers of ten of magnitude between an image's values of 1 and 0."""

_CHUNK_SAMPLES = 2**17  # keeps a chunk's spectra in the processor's cache


def bispectrum(
    x: ArrayLike,
    nfft: int = 128,
    overlap: float = 0.5,
    window: str | None = "hann",
    smoothing: int = 0,
) -> np.ndarray:
    """Return the mean of ``X(f1) X(f2) conj(X(f1 + f2))`` over segments, with ``X = FFT / nfft``.

    Args:
        x: Real signals, ``(..., samples)``.
        nfft: The length of a segment. Its mean is subtracted before the taper.
        overlap: The fraction of a segment that overlaps the next.
        window: A taper that ``scipy.signal.get_window`` knows, or None.
        smoothing: Average over this many neighbouring bins on every side.

    Returns:
        Complex ``(..., nfft, nfft)``, with zero frequency at ``nfft // 2``. ``f1 + f2`` wraps
        around, so only ``|f1 + f2| < nfft / 2`` is free of aliasing.
    """
    x = _validate_signals(x, nfft, overlap)
    _validate_smoothing(smoothing, nfft)
    plane = _build_plane(nfft, -(nfft // 2), nfft)
    rows = x.reshape(-1, x.shape[-1]).astype(np.float64)
    taper = _get_taper(window, nfft) / nfft
    values = _compute_distinct_values(rows, np.ones(len(rows)), taper, overlap, plane)[
        :, plane.source
    ]
    np.conjugate(values, out=values, where=plane.conjugated)
    if smoothing:
        values = ndimage.uniform_filter(values, 2 * smoothing + 1, mode="wrap", axes=(1, 2))
    return values.reshape(*x.shape[:-1], nfft, nfft)


def bispectrum_images(
    x: ArrayLike,
    nfft: int = 128,
    region: Literal["full", "quadrant"] = "full",
    band: tuple[int, int] | None = None,
    window: str | None = "hann",
    smoothing: int = 0,
    stride: int = 1,
) -> np.ndarray:
    """Return the log magnitude of ``bispectrum(x, nfft)``, from 0 to 1 at each image's own peak.

    Args:
        x: Real signals, shape ``(n, samples)``. Their gain and offset do not change the images.
        nfft: The length of a segment.
        region: The ``full`` plane, or the ``quadrant`` of non-negative frequencies.
        band: ``(low, high)`` keeps only the quadrant's bins from ``low`` to under ``high``.
        window: A taper that ``scipy.signal.get_window`` knows, or None.
        smoothing: Average the complex values over this many neighbouring bins on every side,
            including bins outside ``region`` and ``band``.
        stride: Keep every ``stride``-th bin of both axes, from the first.

    Returns:
        Float32 ``(n, size, size)``, where ``size`` is the length of ``get_image_bins``.
    """
    x = _validate_signals(x, nfft, 0.5)
    if x.ndim != 2:
        raise FaultshiftError(
            f"x has shape {x.shape}; give (n, samples), or x[None] for one signal."
        )
    _validate_smoothing(smoothing, nfft)
    bins = get_image_bins(nfft, region, band, stride)
    plane = _build_plane(nfft, bins[0] - smoothing, bins[-1] + 1 - bins[0] + 2 * smoothing)
    is_symmetric = not smoothing and stride == 1  # then only the distinct values are scaled
    source = plane.source
    if not is_symmetric:
        source = np.arange(len(bins) ** 2, dtype=np.uint32).reshape(len(bins), -1)
    elif len(bins) == nfft:
        source = source[: nfft // 2 + 1]
    taper = (_get_taper(window, nfft) / nfft).astype(np.float32)
    images = np.empty((len(x), len(bins), len(bins)), np.float32)
    step = max(1, _CHUNK_SAMPLES // x.shape[1])
    for first in range(0, len(x), step):
        rows = np.ascontiguousarray(x[first : first + step])
        # At unit range, cubes neither overflow nor underflow single precision.
        gain = 1 / _replace_zeros(np.ptp(rows, axis=1))
        values = _compute_distinct_values(rows, gain, taper, 0.5, plane)
        if not is_symmetric:
            values = _sum_neighbors(values, plane, smoothing, stride)
        compute_magnitudes(values, magnitudes := np.empty(values.shape, np.float32))
        magnitudes *= 10**DYNAMIC_RANGE_DECADES / _replace_zeros(
            magnitudes.max(axis=1, keepdims=True)
        )
        magnitudes += 1
        np.log(magnitudes, out=magnitudes)  # log1p is six times slower without AVX-512
        magnitudes /= np.log(np.float32(1 + 10**DYNAMIC_RANGE_DECADES))
        gather_pixels(magnitudes.clip(0, 1, out=magnitudes), source, images[first : first + step])
    return images


def get_image_bins(nfft: int, region: str, band: tuple[int, int] | None, stride: int) -> range:
    """Return the frequency bin of each row and column of ``bispectrum_images``."""
    if region not in ("full", "quadrant"):
        raise FaultshiftError(f"region is {region!r}; it must be 'full' or 'quadrant'.")
    low, high = band or (0, nfft // 2)
    if band and not (region == "quadrant" and 0 <= low < high <= nfft // 2):
        raise FaultshiftError(
            f"band is {band}; it needs region='quadrant' and bins 0 to {nfft // 2}."
        )
    check_range(1, stride=stride)
    bins = range(-(nfft // 2), nfft - nfft // 2) if region == "full" else range(low, high)
    return bins[::stride]


def _sum_neighbors(
    values: np.ndarray, plane: _PlaneIndices, smoothing: int, stride: int
) -> np.ndarray:
    """Return ``(n, pixels)`` sums of ``(n, distinct)`` values. ``plane`` includes the margin."""
    indices = plane.source + plane.conjugated * values.shape[1]
    values = np.concatenate([values, values.conj()], axis=1)
    size = len(indices) - 2 * smoothing
    neighbours = (
        values.take(indices[row : row + size : stride, column : column + size : stride], axis=1)
        for row, column in product(range(2 * smoothing + 1), repeat=2)
    )
    return reduce(iadd, neighbours).reshape(len(values), -1)


def _validate_smoothing(smoothing: int, nfft: int) -> None:
    if not 0 <= smoothing < nfft / 2:
        raise FaultshiftError(f"smoothing is {smoothing}; it must be from 0 to under nfft / 2.")


def _replace_zeros(values: np.ndarray) -> np.ndarray:
    return np.where(values > 0, values, 1)


def _validate_signals(x: ArrayLike, nfft: int, overlap: float) -> np.ndarray:
    x = np.atleast_1d(x)
    if x.dtype.kind not in "fiu":
        raise FaultshiftError(f"x holds {x.dtype}; the bispectrum needs real numbers.")
    if not 2 <= nfft <= x.shape[-1]:
        raise FaultshiftError(
            f"nfft is {nfft}; it must be from 2 to the {x.shape[-1]} samples of x."
        )
    if not 0 <= overlap < 1:
        raise FaultshiftError(f"overlap is {overlap}; it must be a fraction, from 0 to under 1.")
    if not np.isfinite(x).all():
        raise FaultshiftError("x holds NaN or infinite values.")
    return x if x.dtype == np.float32 else x.astype(np.float64, copy=False)


@cache
def _get_taper(window: str | None, nfft: int) -> np.ndarray:
    return np.ones(nfft) if window is None else scipy.signal.get_window(window, nfft)


class _PlaneIndices(NamedTuple):
    runs: np.ndarray  # the bins of the distinct values, as `average_triple_products` takes them
    source: np.ndarray  # (size, size): which distinct value a pixel takes
    conjugated: np.ndarray  # (size, size): whether it takes the conjugate


@cache
def _build_plane(nfft: int, first: int, size: int) -> _PlaneIndices:
    bins = np.arange(first, first + size)
    f1, f2 = np.meshgrid(bins, bins, indexing="ij")
    triple, cube = np.stack([f1, f2, -(f1 + f2)]), (nfft,) * 3
    direct, negated = (
        np.ravel_multi_index(tuple(np.sort(sign * triple % nfft, axis=0)), cube) for sign in (1, -1)
    )
    distinct, source = np.unique(np.minimum(direct, negated), return_inverse=True)
    f1, f2, _ = np.unravel_index(distinct, cube)  # in ascending order, with a sum of 0 or nfft
    starts = np.flatnonzero((np.diff(f1, prepend=-1) != 0) | (np.diff(f2, prepend=0) != 1))
    runs = np.column_stack([f1[starts], f2[starts], np.diff(starts, append=len(distinct))])
    return _PlaneIndices(runs, source.astype(np.uint32), negated < direct)


def _compute_distinct_values(
    rows: np.ndarray, gain: np.ndarray, taper: np.ndarray, overlap: float, plane: _PlaneIndices
) -> np.ndarray:
    """Return complex ``(n, distinct)`` for ``(n, samples)``, in the precision of ``taper``."""
    nfft = len(taper)
    hop = max(1, nfft - int(nfft * overlap))
    segments = np.empty((len(rows), (rows.shape[1] - nfft) // hop + 1, nfft), taper.dtype)
    extract_segments(rows, gain, taper, hop, segments)
    spectra = fft.rfft(segments)
    values = np.empty((len(rows), plane.runs[:, 2].sum()), spectra.dtype)
    average_triple_products(spectra, nfft, plane.runs, values)
    return values
