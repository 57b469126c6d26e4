"""The verdict of physics on one segment: its speed, and the evidence in each channel."""

from dataclasses import dataclass
from enum import IntEnum
from functools import partial

import numpy as np

from faultshift.core.errors import FaultshiftError
from faultshift.core.labels import UNKNOWN
from faultshift.core.recording import Recording
from faultshift.detectors.signal_quality import (
    QUALITY_ISSUES,
    check_signal_quality,
    estimate_bandwidth_hz,
)
from faultshift.dsp.tachometer import read_tachometer
from faultshift.physics.analysis import (
    MIN_REVOLUTIONS,
    MIN_SAMPLES_PER_REVOLUTION,
    Speed,
    analyze_segment,
)
from faultshift.physics.bearings import CATALOG, DEFECTS
from faultshift.physics.findings import UNNAMED_FAULT, Finding
from faultshift.physics.grading import THRESHOLDS, Grade
from faultshift.physics.segment import SegmentSpectra

FREQUENCY_NAMES = {"outer_race": "BPFO", "inner_race": "BPFI", "ball": "2×BSF", "cage": "FTF"}


@dataclass(frozen=True)
class HealthyRequirements:
    """What a channel needs for the absence of a fault series to mean a healthy bearing.

    Attributes:
        revolutions: Its length. In fewer, noise hides the weakest series that counts as a fault.
        bandwidth_hz: Its bandwidth, which must reach the resonances that impacts excite.
        bandwidth_harmonics: The bandwidth in multiples of the highest fault frequency.
        tone_separation: The distance in orders between two tones that are no mains harmonics.
            Such a pair shows a rotating machine, as a measured speed does.
    """

    revolutions: float = 16.0
    bandwidth_hz: float = 1500.0
    bandwidth_harmonics: float = 5.0
    tone_separation: float = 0.5


REQUIREMENTS = HealthyRequirements()


class Outcome(IntEnum):
    """The kind of a verdict. A higher one takes precedence among channels and segments."""

    NOT_ASSESSED = 0
    CLEARED = 1
    SUSPECT = 2
    FAULT = 3


@dataclass(frozen=True, kw_only=True)
class ChannelVerdict:
    """The verdict on one channel of a segment.

    Attributes:
        index: The channel's column.
        outcome: The kind of the verdict.
        verdict: ``healthy``, ``unknown``, ``bearing_fault``, or defects joined by ``+``.
        reason: The evidence, in a sentence or two.
        findings: The series that decide the verdict or, if none does, the benign ones.
    """

    index: int
    outcome: Outcome
    verdict: str
    reason: str
    findings: list[Finding]

    @property
    def impact_index(self) -> float:
        """The highest of any finding that is not on a shaft or mains harmonic, or 0."""
        unrelated = [
            item for item in self.findings if item.grade or item.source not in ("shaft", "mains")
        ]
        return max((item.evidence.impact_index for item in unrelated), default=0.0)


@dataclass(frozen=True, kw_only=True)
class SegmentVerdict:
    """The verdicts on a segment, with the data behind them.

    Attributes:
        recording: The segment.
        start_seconds: The length of signal before it.
        spectra: Its spectra.
        speed: Its speed.
        channels: The verdict on each channel.
    """

    recording: Recording
    start_seconds: float
    spectra: SegmentSpectra
    speed: Speed
    channels: list[ChannelVerdict]

    @property
    def strongest_channel(self) -> ChannelVerdict:
        """The channel with the highest outcome and, among those, the strongest impacts."""
        return max(self.channels, key=lambda channel: (channel.outcome, channel.impact_index))


def assess_segment(recording: Recording, start_seconds: float = 0.0) -> SegmentVerdict:
    """Measure the speed of a segment, and search each channel for bearing faults.

    Args:
        recording: A few seconds without a gap, with a nominal ``rpm`` or a ``tachometer``.
        start_seconds: The length of signal before it.

    Raises:
        FaultshiftError: If it is too short, or its sampling rate too low, for its speed.
    """
    rpm, angle = read_tachometer(recording)
    _check_length_and_rate(recording, rpm)
    spectra, findings, speed = analyze_segment(
        recording.signal, recording.rate_hz, rpm, recording.bearing, angle
    )
    issues = [check_signal_quality(signal, recording.rate_hz) for signal in recording.signal.T]
    if all(issues) and angle is None:
        speed = Speed(rpm=float(rpm), source="nominal", range_rpm=(rpm, rpm))
    return SegmentVerdict(
        recording=recording,
        start_seconds=start_seconds,
        spectra=spectra,
        speed=speed,
        channels=[
            _assess_channel(recording, index, spectra, speed, items, issues[index])
            for index, items in enumerate(findings)
        ],
    )


def _check_length_and_rate(recording: Recording, rpm: float) -> None:
    shaft_hz, seconds = rpm / 60, len(recording.signal) / recording.rate_hz
    options = (
        "--rpm" if recording.tachometer is None else "--tachometer, which holds rpm or pulses,"
    )
    if shaft_hz <= 0:
        raise FaultshiftError(f"{recording.path}: the tachometer shows no rotation.")
    if recording.rate_hz < MIN_SAMPLES_PER_REVOLUTION * shaft_hz:
        raise FaultshiftError(
            f"{recording.path}: {rpm:g} rpm needs a sampling rate of "
            f"{MIN_SAMPLES_PER_REVOLUTION * shaft_hz:.0f} Hz "
            f"or more, not {recording.rate_hz:g} Hz. Check {options} and --rate."
        )
    if seconds * shaft_hz < MIN_REVOLUTIONS:
        raise FaultshiftError(
            f"{recording.path} is too short: {seconds:.3g} s without a gap. At {rpm:g} rpm, give "
            f"{REQUIREMENTS.revolutions / shaft_hz:.3g} s or more, or check {options} and --rate."
        )


def _assess_channel(
    recording: Recording,
    index: int,
    spectra: SegmentSpectra,
    speed: Speed,
    findings: list[Finding],
    issue: str | None,
) -> ChannelVerdict:
    grade = max((item.grade for item in findings), default=Grade.BENIGN)
    deciding = sorted(
        (item for item in findings if item.grade is grade),
        key=lambda item: -item.evidence.impact_index,
    )
    create_verdict = partial(ChannelVerdict, index=index, findings=deciding)
    impulsiveness = spectra.envelopes[index].impulsiveness
    if grade is Grade.FAULT:
        named = {item.source: item for item in reversed(deciding) if item.source in DEFECTS}
        reasons = [_describe_fault(item, spectra, speed) for item in named.values() or deciding[:1]]
        verdict = "+".join(name for name in DEFECTS if name in named) or UNNAMED_FAULT
        return create_verdict(outcome=Outcome.FAULT, verdict=verdict, reason=" ".join(reasons))
    if issue:
        outcome, reason = Outcome.NOT_ASSESSED, QUALITY_ISSUES[issue]
    elif grade is Grade.SUSPECT:
        outcome, reason = Outcome.SUSPECT, _describe_suspect(deciding[0], spectra, speed)
    elif impulsiveness >= THRESHOLDS.unexplained_impulsiveness:
        outcome = Outcome.SUSPECT
        reason = (
            f"The envelope has frequent impacts, {impulsiveness:.0f} times its median power, at no "
            "fault frequency. They may hide a defect."
        )
    elif missing := _describe_missing_evidence(recording, index, spectra, speed):
        outcome, reason = Outcome.NOT_ASSESSED, missing
    else:
        reason = (
            "The machine is rotating, and its envelope spectrum has no series of impacts at "
            f"{'a fault frequency' if recording.bearing else 'a non-synchronous frequency'}."
        )
        return create_verdict(outcome=Outcome.CLEARED, verdict="healthy", reason=reason)
    return create_verdict(outcome=outcome, verdict=UNKNOWN, reason=reason)


def _describe_missing_evidence(
    recording: Recording, index: int, spectra: SegmentSpectra, speed: Speed
) -> str | None:
    tones, shaft_hz = spectra.tones[index].orders, speed.rpm / 60
    has_tone_pair = len(tones) and np.ptp(tones) >= REQUIREMENTS.tone_separation
    harmonics = tones * spectra.shaft_hz / shaft_hz
    has_shaft_tone = (
        speed.source != "nominal" and (abs(harmonics - np.array([[1], [2]])) < 0.02).any()
    )
    if not (has_tone_pair or has_shaft_tone):
        return (
            "The spectrum has no tones of a rotating machine, apart from any mains harmonics. "
            "Check that the machine runs and that the sensor is attached."
        )
    if spectra.revolutions < REQUIREMENTS.revolutions:
        return (
            f"No fault shows, but {spectra.revolutions:.0f} revolutions are too few to rule one "
            f"out. Record {REQUIREMENTS.revolutions / shaft_hz:.2g} s or more."
        )
    orders = recording.bearing.orders if recording.bearing else CATALOG["6205"].orders
    required_hz = max(
        REQUIREMENTS.bandwidth_hz,
        REQUIREMENTS.bandwidth_harmonics * max(orders.values()) * shaft_hz,
    )
    if (
        bandwidth_hz := estimate_bandwidth_hz(recording.signal[:, index], recording.rate_hz)
    ) < required_hz:
        return (
            f"No fault shows, but the signal ends at {bandwidth_hz:.0f} Hz, and ruling one out "
            f"needs {required_hz:.0f} Hz. Record with a wider bandwidth."
        )
    return None


def _format_frequency(finding: Finding, spectra: SegmentSpectra, speed: Speed) -> str:
    frequency_hz = finding.series.order * spectra.shaft_hz
    return f"{frequency_hz:.1f} Hz, {60 * frequency_hz / speed.rpm:.2f}×"


def _describe_fault(finding: Finding, spectra: SegmentSpectra, speed: Speed) -> str:
    frequency = _format_frequency(finding, spectra, speed)
    strength = f"The modulation index is {finding.evidence.modulation_index:.2f}."
    if finding.source == UNNAMED_FAULT:
        return (
            f"The envelope has a non-synchronous harmonic series ({frequency}) that fits more than "
            f"one part of the bearing. {strength}"
        )
    if finding.series.order < 1:
        return f"Bursts of impacts near 2×BSF repeat at FTF ({frequency}). {strength}"
    return (
        f"The envelope has a harmonic series at {FREQUENCY_NAMES[finding.source]} ({frequency}). "
        f"{strength}"
    )


def _describe_suspect(finding: Finding, spectra: SegmentSpectra, speed: Speed) -> str:
    if finding.source == "other":
        clause = "is unexplained. Check --rpm and --bearing, and the neighboring bearings and gears"
    elif finding.attribution.sum_probabilities("shaft", "mains") > 1 - THRESHOLDS.min_probability:
        clause = "may be a defect, but falls on a shaft or mains harmonic. Measure at another speed"
    else:
        clause = "may be an early defect, but is too weak or too ambiguous to be sure of"
    return (
        f"The envelope has a harmonic series ({_format_frequency(finding, spectra, speed)}) that "
        f"{clause}."
    )
