"""Cutting a large image into overlapping tiles whose grids are those of the whole image."""

import math
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from ilcseg.methods.words.config import WordsConfig

#: An image with more pixels than this is tiled.
TILE_PIXELS = 13_000_000
# How far regions and context carry, in steps of the coarsest grid.
_CARRY = 14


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


def tiles(shape: tuple[int, ...], config: WordsConfig) -> Iterator[tuple[Span, Span]]:
    """The rows and columns of each tile."""
    features = config.features
    period = math.lcm(*features.steps)
    reach = features.sizes[-1] * (1 + features.wavelet + config.classifier.window) / 2
    margin = period * math.ceil((reach + _CARRY * features.steps[-1]) / period)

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
    # Tiles are smaller than the largest whole image, since the whole result is held beside them.
    pixels = TILE_PIXELS if height * width <= TILE_PIXELS else TILE_PIXELS * 3 // 4
    rows = spans(height, max(math.isqrt(pixels), pixels // width))
    columns = spans(width, max(math.isqrt(pixels), pixels // height))
    return product(rows, columns)
