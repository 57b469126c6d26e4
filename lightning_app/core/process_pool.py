"""Work in other processes which, on Linux, inherit the imports, the data and the model."""

import multiprocessing
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from threading import Thread
from typing import Any

from threadpoolctl import threadpool_limits

from faultshift.core.memory import raise_allocator_thresholds
from faultshift.core.threads import set_torch_threads

_START_METHOD = "fork" if sys.platform == "linux" else "spawn"  # macOS's libraries break on fork
_BACKGROUND_NICENESS = 5

_worker_function: Callable[..., Any]


def map_in_processes[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], process_count: int
) -> Iterator[Result]:
    """Yield ``function(item)`` for ``items`` in order, from ``process_count`` processes.

    Each worker has one thread and receives ``function`` once. A ``process_count`` under 2 uses
    this process.
    """
    if process_count < 2:
        yield from map(function, items)
        return
    with _create_executor(function, process_count) as executor:
        yield from executor.map(_call_worker_function, items, buffersize=8 * process_count)


def start_in_background[Result](function: Callable[[], Result]) -> Callable[[], Result]:
    """Start ``function`` in a forked process, and return a function that waits for its result.

    Where there is no fork, no second core, or this process is a worker itself, nothing is started
    and ``function`` is returned. So it must have no side effect that the caller relies on.
    """
    if _START_METHOD != "fork" or os.process_cpu_count() == 1 or multiprocessing.parent_process():
        return function
    executor = _create_executor(partial(_call_with_low_priority, function), 1)
    future = executor.submit(_call_worker_function)
    executor.shutdown(wait=False)
    return future.result


def _create_executor(function: Callable[..., Any], process_count: int) -> ProcessPoolExecutor:
    context = multiprocessing.get_context(_START_METHOD)
    return ProcessPoolExecutor(process_count, context, _initialize_worker, (function,))


def _call_with_low_priority[Result](function: Callable[[], Result]) -> Result:
    os.nice(_BACKGROUND_NICENESS)
    return function()


def _initialize_worker(function: Callable[..., Any]) -> None:
    global _worker_function
    _worker_function = function
    raise_allocator_thresholds()
    threadpool_limits(1)
    set_torch_threads(1)  # its OpenMP pool would deadlock after a fork
    Thread(target=_exit_with_parent, daemon=True).start()


def _call_worker_function(*arguments: Any) -> Any:
    return _worker_function(*arguments)


def _exit_with_parent() -> None:
    """End this worker if its parent is killed, since it would wait for a task forever."""
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)
