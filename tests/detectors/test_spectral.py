import numpy as np
import pytest
from scipy import signal, stats

from faultshift.datasets.bearing_simulator import Machine, simulate_vibration
from faultshift.detectors.spectral import SpectralDetector
from faultshift.detectors.streaming import StreamState
from faultshift.features.condition_indicators import compute_band_powers, compute_indicators

RATE_HZ = 12_000


def simulate_snapshot(seed, state="healthy", seconds=0.5, **machine):
    rng = np.random.default_rng(seed)
    return simulate_vibration(Machine(**machine), state, seconds, rng)[:, None]


def fit_detector(snapshots, channels=("x",)):
    return SpectralDetector.fit(snapshots, list(channels), RATE_HZ, 0.01, "g")


def test_the_indicators_match_scipy():
    snapshot = simulate_snapshot(0, "outer_race")
    values = snapshot[:, 0] - snapshot.mean()
    _, density = signal.welch(values, nperseg=256, detrend=False)
    expected = density[1:].reshape(16, -1).sum(axis=1) / 256
    np.testing.assert_allclose(compute_band_powers(values)[:-1], expected[:-1], rtol=1e-4)
    indicators = {name: 10 ** (x / 10) for name, x in compute_indicators(snapshot, 3000).items()}
    assert indicators["level"].item() == pytest.approx(values.var(), rel=1e-4)
    assert indicators["kurtosis"].item() == pytest.approx(stats.kurtosis(values) + 3, rel=1e-4)


@pytest.mark.parametrize("seconds", [0.1, 0.5])
def test_impacts_under_a_strong_tone_are_found_while_the_rms_is_unchanged(seconds):
    tone = 3 * np.sin(2 * np.pi * 150 * np.arange(int(seconds * RATE_HZ)) / RATE_HZ)[:, None]
    healthy = [tone + simulate_snapshot(seed, seconds=seconds) for seed in range(50)]
    faulty = tone + simulate_snapshot(99, "outer_race", seconds, defect_mm=0.2)
    detector = fit_detector(healthy[:30])
    assert faulty.std() < 1.02 * healthy[0].std()
    assert detector.score_samples(healthy[30:]).max() < 1
    assert detector.score_samples([faulty])[0] > 1


def test_each_load_in_the_history_is_compared_with_itself():
    detector = fit_detector([(1 + 2 * (seed % 2)) * simulate_snapshot(seed) for seed in range(40)])
    quiet, loud, between = detector.score_samples([g * simulate_snapshot(50) for g in (1, 3, 1.6)])
    assert max(quiet, loud) < 1 < between


def test_a_stop_a_dead_channel_and_a_rise_on_one_channel_are_distinguished():
    pairs = [
        np.hstack([simulate_snapshot(seed), simulate_snapshot(99 + seed)]) for seed in range(21)
    ]
    detector = fit_detector([*pairs[:20], 0.01 * pairs[0]], "xy")
    stopped, dead, louder = (
        detector.assess_snapshot(pairs[20] * gains, StreamState())[0]
        for gains in ([0.02, 0.02], [0, 1], [1, 3])
    )
    assert (stopped.is_stopped[0], stopped.scores[0]) == (True, 0)
    assert (dead.is_stopped[0], dead.rank_contributions(0)[0].format_text()[:19]) == (
        False,
        "channel x RMS lower",
    )
    level = next(item for item in louder.rank_contributions(0) if item.name == "channel y RMS")
    assert level.observed == pytest.approx(3 * pairs[20][:, 1].std(), rel=1e-3)
    assert level.expected == pytest.approx(pairs[20][:, 1].std(), rel=0.1)
