"""``faultshift.diagnose``: a verdict on a bearing with no model, from all of a recording."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from faultshift.core.errors import FaultshiftError
from faultshift.core.labels import UNKNOWN
from faultshift.core.recording import Recording
from faultshift.core.validation import check_choice
from faultshift.detectors.signal_quality import describe_clipping
from faultshift.inference.diagnosis import MIN_ASSESSED_FRACTION, Diagnosis, join_caveats
from faultshift.inference.intake import iterate_recording_blocks
from faultshift.inference.level_meter import LevelMeter
from faultshift.inference.rule_confidence import estimate_confidence
from faultshift.inference.segment_verdict import Outcome, SegmentVerdict, assess_segment
from faultshift.inference.streaming import iterate_segments
from faultshift.io.names import ChannelSelection
from faultshift.io.reader import Source
from faultshift.physics.analysis import Speed
from faultshift.physics.bearings import Bearing, resolve_bearing
from faultshift.physics.findings import UNNAMED_FAULT
from faultshift.physics.grading import THRESHOLDS
from faultshift.physics.severity import UNITS, ZONE_LIMITS_MM_S, parse_unit

_ACTIONS = {
    Outcome.FAULT: (
        "Plan to replace the bearing. Until then, check its lubrication and measure again at "
        "short intervals."
    ),
    Outcome.SUSPECT: (
        "Have an analyst look at the envelope spectrum, and measure again to see whether it grows."
    ),
    Outcome.CLEARED: "The bearing needs no action. Measure again at the usual interval.",
    Outcome.NOT_ASSESSED: "Correct the measurement, and record again.",
}
_HIGH_LEVEL_ACTION = (
    "Find the cause of the high vibration: check the balance, the alignment and the mounting."
)
_MIN_REPORTED_SPEED_CHANGE = 0.02
_MIN_SUSPECT_FRACTION = 0.1  # of the segments, since a long recording has some by chance


def diagnose(
    source: Source,
    *,
    rpm: float | None = None,
    bearing: str | Bearing | None = None,
    rate: float | None = None,
    channel: ChannelSelection = None,
    tachometer: str | int | None = None,
    unit: str | None = None,
    machine_group: str | None = None,
    encoding: str | None = None,
) -> Diagnosis:
    """Return ``healthy``, one defect or several, ``bearing_fault`` or ``unknown``.

    Args:
        source: A file, a DataFrame, or an array of shape ``(samples,)`` or ``(samples, channels)``.
        rpm: The nominal shaft speed, within 10% of the true one.
        bearing: A catalog name, a geometry or data-sheet orders, if any is known.
        rate: The sampling rate in Hz, where the source does not state it.
        channel: One channel or a list; None takes all of them.
        tachometer: The channel that holds the speed in rpm, or pulses. There is one pulse for each
            revolution, unless ``rpm`` implies more.
        unit: ``g``, ``m/s2`` or ``mm/s``, where the source does not state it.
        machine_group: For the ISO 20816-3 zone: ``1-rigid``, ``1-flexible``, ``2-rigid`` or
            ``2-flexible``.
        encoding: The code page of a text file; None detects it.
    """
    check_options(
        {"rpm": rpm, "tachometer": tachometer, "unit": unit, "machine_group": machine_group},
        needs_speed=True,
    )
    blocks = iterate_recording_blocks(
        source, rate, rpm, bearing, channel, encoding=encoding, tachometer=tachometer, unit=unit
    )
    return diagnose_blocks(blocks, machine_group)


def check_options(options: Mapping[str, Any], needs_speed: bool) -> None:
    """Reject invalid ``options`` of ``diagnose``, or the lack of a speed if ``needs_speed``."""
    if needs_speed and options.get("rpm") is None and options.get("tachometer") is None:
        raise FaultshiftError("With no --model, give the nominal --rpm or a --tachometer channel.")
    resolve_bearing(options.get("bearing"))
    if (unit := options.get("unit")) is not None and not parse_unit(unit):
        raise FaultshiftError(f"unit is {unit!r}; choose from {', '.join(UNITS)}.")
    if (group := options.get("machine_group")) is not None:
        check_choice("machine_group", group, ZONE_LIMITS_MM_S)


def diagnose_blocks(blocks: Iterable[Recording], machine_group: str | None = None) -> Diagnosis:
    """Return the verdict on consecutive ``blocks`` of one recording, in constant memory.

    Each block has a nominal ``rpm`` or a ``tachometer``. ``machine_group`` is as in ``diagnose``.
    """
    summary, meter, error = _RecordingSummary(), LevelMeter(machine_group), None
    for start_seconds, recording in iterate_segments(summary.collect_notes(blocks)):
        summary.seconds = start_seconds + len(recording.signal) / recording.rate_hz
        try:
            segment = assess_segment(recording, start_seconds)
        except FaultshiftError as segment_error:  # between two gaps, or at a standstill
            error = error or segment_error
            continue
        summary.add_segment(segment)
        meter.add_segment(recording, segment.speed)
    if not summary.counts:
        raise error or FaultshiftError("The recording has no samples.")
    segment = summary.select_segment()
    channel, high_level = segment.strongest_channel, meter.describe_high_level()
    return Diagnosis(
        file=segment.recording.path,
        verdict=channel.verdict,
        confidence=estimate_confidence(segment),
        reason=channel.reason,
        caveat=join_caveats(high_level, *summary.list_caveats(segment)),
        notes=(*summary.notes, *summary.describe_variation(segment), *_describe_channels(segment)),
        rpm=round(summary.compute_mean_rpm() if summary.speeds else segment.speed.rpm, 1),
        rpm_source=summary.rpm_source,
        channel=segment.recording.channels[channel.index],
        levels=meter.summarize_levels(),
        action=_ACTIONS[channel.outcome] + (high_level and f" {_HIGH_LEVEL_ACTION}"),
        recording=segment.recording,
        segment=segment,
    )


@dataclass
class _RecordingSummary:
    """Keeps the strongest segment for each outcome and verdict, and only totals of the others."""

    strongest: dict[tuple[Outcome, str], SegmentVerdict] = field(default_factory=dict)
    counts: Counter[tuple[Outcome, str]] = field(default_factory=Counter)
    notes: dict[str, None] = field(default_factory=dict)
    speeds: list[Speed] = field(default_factory=list)
    speed_weights: list[int] = field(default_factory=list)
    seconds: float = 0.0
    assessed_seconds: float = 0.0

    @property
    def rpm_source(self) -> str:
        return self.speeds[0].source if self.speeds else "nominal"

    def collect_notes(self, blocks: Iterable[Recording]) -> Iterator[Recording]:
        for block in blocks:
            self.notes |= dict.fromkeys(block.notes)
            yield block

    def add_segment(self, segment: SegmentVerdict) -> None:
        channel, recording = segment.strongest_channel, segment.recording
        key = channel.outcome, channel.verdict
        self.counts[key] += 1
        previous = self.strongest.get(key)
        if not previous or channel.impact_index > previous.strongest_channel.impact_index:
            self.strongest[key] = segment
        if channel.outcome is not Outcome.NOT_ASSESSED:
            self.assessed_seconds += len(recording.signal) / recording.rate_hz
        if segment.speed.source != "nominal":
            self.speeds.append(segment.speed)
            self.speed_weights.append(len(recording.signal))

    def select_segment(self) -> SegmentVerdict:
        """Return the strongest segment with the most frequent verdict of the highest outcome."""

        def rank_verdict(key: tuple[Outcome, str]) -> tuple[Outcome, bool, int, float]:
            outcome, verdict = key
            impact_index = self.strongest[key].strongest_channel.impact_index
            is_rare = self.counts[key] < _MIN_SUSPECT_FRACTION * self.counts.total()
            is_weak = impact_index < THRESHOLDS.fault_impact_index
            if outcome is Outcome.SUSPECT and is_rare and is_weak:
                outcome = Outcome.NOT_ASSESSED
            return outcome, verdict != UNNAMED_FAULT, self.counts[key], impact_index

        return self.strongest[max(self.counts, key=rank_verdict)]

    def compute_mean_rpm(self) -> float:
        return float(np.average([speed.rpm for speed in self.speeds], weights=self.speed_weights))

    def list_caveats(self, segment: SegmentVerdict) -> Iterator[str]:
        if segment.strongest_channel.outcome is not Outcome.CLEARED:
            return
        if (fraction := self.assessed_seconds / self.seconds) < MIN_ASSESSED_FRACTION:
            yield f"{1 - fraction:.0%} of the recording could not be assessed"
        if suspect_count := self.counts[Outcome.SUSPECT, UNKNOWN]:
            yield f"{suspect_count} of {self.counts.total()} segments are weakly suspect"
        if names := [
            segment.recording.channels[item.index] for item in segment.channels if not item.outcome
        ]:
            yield f"channel {', '.join(names)} could not be assessed"

    def describe_variation(self, segment: SegmentVerdict) -> Iterator[str]:
        channel, recording = segment.strongest_channel, segment.recording
        if len(self.counts) > 1:
            stop_seconds = segment.start_seconds + len(recording.signal) / recording.rate_hz
            yield (
                f"{self.counts[channel.outcome, channel.verdict]} of {self.counts.total()} "
                "segments give this verdict, "
                f"most clearly from {segment.start_seconds:.1f} to {stop_seconds:.1f} s."
            )
        ranges = np.array([speed.range_rpm for speed in self.speeds or [segment.speed]])
        if (
            segment.spectra.angle is not None
            and ranges.max() > (1 + _MIN_REPORTED_SPEED_CHANGE) * ranges.min()
        ):
            yield (
                f"The speed varies from {ranges.min():.0f} to {ranges.max():.0f} rpm; the "
                "spectra are order-tracked."
            )


def _describe_channels(segment: SegmentVerdict) -> Iterator[str]:
    recording = segment.recording
    for channel in segment.channels:
        prefix = f"Channel {recording.channels[channel.index]}: " * (len(segment.channels) > 1)
        if (
            channel.verdict != segment.strongest_channel.verdict
            and channel.outcome is not Outcome.CLEARED
        ):
            yield f"{prefix}{channel.verdict}. {channel.reason}"
        yield from (prefix + note for note in describe_clipping(recording.signal[:, channel.index]))
