"""Selection of a recording's channels by name, in the order of a model or of another file."""

from collections.abc import Sequence
from dataclasses import replace

from faultshift.core.recording import Recording
from faultshift.io.names import normalize_name


def order_channels(recording: Recording, names: Sequence[str]) -> Recording:
    """Return the channels ``names`` of ``recording``, or all of it if it lacks one of those."""
    indices = {normalize_name(name): index for index, name in enumerate(recording.channels)}
    order = [indices.get(normalize_name(name), -1) for name in names]
    if -1 in order:
        return recording
    signal = recording.signal if order == [*indices.values()] else recording.signal[:, order]
    units = tuple(recording.units[index] for index in order) if recording.units else ()
    return replace(recording, signal=signal, channels=tuple(names), units=units)
