import numpy as np
import pytest
from scipy.signal import lfilter

from faultshift.core.errors import FaultshiftError
from faultshift.detectors.autoregression import estimate_independent_samples
from faultshift.detectors.limits import apply_hysteresis
from faultshift.detectors.residual import ResidualDetector
from faultshift.detectors.streaming import StreamState

NAMES = list("abcdef")


def simulate_noise(row_count, pole, seed=0):
    """AR(1) noise of unit variance."""
    noise = np.random.default_rng(seed).normal(size=(row_count, len(NAMES)))
    return lfilter([np.sqrt(1 - pole**2)], [1, -pole], noise, axis=0)


def fit_detector(rows, budget=0.01):
    return ResidualDetector.fit([rows], NAMES, None, budget)


def detect_alarms(detector, rows):
    return apply_hysteresis(np.nan_to_num(detector.score_samples(rows))) > 1


def assess_rows(detector, rows):
    return detector.assess_rows(rows, np.zeros(len(rows), bool), StreamState())


@pytest.fixture(scope="module")
def detector():
    return fit_detector(50 + simulate_noise(1500, 0.6))


def test_the_effective_sample_size_of_an_autoregression_matches_its_closed_form():
    counts = estimate_independent_samples(simulate_noise(20_000, 0.8))
    assert np.median(counts) == pytest.approx(20_000 * (1 - 0.8) / (1 + 0.8), rel=0.15)


def test_the_false_alarm_rate_on_new_rows_follows_the_budget():
    history, later = 50 + simulate_noise(6000, 0.6), 50 + simulate_noise(20_000, 0.6, seed=1)
    low, high = (detect_alarms(fit_detector(history, b), later).mean() for b in (0.002, 0.1))
    assert low <= 0.002
    assert 0.01 < high <= 0.1


@pytest.mark.parametrize(("pole", "step"), [(0, 2), (0.8, 6), (0.99, 8), (0.9995, 8)])
def test_a_lasting_step_stays_in_alarm_however_slow_the_variable(pole, step):
    rows = 50 + simulate_noise(3500, pole)
    detector, later = fit_detector(rows[:1500]), rows[1500:]
    later[200:, 1] += step * rows[:1500, 1].std()
    is_alarm = detect_alarms(detector, later)
    assert not is_alarm[:200].any()
    assert is_alarm[230:].all()


def test_a_shared_drift_is_healthy_but_one_sensor_leaving_it_is_not():
    drift = np.linspace(0, 12, 4000)[:, None] * np.linspace(0.5, 1, len(NAMES))
    rows = 50 + drift + 0.2 * simulate_noise(4000, 0.5)
    detector, later = fit_detector(rows[:1500]), rows[1500:]
    assert detect_alarms(detector, later).mean() < 0.01
    later[200:, 3] += 1
    assert detect_alarms(detector, later)[230:].all()
    (leading, *_) = assess_rows(detector, later).rank_contributions(2000)
    assert (leading.name, leading.behavior) == ("d", "higher")
    assert leading.observed - leading.expected == pytest.approx(1, abs=0.5)


def test_a_totalizer_may_grow_without_limit():
    rows = 50 + simulate_noise(8000, 0.5)
    rows[:, 0] = rows[:, 0].cumsum()
    assert detect_alarms(fit_detector(rows[:800]), rows[800:]).mean() < 0.01


def test_modes_and_the_ramps_between_them_are_healthy_but_a_small_bias_is_not():
    centers = 10 * np.random.default_rng(0).normal(size=(3, len(NAMES)))
    targets = centers[np.repeat([0, 1, 2, 0, 2, 1, 0, 1, 2, 1, 0, 2], 500)]
    rows = 50 + lfilter([0.2], [1, -0.8], targets, axis=0) + 0.3 * simulate_noise(6000, 0.5)
    detector, later = fit_detector(rows[:3500]), rows[3500:]
    assert len(detector.dynamics) == 3
    assert detect_alarms(detector, later).mean() < 0.02
    later[:, 1] += 1  # a tenth of the variable's spread over the modes
    assert detect_alarms(detector, later)[~np.isnan(detector.score_samples(later))].mean() > 0.95


def test_a_stop_is_reported_as_one_and_the_restart_raises_no_alarm(detector):
    rows = 50 + simulate_noise(600, 0.6, seed=1)
    rows[200:300, :4] = 0.1 * simulate_noise(100, 0)[:, :4]
    assessment = assess_rows(detector, rows)
    assert np.flatnonzero(assessment.is_stopped).tolist() == list(range(200, 300))
    assert np.nanmax(assessment.scores) < 1


def test_stops_in_the_history_do_not_widen_the_limits():
    rows = 50 + simulate_noise(1500, 0.6)
    rows[500:900] = 0
    np.testing.assert_allclose(fit_detector(rows).dynamics[0].scale, 1, atol=0.15)


@pytest.mark.parametrize(
    ("change", "behavior", "observed", "expected"),
    [
        (lambda values: values - 6, "lower", 44, 50),
        (lambda values: np.full_like(values, 50.3), "frozen", 50.3, 50),
        (lambda values: 50 + 4 * (-1) ** np.arange(len(values)), "more variable", 5.3, 0.63),
    ],
)
def test_a_contribution_has_the_variables_own_values(
    detector, change, behavior, observed, expected
):
    rows = 50 + simulate_noise(200, 0.6, seed=1)
    rows[100:, 2] = change(rows[100:, 2])
    (leading, *_) = assess_rows(detector, rows).rank_contributions(150)
    assert (leading.name, leading.behavior) == ("c", behavior)
    assert leading.observed == pytest.approx(observed, rel=0.07)
    assert leading.expected == pytest.approx(expected, rel=0.07)


def test_a_dead_variable_neither_alarms_nor_hides_a_fault_in_another(detector):
    rows = 50 + simulate_noise(600, 0.6, seed=1)
    rows[100:, 0] = np.nan
    rows[400:, 1] += 5
    is_alarm = detect_alarms(detector, rows)
    assert not is_alarm[:400].any()
    assert is_alarm[410:].all()


def test_later_rows_change_no_earlier_score(detector):
    rows = 50 + simulate_noise(600, 0.6, seed=1)
    changed = np.vstack([rows[:300], 3 * rows[300:]])
    np.testing.assert_array_equal(*(detector.score_samples(x)[:300] for x in (rows, changed)))


@pytest.mark.parametrize(
    ("rows", "message"), [(simulate_noise(50, 0), "too short"), (np.ones((500, 6)), "constant")]
)
def test_an_unusable_history_is_rejected(rows, message):
    with pytest.raises(FaultshiftError, match=message):
        fit_detector(rows)
