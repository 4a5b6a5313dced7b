"""Keeps huge images from being in memory side by side."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

# Memory belongs to the process, so this does too: a Dask worker has a count of its own.
_queue = threading.Lock()
_changed = threading.Condition()
_held: list[int] = []


@contextmanager
def holding(pixels: int, budget: float) -> Iterator[None]:
    """Wait in turn until the pixels fit beside those of other threads, or until there are none."""
    with _queue, _changed:
        _changed.wait_for(lambda: not _held or sum(_held) + pixels <= budget)
        _held.append(pixels)
    try:
        yield
    finally:
        with _changed:
            _held.remove(pixels)
            _changed.notify()
