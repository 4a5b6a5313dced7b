"""A nudge to the memory allocator."""

import numpy as np


def keep_freed_memory() -> None:
    """Once it has freed a block of this size, glibc keeps smaller ones for reuse.

    Otherwise it hands each image's memory back to the system, and faults it in again for the next.
    """
    np.empty(31 * 2**20, np.uint8)
