import itertools
import os
import signal
import socket
import sys
import threading
import time

import cv2
import pytest
from threadpoolctl import threadpool_info

from ilcseg import InputError
from ilcseg.runtime.executor import Executor


def slowly_add(shared, item):
    time.sleep(0.002 * (item % 3))
    return shared + item


@pytest.mark.parametrize("jobs", [1, 3])
def test_results_keep_their_order(jobs):
    with Executor(jobs) as executor:
        assert list(executor.map(slowly_add, range(40), 5, "adding")) == list(range(5, 45))
        assert executor.threads(lambda item: slowly_add(5, item), range(40)) == list(range(5, 45))
        assert executor.threads(str, []) == []


def test_jobs_run_side_by_side():
    barrier = threading.Barrier(3, timeout=20)
    with Executor(3) as executor:
        assert sorted(executor.threads(lambda _: barrier.wait(), range(3))) == [0, 1, 2]
        assert sorted(executor.map(lambda shared, _: shared.wait(), "abc", barrier)) == [0, 1, 2]


def test_map_takes_only_a_few_items_ahead():
    items = itertools.count()
    with Executor(2) as executor:
        assert list(itertools.islice(executor.map(slowly_add, items, 0), 3)) == [0, 1, 2]
    assert next(items) < 20


def test_nested_calls_do_not_wait_for_ever():
    with Executor(2) as executor:

        def inner(_, count):
            return sum(executor.threads(abs, range(count)) + list(executor.map(max, [count], 0)))

        expected = [sum(range(count + 1)) for count in range(9)]
        assert list(executor.map(inner, range(9), None)) == expected
        assert executor.threads(lambda count: inner(None, count), range(9)) == expected


def test_an_error_reaches_the_caller_and_stops_the_rest():
    seen = []

    def fail_early(item):
        seen.append(slowly_add(0, item))
        if item == 3:
            raise InputError("three")

    with Executor(2) as executor:
        with pytest.raises(InputError, match="three"):
            executor.threads(fail_early, range(1000))
        with pytest.raises(InputError, match="three"):
            list(executor.map(lambda _, item: fail_early(item), range(1000), None))
    assert len(seen) < 500


def test_libraries_keep_to_one_thread_only_meanwhile():
    before = cv2.getNumThreads()
    cv2.setNumThreads(3)
    with Executor(2):
        assert cv2.getNumThreads() == 1
        assert {pool["num_threads"] for pool in threadpool_info()} == {1}
    assert cv2.getNumThreads() == 3
    cv2.setNumThreads(before)


def test_without_dask_the_extra_is_named(monkeypatch):
    monkeypatch.delitem(sys.modules, "ilcseg.runtime.cluster", raising=False)
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r"ilcseg\[cluster\]"):
        Executor(scheduler="unused")


def test_a_missing_scheduler_is_named(monkeypatch):
    monkeypatch.setattr("ilcseg.runtime.cluster._CONNECT_SECONDS", 0.2)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # Held, but not listening.
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(InputError, match=f"no Dask scheduler answers at '{address}'"):
            Executor(scheduler=address)


def test_a_cluster_gets_shared_once_a_worker_and_outlives_one():
    from distributed import LocalCluster

    class Shared:
        """Each copy that arrives somewhere has a token of its own."""

        def __setstate__(self, state):
            self.token = os.urandom(8)

    def task(shared, item):
        if item < 0:
            raise InputError("negative")
        time.sleep(0.02)
        with Executor(2) as local:
            return os.getpid(), shared.token, sum(local.threads(abs, range(item)))

    shared = Shared()
    shared.token = None
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Executor(scheduler=cluster.scheduler_address) as executor,
    ):
        results = []
        for result in executor.map(task, range(60), shared):
            results.append(result)
            if len(results) == 10:
                os.kill(result[0], signal.SIGKILL)
        with pytest.raises(InputError, match="negative"):
            list(executor.map(task, [-1], shared))
        assert not [name for name in cluster.scheduler.worker_plugins if "ilcseg" in name]
    processes, tokens, sums = zip(*results, strict=True)
    assert list(sums) == [sum(range(item)) for item in range(60)]
    assert os.getpid() not in processes
    assert len(set(tokens)) == len(set(processes)) >= 2
