"""What the user states about an input."""

from dataclasses import dataclass

from faultshift.core.errors import InputError
from faultshift.core.validation import check_positive
from faultshift.io.names import ChannelSelection

RATE_TOLERANCE = 0.01
"""The relative difference up to which two sampling rates agree."""

MIN_RATE_RATIO = 0.9
"""A recording whose rate is under this fraction of a model's is rejected, and not upsampled."""
ASSUMED_RATE_HZ = 1.0
"""The rate of a recording for which neither the file nor the user states one."""

MISSING_RATE_REMEDY = "Pass --rate, or fill in the manifest's `rate`."


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The arguments of ``read_recording`` that the readers of both modalities need.

    Attributes:
        rate_hz: The sampling rate.
        channel: The channels or variables to read; None reads all.
        label_column: The column that holds the label of each row.
        tachometer: The channel to read into ``Recording.tachometer``.
        multichannel: Whether vibration may have several channels.
        require_rate: Whether vibration with no known rate is an error.
        keep_unusable: Whether a variable with many missing values is kept, with NaN in their place.
    """

    rate_hz: float | None = None
    channel: ChannelSelection = None
    label_column: str | None = None
    tachometer: str | int | None = None
    multichannel: bool = True
    require_rate: bool = True
    keep_unusable: bool = False

    def __post_init__(self) -> None:
        check_positive(rate=self.rate_hz)


def is_same_rate(first_hz: float, second_hz: float) -> bool:
    """Return whether two rates agree within ``RATE_TOLERANCE``."""
    return min(first_hz, second_hz) >= (1 - RATE_TOLERANCE) * max(first_hz, second_hz)


def resolve_rate(user_rate_hz: float | None, file_rate_hz: float | None) -> float | None:
    """Return the rate that the user or else the file states. A contradiction is an error."""
    if user_rate_hz and file_rate_hz and not is_same_rate(user_rate_hz, file_rate_hz):
        raise InputError(
            f"the file states {file_rate_hz:g} samples a second, but the rate passed is "
            f"{user_rate_hz:g}. Correct the `rate`, or leave it out."
        )
    return user_rate_hz or file_rate_hz
