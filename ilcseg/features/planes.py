"""Small filters on stacks of (planes, rows, columns) float32, with the border repeated."""

import numpy as np

from ilcseg.arrays import Array
from ilcseg.jit import kernel


def blur(planes: Array, radius: int) -> Array:
    """The means over squares of 2 · radius + 1 cells."""
    return _blur(planes, radius, np.empty_like(planes))


@kernel
def _blur(planes: Array, radius: int, out: Array) -> Array:
    count, rows, columns = planes.shape
    strip = np.empty(columns + 2 * radius, np.float32)
    middle, share = strip[radius:], np.float32(1 / (2 * radius + 1) ** 2)
    for plane in range(count):
        for y in range(rows):
            for x in range(columns):
                middle[x] = 0
            for down in range(-radius, radius + 1):
                source = planes[plane, min(max(y + down, 0), rows - 1)]
                for x in range(columns):
                    middle[x] += source[x] * share
            for x in range(radius):
                strip[x], middle[columns + x] = middle[0], middle[columns - 1]
            target = out[plane, y]
            for x in range(columns):
                target[x] = strip[x]
            for across in range(1, 2 * radius + 1):
                source = strip[across:]
                for x in range(columns):
                    target[x] += source[x]
    return out


@kernel
def halve(planes: Array) -> Array:
    """The means of 2 × 2 cells."""
    count, rows, columns = planes.shape
    out = np.empty((count, (rows + 1) // 2, (columns + 1) // 2), np.float32)
    for plane in range(count):
        for y in range(out.shape[1]):
            upper, lower = planes[plane, 2 * y], planes[plane, min(2 * y + 1, rows - 1)]
            for x in range(out.shape[2]):
                west, east = np.uint64(2 * x), np.uint64(min(2 * x + 1, columns - 1))
                out[plane, y, x] = (upper[west] + upper[east] + lower[west] + lower[east]) / 4
    return out
