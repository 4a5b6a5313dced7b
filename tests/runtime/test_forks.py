import errno
import multiprocessing
import os
import signal
import sys
import time

import pytest

from ilcseg.errors import InputError
from ilcseg.runtime.forks import map_forked

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")


def test_results_keep_their_order_and_come_from_every_worker():
    def task(number):
        time.sleep(0.05 * (number % 40 == 0))
        return number, os.getpid()

    numbers, workers = zip(*map_forked(task, range(200), 3), strict=True)
    assert numbers == tuple(range(200))
    assert len(set(workers) - {os.getpid()}) == 3
    assert not multiprocessing.active_children()


def test_a_slow_item_holds_back_the_reading_of_later_ones():
    items = iter(range(10_000))
    results = map_forked(lambda number: time.sleep(0.2 * (number == 0)), items, 2)
    next(results)
    results.close()
    assert next(items) < 100
    assert not multiprocessing.active_children()


def test_an_error_waits_for_its_turn():
    found = []
    with pytest.raises(ZeroDivisionError):
        found.extend(map_forked(lambda number: 6 // (3 - number), range(9), 2))
    assert found == [2, 3, 6]


def test_a_killed_worker_is_one_line():
    with pytest.raises(InputError, match="worker process was killed"):
        list(map_forked(lambda n: n == 5 and signal.raise_signal(signal.SIGKILL), range(99), 2))
    assert not multiprocessing.active_children()


def test_a_refused_fork_is_one_line(monkeypatch):
    allowed = [os.fork]

    def fork():
        if not allowed:
            raise OSError(errno.ENOMEM, "Cannot allocate memory")
        return allowed.pop()()

    monkeypatch.setattr(os, "fork", fork)
    with pytest.raises(InputError, match="cannot start a worker process: Cannot allocate memory"):
        list(map_forked(abs, range(9), 2))
    assert not multiprocessing.active_children()
