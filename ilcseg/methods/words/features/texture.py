"""Statistics of pixel-sized detail, pooled over cells of any size.

Large Haar wavelets average such detail away, yet it is what tells leaves from a wall.
"""

from typing import Any

import cv2
import numpy as np

from ilcseg.arrays import Array
from ilcseg.imaging.grid import grid_shape
from ilcseg.methods.words.features.planes import (
    BORDER,
    index,
    mean_around,
    repeat_ends,
    stack_shape,
)
from ilcseg.runtime.jit import kernel
from ilcseg.runtime.simd import WIDE, load_wide, root, splat_wide, store, store_some

_RATIOS = 10
DIMENSIONS = 2 * _RATIOS

# The planes of detail: means over a cell, with dx and dy the central differences.
_ACROSS, _DOWN, _DIAGONAL, _LAPLACIAN, _ROUGH, _LIGHT, _XX, _YY, _XY = range(9)
# And from those: how far the cell's gradients are parallel, alone and times their strength.
_COHERENCE, _EDGE = 9, 10
_SUMMED, _PLANES = _XY + 1, _EDGE + 1


def measure_detail(grey: Array, step: int) -> Array:
    """A stack of planes, which `planes.halve` takes to the next size."""
    bordered = cv2.copyMakeBorder(grey, 1, 1, 1, WIDE, cv2.BORDER_REPLICATE)
    rows, columns = grid_shape(grey.shape, step)
    # Not in the kernel: numpy asks for huge pages, which a large image faults in sooner.
    detail = np.empty(stack_shape(rows, _PLANES, columns), np.float32)
    _measure(bordered, len(grey), grey.shape[1], step, columns, detail)
    return detail


@kernel
def describe_texture(detail: Array, top: int, out: Array) -> None:
    """Fill (DIMENSIONS, rows, columns), the grid's rows from `top`.

    It holds ratios for each cell, then for the 3 × 3 around it.
    """
    _, rows, columns = out.shape
    means = np.empty((2, _PLANES, WIDE), np.float32)
    for row in range(rows):
        for x in range(0, columns, WIDE):
            for plane in range(_PLANES):
                store(means, plane * WIDE, load_wide(detail, index(detail, top + row, plane, x)))
                store(means, (_PLANES + plane) * WIDE, mean_around(detail, top + row, plane, x, 1))
            for wider in range(2):
                ratios = _ratios(means, wider * _PLANES * WIDE)
                for ratio in range(_RATIOS):
                    at = ((wider * _RATIOS + ratio) * rows + row) * columns + x
                    store_some(out, at, ratios[ratio], columns - x)


@kernel
def _ratios(means: Array, first: int) -> Any:
    def mean(plane: int) -> Any:
        return load_wide(means, first + plane * WIDE)

    strength = mean(_ACROSS) + mean(_DOWN) + 0.5
    share = 1 / strength
    return (
        strength,
        mean(_ACROSS) * share,
        mean(_DOWN) * share,
        mean(_DIAGONAL) * share,
        mean(_LAPLACIAN) * share,
        mean(_EDGE) * share,
        (mean(_XX) + mean(_YY) + 0.5) * share * share,
        strength / (mean(_LIGHT) + 10),
        mean(_ROUGH),
        mean(_COHERENCE),
    )


@kernel
def _measure(
    bordered: Array, height: int, width: int, step: int, columns: int, detail: Array
) -> None:
    sums = np.zeros((_SUMMED, width + step + WIDE), np.float32)
    pooled = np.empty(width + WIDE, np.float32)
    last_share = np.float32(step / (width - (columns - 1) * step))
    for row in range(len(detail)):
        top, bottom = row * step, min(row * step + step, height)
        _sum_down(bordered, top, bottom, width, sums)
        share = np.float32(1 / (step * (bottom - top)))
        for plane in range(_SUMMED):
            for x in range(0, width, WIDE):
                so_far = splat_wide(0)
                for across in range(step):
                    so_far = so_far + load_wide(sums, plane * sums.shape[1] + x + across)
                store(pooled, x, so_far * share)
            for column in range(columns):
                detail[row, plane, BORDER + column] = pooled[np.uint64(column * step)]
            detail[row, plane, BORDER + columns - 1] *= last_share
        for x in range(0, columns, WIDE):
            at, length = index(detail, row, 0, x), detail.shape[2]
            xx, yy = load_wide(detail, at + _XX * length), load_wide(detail, at + _YY * length)
            xy = 2 * load_wide(detail, at + _XY * length)
            coherence = root((xx - yy) * (xx - yy) + xy * xy) / (xx + yy + 10)
            store(detail, at + _COHERENCE * length, coherence)
            store(detail, at + _EDGE * length, coherence * root(xx + yy))
    repeat_ends(detail)


@kernel
def _sum_down(bordered: Array, top: int, bottom: int, width: int, sums: Array) -> None:
    """For each column of pixels, the planes' sums over some rows."""
    stride = bordered.shape[1]
    for x in range(0, width, WIDE):
        across = down = diagonal = laplacian = rough = light = xx = yy = xy = splat_wide(0)
        for y in range(top, bottom):
            at = (y + 1) * stride + x + 1
            west, east = load_wide(bordered, at - 1), load_wide(bordered, at + 1)
            north, south = load_wide(bordered, at - stride), load_wide(bordered, at + stride)
            here, dx, dy = load_wide(bordered, at), east - west, south - north
            across, down = across + abs(dx), down + abs(dy)
            diagonal = diagonal + 2 * max(abs(dx), abs(dy))  # |dx + dy| + |dx − dy|
            laplacian = laplacian + abs(west + east + north + south - 4 * here)
            rough, light = rough + min(abs(dx) + abs(dy), 6), light + here
            xx, yy, xy = xx + dx * dx, yy + dy * dy, xy + dx * dy
        planes = across, down, diagonal, laplacian, rough, light, xx, yy, xy
        for plane in range(_SUMMED):
            store_some(sums, plane * sums.shape[1] + x, planes[plane], width - x)
