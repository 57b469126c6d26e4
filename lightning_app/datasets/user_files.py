"""A user's own recordings, as a manifest lists them."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from faultshift.core.errors import FaultshiftError, add_error_context
from faultshift.core.recording import Modality, Recording
from faultshift.datasets.label_mirrors import describe_label_mirrors, find_label_mirrors
from faultshift.datasets.manifest_annotations import build_manifest_annotations
from faultshift.dsp.tachometer import apply_tachometer
from faultshift.io.channel_order import order_channels
from faultshift.io.manifest import ManifestRow, read_manifest, select_domains
from faultshift.io.names import format_names, normalize_name
from faultshift.io.options import MISSING_RATE_REMEDY, is_same_rate
from faultshift.io.reader import read_recording
from faultshift.physics.bearings import resolve_bearing

type RowGroup = list[ManifestRow]
"""The rows that make one recording."""

log = logging.getLogger(__name__)


def load_manifest_recordings(
    manifest: Path, domains: list[str] | None, modality: Modality, multichannel: bool = False
) -> list[list[Recording]]:
    """Load the recordings that a manifest lists, as one list for each of ``domains``.

    Process variables are in the order of their case-folded names, whatever their order in a file.

    Args:
        manifest: The manifest's path.
        domains: Domain names, each of which may join several with commas. None gives one list
            with every row. Only the labels of the first decide which variables mirror a label.
        modality: How to read the files.
        multichannel: Whether vibration may have several channels.
    """
    rows = read_manifest(manifest)
    if not rows:
        raise FaultshiftError(f"{manifest}: the manifest has no rows.")
    groups = group_rows([select_domains(rows, name, manifest) for name in domains or ()] or [rows])
    loader = RecordingLoader(modality, multichannel)
    recordings = [[loader.load_recording(group) for group in domain] for domain in groups]
    all_recordings = [recording for domain in recordings for recording in domain]
    check_rates_are_known(all_recordings)
    for line in dict.fromkeys(f"{r.path}: {note}" for r in all_recordings for note in r.notes):
        log.warning("%s", line)
    if mirrors := find_label_mirrors(recordings[0], groups[0]):
        log.warning("%s", describe_label_mirrors(mirrors))
        recordings = [[_drop_variables(item, mirrors) for item in items] for items in recordings]
    return recordings


def group_rows(domains: list[list[ManifestRow]]) -> list[list[RowGroup]]:
    """Group each domain's rows by recording. A label keeps its first spelling in any row."""
    spellings: dict[str, str] = {}
    results = []
    for rows in domains:
        groups: dict[tuple[object, ...], RowGroup] = {}
        for row in rows:
            label_key = re.sub("[-_]", " ", normalize_name(row.label))
            label = row.label and spellings.setdefault(label_key, row.label)
            key = (row.file.resolve(), row.channel, normalize_name(row.domain), row.rpm)
            groups.setdefault(key, []).append(replace(row, label=label))
        results.append(list(groups.values()))
    return results


class RecordingLoader:
    """Loads groups of manifest rows, and reads a file that several groups share only once.

    Args:
        modality: How to read the files; None infers it for each.
        multichannel: Whether vibration may have several channels.
    """

    def __init__(self, modality: Modality | None, multichannel: bool = False) -> None:
        self._modality, self._multichannel = modality, multichannel
        self._read_recording = cache(read_recording)

    def load_recording(self, rows: RowGroup) -> Recording:
        """Return the recording that ``rows`` describe, with an annotation for each of them."""
        first = rows[0]
        with add_error_context(first.location):
            if not first.file.exists():
                raise FaultshiftError(
                    f"{first.path}: No such file. Paths start from the manifest's directory."
                )
            recording = self._read_recording(
                first.file,
                _get_common_rate(rows),
                first.channel,
                next((row.encoding for row in rows if row.encoding), None),
                modality=self._modality,
                label_column=next((row.label_column for row in rows if row.label_column), None),
                tachometer=first.tachometer,
                multichannel=self._multichannel,
            )
            if recording.modality is Modality.PROCESS:
                recording = order_channels(
                    recording, sorted(recording.channels, key=normalize_name)
                )
            if not np.ptp(recording.signal, axis=0).any():
                raise FaultshiftError(f"{first.path} never changes. Check the sensor and channel.")
            bearing = resolve_bearing(first.bearing)
        recording = replace(
            recording,
            path=first.path,
            domain=first.domain,
            annotations=build_manifest_annotations(rows, recording),
            units=(first.unit,) * len(recording.channels) if first.unit else recording.units,
            rpm=first.rpm,
            bearing=bearing,
            asset=first.asset,
        )
        return apply_tachometer(recording)


def _get_common_rate(rows: RowGroup) -> float | None:
    rates = [row.rate_hz for row in rows if row.rate_hz]
    if rates and not is_same_rate(min(rates), max(rates)):
        raise FaultshiftError(
            f"the rows of {rows[0].path} give both {min(rates):g} and {max(rates):g} samples a "
            "second. Correct the `rate`."
        )
    return next(iter(rates), None)


def check_rates_are_known(recordings: Sequence[Recording]) -> None:
    """Reject ``recordings`` if only some have a rate, since the others cannot be resampled."""
    unknown = [recording for recording in recordings if recording.is_rate_assumed]
    if 0 < len(unknown) < len(recordings):
        raise FaultshiftError(
            f"{unknown[0].path} has no rate or time column. {MISSING_RATE_REMEDY}"
        )


def _drop_variables(recording: Recording, names: Sequence[str]) -> Recording:
    dropped = set(map(normalize_name, names))
    kept = [name for name in recording.channels if normalize_name(name) not in dropped]
    if not kept:
        raise FaultshiftError(f"{recording.path} has no variable but {format_names(names)}.")
    # A stored model compares the hash with that of its own variables in a later stage.
    return replace(order_channels(recording, kept), content_hash="")
