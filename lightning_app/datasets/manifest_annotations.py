"""The annotations that a manifest's ``start``, ``end``, ``label`` and ``role`` give a recording."""

from itertools import pairwise

import numpy as np
import pandas as pd

from faultshift.core.errors import FaultshiftError, add_error_context
from faultshift.core.recording import Annotation, Recording, merge_references
from faultshift.io.manifest import ManifestRow
from faultshift.io.timestamps import (
    convert_numeric_dates,
    get_instants,
    parse_timestamp_candidates,
)

_DAY = np.timedelta64(1, "D")


def build_manifest_annotations(
    rows: list[ManifestRow], recording: Recording
) -> tuple[Annotation, ...]:
    """Return the annotations of ``recording`` from its ``rows``.

    A row with a ``start`` or ``end`` overrides one for the whole file, and a reference overrides
    both.
    """
    references, backgrounds, events = [], [], []
    for row in rows:
        with add_error_context(row.location):
            annotations = _annotate_row(row, recording)
        if row.is_reference:
            references += annotations
        elif row.start is None and row.end is None:
            backgrounds.append((annotations, row.location))
        else:
            events.append((annotations, row.location))
    events.sort(key=lambda event: (event[0][0].start, event[0][-1].stop))
    overlaps = [location for _, location in backgrounds[1:]]
    for (earlier, _), (later, location) in pairwise(events):
        if earlier[-1].stop > later[0].start + 1:
            overlaps.append(location)
        earlier[-1] = earlier[-1]._replace(stop=min(earlier[-1].stop, later[0].start))
    if overlaps:
        raise FaultshiftError(
            f"{overlaps[0]}: it overlaps another row of the same file. List it once."
        )
    foreground = [annotation for annotations, _ in events for annotation in annotations]
    merged = merge_references(backgrounds[0][0] if backgrounds else [], foreground)
    return merge_references(merged, references)


def _annotate_row(row: ManifestRow, recording: Recording) -> list[Annotation]:
    """Return the segment of ``row``, divided by the labels in any ``label_column``."""
    start = 0 if row.start is None else _find_index(row.start, recording, is_end=False)
    stop = (
        len(recording.signal) if row.end is None else _find_index(row.end, recording, is_end=True)
    )
    if start >= stop:
        extent = f"{len(recording.signal) / recording.rate_hz:g} s"
        if recording.timestamps is not None:
            extent = " to ".join(map(str, recording.format_times(np.array([0, -1]))))
        raise FaultshiftError(
            f"no sample lies between `start` {row.start} and `end` {row.end}. {row.path} holds "
            f"{extent}."
        )
    if not row.label_column:
        return [Annotation(start, stop, row.label, row.is_reference)]
    # Beside a column of 0 and 1, the row's own label names the fault.
    return [
        Annotation(
            max(start, item.start),
            min(stop, item.stop),
            row.label if row.label and item.label in ("1", "True") else item.label,
            row.is_reference,
        )
        for item in recording.annotations
        if item.start < stop and item.stop > start
    ]


def _find_index(time: float | str, recording: Recording, is_end: bool) -> int:
    """Return the index of ``time``. A table's row at exactly the end belongs to the segment."""
    if isinstance(time, str):
        candidates = list(parse_timestamp_candidates(pd.Series([time])))
        if recording.timestamps is None or not candidates:
            raise FaultshiftError(f"{time!r} is neither seconds nor a timestamp like the file's.")
        return _find_timestamp_index(time, candidates, recording, is_end)
    if recording.seconds is None:
        return min(max(round(time * recording.rate_hz), 0), len(recording.signal))
    if recording.timestamps is not None and (time % 1 or time > recording.seconds[-1]):
        date = convert_numeric_dates(pd.Series([time]))
        if date is not None and _is_in_date_range(date, recording.timestamps):
            date = date if recording.utc_offsets is not None else date[["timestamp"]]
            return _find_timestamp_index(f"{date['timestamp'][0]}", [date], recording, is_end)
    return int(np.searchsorted(recording.seconds, time, "right" if is_end else "left"))


def _is_in_date_range(time: pd.DataFrame, timestamps: np.ndarray) -> bool:
    return timestamps.min() - _DAY <= time["timestamp"].to_numpy()[0] <= timestamps.max() + _DAY


def _find_timestamp_index(
    text: str, candidates: list[pd.DataFrame], recording: Recording, is_end: bool
) -> int:
    """Compare a time with no offset with the table's local times, and one with an offset in UTC."""
    timestamps = np.asarray(recording.timestamps)
    candidates = [item for item in candidates if _is_in_date_range(item, timestamps)] or candidates
    if len({item["timestamp"][0] for item in candidates}) > 1:
        raise FaultshiftError(f"{text!r} may be day first or month first. Write 2024-01-31 08:00.")
    time = candidates[0]
    if "utc_offset" in time and recording.utc_offsets is not None:
        timestamps = timestamps - recording.utc_offsets
    elif "utc_offset" in time and time["utc_offset"][0]:
        raise FaultshiftError(
            f"{text!r} has a UTC offset, but the times of {recording.path} have none. Write it as "
            "the table does, with no offset."
        )
    instant = get_instants(time).to_numpy()[0]
    if is_end and ":" not in text:  # a date alone includes its whole day
        instant += _DAY - np.timedelta64(1, "ms")
    latest = np.maximum.accumulate(timestamps)
    return int(np.searchsorted(latest, instant, "right" if is_end else "left"))
