"""How the network's planes lie in memory.

A plane is one flat run of floats. It holds a few pictures of one size, each below the last, with a
row of zeros between them and a zero after each row. A convolution is then a sum of shifted planes,
with no case for borders or for the ends of rows.
"""

from functools import cached_property, lru_cache

from ilcseg.arrays import Array
from ilcseg.runtime.simd import RUN, WIDE, aligned_empty


class Canvas:
    def __init__(self, count: int, rows: int, columns: int) -> None:
        self.shape = count, rows, columns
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
        planes = aligned_empty((channels, self.length))
        planes[:, : self.first] = planes[:, self.last :] = 0
        return planes

    def zeros(self, channels: int) -> Array:
        planes = aligned_empty((channels, self.length))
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
        plane = self.zeros(1)
        self.pictures(plane)[...] = 1
        return plane

    @cached_property
    def half(self) -> "Canvas":
        count, rows, columns = self.shape
        return Canvas(count, rows // 2, columns // 2)


canvas_for = lru_cache(maxsize=8)(Canvas)
