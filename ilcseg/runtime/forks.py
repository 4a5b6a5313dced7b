"""Maps short tasks over copies of this process, where threads would queue for the GIL.

A fork starts with all that its parent has loaded, so it costs milliseconds. Unlike a process pool's
workers, these end when their parent is killed, and need no thread or semaphore.
"""

import multiprocessing
import os
import signal
from collections import deque
from collections.abc import Callable, Generator, Iterable
from contextlib import ExitStack, suppress
from itertools import islice
from multiprocessing.connection import Connection, wait
from typing import Any, cast

from ilcseg.arrays import Item, Result
from ilcseg.errors import InputError

# Items in a message. Each answer wakes the parent, which takes a core from a worker.
_CHUNK = 6
# Chunks that a worker has at a time, so that it never waits for its next.
_BACKLOG = 2
# Answers of each worker that may wait for an earlier, slower one.
_WAITING = 4


def is_alone() -> bool:
    """Whether this is the process's only thread. In a fork, another's locks would stay shut."""
    try:
        return len(os.listdir("/proc/self/task")) == 1  # noqa: PTH208
    except OSError:
        return False


def map_forked(
    task: Callable[[Item], Result], items: Iterable[Item], jobs: int
) -> Generator[Result, None, None]:
    """Yield `task(item)` for each item, in order. Items must pickle to less than a pipe holds."""
    # Each chunk has a slot, which is empty until its outcome arrives.
    slots: deque[list[Any]] = deque()
    backlogs: dict[Connection, deque[list[Any]]] = {}

    def advance() -> Generator[Result, None, None]:
        for pipe in cast(list[Connection], wait([p for p in backlogs if backlogs[p]])):
            outcome = pipe.recv()
            backlogs[pipe].popleft().extend(outcome)
        while slots and slots[0]:
            results, error = slots.popleft()
            yield from results
            if error:
                raise error

    with ExitStack() as stack:
        try:
            for _ in range(jobs):  # Before any item is asked for, which may start a thread.
                backlogs[_start(task, list(backlogs), stack)] = deque()
            remaining = iter(items)
            while chunk := list(islice(remaining, _CHUNK)):
                pipe = min(backlogs, key=lambda pipe: len(backlogs[pipe]))
                slots.append([])
                backlogs[pipe].append(slots[-1])
                pipe.send(chunk)
                while (
                    sum(map(len, backlogs.values())) >= _BACKLOG * jobs
                    or len(slots) >= _WAITING * jobs
                ):
                    yield from advance()
            while slots:
                yield from advance()
        except (EOFError, ConnectionError):
            raise InputError(
                "a worker process was killed, perhaps for lack of memory; run again, with fewer "
                "--jobs"
            ) from None


def _start(task: Callable[[Any], Any], others: list[Connection], stack: ExitStack) -> Connection:
    try:
        ours, theirs = multiprocessing.Pipe()
        stack.enter_context(ours)
        with theirs:
            context = multiprocessing.get_context("fork")
            process = context.Process(target=_serve, args=(task, theirs, [ours, *others]))
            process.start()
    except OSError as error:
        raise InputError(
            f"cannot start a worker process: {error.strerror}; run again, with fewer --jobs"
        ) from None
    stack.callback(process.join)
    stack.callback(process.kill)
    return ours


def _serve(task: Callable[[Any], Any], pipe: Connection, parents: list[Connection]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches all, and the parent acts on it.
    for inherited in parents:  # Left open, they would hide the parent's death.
        inherited.close()
    with suppress(EOFError, ConnectionError):
        while True:
            chunk, results, failure = pipe.recv(), [], None
            try:
                for item in chunk:
                    results.append(task(item))
            except Exception as error:
                failure = error
            pipe.send((results, failure))
