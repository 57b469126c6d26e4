"""Errors that the user can correct, which the command line prints without a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager


class FaultshiftError(ValueError):
    """A mistake in the user's data or settings. Its message names the value and the remedy."""


class InputError(FaultshiftError):
    """A file that a reader rejects, as opposed to an exception from the format's library."""


class DivergenceError(FaultshiftError):
    """Training produced a loss that is not finite."""


USER_ERRORS = (FaultshiftError, OSError, MemoryError)
"""Any other exception is a bug, and keeps its traceback."""


def format_error(error: BaseException) -> str:
    """Return the message to print for ``error``, which is one of ``USER_ERRORS``."""
    if isinstance(error, MemoryError):
        return f"Out of memory. Use less data, or a smaller window or batch size. {error}"
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return str(error)


@contextmanager
def add_error_context(location: str) -> Iterator[None]:
    """Prefix the message of a user error within the block with ``location``, such as a row."""
    try:
        yield
    except (FaultshiftError, OSError) as error:
        raise FaultshiftError(f"{location}: {format_error(error)}") from error
