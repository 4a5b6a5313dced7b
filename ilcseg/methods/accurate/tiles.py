"""The parts of a large picture that the network sees one at a time.

They lie on a lattice that starts at the scene's corner, so a window has the scene's own tiles.
"""

import math
from itertools import pairwise, product

import numpy as np

from ilcseg.arrays import Array
from ilcseg.imaging.tiling import Place, Span
from ilcseg.methods.accurate.network import PATCH

# From one tile to the next, in pixels.
_PERIOD = 24 * PATCH
# What a tile reads beyond its own part, and the longest rest that joins the tile before it.
_MARGIN, _REST = 2 * PATCH, 14 * PATCH
# Windows begin at multiples of this, so that their patches are the scene's.
_ALIGNED = 8 * PATCH


def network_tiles(shape: tuple[int, ...], place: Place | None = None) -> list[tuple[slice, slice]]:
    """Each tile's rows and columns, which begin at multiples of PATCH."""
    top, left, height, width = place or (0, 0, *shape[:2])
    return list(product(_spans(shape[0], top, height), _spans(shape[1], left, width)))


def windows(shape: tuple[int, ...], pixels: int, scale: float) -> list[tuple[Span, Span]]:
    """Runs of tiles. Two windows share a tile and meet in its middle, where they agree."""

    def spans(length: int, most: int) -> list[Span]:
        scaled, apart = round(length * scale), max(2, int(most * scale / _PERIOD) - 1)
        shared = _spans(scaled, 0, scaled)[apart:-1:apart] if length > most else []
        starts = [0, *(round(tile.start // _ALIGNED * _ALIGNED / scale) for tile in shared)]
        stops = [*(round(tile.stop / scale) for tile in shared), length]
        middles = [0, *(round((tile.start + tile.stop) / 2 / scale) for tile in shared), length]
        return [
            Span(slice(start, stop), slice(*kept))
            for start, stop, kept in zip(starts, stops, pairwise(middles), strict=True)
        ]

    (height, width), side = shape[:2], math.isqrt(pixels)
    rows = spans(height, max(side, pixels // width))
    return list(product(rows, spans(width, max(side, pixels // height))))


def _spans(length: int, origin: float, whole: float) -> list[slice]:
    start = PATCH * round(origin / PATCH)
    cuts = range(_PERIOD - start % _PERIOD, min(length, round(whole) - _REST - start), _PERIOD)
    return [
        slice(max(first - _MARGIN, 0), min(last + _MARGIN, length))
        for first, last in pairwise([0, *cuts, length])
    ]


def fading(rows: int, columns: int, step: int) -> Array:
    """(rows, columns, 1) weights for a tile's cells, with which it fades into its neighbours."""
    down, across = (
        np.minimum(np.minimum(cells, cells[::-1]) * step / (2 * _MARGIN), 1)
        for cells in (np.arange(count, dtype=np.float32) + 0.5 for count in (rows, columns))
    )
    return np.outer(down, across)[..., None]
