"""The vibration levels of a recording, accumulated over its segments."""

from dataclasses import asdict
from operator import itemgetter
from typing import Any

from faultshift.core.recording import Recording
from faultshift.dsp.levels import Levels, compute_levels
from faultshift.physics.analysis import Speed
from faultshift.physics.severity import (
    ZONE_LIMITS_MM_S,
    convert_to_acceleration_g,
    get_zone,
    parse_unit,
)

_UNMEASURED_SPEED_TOLERANCE = 0.1
_SPEED_TOLERANCE = 0.01


class LevelMeter:
    """Accumulates the levels of each channel whose unit is known.

    Args:
        machine_group: A key of ``ZONE_LIMITS_MM_S``, or None for no zone.
    """

    def __init__(self, machine_group: str | None = None) -> None:
        self.machine_group = machine_group
        self._levels: dict[str, Levels] = {}
        self._sample_count = 0

    def add_segment(self, recording: Recording, speed: Speed) -> None:
        """Add ``recording``, a segment whose shaft turns at ``speed``."""
        self._sample_count += len(recording.signal)
        tolerance = _UNMEASURED_SPEED_TOLERANCE if speed.source == "nominal" else _SPEED_TOLERANCE
        shaft_range_hz = (
            speed.range_rpm[0] / 60 * (1 - tolerance),
            speed.range_rpm[1] / 60 * (1 + tolerance),
        )
        for name, signal, text in zip(
            recording.channels, recording.signal.T, recording.units, strict=False
        ):
            if unit := parse_unit(text):
                acceleration = convert_to_acceleration_g(signal, unit, recording.rate_hz)
                levels = compute_levels(acceleration, recording.rate_hz, shaft_range_hz)
                self._levels[name] = self._levels.get(name, levels).merge_segment(
                    levels, len(signal) / self._sample_count
                )

    def summarize_levels(self) -> dict[str, Any] | None:
        """Return the levels of the channel with the highest velocity, or None with no unit.

        The keys are the fields of ``Levels``, ``crest_factor``, ``zone`` and ``channel``. With
        several channels, ``channels`` lists the same for each.
        """
        rows = [self._summarize_channel(name, levels) for name, levels in self._levels.items()]
        if not rows:
            return None
        highest = max(rows, key=itemgetter("velocity_rms_mm_s"))
        return highest | {"channels": rows} if len(rows) > 1 else highest

    def _summarize_channel(self, name: str, levels: Levels) -> dict[str, Any]:
        values = asdict(levels) | {"crest_factor": levels.crest_factor}
        rounded = {key: float(f"{value:.4g}") for key, value in values.items()}
        zone = self.machine_group and get_zone(levels.velocity_rms_mm_s, self.machine_group)
        return {"channel": name, **rounded, "zone": zone}

    def describe_high_level(self) -> str:
        """Return a clause if the velocity is in zone C or D, or else an empty string.

        With no machine group, it must be so for every group.
        """
        if not (levels := self.summarize_levels()):
            return ""
        groups = [self.machine_group] if self.machine_group else ZONE_LIMITS_MM_S
        velocity = levels["velocity_rms_mm_s"]
        if (zone := min(get_zone(velocity, group) for group in groups)) < "C":
            return ""
        qualifier = (
            "" if self.machine_group else f"{' or D' * (zone == 'C')} in every machine group"
        )
        return f"the vibration is high: {velocity:.3g} mm/s RMS, ISO 20816 zone {zone}{qualifier}"
