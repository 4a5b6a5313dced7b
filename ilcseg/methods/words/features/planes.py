"""Stacks of float32 planes on a grid, laid out for lanes.

A stack is (rows, planes, BORDER + columns + SLACK). Each row repeats its ends to either side, so
that WIDE cells and their neighbours can be loaded from any column.
"""

from typing import Any

import numpy as np

from ilcseg.arrays import Array
from ilcseg.runtime.jit import inline_kernel, kernel
from ilcseg.runtime.simd import WIDE, load_wide, splat_wide, store

BORDER = 2
SLACK = WIDE + BORDER


@kernel
def stack_shape(rows: int, planes: int, columns: int) -> tuple[int, int, int]:
    return rows, planes, BORDER + columns + SLACK


@kernel
def repeat_ends(stack: Array) -> None:
    rows, planes, length = stack.shape
    end = length - SLACK
    for y in range(rows):
        for plane in range(planes):
            first, final = stack[y, plane, BORDER], stack[y, plane, end - 1]
            for x in range(BORDER):
                stack[y, plane, x], stack[y, plane, end + WIDE + x] = first, final
            store(stack, (y * planes + plane) * length + end, splat_wide(final))


@inline_kernel
def index(stack: Array, y: int, plane: int, x: int) -> int:
    """Where a cell lies. Rows beyond the stack's stand for its first and last."""
    rows, planes, length = stack.shape
    line: int = (min(max(y, 0), rows - 1) * planes + plane) * length
    return line + BORDER + x


@inline_kernel
def mean_around(stack: Array, y: int, plane: int, x: int, radius: int) -> Any:
    """For WIDE cells from (y, x) on, the means over squares of 2 · radius + 1 cells."""
    sums = splat_wide(0)
    for down in range(-radius, radius + 1):
        centre = index(stack, y + down, plane, x)
        line = load_wide(stack, centre)
        for across in range(1, radius + 1):
            line = line + (load_wide(stack, centre - across) + load_wide(stack, centre + across))
        sums = sums + line
    return sums * (1 / (2 * radius + 1) ** 2)


@kernel
def halve(stack: Array) -> Array:
    """The means of 2 × 2 cells."""
    rows, planes, length = stack.shape
    columns = (length - BORDER - SLACK + 1) // 2
    out = np.empty(stack_shape((rows + 1) // 2, planes, columns), np.float32)
    for y in range(len(out)):
        below = min(2 * y + 1, rows - 1)
        for plane in range(planes):
            for x in range(columns):
                west, east = np.uint64(BORDER + 2 * x), np.uint64(BORDER + 2 * x + 1)
                sums = stack[2 * y, plane, west] + stack[2 * y, plane, east]
                sums += stack[below, plane, west] + stack[below, plane, east]
                out[y, plane, BORDER + x] = sums * np.float32(0.25)
    repeat_ends(out)
    return out
