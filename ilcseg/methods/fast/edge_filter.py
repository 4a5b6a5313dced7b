"""Smoothing that stops at the image's edges, in time that does not depend on its reach.

Neighbouring cells are linked by DECAY · exp(−colour distance / CONTRAST). Along a row, one cell
counts for another by the product of the links between them. The filter sums along rows and then
along columns, and divides by the total weight. Each sum is symmetric, so the transpose, which
training needs, is the same steps backwards.
"""

import numpy as np

from ilcseg.arrays import Array
from ilcseg.runtime.jit import kernel, lean_kernel
from ilcseg.runtime.simd import LANES, load, store

DECAY = 0.97
CONTRAST = 60.0
_ABREAST = 8


class EdgeFilter:
    def __init__(self, cells: Array) -> None:
        """`cells` is (rows, columns, 3) uint8, the colours on the grid."""
        links = _exponents(cells)
        self._west, self._north = np.exp(links, out=links).reshape(2, -1)
        ones = np.ones((*cells.shape[:2], LANES), np.float32)
        _sweep(ones, self._west, True)
        _sweep(ones, self._north, False)
        self._shares = 1 / ones[..., 0]

    def smooth(self, values: Array) -> Array:
        """In place, on (rows, columns, channels) with a multiple of LANES channels."""
        _sweep(values, self._west, True)
        _sweep(values, self._north, False)
        _scale(values, self._shares)
        return values

    def transpose(self, values: Array) -> Array:
        """In place too."""
        _scale(values, self._shares)
        _sweep(values, self._north, False)
        _sweep(values, self._west, True)
        return values


@kernel
def _exponents(cells: Array) -> Array:
    """The logarithms of each cell's links to the west and to the north."""
    rows, columns, _ = cells.shape
    out = np.empty((2, rows, columns), np.float32)
    for y in range(rows):
        for x in range(columns):
            west = north = np.float32(0)
            for channel in range(3):
                own = np.float32(cells[y, x, channel])
                west += (own - np.float32(cells[y, max(x - 1, 0), channel])) ** 2
                north += (own - np.float32(cells[max(y - 1, 0), x, channel])) ** 2
            out[0, y, x], out[1, y, x] = west, north
    flat = out.reshape(-1)
    for at in range(len(flat)):
        flat[at] = np.float32(np.log(DECAY)) - np.sqrt(flat[at]) / np.float32(CONTRAST)
    return out


@lean_kernel
def _sweep(values: Array, links: Array, across: bool) -> None:
    """Sum along rows, or along columns. Several lines go abreast, as each step awaits the last.

    The way out leaves in each cell the sum over those up to it. On the way back, a cell adds the
    whole sum of the one beyond it, less what that one had from this side.
    """
    rows, columns, channels = values.shape
    lines, length, abreast = (rows, columns, _ABREAST) if across else (columns, rows, columns)
    to_side, ahead = (columns, 1) if across else (1, columns)
    for first in range(0, lines, abreast):
        for turn in range(1, 2 * length - 1):
            along = turn if turn < length else 2 * length - 1 - turn
            for lane in range(0, channels, LANES):
                for line in range(first, min(first + abreast, lines)):
                    cell = line * to_side + along * ahead
                    at, before = cell * channels + lane, (cell - ahead) * channels + lane
                    near, far, link = load(values, before), load(values, at), links[np.uint64(cell)]
                    if turn < length:
                        store(values, at, far + near * link)
                    else:
                        store(values, before, near + (far - near * link) * link)


@lean_kernel
def _scale(values: Array, shares: Array) -> None:
    rows, columns, channels = values.shape
    for y in range(rows):
        for lane in range(0, channels, LANES):
            for x in range(columns):
                at = (y * columns + x) * channels + lane
                store(values, at, load(values, at) * shares[y, x])
