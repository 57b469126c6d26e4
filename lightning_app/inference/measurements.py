"""The measured speed and the levels, as a part of a model's diagnosis."""

from dataclasses import replace

from faultshift.core.errors import FaultshiftError
from faultshift.core.recording import Recording
from faultshift.inference.diagnosis import Diagnosis, join_caveats
from faultshift.inference.level_meter import LevelMeter
from faultshift.inference.segment_verdict import assess_segment
from faultshift.inference.streaming import iterate_segments, slice_recording
from faultshift.physics.analysis import find_speed_interval


def add_measurements(
    diagnosis: Diagnosis, recording: Recording, machine_group: str | None
) -> Diagnosis:
    """Return ``diagnosis`` with the speed, envelope analysis and levels of ``recording``.

    The first 50 revolutions, at the model's rate, give the speed. Nothing is added if there is
    no nominal speed, or if the recording is too short for envelope analysis.

    Args:
        diagnosis: A model's diagnosis. Its recording has any speed and bearing that were assumed.
        recording: The signal at its original sampling rate.
        machine_group: A key of ``ZONE_LIMITS_MM_S``, or None for no zone.
    """
    recording = replace(recording, rpm=diagnosis.recording.rpm, bearing=diagnosis.recording.bearing)
    if not recording.rpm:
        return diagnosis
    # Resampling makes the analysis faster, but drops the tachometer.
    analyzed = diagnosis.recording if recording.tachometer is None else recording
    start, stop = find_speed_interval(analyzed, recording.rpm)
    try:
        first = assess_segment(slice_recording(analyzed, start, stop), start / analyzed.rate_hz)
    except FaultshiftError:
        return diagnosis
    meter = LevelMeter(machine_group)
    for _, segment in iterate_segments([recording]):
        meter.add_segment(segment, first.speed)
    return replace(
        diagnosis,
        caveat=join_caveats(diagnosis.caveat, meter.describe_high_level()),
        rpm=round(first.speed.rpm, 1),
        rpm_source=first.speed.source,
        levels=meter.summarize_levels(),
        segment=first,
    )
