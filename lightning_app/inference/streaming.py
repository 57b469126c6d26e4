"""Division of a stream of vibration blocks into segments of a few seconds."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from faultshift.core.recording import Recording
from faultshift.dsp.tachometer import read_tachometer

SEGMENT_SECONDS = 5.0
"""A fault that lasts twice as long fills at least one segment."""

_MIN_REVOLUTIONS, _MAX_REVOLUTIONS = 50, 600
_MAX_SAMPLES = 2**21


def iterate_segments(blocks: Iterable[Recording]) -> Iterator[tuple[float, Recording]]:
    """Yield every sample of ``blocks`` once, in segments that span no gap.

    The remainder before a gap or the end joins the last segment, which is then up to twice as
    long. Each block needs its ``rpm`` or its ``tachometer``.

    Yields:
        The seconds of signal before the segment, and the segment.
    """
    pending: Recording | None = None
    sample_count = 0
    for block in blocks:
        length = _compute_segment_length(block)
        for start, stop in pairwise(sorted({0, *block.gap_indices, len(block.signal)})):
            if pending and start in block.gap_indices:
                yield sample_count / block.rate_hz, pending
                sample_count, pending = sample_count + len(pending.signal), None
            pending = append_samples(pending, slice_recording(block, start, stop))
            while len(pending.signal) >= 2 * length:
                yield sample_count / block.rate_hz, slice_recording(pending, 0, length)
                sample_count += length
                pending = slice_recording(pending, length, None)
    if pending:
        yield sample_count / pending.rate_hz, pending


def _compute_segment_length(block: Recording) -> int:
    shaft_hz = max(block.rpm or read_tachometer(block)[0], 1e-3) / 60
    seconds = np.clip(SEGMENT_SECONDS, _MIN_REVOLUTIONS / shaft_hz, _MAX_REVOLUTIONS / shaft_hz)
    return int(np.clip(seconds * block.rate_hz, 1, _MAX_SAMPLES))


def slice_recording(recording: Recording, start: int, stop: int | None) -> Recording:
    """Return samples ``start`` to ``stop`` of ``recording``, without labels, gaps or times."""
    tachometer = recording.tachometer
    return replace(
        recording,
        signal=recording.signal[start:stop],
        tachometer=None if tachometer is None else tachometer[start:stop],
        annotations=(),
        gap_indices=(),
        seconds=None,
        timestamps=None,
    )


def append_samples(first: Recording | None, second: Recording) -> Recording:
    """Return ``second`` with the samples of ``first``, if there is one, before its own."""
    if first is None:
        return second
    tachometers = [item.tachometer for item in (first, second) if item.tachometer is not None]
    return replace(
        second,
        signal=np.concatenate([first.signal, second.signal]),
        tachometer=np.concatenate(tachometers) if tachometers else None,
        annotations=(),
    )
