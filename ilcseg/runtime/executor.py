"""Maps work over local threads or a Dask cluster. Results always keep the order of their items."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, nullcontext
from functools import partial
from typing import TYPE_CHECKING, Any, Self, TypeVar

import cv2
from threadpoolctl import threadpool_limits

from ilcseg.arrays import Item, Result
from ilcseg.errors import InputError
from ilcseg.runtime.limits import at_once, available_cores

if TYPE_CHECKING:
    from ilcseg.runtime.cluster import Cluster

Shared = TypeVar("Shared")

#: Items in flight for each thread: enough to cover a slow item, and few enough to bound memory.
_LOOK_AHEAD = 4


class Executor:
    """Inside `with`, BLAS and OpenCV keep to one thread each, so `jobs` is the number of cores."""

    def __init__(self, jobs: int | None = None, scheduler: str | None = None) -> None:
        if jobs is not None and jobs < 1:
            raise InputError(f"jobs must be at least 1, not {jobs}")
        self.jobs = jobs or available_cores()
        self.scheduler = scheduler
        self._thread = threading.local()
        self._pool = self._new_pool(self.jobs)
        self._cluster = None if scheduler is None else _connect(scheduler)
        self._cleanup = ExitStack()

    @property
    def can_fork(self) -> bool:
        """Whether `forks.map_forked` may stand in for `map`. Only Linux's libraries allow it."""
        return sys.platform == "linux" and self.jobs > 1 and self._cluster is None

    def __enter__(self) -> Self:
        self._cleanup.enter_context(threadpool_limits(1))
        self._cleanup.callback(cv2.setNumThreads, cv2.getNumThreads())
        cv2.setNumThreads(1)
        return self

    def __exit__(self, *exception: object) -> None:
        with self._cleanup:
            self._pool.shutdown(cancel_futures=True)
            if self._cluster:
                self._cluster.close()

    def map(
        self,
        function: Callable[[Shared, Item], Result],
        items: Iterable[Item],
        shared: Shared,
        label: str | None = None,
        memory: float = 0,
    ) -> Iterator[Result]:
        """Yield `function(shared, item)` for each item. On a cluster, paths must be absolute.

        `memory` is the most bytes that one item needs. Only as many as fit then run at once.
        """
        results = self._results(partial(function, shared), items, self._jobs_for(memory))
        if label is None:
            return results
        return self.progress(results, label, len(items) if isinstance(items, Sized) else None)

    def threads(
        self, function: Callable[[Item], Result], items: Iterable[Item], /, memory: float = 0
    ) -> list[Result]:
        """Apply `function` on this machine. The caller works too, so calls can be nested."""
        waiting = deque(enumerate(items))
        results: list[Any] = [None] * len(waiting)

        def work() -> None:
            while True:
                try:
                    index, item = waiting.popleft()
                except IndexError:
                    return
                try:
                    results[index] = function(item)
                except BaseException:
                    waiting.clear()
                    raise

        jobs = min(self._jobs_for(memory), len(results))
        helpers = [self._pool.submit(work) for _ in range(jobs - 1)]
        try:
            work()
        finally:
            started = [helper for helper in helpers if not helper.cancel()]
            wait(started)
        for helper in started:
            helper.result()
        return results

    def progress(
        self, items: Iterable[Item], label: str, total: int | None = None
    ) -> Iterator[Item]:
        """The items, with a bar on standard error once they have taken a second."""
        from tqdm import tqdm

        # tqdm's monitor is a thread, and a process that has threads cannot fork safely.
        bar = type("Bar", (tqdm,), {"monitor_interval": 0})
        interval = 0.1 if os.isatty(2) else 10
        yield from bar(items, label, total, delay=1, mininterval=interval, miniters=1)

    def _jobs_for(self, memory: float) -> int:
        return min(self.jobs, at_once(memory)) if memory and self.jobs > 1 else self.jobs

    def _results(
        self, task: Callable[[Item], Result], items: Iterable[Item], jobs: int
    ) -> Iterator[Result]:
        # A pool thread that waited for the pool could wait for ever.
        nested = hasattr(self._thread, "pooled")
        if self._cluster and not nested:
            with self._cluster.serving(task) as submit:
                yield from _in_order(submit, items, self._cluster.threads(), None)
        elif jobs == 1 or nested:
            yield from (task(item) for item in items)
        else:
            # Fewer jobs take fewer threads too, since the allocator keeps memory for each thread.
            with nullcontext(self._pool) if jobs == self.jobs else self._new_pool(jobs) as pool:
                yield from _in_order(lambda item: pool.submit(task, item), items, jobs, task)

    def _new_pool(self, jobs: int) -> ThreadPoolExecutor:
        # The caller is one of the jobs. A thread that only waited would fight them for the GIL.
        return ThreadPoolExecutor(
            max(1, jobs - 1), "ilcseg", partial(setattr, self._thread, "pooled", True)
        )


def _connect(scheduler: str) -> "Cluster":
    try:
        from ilcseg.runtime.cluster import Cluster
    except ImportError as error:
        raise InputError(
            "--scheduler needs Dask; install it with: pip install 'ilcseg[cluster]'"
        ) from error
    return Cluster(scheduler)


def _in_order(
    submit: Callable[[Item], Future[Result]],
    items: Iterable[Item],
    threads: int,
    here: Callable[[Item], Result] | None,
) -> Iterator[Result]:
    """Given `here`, the caller runs items that nobody has begun, rather than wait."""
    pending: deque[tuple[Item, Future[Result]]] = deque()

    def first() -> Result:
        for index, (item, future) in enumerate(list(pending)):
            if here is None or pending[0][1].done():
                break
            if future.cancel():
                pending[index] = item, _outcome(here, item)
        return pending.popleft()[1].result()

    try:
        for item in items:
            pending.append((item, submit(item)))
            if len(pending) >= _LOOK_AHEAD * threads:
                yield first()
        while pending:
            yield first()
    finally:
        for _, future in pending:
            future.cancel()


def _outcome(task: Callable[[Item], Result], item: Item) -> Future[Result]:
    """A finished future, so that an error too waits for its turn."""
    future: Future[Result] = Future()
    try:
        future.set_result(task(item))
    except Exception as error:
        future.set_exception(error)
    return future
