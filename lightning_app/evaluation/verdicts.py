"""Counts of the file verdicts that would mislead an operator."""

from collections.abc import Iterable
from typing import NamedTuple

from faultshift.core.labels import UNKNOWN

HEALTHY_CONFIDENCE_THRESHOLD = 0.7


class FileVerdict(NamedTuple):
    """The true ``label`` of a file, with the ``verdict`` and ``confidence`` that it was given."""

    label: str
    verdict: str
    confidence: float


def count_verdict_errors(verdicts: Iterable[FileVerdict], healthy: str) -> dict[str, int]:
    """Return the numbers of healthy and faulty files, and of the misleading verdicts on each.

    ``false_fault_files`` are healthy, but have a verdict other than ``healthy`` or ``unknown``.
    ``missed_files`` are faulty, but are called healthy with at least the threshold confidence.
    """
    counts = dict.fromkeys(
        ("healthy_files", "false_fault_files", "faulty_files", "missed_files"), 0
    )
    for label, verdict, confidence in verdicts:
        if label == healthy:
            counts["healthy_files"] += 1
            counts["false_fault_files"] += verdict not in (healthy, UNKNOWN)
        else:
            counts["faulty_files"] += 1
            counts["missed_files"] += (
                verdict == healthy and confidence >= HEALTHY_CONFIDENCE_THRESHOLD
            )
    return counts
