import os
import sys

import pytest

from faultshift.core.errors import InputError
from faultshift.core.process_pool import map_in_processes, start_in_background

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs fork")


@pytest.mark.parametrize("core_count", [1, 2])
def test_background_task_has_its_own_process_if_there_is_a_second_core(monkeypatch, core_count):
    monkeypatch.setattr(os, "process_cpu_count", lambda: core_count)
    assert (start_in_background(os.getpid)() != os.getpid()) == (core_count == 2)


def test_background_error_is_raised_by_the_wait():
    def raise_input_error():
        raise InputError("no rows")

    wait_for_result = start_in_background(raise_input_error)
    with pytest.raises(InputError, match="no rows"):
        wait_for_result()


def test_worker_runs_a_background_task_itself():
    def is_same_process(_):
        return start_in_background(os.getpid)() == os.getpid()

    assert all(map_in_processes(is_same_process, range(2), 2))
