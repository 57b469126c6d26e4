"""The inner loops of the bispectrum, compiled by Numba. Each writes to its argument ``out``."""

from collections.abc import Callable
from functools import cache, partial

import numba
import numpy as np

type Kernel = Callable[..., None]

_SIMD_WIDTH = 8
_GROUP_SIZE = 2  # segments that one pass over the sums adds; `first_factors` is unrolled for it


def _compile_kernel(function: Kernel, fastmath: bool | set[str] = True) -> Kernel:
    """Compile ``function`` on first use, and cache the result if a directory is writable."""
    compile_function = partial(numba.njit, fastmath=fastmath, nogil=True)
    try:
        return compile_function(cache=True)(function)
    except RuntimeError:  # Numba found no writable cache directory
        return compile_function()(function)


@_compile_kernel
def extract_segments(
    rows: np.ndarray, gain: np.ndarray, taper: np.ndarray, hop: int, out: np.ndarray
) -> None:
    """Write the centered, scaled and tapered segments of ``rows`` to ``(n, segments, nfft)``."""
    count, segments, nfft = out.shape
    for row in range(count):
        for segment in range(segments):
            samples = rows[row, segment * hop : segment * hop + nfft]
            total = 0.0
            for i in range(nfft):
                total += samples[i]
            mean = total / nfft
            for i in range(nfft):
                out[row, segment, i] = (samples[i] - mean) * gain[row] * taper[i]


def average_triple_products(
    spectra: np.ndarray, nfft: int, runs: np.ndarray, out: np.ndarray
) -> None:
    """Write the mean of ``X(f1) X(f2) conj(X(f1 + f2))`` over segments to ``(n, values)``.

    Args:
        spectra: Complex and one-sided, with shape ``(n, segments, bins)``.
        nfft: The length of a segment.
        runs: Rows of ``f1``, the first ``f2``, and the number of consecutive values of ``f2``.
            ``f1 + f2`` is at most two thirds of ``nfft``.
        out: Complex, with the values of all runs in order.
    """
    kernel = _create_product_kernel(max(128, 1 << (nfft - 1).bit_length()) + _SIMD_WIDTH)
    kernel(spectra, nfft, runs, out)


@cache
def _create_product_kernel(width: int) -> Kernel:
    """Compile for a constant row ``width``, without which the loop over ``f2`` is twice as slow.

    Unsigned indices, which cannot wrap around, are also needed to vectorize it.
    """
    index = np.uint64

    def add_products(spectra: np.ndarray, nfft: int, runs: np.ndarray, out: np.ndarray) -> None:
        count, segment_count, bin_count = spectra.shape
        group_count = -(-segment_count // _GROUP_SIZE)
        # For each segment, a row of real parts and a row of imaginary parts.
        parts = np.zeros(group_count * _GROUP_SIZE * 2 * width, spectra.real.dtype)
        sums, scale = np.empty(2 * width, parts.dtype), parts.dtype.type(1 / segment_count)
        for row in range(count):
            for segment in range(segment_count):
                spectrum, start = spectra[row, segment], 2 * width * segment
                for f in range(bin_count):
                    parts[start + f] = spectrum[f].real
                    parts[start + width + f] = spectrum[f].imag
                for f in range(bin_count, 2 * nfft // 3 + 1):
                    parts[index(start + f)] = spectrum[index(nfft - f)].real
                    parts[index(start + width + f)] = -spectrum[index(nfft - f)].imag
            position = 0
            for run in range(len(runs)):
                f1, f2, length = runs[run, 0], runs[run, 1], runs[run, 2]
                padded_length = -(-length // _SIMD_WIDTH) * _SIMD_WIDTH
                for i in range(padded_length):
                    sums[i] = sums[width + i] = 0
                for group in range(group_count):
                    start = group * _GROUP_SIZE * 2 * width
                    a = index(start + f1)
                    first_factors = (
                        (parts[a], parts[a + index(width)]),
                        (parts[a + index(2 * width)], parts[a + index(3 * width)]),
                    )
                    for i in range(padded_length):
                        real, imaginary = sums[i], sums[width + i]
                        for member in range(_GROUP_SIZE):
                            b = start + member * 2 * width + f2 + i
                            a_re, a_im = first_factors[member]
                            b_re, b_im = parts[index(b)], parts[index(b + width)]
                            c_re, c_im = parts[index(b + f1)], parts[index(b + f1 + width)]
                            pair_re, pair_im = a_re * b_re - a_im * b_im, a_re * b_im + a_im * b_re
                            real = real + pair_re * c_re + pair_im * c_im
                            imaginary = imaginary + pair_im * c_re - pair_re * c_im
                        sums[i], sums[width + i] = real, imaginary
                for i in range(length):
                    out[row, index(position + i)] = complex(
                        sums[i] * scale, sums[width + i] * scale
                    )
                position += length

    return _compile_kernel(add_products, fastmath={"contract"})  # reordering would undo the FMAs


@_compile_kernel
def compute_magnitudes(values: np.ndarray, out: np.ndarray) -> None:
    """Write the magnitudes of ``(n, values)``, without the overflow guard that slows ``abs``."""
    for row in range(len(values)):
        for i in range(values.shape[1]):
            out[row, i] = np.sqrt(values[row, i].real ** 2 + values[row, i].imag ** 2)


@_compile_kernel
def gather_pixels(values: np.ndarray, source: np.ndarray, out: np.ndarray) -> None:
    """Write ``values[:, source]`` to the images ``(n, size, size)``.

    For the whole plane, ``source`` may end at the row of zero frequency. Each later row is then a
    rotation of an earlier one, since ``|B(f1, f2)| = |B(−f1, f1 + f2)|``.
    """
    size, zero_row = out.shape[2], len(source) - 1
    for image in range(len(values)):
        distinct = values[image]
        for row in range(len(source)):
            for column in range(size):
                out[image, row, column] = distinct[source[row, column]]
        for f1 in range(1, size - zero_row):
            pixels, earlier = out[image, zero_row + f1], out[image, zero_row - f1]
            for column in range(size - f1):
                pixels[column] = earlier[f1 + column]
            for column in range(f1):
                pixels[np.uint64(size - f1 + column)] = earlier[column]
