"""The one-dimensional arrays of a file, and their selection by name."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from faultshift.core.errors import InputError
from faultshift.io.names import format_names, normalize_name

_HEAD_LENGTH = 10_000


class AmbiguousChannelError(InputError):
    """The ``channel`` option matches no signal or several, whose ``names`` are attached."""

    def __init__(self, names: Sequence[str], cause: str = "") -> None:
        super().__init__(
            f"it holds {len(names)} signals ({format_names(names, 50)}){cause}. "
            "Name one with --channel, or in the manifest's `channel`."
        )
        self.names = list(names)


@dataclass(frozen=True, eq=False)
class LazyChannel:
    """An array that need not fit in memory. A scalar is a channel of length 1.

    Attributes:
        name: Its name in messages and results.
        length: Its sample count.
        read: Returns a slice of it, as real numbers, ``datetime64`` or ``timedelta64``.
        path: The names of the groups, structs or cells that enclose it, and then its own.
        unit: The unit that the file states.
        rate_hz: The sampling rate that the format states.
        time_axis: The time of each sample, where the format attaches one.
        role: What the format says it is; None leaves that to its name and values.
        rejection: Why it cannot be read as a waveform, which is raised if it is selected.
        describe_cell: Returns the row number and the text of a table's cell, given its index.
    """

    name: str
    length: int
    read: Callable[[slice], np.ndarray]
    path: tuple[str, ...] = ()
    unit: str | None = None
    rate_hz: float | None = None
    time_axis: LazyChannel | None = None
    role: Literal["signal", "time"] | None = None
    rejection: str = ""
    describe_cell: Callable[[int], str] | None = None

    @property
    def base_name(self) -> str:
        """Its normalized name, without the enclosing groups."""
        is_nested = len(self.path) > 1
        return normalize_name(self.name.rpartition(".")[2] if is_nested else self.name)

    @cached_property
    def head(self) -> np.ndarray:
        """Its first samples, from which its role is inferred."""
        return np.asarray(self.read(slice(0, min(self.length, _HEAD_LENGTH))))


def format_spectrum_rejection(evidence: str) -> str:
    """Return the message for a spectrum, which ``evidence`` shows it to be."""
    return f"it holds a spectrum, not a waveform: {evidence}. Export the time waveform."


def match_channels(channels: Sequence[LazyChannel], name: str) -> list[LazyChannel]:
    """Return those of ``channels`` that match ``name`` whole, by their last level, or by a word."""
    expected = normalize_name(name)
    word = re.compile(rf"(?<![^\W_]){re.escape(expected)}(?![^\W_])")
    spellings = [
        (channel, normalize_name(spelling))
        for channel in channels
        for spelling in (channel.name, ".".join(channel.path) or channel.name)
    ]
    matches = (
        [channel for channel, text in spellings if text == expected]
        or [channel for channel, text in spellings if text.endswith(f".{expected}")]
        or [channel for channel, text in spellings if word.search(text)]
    )
    return list(dict.fromkeys(matches))
