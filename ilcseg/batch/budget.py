"""Keeps huge images from being in memory side by side."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from ilcseg.io.rasters import Raster

#: Images are segmented side by side only while they hold at most this many pixels together.
PIXELS_IN_FLIGHT = 100e6

# Memory belongs to the process, so this does too: a Dask worker has a count of its own.
_queue = threading.Lock()
_changed = threading.Condition()
_held: list[float] = []


def weight(raster: Raster) -> float:
    """How many pixels of an 8-bit colour photo take the memory of one of this raster's."""
    return max(1, (10 + raster.bands * (raster.dtype.itemsize + 1)) / 16)


@contextmanager
def holding(pixels: float, budget: float) -> Iterator[None]:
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
