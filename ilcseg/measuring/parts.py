"""The connected parts of a mask's classes, found strip by strip to bound the memory."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from skimage.measure import label

from ilcseg.arrays import VOID, Array
from ilcseg.io.legend import is_background
from ilcseg.runtime.jit import lean_kernel

#: Few enough that each strip reuses the memory of the last.
STRIP_PIXELS = 1 << 20

#: The columns of `Parts.table`. `RIGHT` and `BOTTOM` are the last column and row within the part.
PIXELS, SUM_X, SUM_Y, LEFT, TOP, CLASS, RIGHT, BOTTOM = range(8)
_SUMS, _LEAST, _MOST = slice(PIXELS, LEFT), slice(LEFT, CLASS), slice(CLASS, None)


class Strip(NamedTuple):
    top: int
    #: (rows, W): the piece of each pixel. A piece is what a part has in one strip.
    pieces: Array
    #: The row above, as this strip sees it. Empty for the first strip.
    above: Array
    #: The pieces of this strip and all earlier ones.
    so_far: int


def connected(labels: Array) -> Array:
    """Numbers the 8-connected parts of each class from 1. VOID is 0."""
    return np.asarray(label(labels, background=VOID, connectivity=2))


def backgrounds(names: Sequence[str]) -> list[int]:
    return [index for index, name in enumerate(names) if is_background(name)]


class Parts:
    """`number` numbers the parts in some rows, given `margin` more rows on each side."""

    def __init__(
        self, labels: Array, number: Callable[[Array], Array] = connected, margin: int = 0
    ) -> None:
        self._labels, self._number, self._margin = labels, number, margin
        tables, seams, last_row, first = [], [], labels[:0], 0
        for strip in self.strips():
            tables.append(_empty_table(strip.so_far - first))
            rows = labels[strip.top : strip.top + len(strip.pieces)]
            _measure(strip.pieces, first, rows.astype(np.int16), strip.top, tables[-1])
            seams.append(np.stack([last_row.ravel(), strip.above.ravel()]))
            last_row, first = strip.pieces[-1].copy(), strip.so_far
        pieces, (upper, lower) = np.concatenate(tables), np.concatenate(seams, axis=1)
        del tables
        links = coo_array((np.ones(len(upper), bool), (upper, lower)), shape=(first, first))
        count, part_of = connected_components(links, directed=False)
        #: Each piece's part.
        self.part_of: Array = part_of
        #: A row for each part, from the top down. Those with no pixel have the class VOID.
        self.table = _empty_table(count)
        for columns, merge in ((_SUMS, np.add), (_LEAST, np.minimum), (_MOST, np.maximum)):
            merge.at(self.table[:, columns], part_of, pieces[:, columns])

    def strips(self) -> Iterator[Strip]:
        """Each is numbered when its turn comes, from the labels as they then are."""
        height, width = self._labels.shape
        # Margins are numbered twice, so their strips are taller.
        pixels = STRIP_PIXELS * (4 if self._margin else 1)
        rows, count = max(1, pixels // width, 2 * self._margin), 0
        for top in range(0, height, rows):
            start = max(top - 1 - self._margin, 0)
            numbers = self._number(self._labels[start : top + rows + self._margin])
            numbers += count
            count, own = int(numbers.max()) + 1, top - start
            yield Strip(top, numbers[own : own + rows], numbers[max(own - 1, 0) : own], count)


def _empty_table(count: int) -> Array:
    table = np.zeros((count, BOTTOM + 1), np.int64)
    table[:, _LEAST], table[:, _MOST] = np.iinfo(np.int64).max, VOID
    return table


@lean_kernel
def _measure(pieces: Array, first: int, labels: Array, top: int, table: Array) -> None:
    height, width = pieces.shape
    for y in range(height):
        left = 0
        for x in range(width):
            if x + 1 == width or pieces[y, x + 1] != pieces[y, x]:
                row, run = table[pieces[y, x] - first], x + 1 - left
                row[PIXELS] += run
                row[SUM_X] += run * (left + x) // 2
                row[SUM_Y] += run * (top + y)
                row[LEFT], row[TOP] = min(row[LEFT], left), min(row[TOP], top + y)
                row[CLASS], row[RIGHT], row[BOTTOM] = labels[y, x], max(row[RIGHT], x), top + y
                left = x + 1
