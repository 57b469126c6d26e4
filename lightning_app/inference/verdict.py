"""One verdict from the scores of a recording's windows."""

import numpy as np

from faultshift.core.intervals import find_overlaps
from faultshift.core.labels import UNKNOWN
from faultshift.core.recording import Recording
from faultshift.inference.diagnosis import Diagnosis, Event
from faultshift.inference.predictor import UNKNOWN_INDEX, WindowPredictor, WindowScores


def aggregate_window_scores(
    predictor: WindowPredictor,
    recording: Recording,
    starts: np.ndarray,
    scores: WindowScores,
    events: list[Event],
) -> Diagnosis:
    """Return the most probable class over the in-distribution windows, or ``unknown``.

    Args:
        predictor: The one that gave ``scores``.
        recording: What was scored.
        starts: The first sample of each window.
        scores: Of those windows.
        events: The persistent faults among them.
    """
    states, names = scores.states, [*predictor.labels.classes, UNKNOWN]
    is_known = states != UNKNOWN_INDEX
    counts = np.bincount(states % len(names), minlength=len(names))
    probabilities = scores.probabilities * is_known[:, None]
    best = int(probabilities.mean(axis=0).argmax())
    verdict, confidence = names[best], probabilities[:, best].mean()
    reason = f"{counts[best]} of {len(states)} windows match the model's examples of {verdict}."
    # A persistent other state is reported beside the verdict, and is no reason to doubt it.
    other_states = [event.rows for event in events if event.state != verdict]
    is_relevant = (states == best) | ~find_overlaps(starts, predictor.pipeline.window, other_states)
    if is_known.mean() <= 0.5:
        verdict, confidence = UNKNOWN, 1 - is_known.mean()
        reason = (
            f"{counts[UNKNOWN_INDEX]} of {len(states)} windows are unlike any state that the model "
            "was trained on. It may be a new fault, another operating point, or a faulty sensor."
        )
    elif (
        not is_relevant.any()
        or probabilities[is_relevant, best].mean() < predictor.calibrator.min_confidence
    ):
        reason = (
            f"The most probable state is {verdict}, at only {confidence:.0%}: the data cannot tell "
            "a new operating point from a fault. Fit again with a healthy `reference` or a few "
            "labels from this machine."
        )
        verdict, confidence = UNKNOWN, 1 - confidence
    shares = {
        names[i]: round(float(counts[i] / len(states)), 4) for i in np.argsort(-counts) if counts[i]
    }
    return Diagnosis(
        file=recording.path,
        verdict=verdict,
        confidence=round(float(confidence), 3),
        reason=reason,
        shares=shares,
        events=events,
        recording=recording,
    )
