"""Cutting a large image into overlapping tiles whose grids are those of the whole image."""

import math
from itertools import product
from typing import NamedTuple


class Span(NamedTuple):
    """Along one axis, in pixels: what a tile reads, and the part of that which it keeps."""

    read: slice
    kept: slice

    def cells(self, step: int, origin: int = 0) -> slice:
        """The kept part, in cells of the whole image's grid."""
        return slice((self.kept.start - origin) // step, -(-(self.kept.stop - origin) // step))

    def own_cells(self, step: int) -> slice:
        """The same in cells of the tile's grid."""
        return self.cells(step, self.read.start)


class Place(NamedTuple):
    """Where a tile begins in its whole image, and the size of that image."""

    top: float
    left: float
    height: float
    width: float

    def moved(self, down: float, across: float) -> "Place":
        return Place(self.top + down, self.left + across, self.height, self.width)

    def scaled(self, factor: float) -> "Place":
        return Place(*(value * factor for value in self))


def tiles(
    shape: tuple[int, ...], pixels: int, reach: float, period: int
) -> list[tuple[Span, Span]]:
    """The rows and columns of each tile of about so many pixels, row by row.

    A tile reads at least `reach` pixels beyond what it keeps, and begins at multiples of `period`.
    """
    margin = period * math.ceil(reach / period)

    def spans(length: int, most: int) -> list[Span]:
        if length <= most:
            return [Span(slice(0, length), slice(0, length))]
        count = math.ceil(length / max(most - 2 * margin, margin))
        core = period * math.ceil(length / count / period)
        return [
            Span(
                slice(max(start - margin, 0), min(start + core + margin, length)),
                slice(start, min(start + core, length)),
            )
            for start in range(0, length, core)
        ]

    height, width = shape[:2]
    rows = spans(height, max(math.isqrt(pixels), pixels // width))
    columns = spans(width, max(math.isqrt(pixels), pixels // height))
    return list(product(rows, columns))
