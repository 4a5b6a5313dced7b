"""How the network's planes lie in memory.

A plane is one flat run of floats. It holds a few pictures of one size, each below the last, with a
row of zeros between them and a zero after each row. A convolution is then a sum of shifted planes,
with no case for borders or for the ends of rows.
"""

import threading
from functools import cached_property, lru_cache

from ilcseg.arrays import Array
from ilcseg.runtime.simd import RUN, WIDE, aligned_empty, aligned_zeros


class Arena(threading.local):
    """Memory that a thread uses again for each tile. The system is slow to supply new pages."""

    def __init__(self) -> None:
        self._memory, self._used = aligned_empty((0,)), 0

    def take(self, shape: tuple[int, int]) -> Array:
        start = self._used
        self._used += shape[0] * shape[1]
        if self._used > len(self._memory):
            return aligned_empty(shape)
        return self._memory[start : self._used].reshape(shape)

    def clear(self) -> None:
        """All that was taken is free again, and next time there is room for as much."""
        if self._used > len(self._memory):
            self._memory = aligned_empty((self._used,))
        self._used = 0


class Canvas:
    def __init__(self, count: int, rows: int, columns: int, arena: Arena | None = None) -> None:
        self.shape = count, rows, columns
        self._arena, self._room = arena, arena.take if arena else aligned_empty
        self.stride = columns + 1
        self.cells = count * (rows + 1) * self.stride
        #: Kernels write from `first` to `last`, in whole runs, and read a row further each way.
        self.first = -(-(self.stride + 1) // WIDE) * WIDE
        self.last = self.first + -(-self.cells // RUN) * RUN
        # An odd number of cache lines, so that the planes do not compete for the same sets.
        self.length = (self.last + self.first) | WIDE
        #: What kernels need of this.
        self.layout = (*self.shape, self.first, self.last)

    def planes(self, channels: int) -> Array:
        """Room for a kernel that writes every run."""
        planes = self._room((channels, self.length))
        planes[:, : self.first] = planes[:, self.last :] = 0
        return planes

    def zeros(self, channels: int) -> Array:
        planes = self._room((channels, self.length))
        planes.fill(0)
        return planes

    def pictures(self, planes: Array) -> Array:
        """A view of the pixels alone: (channels, count, rows, columns)."""
        count, rows, columns = self.shape
        cells = planes[:, self.first : self.first + self.cells]
        return cells.reshape(len(planes), count, rows + 1, self.stride)[..., :rows, :columns]

    @cached_property
    def inside(self) -> Array:
        """One plane, with 1 at the pixels."""
        plane = aligned_zeros((1, self.length))
        self.pictures(plane)[...] = 1
        return plane

    @cached_property
    def half(self) -> "Canvas":
        count, rows, columns = self.shape
        return Canvas(count, rows // 2, columns // 2, self._arena)


canvas_for = lru_cache(maxsize=8)(Canvas)
