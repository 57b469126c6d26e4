"""The result types of ``diagnose``."""

from dataclasses import asdict, dataclass, field, fields
from typing import TYPE_CHECKING, Any

from faultshift.core.recording import Recording
from faultshift.detectors.assessment import Contribution
from faultshift.inference.segment_verdict import SegmentVerdict

if TYPE_CHECKING:
    from faultshift.inference.monitoring.trend import Trend


MIN_ASSESSED_FRACTION = 0.95
"""If less of a file could be assessed, its diagnosis has a caveat."""


@dataclass(frozen=True, kw_only=True)
class Event:
    """An alarm. Its times are the file's timestamps, or else seconds from its start.

    Attributes:
        raised: When a live monitor would have reported it; ``start`` is the earlier onset.
        variables: The variables furthest from healthy, each with how it differs.
        contributions: The same variables, with their observed and expected values.
        rows: The half-open range of its row indices.
    """

    state: str
    start: str | float
    raised: str | float
    end: str | float
    confidence: float
    variables: dict[str, str]
    contributions: list[Contribution] = field(default_factory=list)
    rows: tuple[int, int]


@dataclass(frozen=True, kw_only=True)
class Diagnosis:
    """The result for one file.

    Attributes:
        verdict: A class, or ``unknown``.
        confidence: In that verdict, from 0 to 1.
        reason: Why, in a sentence or two.
        caveat: What a reader of the verdict alone would miss, if anything.
        shares: The fraction of the windows in each state that a model found.
        events: The alarms in a process table, or the lasting faults in a waveform.
        notes: The preprocessing that was applied, and any warnings.
        rpm: The shaft speed of vibration.
        rpm_source: ``signal`` or ``tachometer`` if that speed is measured, or else ``nominal``.
        channel: The channel that shows the verdict most.
        levels: From ``LevelMeter.summarize_levels``, if the unit is known.
        action: What to do next.
        recording: What was diagnosed; with no model, only the segment that shows the verdict most.
        segment: The envelope analysis. It and ``recording`` are the evidence for a report.
        trend: A healthy-only model's scores over time, which are its evidence.
    """

    file: str
    verdict: str
    confidence: float
    reason: str
    caveat: str = ""
    shares: dict[str, float] = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)
    notes: tuple[str, ...] = ()
    rpm: float | None = None
    rpm_source: str | None = None
    channel: str | None = None
    levels: dict[str, Any] | None = None
    action: str = ""
    recording: Recording = field(repr=False, compare=False)
    segment: SegmentVerdict | None = field(default=None, repr=False, compare=False)
    trend: Trend | None = field(default=None, repr=False, compare=False)

    def as_dict(self) -> dict[str, Any]:
        """Return the JSON-serializable fields, with the rate and channels that were read."""
        values = {item.name: getattr(self, item.name) for item in fields(self) if item.repr}
        metadata = {"rate": self.recording.rate_hz, "channels": self.recording.channels}
        return values | metadata | {"events": [asdict(event) for event in self.events]}


def join_caveats(*clauses: str) -> str:
    """Return those ``clauses`` that are not empty as one ``Diagnosis.caveat``."""
    return "; ".join(filter(None, clauses))
