"""A diagnosis as text for the terminal."""

from textwrap import fill
from typing import Any

from faultshift.core.recording import format_time
from faultshift.inference.diagnosis import Diagnosis, Event

SPEED_SOURCES = {
    "signal": "measured from the signal",
    "tachometer": "from the tachometer",
    "nominal": "as stated, since the signal does not show it",
}


def format_diagnosis(diagnosis: Diagnosis) -> str:
    """Return a line with the verdict of ``diagnosis``, and indented lines with its details."""
    headline = f"{diagnosis.file}: {diagnosis.verdict} (confidence {diagnosis.confidence:.0%})"
    headline += diagnosis.caveat and f", but {diagnosis.caveat}"
    is_multichannel = diagnosis.channel and len(diagnosis.recording.channels) > 1
    details = [f"Channel {diagnosis.channel}: " * bool(is_multichannel) + diagnosis.reason]
    details += map(_format_event, diagnosis.events)
    if diagnosis.rpm and diagnosis.rpm_source:
        details.append(f"Speed: {diagnosis.rpm:.0f} rpm, {SPEED_SOURCES[diagnosis.rpm_source]}.")
    if diagnosis.levels:
        details.append(_format_levels(diagnosis.levels))
    details += [*diagnosis.notes, diagnosis.action and f"Action: {diagnosis.action}"]
    lines = (
        fill(line, 100, initial_indent="  ", subsequent_indent="    ") for line in details if line
    )
    return "\n".join([headline, *lines])


def _format_event(event: Event) -> str:
    start, raised, end = map(format_time, (event.start, event.raised, event.end))
    summary = f"Raised at {raised}: {event.state} ({event.confidence:.0%}), from {start} to {end}"
    return "; ".join([summary, *(item.format_text() for item in event.contributions)])


def _format_levels(levels: dict[str, Any]) -> str:
    channel = f" of channel {levels['channel']}" if "channels" in levels else ""
    zone = f" (zone {levels['zone']})" if levels["zone"] else ""
    return (
        f"Levels{channel}: {levels['velocity_rms_mm_s']:.3g} mm/s RMS{zone}; "
        f"1× {levels['amplitude_1x_mm_s']:.3g} and 2× {levels['amplitude_2x_mm_s']:.3g} mm/s peak; "
        f"{levels['acceleration_rms_g']:.3g} g RMS and {levels['acceleration_peak_g']:.3g} g peak; "
        f"crest factor {levels['crest_factor']:.1f}; kurtosis {levels['kurtosis']:.1f}."
    )
