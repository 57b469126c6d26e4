"""Vibration recordings from a file's channels, whole or block by block."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from faultshift.core.errors import InputError
from faultshift.core.recording import Modality, Recording
from faultshift.io.channel_roles import assign_roles
from faultshift.io.channels import AmbiguousChannelError, LazyChannel
from faultshift.io.limits import MAX_BYTES, check_limit
from faultshift.io.names import split_unit
from faultshift.io.options import (
    ASSUMED_RATE_HZ,
    MISSING_RATE_REMEDY,
    ReadOptions,
    is_same_rate,
    resolve_rate,
)
from faultshift.io.sampling import (
    Sampling,
    analyze_sampling,
    convert_to_seconds,
    find_unit_seconds,
)
from faultshift.io.stated_rates import find_stated_rate

_MAX_SAMPLING_ANALYSIS_LENGTH = 2**21


class WaveformReader:
    """Selects a file's signals and resolves their rate once, and then reads blocks of them.

    Args:
        name: The recording's name.
        channels: All the channels of the file, or of the first block of a table.
        options: What the user states.

    Attributes:
        length: The sample count of the selected signals in ``channels``.
    """

    def __init__(self, name: str, channels: Sequence[LazyChannel], options: ReadOptions) -> None:
        self._name, self._notes = name, list[str]()
        roles = assign_roles(channels)
        signals = roles.select_signals(options.channel)
        self._has_tachometer = options.tachometer is not None
        if self._has_tachometer:
            tachometer = roles.select_channel(str(options.tachometer))
            if signals == [tachometer]:
                raise InputError(f"{tachometer.name!r} is both the signal and the tachometer.")
            signals = [*(signal for signal in signals if signal is not tachometer), tachometer]
        if not options.multichannel and len(signals) > 1 + self._has_tachometer:
            raise AmbiguousChannelError([signal.name for signal in signals])
        for signal in signals[: len(signals) - self._has_tachometer]:
            roles.check_is_waveform(signal)
        stated_rates = {find_stated_rate(signal, channels) for signal in signals}
        axes = [roles.find_time_axes(signal) for signal in signals]
        if (
            len(stated_rates) > 1
            or len({signal.length for signal in signals}) > 1
            or not _have_same_times([candidates[0] for candidates in axes if candidates])
        ):
            names = [signal.name for signal in signals]
            raise AmbiguousChannelError(names, ", which differ in length or rate")
        self._signals, self.length = signals, signals[0].length
        stated_rate_hz = stated_rates.pop()
        self._time_axis, self._sampling = _choose_time_axis(
            axes[0], options.rate_hz or stated_rate_hz
        )
        self._rate_hz = self._choose_rate(options, stated_rate_hz)
        self._last_time: np.ndarray | None = None

    def _choose_rate(self, options: ReadOptions, stated_hz: float | None) -> float | None:
        sampling, user_hz = self._sampling, options.rate_hz
        timed_hz = sampling.rate_hz
        if user_hz and timed_hz and is_same_rate(user_hz, timed_hz):
            return user_hz
        if not user_hz and stated_hz and timed_hz and not is_same_rate(stated_hz, timed_hz):
            raise InputError(
                f"it states {stated_hz:g} Hz, but its times give {timed_hz:g} Hz. "
                "Pass the correct one as --rate."
            )
        file_hz = stated_hz or (timed_hz if sampling.is_exact or not user_hz else None)
        rate_hz = resolve_rate(user_hz, file_hz)
        finding = "it has no rate or time column."
        if self._time_axis:
            problem = sampling.problem or f"suggests {timed_hz:g} Hz"
            finding = f"its time axis {self._time_axis.name!r} {problem}."
        if not rate_hz and options.require_rate:
            raise InputError(f"{finding} {MISSING_RATE_REMEDY}")
        if self._time_axis and not (timed_hz and rate_hz and is_same_rate(timed_hz, rate_hz)):
            self._notes.append(f"The rate was not taken from the times: {finding}")
        return rate_hz

    def read_block(
        self, interval: slice, channels: Sequence[LazyChannel] | None = None
    ) -> Recording:
        """Return the samples in ``interval``. Gap index 0 marks a gap since the previous block.

        Args:
            interval: The start and stop indices.
            channels: The channels of a later block of a table, to read in place of the first's.
        """
        by_name = {channel.name: channel for channel in channels or ()}
        value_count = (interval.stop - interval.start) * len(self._signals)
        check_limit(4 * value_count, MAX_BYTES, "bytes")
        signal = _stack_channels([by_name.get(item.name, item) for item in self._signals], interval)
        gap_indices, notes = np.empty(0, int), list(self._notes)
        if self._time_axis and self._sampling.gap_step < np.inf:
            time_axis = by_name.get(self._time_axis.name, self._time_axis)
            steps = self._compute_steps(np.asarray(time_axis.read(interval)), self._time_axis)
            gap_indices = np.flatnonzero(self._sampling.find_gaps(steps))
            if self._sampling.dropout_step:
                positions = np.cumsum([0, *self._sampling.count_intervals(steps[1:])])
                signal, gap_indices = (
                    _interpolate_dropouts(signal, positions),
                    positions[gap_indices],
                )
                notes.append(
                    "Its times show frequent dropouts of up to 3 samples, which were interpolated."
                )
        signals = self._signals[: len(self._signals) - self._has_tachometer]
        return Recording(
            path=self._name,
            signal=np.ascontiguousarray(signal[:, : len(signals)]),
            rate_hz=self._rate_hz or ASSUMED_RATE_HZ,
            is_rate_assumed=not self._rate_hz,
            modality=Modality.VIBRATION,
            channels=tuple(channel.name or "signal" for channel in signals),
            units=tuple(channel.unit or split_unit(channel.name)[1] for channel in signals),
            tachometer=signal[:, -1] if self._has_tachometer else None,
            gap_indices=tuple(gap_indices.tolist()),
            notes=tuple(notes),
        )

    def _compute_steps(self, times: np.ndarray, time_axis: LazyChannel) -> np.ndarray:
        """Return the seconds from each sample's predecessor, which may be in the last block."""
        origin = times[:1] if self._last_time is None else self._last_time
        if origin.dtype.kind != times.dtype.kind and "M" in origin.dtype.kind + times.dtype.kind:
            raise InputError(f"{time_axis.name!r} mixes timestamps with other text. Correct it.")
        self._last_time = times[-1:]
        return np.diff(convert_to_seconds(times, origin, find_unit_seconds(time_axis)), prepend=0)


def _stack_channels(channels: Sequence[LazyChannel], interval: slice) -> np.ndarray:
    """Return ``interval`` of ``channels`` as floats, with shape ``(samples, channels)``."""
    columns = [np.asarray(channel.read(interval)) for channel in channels]
    dtype = np.result_type(np.float32, *(column.dtype.type for column in columns))
    signal = np.stack(columns, axis=1, dtype=dtype)
    if (is_finite := np.isfinite(signal)).all():
        return signal
    row, column = np.argwhere(~is_finite)[0]
    channel, index = channels[column], interval.start + row
    example = f"sample {index + 1} is {signal[row, column]}"
    raise InputError(
        f"{(~is_finite[:, column]).sum()} samples of {channel.name or 'the signal'} are not finite "
        f"numbers: {channel.describe_cell(index) if channel.describe_cell else example}. "
        "Remove or replace them."
    )


def concatenate_blocks(blocks: Sequence[Recording], is_contiguous: bool = True) -> Recording:
    """Join consecutive ``blocks`` of vibration, with gaps between them unless ``is_contiguous``."""
    starts = np.cumsum([0, *(len(block.signal) for block in blocks[:-1])]).tolist()
    gap_indices = {
        start + index
        for start, block in zip(starts, blocks, strict=True)
        for index in block.gap_indices
    }
    notes = list(dict.fromkeys(note for block in blocks for note in block.notes))
    if not is_contiguous:
        notes.append(f"It is long, so {len(blocks)} evenly spaced segments of it were read.")
    if gap_count := len(gap_indices - ({0} if is_contiguous else set(starts))):
        notes.append(f"Its times have {gap_count} gaps, which no window crosses.")
    gap_indices.update(() if is_contiguous else starts)
    recording = replace(blocks[0], gap_indices=tuple(sorted(gap_indices - {0})), notes=tuple(notes))
    if len(blocks) == 1:
        return recording
    tachometers = [block.tachometer for block in blocks if block.tachometer is not None]
    return replace(
        recording,
        signal=np.concatenate([block.signal for block in blocks]),
        tachometer=np.concatenate(tachometers) if tachometers else None,
        annotations=(),
        content_hash="",
    )


def _choose_time_axis(
    candidates: Sequence[LazyChannel], known_rate_hz: float | None
) -> tuple[LazyChannel | None, Sampling]:
    """Return the first of ``candidates`` that gives a rate, or else the first."""
    results = []
    for axis in candidates:
        unit_seconds = find_unit_seconds(axis)
        times = np.asarray(axis.read(slice(0, min(axis.length, _MAX_SAMPLING_ANALYSIS_LENGTH))))
        seconds = convert_to_seconds(times, times[:1], unit_seconds)
        sampling = analyze_sampling(seconds, unit_seconds is not None, known_rate_hz)
        if sampling.rate_hz:
            return axis, sampling
        results.append((axis, sampling))
    return results[0] if results else (None, Sampling())


def _have_same_times(axes: Sequence[LazyChannel]) -> bool:
    durations = [
        convert_to_seconds(axis.head[-1:], axis.head[:1], find_unit_seconds(axis))[0]
        for axis in set(axes)
    ]
    return len(durations) < 2 or is_same_rate(min(durations), max(durations))


def _interpolate_dropouts(signal: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Return ``signal``, whose samples are at ``positions``, at every index up to the last."""
    indices = np.arange(positions[-1] + 1)
    columns = [np.interp(indices, positions, column) for column in signal.T]
    return np.stack(columns, axis=1).astype(signal.dtype)
