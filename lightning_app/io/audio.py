"""WAV, RF64 and FLAC files."""

import re
from collections.abc import Iterator
from contextlib import ExitStack
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from faultshift.io.channels import LazyChannel

_MISCOUNT_BYTES = 64  # by which some recorders' headers are wrong
_STREAMING_SIZE = 2**31 - 2**16  # a recorder that streams leaves about 2 or 4 GiB in the header


def open_audio(path: Path, resources: ExitStack) -> Iterator[LazyChannel]:
    """Yield the channels of the audio file at ``path``, which ``resources`` closes."""
    import soundfile

    file = resources.enter_context(soundfile.SoundFile(path))
    if _is_truncated(file.extra_info):
        raise EOFError("it is truncated: shorter than its header states")

    @lru_cache(maxsize=1)
    def read_frames(start: int, stop: int) -> np.ndarray:
        file.seek(start)
        frames = file.read(stop - start, "float32", always_2d=True)
        if len(frames) < stop - start:
            raise EOFError("it is truncated: shorter than its header states")
        return frames

    def read_samples(index: int, interval: slice) -> np.ndarray:
        return read_frames(interval.start, interval.stop)[:, index]

    for index in range(file.channels):
        name = str(index) if file.channels > 1 else ""
        read = partial(read_samples, index)
        yield LazyChannel(name, file.frames, read, rate_hz=file.samplerate, role="signal")


def _is_truncated(log: str) -> bool:
    """Search libsndfile's log, since it reads the frames that exist and raises no error."""
    if match := re.search(r"data : (\d+) \(should be (\d+)", log):
        return int(match[2]) + _MISCOUNT_BYTES < int(match[1]) < _STREAMING_SIZE
    match = re.search(r"frame count (\d+) does not match value from 'ds64' chunk of (\d+)", log)
    return bool(match and int(match[1]) + _MISCOUNT_BYTES < int(match[2]))
