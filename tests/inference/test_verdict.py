"""From window scores to a verdict, with hand-made scores and no trained model."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch

from faultshift.core.labels import LabelSet
from faultshift.core.recording import Modality, Recording
from faultshift.inference.calibration import Calibrator, fit_temperature
from faultshift.inference.predictor import WindowScores
from faultshift.inference.segments import describe_other_states, find_fault_segments
from faultshift.inference.verdict import aggregate_window_scores

LABELS = LabelSet(("healthy", "inner", "outer"), 0)


def diagnose_states(states, confidence=0.98):
    """Return the verdict and the caveats for half-second windows in these states."""
    states = np.asarray(states)
    predictor = SimpleNamespace(
        labels=LABELS,
        pipeline=SimpleNamespace(window=50),
        calibrator=Calibrator(1, np.ones(3), 0.65),
    )
    recording = Recording(
        path="a", signal=np.zeros(50 * len(states)), rate_hz=100, modality=Modality.VIBRATION
    )
    probabilities = np.where(np.eye(3)[states], confidence, (1 - confidence) / 2)
    scores = WindowScores(
        probabilities, 1 - probabilities[:, 0], 2.0 * (states < 0)[:, None], probabilities
    )
    starts = 50 * np.arange(len(states))
    events = find_fault_segments(predictor, recording, starts, scores)
    diagnosis = aggregate_window_scores(predictor, recording, starts, scores, events)
    return diagnosis, describe_other_states(diagnosis)


@pytest.mark.parametrize(
    ("states", "verdict", "caveats"),
    [
        ([0] * 55 + [2] * 45, "healthy", ["it is outer from 27.5 s to 50 s"]),
        ([0] * 200 + [1] * 4 + [0] * 200, "healthy", ["it is inner from 100 s to 102 s"]),
        (
            [1] * 2 + [0] * 50 + [1] * 4,
            "healthy",
            ["it is inner from 26 s to 28 s and in 1 other period"],
        ),
        ([0] * 10 + [1] + [0] * 10, "healthy", []),
        ([0] * 10 + [-1] * 4, "healthy", ["it is unknown from 5 s to 7 s"]),
        (
            [0] * 4 + [2] * 16,
            "outer",
            ["it is outer from 2 s to 10 s", "it is healthy in 20% of the windows"],
        ),
        ([2] * 20, "outer", []),
        ([0] * 4 + [-1] * 40, "unknown", []),
    ],
)
def test_persistent_fault_is_named_with_its_times(states, verdict, caveats):
    diagnosis, actual_caveats = diagnose_states(states)
    assert (diagnosis.verdict, actual_caveats) == (verdict, caveats)


@pytest.mark.parametrize(("states", "confidence"), [([0] * 20, 0.6), ([0, 1] * 10 + [0], 0.98)])
def test_uncertain_or_alternating_windows_give_unknown_with_the_remedy(states, confidence):
    diagnosis, _ = diagnose_states(states, confidence)
    assert diagnosis.verdict == "unknown"
    assert "`reference`" in diagnosis.reason


def test_temperature_and_cap_match_hand_computed_values():
    logits = 2 * torch.tensor([[0.9, 0.1], [0.1, 0.9]]).log()
    actual = Calibrator(2, np.array([0.6, 1])).compute_probabilities(logits)
    torch.testing.assert_close(actual, torch.tensor([[0.6, 0.4], [0.1, 0.9]]))


def test_temperature_matches_confidence_to_accuracy_and_never_raises_it():
    logits = np.tile([np.log(3**4), 0], (100, 1))
    assert fit_temperature(logits, (np.arange(100) >= 75).astype(int)) == pytest.approx(4, rel=1e-3)
    assert fit_temperature(logits, np.zeros(100, int)) == pytest.approx(1, rel=1e-3)
