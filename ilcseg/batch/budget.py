"""Keeps huge images from being in memory side by side."""

import ctypes
import platform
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
# The numbers of two of glibc's settings.
_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3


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


@contextmanager
def returning_memory() -> Iterator[None]:
    """Meanwhile glibc keeps little freed memory for reuse. It would keep 60 MB for each thread."""

    def keep(size: int) -> None:
        if platform.libc_ver()[0] == "glibc":
            ctypes.CDLL(None).mallopt(_MMAP_THRESHOLD, size)
            ctypes.CDLL(None).mallopt(_TRIM_THRESHOLD, 2 * size)

    keep(4 << 20)
    try:
        yield
    finally:
        keep(31 << 20)
