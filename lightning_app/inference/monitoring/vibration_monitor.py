"""The monitor of vibration snapshots."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from faultshift.core.errors import InputError
from faultshift.core.recording import Modality, Recording
from faultshift.core.validation import check_positive
from faultshift.detectors.spectral import MIN_CYCLE_SECONDS
from faultshift.detectors.streaming import StreamState
from faultshift.dsp.resampling import resample_recording
from faultshift.features.condition_indicators import compute_band_powers
from faultshift.inference.alarms import AlarmRule
from faultshift.inference.monitoring.monitor import ARRAY_NAME, Monitor, MonitorOutput
from faultshift.inference.monitoring.rows import TimeAxis
from faultshift.inference.monitoring.tracker import AlarmTracker, ScoredSamples
from faultshift.inference.streaming import append_samples, slice_recording
from faultshift.io.channel_order import order_channels
from faultshift.io.directories import parse_name_time
from faultshift.io.names import ChannelSelection, format_names
from faultshift.io.options import MIN_RATE_RATIO
from faultshift.io.reader import iterate_blocks

WATERFALL_BAND_COUNT = 64

_MIN_LENGTH_RATIO = 0.98


class SnapshotScorer(Protocol):
    """A vibration model, as a monitor uses it.

    Attributes:
        channels: The channels that it scores.
        default_channel: The selection to read from a file, unless the user gives one.
        rate_hz: Its sampling rate.
        snapshot_seconds: The length of signal that gets one score.
        min_seconds: A shorter file is taken to be incomplete, for a time.
        unit: The signal's unit, or an empty string.
        rule: The alarm's thresholds and delays, in snapshots.
        healthy_label: The state of a snapshot that is not in alarm.
    """

    channels: list[str]
    default_channel: ChannelSelection
    rate_hz: float
    snapshot_seconds: float
    min_seconds: float
    unit: str
    rule: AlarmRule
    healthy_label: str

    def score_snapshot(
        self, snapshot: Recording, alarm_label: str, stream: StreamState
    ) -> ScoredSamples:
        """Score one ``snapshot`` at ``rate_hz``, given the state of the active alarm, if any."""
        ...


class VibrationMonitor(Monitor):
    """Scores vibration a snapshot at a time.

    A file is one snapshot, or is divided if it is at least twice the model's length. Arrays are
    one continuous signal, whose remainder waits for the next call.

    Args:
        scorer: The model.
        rate: Samples a second, where the input does not state that. By default, the model's.
        channel: The signals to read. By default, those that the model was fitted on.
        encoding: The encoding of text files; None detects it.
        tachometer: The channel that gives the shaft speed.
    """

    sample_name = "snapshots"

    def __init__(
        self,
        scorer: SnapshotScorer,
        rate: float | None = None,
        channel: ChannelSelection = None,
        encoding: str | None = None,
        tachometer: str | int | None = None,
    ) -> None:
        check_positive(rate=rate)
        self.scorer, self.rate_hz = scorer, rate
        self.encoding, self.tachometer = encoding, tachometer
        self.channel = scorer.default_channel if channel is None else channel
        self.series_names = scorer.channels
        self.tracker = AlarmTracker(scorer.rule, scorer.healthy_label)
        self._remainder = np.zeros((0, len(scorer.channels)))
        self._stream = StreamState()
        self._input_count = 0
        self._elapsed_seconds = 0.0

    def get_state(self) -> dict[str, Any]:
        """Return what ``set_state`` needs to continue, as plain values and arrays."""
        return {
            "tracker": self.tracker.get_state(),
            "stream": dict(self._stream.arrays),
            "remainder": self._remainder,
            "input_count": self._input_count,
            "elapsed_seconds": self._elapsed_seconds,
        }

    def set_state(self, state: dict[str, Any]) -> None:
        """Continue from ``get_state`` of a monitor of the same model."""
        self.tracker.set_state(state["tracker"])
        self._remainder, self._input_count = state["remainder"], state["input_count"]
        self._stream, self._elapsed_seconds = StreamState(state["stream"]), state["elapsed_seconds"]

    def read_snapshots(self, source: Any) -> Iterator[Recording]:
        """Yield the snapshots of one complete file or array, without scoring them."""
        pending = None
        for block in self._read_blocks(source):
            length = self._get_snapshot_samples(block.rate_hz)
            pending = append_samples(pending, slice_recording(block, 0, None))
            while len(pending.signal) >= 2 * length:
                yield slice_recording(pending, 0, length)
                pending = slice_recording(pending, length, None)
        if pending is not None:
            yield pending

    def score_file(
        self, path: Path, scored_count: int = 0, require_length: bool = False
    ) -> Iterator[MonitorOutput]:
        """Consume a complete file, whose name may give its time.

        Args:
            path: The file.
            scored_count: The snapshots to skip, which were scored before the file grew.
            require_length: Whether to reject a file that is shorter than the model's snapshots.
        """
        start_time, offset_seconds = parse_name_time(path), 0.0
        expected_seconds = self.scorer.min_seconds
        for index, snapshot in enumerate(self.read_snapshots(path)):
            seconds = len(snapshot.signal) / snapshot.rate_hz
            if require_length and seconds < _MIN_LENGTH_RATIO * expected_seconds:
                raise InputError(f"{path}: it has {seconds:.3g} s, not {expected_seconds:.3g}.")
            times = None
            if start_time:
                offset = np.timedelta64(round(1000 * offset_seconds), "ms")
                times = TimeAxis.from_timestamps(np.array([np.datetime64(start_time) + offset]))
            if index >= scored_count:
                yield self.score_snapshot(snapshot, times)
            offset_seconds += seconds
        self._input_count += 1

    def score_array(self, data: Any, name: str = ARRAY_NAME) -> Iterator[MonitorOutput]:
        """Consume the next samples of a continuous signal, or one whole cycle."""
        rate_hz, signal = self.rate_hz or self.scorer.rate_hz, self._convert_samples(data)
        if self.scorer.snapshot_seconds >= MIN_CYCLE_SECONDS and name == ARRAY_NAME:
            segments = [signal]
        else:
            length = self._get_snapshot_samples(rate_hz)
            signal = np.vstack([self._remainder, signal])
            *segments, remainder = np.split(signal, range(length, len(signal) + 1, length))
            self._remainder = remainder.copy()
        for segment in segments:
            snapshot = Recording(
                path=name,
                signal=segment,
                rate_hz=rate_hz,
                modality=Modality.VIBRATION,
                channels=tuple(self.scorer.channels),
            )
            yield self.score_snapshot(snapshot)
            self._input_count += 1

    def _get_snapshot_samples(self, rate_hz: float) -> int:
        return round(self.scorer.snapshot_seconds * rate_hz)

    def _convert_samples(self, data: Any) -> np.ndarray:
        channels = self.scorer.channels
        if set(channels) <= set(getattr(data, "columns", ())):
            data = data[channels]
        try:
            signal = np.asarray(data, float).reshape(len(data), len(channels))
        except (TypeError, ValueError) as error:
            raise InputError(
                f"The data must be numbers of shape (samples, {len(channels)}), for the channels "
                f"{format_names(channels)}."
            ) from error
        if not np.isfinite(signal).all():
            raise InputError("The data holds NaN or infinite values. Remove or interpolate them.")
        return signal

    def _read_blocks(self, source: Any) -> Iterator[Recording]:
        expected = self.scorer.channels
        for block in iterate_blocks(
            source,
            self.rate_hz,
            self.channel,
            self.encoding,
            tachometer=self.tachometer,
            require_rate=False,
        ):
            if block.is_rate_assumed:
                note = f"It states no rate, so the model's is assumed: {self.scorer.rate_hz:g} Hz."
                block = replace(block, rate_hz=self.scorer.rate_hz, notes=(*block.notes, note))
            block = order_channels(block, expected)
            if len(block.channels) != len(expected):
                raise InputError(
                    f"{block.path}: it has the channels {format_names(block.channels)}, and the "
                    f"model needs {len(expected)}: {format_names(expected)}. Pass --channel."
                )
            yield block

    def score_snapshot(self, snapshot: Recording, times: TimeAxis | None = None) -> MonitorOutput:
        """Consume one ``snapshot``. Without ``times``, its time is the length of all before it."""
        times = times or TimeAxis(np.array([self._elapsed_seconds]))
        if snapshot.rate_hz < MIN_RATE_RATIO * self.scorer.rate_hz:
            raise InputError(
                f"{snapshot.path}: it has {snapshot.rate_hz:g} samples a second, and the model "
                f"needs {self.scorer.rate_hz:g} or more. Check the rate, or fit on such files."
            )
        resampled = resample_recording(snapshot, self.scorer.rate_hz)
        samples = self.scorer.score_snapshot(resampled, self.tracker.alarm_label, self._stream)
        location = times.format_times()[0], snapshot.path, self._input_count
        transitions, is_alarm, states = self.tracker.track_samples(samples, lambda _: location)
        self._elapsed_seconds += len(snapshot.signal) / snapshot.rate_hz
        channels = resampled.signal.T - resampled.signal.mean(axis=0)[:, None]
        spectra = [compute_band_powers(channel, WATERFALL_BAND_COUNT) for channel in channels]
        return MonitorOutput(
            file=snapshot.path,
            rows=np.array([self._input_count]),
            times=times,
            scores=samples.assessment.scores,
            is_alarm=is_alarm,
            states=states,
            transitions=transitions,
            values=channels.std(axis=1)[None],
            spectra=np.array([spectra]),
            notes=list(snapshot.notes),
        )
