"""The objects in a mask, and their measurements."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ilcseg.arrays import VOID, Array
from ilcseg.measuring import parts
from ilcseg.measuring.splitting import MARGIN, split_parts

#: `x` to `bottom` count pixels from 0 at the top left, and the box includes its last column and
#: row. The columns from `area` on are in the image's units.
COLUMNS = (
    *("class", "pixels", "x", "y", "left", "top", "right", "bottom", "touches_border"),
    *("area", "diameter", "width", "height", "centre_x", "centre_y"),
)
_ROWS_AT_ONCE = 1 << 14


@dataclass(frozen=True)
class Objects:
    names: Sequence[str]
    shape: tuple[int, ...]
    #: Rows of `Parts.table`.
    table: Array

    def __len__(self) -> int:
        return len(self.table)

    def rows(
        self, pixel_size: tuple[float | Array, float | Array] = (1.0, 1.0), transform: Any = None
    ) -> Iterator[tuple[str | int | float, ...]]:
        """Each object's COLUMNS. The diameter is that of a circle with its area.

        `pixel_size` is a pixel's height and width, each of which may be given for every row.
        rasterio's `transform`, or its control points, put the centres on the map.
        """
        heights, widths = (np.broadcast_to(side, self.shape[:1]) for side in pixel_size)
        for first in range(0, len(self), _ROWS_AT_ONCE):
            table = self.table[first : first + _ROWS_AT_ONCE].T
            pixels = table[parts.PIXELS]
            x, y = table[parts.SUM_X] / pixels, table[parts.SUM_Y] / pixels
            left, top, right, bottom = table[[parts.LEFT, parts.TOP, parts.RIGHT, parts.BOTTOM]]
            touches = (
                (left * top == 0) | (right + 1 == self.shape[1]) | (bottom + 1 == len(heights))
            )
            height, width = heights[y.astype(int)], widths[y.astype(int)]
            area = pixels * height * width
            sides = (right + 1 - left) * width, (bottom + 1 - top) * height
            centre = (x * width, y * height) if transform is None else _on_map(transform, x, y)
            columns = (
                np.array(self.names, object)[table[parts.CLASS]],
                *(pixels, x.round(3), y.round(3), left, top, right, bottom, touches.astype(int)),
                *(_rounded(values, 7) for values in (area, 2 * np.sqrt(area / np.pi), *sides)),
                *(_rounded(values, 10) for values in centre),
            )
            yield from zip(*(column.tolist() for column in columns), strict=True)


def find_objects(
    labels: Array, names: Sequence[str], *, split: bool = False, min_size: int = 0
) -> Objects:
    """The 8-connected parts of every class but the background, from the top down.

    `split` parts round objects that touch. Those under `min_size` pixels are left out.
    """
    background = parts.backgrounds(names)
    if split:
        number = partial(split_parts, whole=background, min_size=min_size)
        table = parts.Parts(labels, number, MARGIN).table
    else:
        table = parts.Parts(labels).table
    kept = ~np.isin(table[:, parts.CLASS], [VOID, *background])
    table = table[kept & (table[:, parts.PIXELS] >= min_size)]
    return Objects(names, labels.shape, table[np.lexsort(table.T[[parts.LEFT, parts.TOP]])])


def _on_map(transform: Any, x: Array, y: Array) -> tuple[Array, Array]:
    from rasterio.transform import xy

    east, north = xy(transform, y, x)
    return np.asarray(east), np.asarray(north)


def _rounded(values: Array, digits: int) -> Array:
    return np.array([float(f"{value:.{digits}g}") for value in values.tolist()])
