"""Settings of the memory allocator and the garbage collector."""

import atexit
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_BLOCK_BYTES = 31 * 2**20  # glibc adapts to blocks of up to 32 MiB


def raise_allocator_thresholds() -> None:
    """Make glibc reuse freed arrays, instead of unmapping them and faulting their pages in again.

    Freeing one large block raises its dynamic ``M_MMAP_THRESHOLD`` and ``M_TRIM_THRESHOLD``
    (see mallopt(3)). The block is never written to, so other allocators are not affected.
    """
    bytes(_BLOCK_BYTES)


def release_free_memory() -> None:
    """Return to the system what parsing a table has freed, which can be as large as the table."""
    import ctypes

    import pyarrow  # as pandas has by now

    pyarrow.default_memory_pool().release_unused()
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
        libc.malloc_trim(0)


@contextmanager
def exempt_from_collection() -> Iterator[None]:
    """Keep the garbage collector from scanning what the block creates, such as modules."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
        atexit.register(gc.unfreeze)


def skip_collection_at_exit() -> None:
    """As the last exit handler, save the second or two that collecting torch's modules takes."""
    gc.freeze()
    if "triton" in sys.modules:  # which would report its frozen objects as leaks
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
