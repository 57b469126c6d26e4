"""From a path, an array or a DataFrame to the recording that is diagnosed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np

from faultshift.core.errors import InputError
from faultshift.core.memory import release_free_memory
from faultshift.core.recording import Modality, Recording
from faultshift.core.validation import check_positive
from faultshift.io.names import ChannelSelection
from faultshift.io.options import MISSING_RATE_REMEDY
from faultshift.io.reader import Source, iterate_blocks, read_recording
from faultshift.physics.bearings import Bearing, resolve_bearing

__all__ = ["Source", "iterate_recording_blocks", "load_recording", "name_columns"]


def load_recording(
    source: Source,
    rate: float | None,
    rpm: float | None = None,
    bearing: str | Bearing | None = None,
    channel: ChannelSelection = None,
    variables: Sequence[str] | None = None,
    *,
    encoding: str | None = None,
    tachometer: str | int | None = None,
    unit: str | None = None,
    multichannel: bool = False,
    require_rate: bool = True,
    baseline_windows: np.ndarray | None = None,
) -> Recording:
    """Read a process table with ``variables`` or, if that is None, vibration.

    Of vibration over 17 million samples long, only evenly spaced segments are read.

    Args:
        source: A path, an array or a DataFrame.
        rate: Samples a second, where the source does not state that.
        rpm: The shaft speed.
        bearing: A geometry, or text for ``parse_bearing``.
        channel: The vibration signals to read.
        variables: The process variables, which are matched by name in any letter case. The
            columns of an array are in this order.
        encoding: The encoding of a text file; None detects it.
        tachometer: The channel to read into ``Recording.tachometer``.
        unit: The unit of the vibration, in place of any that the file states.
        multichannel: Whether vibration may have several channels.
        require_rate: If False, a process table with no known rate is read at 1 Hz.
        baseline_windows: Healthy process data, shape ``(windows, rows, variables)``, from which a
            few unusable variables are imputed. Without it, the rows that lack them are dropped.
    """
    check_positive(rpm=rpm)
    if variables:
        table = name_columns(source, variables)
        keep_unusable = baseline_windows is not None
        recording = read_recording(
            table, rate, variables, encoding, modality=Modality.PROCESS, keep_unusable=keep_unusable
        )
        if isinstance(source, str | PathLike):
            release_free_memory()
        if recording.is_rate_assumed and require_rate:
            raise InputError(f"{recording.path} has no rate or time column. {MISSING_RATE_REMEDY}")
        if baseline_windows is not None:
            recording = _impute_unusable_channels(recording, baseline_windows)
        return replace(recording, channels=tuple(variables))  # as the model spells them
    recording = read_recording(
        source,
        rate,
        channel,
        encoding,
        modality=Modality.VIBRATION,
        tachometer=tachometer,
        multichannel=multichannel,
        subsample=True,
    )
    return _add_machine(recording, rpm, bearing, unit)


def iterate_recording_blocks(
    source: Source,
    rate: float | None,
    rpm: float | None = None,
    bearing: str | Bearing | None = None,
    channel: ChannelSelection = None,
    *,
    encoding: str | None = None,
    tachometer: str | int | None = None,
    unit: str | None = None,
    block_samples: int = 2**20,
) -> Iterator[Recording]:
    """Yield all of a vibration recording in consecutive blocks of up to ``block_samples``.

    Gap index 0 marks a gap since the previous block. The other arguments are those of
    ``load_recording``, and several channels are allowed.
    """
    check_positive(rpm=rpm)
    for block in iterate_blocks(
        source, rate, channel, encoding, tachometer=tachometer, block_samples=block_samples
    ):
        yield _add_machine(block, rpm, bearing, unit)


def _impute_unusable_channels(recording: Recording, baseline_windows: np.ndarray) -> Recording:
    """Replace NaN with healthy values, since a constant would look like a stuck sensor."""
    if not recording.unusable_channels:
        return recording
    healthy_rows = np.resize(baseline_windows, recording.signal.shape)
    signal = np.where(np.isnan(recording.signal), healthy_rows, recording.signal)
    return replace(recording, signal=signal)


def _add_machine(
    recording: Recording, rpm: float | None, bearing: str | Bearing | None, unit: str | None
) -> Recording:
    return replace(
        recording,
        rpm=rpm,
        bearing=resolve_bearing(bearing),
        units=(unit,) * len(recording.channels) if unit else recording.units,
    )


def name_columns(source: Any, variables: Sequence[str]) -> Source:
    """Return ``source`` as a DataFrame with the columns ``variables``, if it is an array."""
    if isinstance(source, str | PathLike) or hasattr(source, "iloc"):
        return source
    if np.shape(source)[1:] != (len(variables),):
        raise InputError(
            f"The array has shape {np.shape(source)}. Give an array of rows, with the columns "
            f"{', '.join(variables)}."
        )
    import pandas as pd  # slow to import, and not needed for vibration

    return pd.DataFrame(source, columns=variables)
