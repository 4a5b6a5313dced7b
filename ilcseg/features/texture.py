"""Statistics of pixel-sized detail, pooled over cells of any size.

Large Haar wavelets average such detail away, yet it is what tells leaves from a wall.
"""

import numpy as np

from ilcseg.arrays import Array
from ilcseg.features.grid import grid_shape
from ilcseg.features.planes import blur
from ilcseg.jit import kernel

_RATIOS = 10
DIMENSIONS = 2 * _RATIOS

# The planes of detail: means over a cell, with dx and dy the central differences.
_ACROSS, _DOWN, _DIAGONAL, _LAPLACIAN, _ROUGH, _LIGHT, _XX, _YY, _XY = range(9)
# And from those: how far the cell's gradients are parallel, alone and times their strength.
_COHERENCE, _EDGE = 9, 10


def measure_detail(grey: Array, step: int) -> Array:
    """(planes, rows, columns), which `planes.halve` takes to the next size."""
    rows, columns = grid_shape(grey.shape, step)
    detail = np.empty((_EDGE + 1, rows, columns), np.float32)
    _measure(grey, step, detail)
    return detail


def describe_texture(detail: Array, out: Array) -> None:
    """Fill (DIMENSIONS, rows, columns): ratios for each cell, then for the 3 × 3 around it."""
    flat = out.reshape(DIMENSIONS, -1)
    _ratios(detail.reshape(len(detail), -1), flat[:_RATIOS])
    _ratios(blur(detail, 1).reshape(len(detail), -1), flat[_RATIOS:])


@kernel
def _measure(grey: Array, step: int, detail: Array) -> None:
    height, width = grey.shape
    _, rows, columns = detail.shape
    dx, dy = np.empty(width, np.float32), np.empty(width, np.float32)
    line = np.empty(width + 2, np.float32)
    west, here, east = line, line[1:], line[2:]
    sums = np.empty((_XY + 1, width), np.float32)
    for row in range(rows):
        sums[:] = 0
        top, bottom = row * step, min(row * step + step, height)
        for y in range(top, bottom):
            north, centre, south = grey[max(y - 1, 0)], grey[y], grey[min(y + 1, height - 1)]
            for x in range(width):
                here[x] = centre[x]
            line[0], line[-1] = line[1], line[-2]
            for x in range(width):
                above, below = np.float32(north[x]), np.float32(south[x])
                dx[x], dy[x] = east[x] - west[x], below - above
                around = east[x] + west[x] + above + below
                sums[_LAPLACIAN, x] += abs(around - np.float32(4) * here[x])
            for x in range(width):
                sums[_ACROSS, x] += abs(dx[x])
                sums[_DOWN, x] += abs(dy[x])
                sums[_DIAGONAL, x] += abs(dx[x] + dy[x]) + abs(dx[x] - dy[x])
            for x in range(width):
                sums[_ROUGH, x] += min(abs(dx[x]) + abs(dy[x]), np.float32(6))
                sums[_LIGHT, x] += here[x]
            for x in range(width):
                sums[_XX, x] += dx[x] * dx[x]
                sums[_YY, x] += dy[x] * dy[x]
                sums[_XY, x] += dx[x] * dy[x]
        for column in range(columns):
            left, right = column * step, min(column * step + step, width)
            share = np.float32(1 / ((right - left) * (bottom - top)))
            for plane in range(_XY + 1):
                so_far, at = np.float32(0), np.uint64(left)
                while at < np.uint64(right):
                    so_far += sums[plane, at]
                    at += np.uint64(1)
                detail[plane, row, column] = so_far * share
        for x in range(columns):
            xx, yy, xy = detail[_XX, row, x], detail[_YY, row, x], 2 * detail[_XY, row, x]
            coherence = np.sqrt((xx - yy) ** 2 + xy * xy) / (xx + yy + 10)
            detail[_COHERENCE, row, x] = coherence
            detail[_EDGE, row, x] = coherence * np.sqrt(xx + yy)


@kernel
def _ratios(detail: Array, out: Array) -> None:
    cells = detail.shape[1]
    strength, half = out[0], np.float32(0.5)
    for x in range(cells):
        strength[x] = detail[_ACROSS, x] + detail[_DOWN, x] + half
    for feature, plane in enumerate((_ACROSS, _DOWN, _DIAGONAL, _LAPLACIAN, _EDGE)):
        for x in range(cells):
            out[1 + feature, x] = detail[plane, x] / strength[x]
    for x in range(cells):
        out[6, x] = (detail[_XX, x] + detail[_YY, x] + half) / (strength[x] * strength[x])
    for x in range(cells):
        out[7, x] = strength[x] / (detail[_LIGHT, x] + np.float32(10))
    for x in range(cells):
        out[8, x], out[9, x] = detail[_ROUGH, x], detail[_COHERENCE, x]
