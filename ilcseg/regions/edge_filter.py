"""Smoothing that stops at the image's edges, in time that does not depend on its reach.

Neighbouring cells are linked by DECAY · exp(−colour distance / CONTRAST). Along a row, one cell
counts for another by the product of the links between them. The filter sums along rows and then
along columns, and divides by the total weight. Each sum is symmetric, so the transpose, which
training needs, is the same steps backwards.
"""

import numpy as np

from ilcseg.arrays import Array
from ilcseg.jit import kernel
from ilcseg.simd import LANES, load, store

DECAY = 0.97
CONTRAST = 60.0
_ABREAST = 8


class EdgeFilter:
    def __init__(self, cells: Array) -> None:
        """`cells` is (rows, columns, 3) uint8, the colours on the grid."""
        links = _exponents(cells)
        self._west, self._north = np.exp(links, out=links)
        weights = self._down(self._across(np.ones((*cells.shape[:2], LANES), np.float32)))
        self._shares = 1 / weights[..., 0]

    def smooth(self, values: Array) -> Array:
        """(rows, columns, channels), with a multiple of LANES channels."""
        return _scaled(self._down(self._across(values)), self._shares)

    def transpose(self, values: Array) -> Array:
        return self._across(self._down(_scaled(values.copy(), self._shares)))

    def _across(self, values: Array) -> Array:
        return _sweep(values, self._west, True, np.empty_like(values))

    def _down(self, values: Array) -> Array:
        return _sweep(values, self._north, False, np.empty_like(values))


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


@kernel
def _sweep(values: Array, links: Array, across: bool, out: Array) -> Array:
    """Sum along rows, or along columns. Several lines go abreast, as each step awaits the last."""
    rows, columns, channels = values.shape
    lines, length, abreast = (rows, columns, _ABREAST) if across else (columns, rows, columns)
    to_side, ahead = (columns, 1) if across else (1, columns)
    flat, carried = links.reshape(-1), np.empty(abreast * channels, np.float32)
    for first in range(0, lines, abreast):
        count = min(abreast, lines - first)
        carried[:] = 0
        for along in range(length):
            for lane in range(0, channels, LANES):
                for line in range(count):
                    cell = (first + line) * to_side + along * ahead
                    at, own = cell * channels + lane, line * channels + lane
                    so_far = load(carried, own) * flat[np.uint64(cell)] + load(values, at)
                    store(carried, own, so_far)
                    store(out, at, so_far)
        carried[:] = 0
        for along in range(length - 1, -1, -1):
            for lane in range(0, channels, LANES):
                for line in range(count):
                    cell = (first + line) * to_side + along * ahead
                    at, own = cell * channels + lane, line * channels + lane
                    beyond = load(carried, own)
                    store(out, at, load(out, at) + beyond)
                    store(carried, own, (beyond + load(values, at)) * flat[np.uint64(cell)])
    return out


@kernel
def _scaled(values: Array, shares: Array) -> Array:
    channels = values.shape[2]
    for cell, share in enumerate(shares.reshape(-1)):
        for at in range(cell * channels, (cell + 1) * channels, LANES):
            store(values, at, load(values, at) * share)
    return values
