"""The confidence of a verdict from physics: how often such verdicts are right in simulation."""

import json
from functools import cache
from pathlib import Path

from faultshift.inference.segment_verdict import Outcome, SegmentVerdict
from faultshift.physics.findings import UNNAMED_FAULT
from faultshift.physics.grading import THRESHOLDS

CALIBRATION_PATH = Path(__file__).with_name("rule_calibration.json")
"""For each evidence class, the number of right verdicts and of all verdicts."""

_LONG_REVOLUTIONS = 50


def get_evidence_class(segment: SegmentVerdict) -> str | None:
    """Return the class by which ``segment`` is calibrated, or None if it was not assessed."""
    channel = segment.strongest_channel
    is_strong = channel.impact_index >= THRESHOLDS.strong_modulation
    match channel.outcome:
        case Outcome.FAULT if channel.verdict == UNNAMED_FAULT:
            return "fault, part not named"
        case Outcome.FAULT if "+" in channel.verdict:
            return "fault, several parts"
        case Outcome.FAULT:
            geometry = "with geometry" if segment.recording.bearing else "no geometry"
            return f"fault, {geometry}, {'strong' if is_strong else 'weak'}"
        case Outcome.SUSPECT:
            has_series = any(finding.grade for finding in channel.findings)
            return f"suspect, {'series' if has_series else 'impacts'}"
        case Outcome.CLEARED:
            length = "long" if segment.spectra.revolutions >= _LONG_REVOLUTIONS else "short"
            return f"healthy, {length}, {'weak' if channel.impact_index else 'no'} series"
    return None


def estimate_confidence(segment: SegmentVerdict) -> float:
    """Return the frequency of right verdicts in the class of ``segment``, by Laplace's rule.

    A suspect verdict counts as right when the bearing has a defect. That a segment cannot be
    assessed is certain.
    """
    if (evidence_class := get_evidence_class(segment)) is None:
        return 1.0
    right_count, count = _load_calibration().get(evidence_class, (0, 0))
    return round((right_count + 1) / (count + 2), 3)


@cache
def _load_calibration() -> dict[str, list[int]]:
    return json.loads(CALIBRATION_PATH.read_text("utf-8"))
