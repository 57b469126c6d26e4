"""Order tracking: the shaft angle from a tachometer or the signal, and resampling by angle."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from faultshift.dsp.envelope import compute_running_median
from faultshift.dsp.peaks import mask_mains_harmonics
from faultshift.dsp.tapers import create_tukey_window

_MIN_ORDER, _MAX_ORDER = 0.8, 24  # the range in which peaks are tracked
_MIN_FRAME_REVOLUTIONS = 6
_MAX_FRAME_COUNT = 23
_LOG_STEP = 0.004  # of the logarithmic frequency axis
_MAX_SPEED_CHANGE = 0.3  # from the start of a signal to its end
_MAX_SHIFT_ERROR = 0.016  # that one refinement can correct
_MIN_ENTROPY_DECREASE = 0.3  # in nats; tracking a steady machine gains up to about 0.1


def resample_by_angle(signals: np.ndarray, angle: np.ndarray) -> np.ndarray:
    """Resample at even steps of the shaft angle, by cubic convolution.

    Args:
        signals: Shape ``(..., samples)``. The result has the same shape.
        angle: The increasing shaft angle at evenly spaced times, from the start of ``signals``
            to their end. Its unit and its length are free.
    """
    count = signals.shape[-1]
    even_angles = np.linspace(angle[0], angle[-1], count, endpoint=False)
    positions = np.interp(even_angles, angle, np.linspace(0, count, len(angle)))
    indices = positions.astype(int)
    t = (positions - indices).astype(np.float32)
    weights = (
        t * (t * (2 - t) - 1),
        t * t * (3 * t - 5) + 2,
        t * (t * (4 - 3 * t) + 1),
        t * t * (t - 1),
    )
    resampled = np.zeros_like(signals)
    for offset, weight in enumerate(weights, -1):
        resampled += np.take(signals, indices + offset, axis=-1, mode="clip") * (weight / 2)
    return resampled


def estimate_shaft_angle(
    signals: Sequence[np.ndarray], revolutions: float, shaft_hz: float
) -> np.ndarray | None:
    """Estimate how the speed varies, from signals whose peaks all scale with it.

    On a logarithmic frequency axis a change of speed shifts the whole spectrum, so the speed
    profile is the set of shifts that aligns the short-time spectra. It is accepted only if
    resampling by it lowers the entropy of the whole spectra, as in radar autofocus.

    Args:
        signals: Waveforms and envelopes, each of shape ``(samples,)``. They span the same time,
            and may differ in sampling rate.
        revolutions: Their length at the nominal speed.
        shaft_hz: The nominal speed, which locates the mains harmonics to ignore.

    Returns:
        The shaft angle from 0 to 1 at evenly spaced times, or None if the speed is steady or no
        peak shows it.
    """
    if revolutions < 2.5 * _MIN_FRAME_REVOLUTIONS:
        return None
    rows = np.array([_decimate_and_whiten(signal, revolutions, shaft_hz) for signal in signals])
    times = np.linspace(0, 1, 1025)
    log_speed, angle = np.zeros(len(times)), times
    resampled, best_angle = rows, None
    steady_entropy = previous_entropy = _compute_entropy(rows)
    for iteration in range(3):
        centers, frames = _compute_log_frequency_frames(resampled, revolutions)
        shifts = np.zeros(len(frames)) if iteration else _initialize_shifts(frames)
        shifts = _refine_shifts(frames, shifts) * _LOG_STEP
        log_speed += _extrapolate_linearly(angle, centers, shifts)
        speed = np.exp(log_speed)
        angle = np.concatenate([[0], np.cumsum(speed[1:] + speed[:-1])])
        angle /= angle[-1]
        resampled = resample_by_angle(rows, angle)
        entropy = _compute_entropy(resampled)
        if entropy < min(previous_entropy, steady_entropy - _MIN_ENTROPY_DECREASE):
            best_angle = angle
        if entropy > previous_entropy - _MIN_ENTROPY_DECREASE / 3:
            break
        previous_entropy = entropy
    return best_angle


def _decimate_and_whiten(signal: np.ndarray, revolutions: float, shaft_hz: float) -> np.ndarray:
    """Return the tracked orders of ``signal`` with unit noise power and no mains harmonics."""
    tapered = (signal - signal.mean()) * create_tukey_window(len(signal), 0.05)
    spectrum = fft.rfft(tapered)[: round(_MAX_ORDER * revolutions)]
    power = abs(spectrum[None]) ** 2
    floor = compute_running_median(power, round(4 * revolutions))[0] + 1e-9 * power.max() + 1e-30
    whitened = spectrum / np.sqrt(floor)
    resolution_hz = shaft_hz / revolutions
    is_mains = mask_mains_harmonics(np.arange(len(spectrum)) * resolution_hz, resolution_hz)
    whitened[is_mains] /= np.maximum(abs(whitened[is_mains]) / 2, 1)
    whitened[: round(_MIN_ORDER * revolutions / 2)] = 0
    length = fft.next_fast_len(round(4 * _MAX_ORDER * revolutions), real=True)
    return fft.irfft(whitened, length, norm="ortho").astype(np.float32)


def _compute_entropy(rows: np.ndarray) -> float:
    """Return the sum of the entropies of the rows' normalized power spectra."""
    power = abs(fft.rfft(rows * create_tukey_window(rows.shape[1], 0.25), 2 * rows.shape[1])) ** 2
    power = power / (power.sum(axis=1, keepdims=True) + 1e-30) + 1e-30
    return float(-(power * np.log(power)).sum())


def _compute_log_frequency_frames(
    rows: np.ndarray, revolutions: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the frames' centers from 0 to 1, and spectra of shape ``(frames, rows, bins)``."""
    fraction = max(_MIN_FRAME_REVOLUTIONS / revolutions, 2 / (_MAX_FRAME_COUNT + 1))
    length = int(fraction * rows.shape[1])
    starts = np.linspace(0, rows.shape[1] - length, round(2 / fraction) - 1).astype(int)
    frames = sliding_window_view(rows, length, axis=1)[:, starts].swapaxes(0, 1)
    nfft = fft.next_fast_len(4 * length, real=True)
    power = abs(fft.rfft(frames * create_tukey_window(length, 1), nfft)) ** 2
    orders = np.exp(np.arange(np.log(_MIN_ORDER), np.log(_MAX_ORDER), _LOG_STEP))
    positions = orders * revolutions * nfft / rows.shape[1]
    bins, weights = positions.astype(int), (positions % 1).astype(np.float32)
    power = power.take(bins, axis=2) * (1 - weights) + power.take(bins + 1, axis=2) * weights
    # Noise has a mean of about length / 4. A low order spans more bins, so it gets less weight.
    order_weights = np.sqrt(orders, dtype=np.float32)
    features = np.log(1 + power / length) * order_weights
    features -= features.mean(axis=2, keepdims=True) * (order_weights / order_weights.mean())
    return (starts + length / 2) / rows.shape[1], features


def _initialize_shifts(frames: np.ndarray) -> np.ndarray:
    """Return the better of two profiles: the best linear ramp, or steps from frame to frame.

    The ramp pools all frames, and so works at a lower signal-to-noise ratio.
    """
    count, max_lag = len(frames), round(_MAX_SPEED_CHANGE / _LOG_STEP)
    steps = np.arange(-4 * max_lag // count, 4 * max_lag // count + 1)
    nfft = fft.next_fast_len(frames.shape[2] - steps[0] * count, real=True)  # no lag wraps around
    spectra = np.ascontiguousarray(fft.rfft(frames, nfft).swapaxes(0, 1))
    correlations = [
        fft.irfft((spectra[:, index, None] * spectra[:, : index + 1].conj()).sum(axis=0), nfft)
        for index in range(count)
    ]
    ramps = np.outer(np.arange(-max_lag, max_lag + 1), np.linspace(0, 1, count))
    stepped = np.zeros(count, int)
    for index in range(1, count):
        earlier = np.arange(max(0, index - 3), index)
        lags = stepped[index - 1] + steps[:, None] - stepped[earlier]
        stepped[index] = (
            stepped[index - 1] + steps[correlations[index][earlier, lags].sum(axis=1).argmax()]
        )
    profiles, scores = np.vstack([ramps, stepped]), np.zeros(len(ramps) + 1)
    for index in range(2, count):
        earlier = np.arange(index - 1)  # adjacent frames overlap, and share their noise
        lags = np.rint(profiles[:, [index]] - profiles[:, earlier]).astype(int)
        scores += correlations[index][earlier, lags].sum(axis=1)
    return profiles[scores.argmax()]


def _refine_shifts(frames: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """Align each frame with the sum of those that it does not overlap, and smooth the result."""
    count, whole = len(frames), np.rint(shifts).astype(int)
    aligned = np.array(
        [np.roll(frame, -shift, axis=1) for frame, shift in zip(frames, whole, strict=True)]
    )
    aligned = aligned.reshape(count, -1)
    is_disjoint = abs(np.subtract.outer(np.arange(count), np.arange(count))) > 1
    templates = is_disjoint.astype(np.float32) @ aligned
    max_lag = round(_MAX_SHIFT_ERROR / _LOG_STEP)
    lags = np.arange(-max_lag, max_lag + 1)
    padded = np.pad(aligned, [(0, 0), (max_lag, max_lag)], "wrap")
    scores = np.vecdot(sliding_window_view(padded, aligned.shape[1], axis=1), templates[:, None]).T
    best = scores[1:-1].argmax(axis=0) + 1
    left, center, right = (scores[best + offset, np.arange(count)] for offset in (-1, 0, 1))
    curvature = np.maximum(2 * center - left - right, 1e-9)
    measured = whole + lags[best] + ((right - left) / (2 * curvature)).clip(-0.5, 0.5)
    # A Whittaker smoother: its second-difference penalty leaves a linear ramp unbiased.
    weights = curvature / curvature.mean() + 1e-3
    differences = np.diff(np.eye(count), 2, axis=0)
    return np.linalg.solve(np.diag(weights) + differences.T @ differences, weights * measured)


def _extrapolate_linearly(x: np.ndarray, knots: np.ndarray, values: np.ndarray) -> np.ndarray:
    index = np.searchsorted(knots[1:-1], x)
    return values[index] + (x - knots[index]) * (np.diff(values) / np.diff(knots))[index]
