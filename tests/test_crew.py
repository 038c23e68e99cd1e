"""The helping threads do each task once, come when they are called, and end when they are not."""

import os
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from processes import on_linux, output_of, unsanitized

from ijby import _native
from ijby.settings import override


def threads_that_meet(count: int) -> int:
    """No task ends until all have begun, so each needs a thread of its own."""
    meeting, met = threading.Barrier(count, timeout=60), set()
    _native.call_in_parallel(count, lambda _: met.add((meeting.wait(), threading.get_ident())[1]))
    return len(met)


def test_every_helper_comes_whether_it_is_waiting_or_ending():
    draws = random.Random(0)
    with override(threads=5):
        for _ in range(300):
            count = draws.randint(2, 5)
            assert threads_that_meet(count) == count
            time.sleep(draws.random() / 1000)


def test_callers_do_not_mix_their_tasks():
    def caller(seed):
        draws = random.Random(seed)
        for _ in range(300):
            count, done = draws.randint(0, 9), []
            _native.call_in_parallel(count, done.append)
            assert sorted(done) == list(range(count))

    with override(threads=3), ThreadPoolExecutor(4) as callers:
        list(callers.map(caller, range(4)))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_new_helpers_come_after_a_fork():
    with override(threads=3):
        threads_that_meet(3)
        if not (child := os.fork()):
            try:
                os._exit(threads_that_meet(3) != 3)
            finally:
                os._exit(2)
    assert os.waitpid(child, 0)[1] == 0


@on_linux
@unsanitized
def test_an_idle_program_has_no_helpers():
    script = """
        import os, time
        from ijby import _native
        before, deadline = len(os.listdir("/proc/self/task")), time.monotonic() + 60
        with dt.settings.override(threads=4):
            _native.call_in_parallel(8, str)
        while len(os.listdir("/proc/self/task")) > before and time.monotonic() < deadline:
            time.sleep(0.01)
        print(len(os.listdir("/proc/self/task")) - before)
    """
    assert list(output_of(script)) == ["0"]
