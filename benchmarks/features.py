"""Each feature against the fastest library that computes the same thing, on one thread."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pywt
import torch
from measure import measure_allocation, parse_scale, print_table, time_tasks
from scipy import fft, signal
from spectrum import _backend, bispectrumd
from threadpoolctl import threadpool_limits

from faultshift import bispectrum, bispectrum_images
from faultshift.features.defect_evidence import DefectPrior, compute_defect_evidence
from faultshift.features.extractor import SignalContext
from faultshift.features.registry import create_extractor
from faultshift.physics.bearings import CATALOG

type FeatureFunction = Callable[[np.ndarray], object]

RATE_HZ, RPM = 12_000, 1800
SHORT_WINDOWS, LONG_WINDOWS, PROCESS_WINDOWS = (40, 2048), (8, RATE_HZ), (400, 35, 35)


class Comparison(NamedTuple):
    """Our ``function`` and the ``peer_function``, for a small input of ``shape``."""

    function: FeatureFunction
    peer_name: str
    peer_function: FeatureFunction
    shape: tuple[int, ...]


def create_feature_function(name: str) -> FeatureFunction:
    """Return the extractor ``name`` as a function of windows, with or without a channel axis."""
    extractor, context = create_extractor(name), SignalContext(RATE_HZ, RPM)
    return lambda x: extractor.transform(x.reshape(len(x), -1, x.shape[-1]), context)


def compute_peer_bispectra(windows: np.ndarray) -> object:
    """Return higher-spectrum's direct estimate for each of ``windows``."""
    return [bispectrumd(window, 128, 1, 128, 50) for window in windows]


def compute_images_in_two_threads(windows: np.ndarray) -> object:
    """Return ``bispectrum_images`` of each half of ``windows``, computed concurrently."""
    with ThreadPoolExecutor(2) as executor:
        return list(executor.map(bispectrum_images, np.array_split(windows, 2)))


def compute_torch_spectrograms(windows: np.ndarray) -> object:
    """Return the log-scaled ``torch.stft`` magnitudes of ``windows``."""
    samples, hann = torch.from_numpy(windows).float(), torch.hann_window(512)
    magnitude = torch.stft(samples, 512, 64, window=hann, return_complex=True).abs()
    return (1000 * magnitude / magnitude.amax(dim=(1, 2), keepdim=True)).log1p()


def compute_wavelet_packets(windows: np.ndarray) -> object:
    """Return the log-scaled level 6 packets of ``windows``, from ``pywt.WaveletPacket``."""
    nodes = pywt.WaveletPacket(windows, "db8", "periodization", 6).get_level(6, "freq")
    magnitude = abs(np.stack([node.data for node in nodes], axis=1))
    return np.log1p(1000 * magnitude / magnitude.max(axis=(1, 2), keepdims=True))


def compute_stockwell_voices(windows: np.ndarray) -> object:
    """Return the S-transform of ``windows``, with a whole inverse FFT for each of 128 voices."""
    spectrum, offsets = fft.fft(windows.astype("f")), fft.fftfreq(2048, 1 / 2048).astype("f")
    return [
        abs(fft.ifft(np.roll(spectrum, -k, 1) * np.exp(-2 * (np.pi * offsets / k) ** 2))[:, ::16])
        for k in range(8, 1025, 8)
    ]


def compute_envelope_spectra(windows: np.ndarray, band_count: int) -> object:
    """Return SciPy's envelope spectra of ``windows`` in ``band_count`` bands, with no search."""
    edges = np.linspace(1, windows.shape[1] // 2, band_count + 1).astype(int).tolist()
    return [abs(fft.rfft(signal.envelope(windows, band)[0])) for band in pairwise(edges)]


def compute_statistics(windows: np.ndarray) -> object:
    """Return the ``statistics`` features of ``windows``, with NumPy's reductions."""
    x, time = np.asinh(windows), np.linspace(-1, 1, windows.shape[2], dtype="f")
    return x.mean(2), x.std(2), x.min(2), x.max(2), x @ time, np.diff(x).std(2)


def compute_dynamics(windows: np.ndarray) -> object:
    """Return the ``dynamics`` features of ``windows`` of 35 rows, with NumPy's reductions."""
    block_means = windows.reshape(*windows.shape[:2], 7, 5).mean(3)
    scales = windows, block_means, np.diff(windows), np.diff(windows, 2)
    slope = windows @ np.linspace(-1, 1, 35, dtype="f")
    return windows.mean(2), slope, [np.log(values.std(2)) for values in scales]


FOUR_ENVELOPES = "SciPy, 4 envelopes", partial(compute_envelope_spectra, band_count=4), LONG_WINDOWS
EXTRACTOR_PEERS: dict[str, tuple[str, FeatureFunction, tuple[int, ...]]] = {
    "spectrum": ("SciPy", lambda x: np.log(signal.periodogram(x, 1, "hann")[1]), SHORT_WINDOWS),
    "welch": ("SciPy", lambda x: np.log(signal.welch(x, nperseg=512)[1]), SHORT_WINDOWS),
    "time_frequency": ("torch.stft", compute_torch_spectrograms, SHORT_WINDOWS),
    "wavelet": ("PyWavelets", compute_wavelet_packets, SHORT_WINDOWS),
    "stockwell": ("SciPy, voice by voice", compute_stockwell_voices, SHORT_WINDOWS),
    "raw": ("NumPy", lambda x: (x - x.mean(1)[:, None]) / abs(x).max(1)[:, None], SHORT_WINDOWS),
    "waveform": ("NumPy", lambda x: (x - x.mean(1)[:, None]) / x.std(1)[:, None], SHORT_WINDOWS),
    "views": FOUR_ENVELOPES,
    "extended_views": FOUR_ENVELOPES,
    "window": ("NumPy", np.asinh, PROCESS_WINDOWS),
    "statistics": ("NumPy", compute_statistics, PROCESS_WINDOWS),
    "dynamics": ("NumPy", compute_dynamics, PROCESS_WINDOWS),
}
COMPARISONS = {
    "bispectrum_images": Comparison(
        bispectrum_images, "higher-spectrum", compute_peer_bispectra, SHORT_WINDOWS
    ),
    "bispectrum_images, two threads": Comparison(
        compute_images_in_two_threads, "one thread", bispectrum_images, (400, 2048)
    ),
    "bispectrum": Comparison(bispectrum, "higher-spectrum", compute_peer_bispectra, SHORT_WINDOWS),
    **{
        name: Comparison(create_feature_function(name), *peer)
        for name, peer in EXTRACTOR_PEERS.items()
    },
    "defects": Comparison(
        partial(
            compute_defect_evidence,
            rate_hz=RATE_HZ,
            rpm=RPM,
            bearing=CATALOG["6205"],
            prior=DefectPrior.load(),
        ),
        "SciPy, 19 envelopes",
        partial(compute_envelope_spectra, band_count=19),
        LONG_WINDOWS,
    ),
}


def main(scale: float) -> None:
    """Print the table, for ``scale`` times the usual numbers of windows."""
    if not _backend.use_c():
        raise SystemExit("higher-spectrum was built without its C core, so it is not a fair peer.")
    torch.set_num_threads(1)
    rng, rows = np.random.default_rng(), []
    for name, (function, peer_name, peer_function, (count, *shape)) in COMPARISONS.items():
        speeds, small_count = [], max(2, round(count * scale))
        for window_count in (small_count, 10 * small_count):
            dtype = np.float32 if len(shape) > 1 else np.float64
            windows = rng.standard_normal((window_count, *shape), dtype)
            task = partial(function, windows)
            with threadpool_limits(1):
                seconds, peer_seconds = time_tasks(task, partial(peer_function, windows))
            speeds.append(peer_seconds / seconds)
        microseconds = 1e6 * seconds / window_count
        rows.append([name, peer_name, *speeds, microseconds, measure_allocation(task)])
    header = ["Feature", "Against", "Speed, small", "Speed, 10×", "µs a window", "MB at 10×"]
    print_table("Features", header, rows)


if __name__ == "__main__":
    main(parse_scale(__doc__))
