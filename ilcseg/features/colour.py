"""The colour of each cell, and of its surroundings.

Colours are brightness, red − green and green − blue. The last two are divided by the brightness,
so that shade changes them little.
"""

import numpy as np

from ilcseg.arrays import Array
from ilcseg.features.planes import blur
from ilcseg.jit import kernel

DIMENSIONS = 24


def describe_colour(cells: Array, out: Array) -> None:
    """Fill (DIMENSIONS, rows, columns) from the cells' mean RGB colours."""
    moments = _moments(cells, np.empty((6, *cells.shape[:2]), np.float32))
    _describe(moments, blur(moments, 1), blur(moments[:3], 2), out)


@kernel
def _moments(cells: Array, planes: Array) -> Array:
    """The three colour planes, and their squares."""
    rows, columns, _ = cells.shape
    for y in range(rows):
        for x in range(columns):
            red, green = np.float32(cells[y, x, 0]), np.float32(cells[y, x, 1])
            blue = np.float32(cells[y, x, 2])
            light = (red + green + blue) / np.float32(3)
            gain = np.float32(50) / (light + np.float32(10))  # damped, or noise rules the dark
            for plane, value in enumerate((light, (red - green) * gain, (green - blue) * gain)):
                planes[plane, y, x], planes[plane + 3, y, x] = value, value * value
    return planes


@kernel
def _describe(moments: Array, near: Array, wide: Array, out: Array) -> None:
    _, rows, columns = moments.shape
    for y in range(rows):
        for plane in range(3):
            own, mean, around = moments[plane, y], near[plane], wide[plane, y]
            just_above, just_below = mean[max(y - 2, 0)], mean[min(y + 2, rows - 1)]
            above, below = mean[max(y - 3, 0)], mean[min(y + 3, rows - 1)]
            first = 7 * plane
            for x in range(columns):
                out[first, y, x] = own[x]
                out[first + 1, y, x] = own[x] - around[x]
                out[first + 2, y, x] = just_above[x] - just_below[x]
            for x in range(columns):
                out[first + 3, y, x] = mean[y, x]
                out[first + 4, y, x] = near[plane + 3, y, x] - mean[y, x] * mean[y, x]
            for x in range(columns):
                out[first + 5, y, x] = above[x]
                out[first + 6, y, x] = below[x]
        redness, yellowness = near[1, y], near[2, y]
        for x in range(columns):
            out[21, y, x] = redness[x] + yellowness[x]
            out[22, y, x] = redness[x] - yellowness[x]
            out[23, y, x] = redness[x] * redness[x] + yellowness[x] * yellowness[x]
