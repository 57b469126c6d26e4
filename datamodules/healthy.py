"""The data module of healthy-only models."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
from lightning import LightningDataModule

from faultshift.core.errors import FaultshiftError
from faultshift.core.labels import find_healthy_class
from faultshift.core.recording import Modality, Recording
from faultshift.core.validation import check_positive
from faultshift.datasets.user_files import load_manifest_recordings
from faultshift.detectors.spectral import MIN_HISTORY_SNAPSHOTS
from faultshift.dsp.resampling import resample_recording
from faultshift.io.channel_order import order_channels
from faultshift.io.directories import list_files, sort_by_time
from faultshift.io.names import format_names, parse_channel_selection
from faultshift.io.options import is_same_rate
from faultshift.io.reader import read_recording
from faultshift.physics.bearings import resolve_bearing

log = logging.getLogger(__name__)

_MAX_PROCESS_VALUES = 10_000_000  # a fit then needs about 2 GB
_PROCESS_BLOCK_ROWS = 4096
_MAX_VIBRATION_VALUES = 250_000_000
_MAX_SNAPSHOT_SECONDS, _MIN_SNAPSHOT_SECONDS = 1.0, 0.1
_PREFERRED_SNAPSHOT_COUNT = 20


@dataclass
class HealthyHistory:
    """All of a machine's healthy data.

    Attributes:
        segments: In time order, each ``(samples, channels)``: contiguous rows, or snapshots.
        example: The first recording, whose rate, channels and machine all the segments share.
        channel: The vibration channels that the user selected, if any.
    """

    segments: list[np.ndarray]
    example: Recording
    channel: list[str] | None


class HealthyData(LightningDataModule):
    """Reads a healthy history, which is the one batch of training.

    Args:
        modality: ``process`` or ``vibration``.
        healthy: A file, or a directory of them, all of one healthy machine.
        manifest: Instead, a manifest. Its healthy and ``reference`` rows are used, or all its rows
            if they have no labels.
        source: With a manifest, the domains to use. By default, all.
        rate: Samples a second, where the files do not state that.
        channel: The variables or signals, joined by commas. By default, all.
        encoding: The encoding of text files, such as cp1250. By default, it is detected.
        unit: The unit of the vibration, for messages.
        rpm: The nominal shaft speed, with which physics names a bearing fault.
        bearing: The bearing's name, geometry or orders.
        seed: Unused, since the fit is deterministic.
    """

    def __init__(
        self,
        modality: Literal["process", "vibration"] = "process",
        healthy: str | None = None,
        manifest: str | None = None,
        source: str | int | None = None,
        rate: float | None = None,
        channel: str | int | list[str | int] | None = None,
        encoding: str | None = None,
        unit: str | None = None,
        rpm: float | None = None,
        bearing: str | int | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__()
        check_positive(rate=rate, rpm=rpm)
        self.modality, self.healthy, self.manifest = Modality(modality), healthy, manifest
        self.source, self.rate_hz, self.channel, self.encoding = source, rate, channel, encoding
        self.unit, self.rpm = unit, rpm
        self.bearing = resolve_bearing(bearing)

    def train_dataloader(self) -> Iterator[HealthyHistory]:
        """Return the one batch of the one epoch."""
        return iter([self.history])

    def transfer_batch_to_device(self, batch: Any, device: Any, dataloader_idx: int) -> Any:
        """Leave ``batch`` in NumPy."""
        return batch

    @cached_property
    def history(self) -> HealthyHistory:
        """The healthy data, which is read on first use."""
        if bool(self.healthy) == bool(self.manifest):
            raise FaultshiftError(
                "Give either --data.healthy, a file or a directory of healthy data, or "
                "--data.manifest."
            )
        recordings = self._read_manifest() if self.manifest else self._read_files()
        example = recordings[0]
        segments = [
            recording.signal[start:stop]
            for recording in (_match_recording(item, example) for item in recordings)
            for start, stop in recording.contiguous_intervals
        ]
        if self.modality is Modality.PROCESS:
            segments = _subsample_rows(segments)
        else:
            segments = _divide_into_snapshots(segments, example.rate_hz)
        rpms = [item.rpm for item in recordings if item.rpm]
        is_one_speed = bool(rpms) and max(rpms) <= 1.1 * min(rpms)
        example = replace(
            example,
            rpm=self.rpm or (float(np.median(rpms)) if is_one_speed else None),
            bearing=self.bearing or example.bearing,
            units=(self.unit,) if self.unit else example.units,
        )
        is_selected = self.manifest or self.channel is not None
        channel = parse_channel_selection(self.channel) or list(example.channels)
        return HealthyHistory(segments, example, channel if is_selected else None)

    def _read_files(self) -> list[Recording]:
        files, messages = list_files(Path(self.healthy or ""))
        if not files:
            raise FaultshiftError(
                f"{self.healthy}: the directory has no file of a supported format."
            )
        files = sort_by_time(files, self.encoding)
        recordings = [self._read_file(files[0], self.channel)]
        channel, stride = self.channel, 1
        if self.modality is Modality.PROCESS:
            channel = list(recordings[0].channels)
        elif (stride := recordings[0].signal.size * len(files) // _MAX_VIBRATION_VALUES + 1) > 1:
            messages.append(f"The history is large, so one file in {stride} is used.")
        recordings += [self._read_file(file, channel) for file in files[stride::stride]]
        notes = {note: item.path for item in reversed(recordings) for note in item.notes}
        for message in [*messages, *(f"{path}: {note}" for note, path in notes.items())][:20]:
            log.warning("%s", message)
        return recordings

    def _read_file(self, path: Path, channel: str | int | list | None) -> Recording:
        return read_recording(
            path, self.rate_hz, channel, self.encoding, modality=self.modality, subsample=True
        )

    def _read_manifest(self) -> list[Recording]:
        if self.rate_hz or self.channel is not None or self.encoding:
            raise FaultshiftError(
                "With --data.manifest, give the rate, channel and encoding in its columns."
            )
        domains = None if self.source is None else [str(self.source)]
        (recordings,) = load_manifest_recordings(
            Path(self.manifest or ""), domains, self.modality, multichannel=True
        )
        labels = sorted({a.label for item in recordings for a in item.annotations if a.label})
        index = find_healthy_class(labels)
        label = labels[index] if index is not None else None
        selected = [_select_healthy(item, label, bool(labels)) for item in recordings]
        if not (healthy := [item for item in selected if item]):
            raise FaultshiftError(
                f"{self.manifest}: no row is labelled healthy or normal, only "
                f"{format_names(labels)}. Rename that label, or give its rows the role `reference`."
            )
        return healthy


def _select_healthy(recording: Recording, label: str | None, has_labels: bool) -> Recording | None:
    annotations = tuple(
        item
        for item in recording.annotations
        if item.is_reference or not has_labels or (label and item.label == label)
    )
    return replace(recording, annotations=annotations) if annotations else None


def _match_recording(recording: Recording, example: Recording) -> Recording:
    """Return ``recording`` with the channels and the rate of ``example``."""
    recording = order_channels(recording, example.channels)
    is_process = example.modality is Modality.PROCESS
    is_different = recording.channels != example.channels
    if is_different and (is_process or len(recording.channels) != len(example.channels)):
        raise FaultshiftError(
            f"{recording.path} has the channels {format_names(recording.channels)}, but "
            f"{example.path} has {format_names(example.channels)}. Name them with --data.channel."
        )
    if is_same_rate(recording.rate_hz, example.rate_hz):
        return recording
    if is_process or recording.rate_hz < example.rate_hz:
        raise FaultshiftError(
            f"{recording.path} is sampled at {recording.rate_hz:g} Hz, but {example.path} at "
            f"{example.rate_hz:g} Hz. Give a history with one rate."
        )
    return resample_recording(recording, example.rate_hz)


def _subsample_rows(segments: list[np.ndarray]) -> list[np.ndarray]:
    """Keep evenly spaced blocks of rows of a history that is too large to fit whole."""
    stride = sum(segment.size for segment in segments) // _MAX_PROCESS_VALUES + 1
    if stride == 1:
        return segments
    log.warning("The history is large, so one block in %d is used.", stride)
    return [
        segment[start : start + _PROCESS_BLOCK_ROWS]
        for segment in segments
        for start in range(0, len(segment), _PROCESS_BLOCK_ROWS)
    ][::stride]


def _divide_into_snapshots(segments: list[np.ndarray], rate_hz: float) -> list[np.ndarray]:
    """Take each of many files as a snapshot. Divide a few files, or those that are much longer."""
    lengths = [len(segment) for segment in segments]
    length = int(np.median(lengths))
    if len(segments) < MIN_HISTORY_SNAPSHOTS:
        seconds = sum(lengths) / rate_hz / _PREFERRED_SNAPSHOT_COUNT
        seconds = np.clip(np.floor(10 * seconds) / 10, _MIN_SNAPSHOT_SECONDS, _MAX_SNAPSHOT_SECONDS)
        length = min(length, round(seconds * rate_hz))
    return [
        snapshot
        for segment in segments
        for snapshot in np.split(segment, range(length, len(segment) - length + 1, length))
    ]
