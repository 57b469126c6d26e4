"""A limit on the thread pools of the numerical libraries."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from threadpoolctl import threadpool_limits


@contextmanager
def use_serial_kernels() -> Iterator[int]:
    """Limit the loaded libraries to one thread each, and yield torch's previous thread count."""
    thread_count = set_torch_threads(1)
    try:
        with threadpool_limits(1):
            yield thread_count
    finally:
        set_torch_threads(thread_count)


def set_torch_threads(count: int) -> int:
    """Set torch's thread count and return the previous one, or 1 if torch is not imported."""
    if not (torch := sys.modules.get("torch")):
        return 1
    previous_count: int = torch.get_num_threads()
    torch.set_num_threads(count)
    return previous_count
