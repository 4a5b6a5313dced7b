"""Means over sliding windows by integral sums (equations 5 to 7), and their transpose."""

from itertools import product
from typing import NamedTuple

import numpy as np

from ilcseg.arrays import Array
from ilcseg.runtime.jit import kernel
from ilcseg.runtime.simd import LANES, load, splat, store


class Box(NamedTuple):
    """The grid points whose offsets from a window's centre lie within these, ends included."""

    top: int
    bottom: int
    left: int
    right: int


def window_bins(radius: int, bins: tuple[int, int] = (1, 1)) -> list[Box]:
    """The spatial bins, row by row, of a window of 2 · radius + 1 points a side.

    A point that an edge between bins cuts through belongs to both. So the bins are symmetric, and
    none of 2 × 2 is empty at the image's border.
    """
    side = 2 * radius + 1

    def spans(parts: int) -> list[tuple[int, int]]:
        return [
            (part * side // parts - radius, -(-(part + 1) * side // parts) - 1 - radius)
            for part in range(parts)
        ]

    return [Box(*rows, *columns) for rows, columns in product(spans(bins[0]), spans(bins[1]))]


@kernel
def add_box_means(values: Array, boxes: Array, transposed: bool, out: Array) -> None:
    """For each point and each row of `boxes`, add the mean over the box's points in the grid.

    Transposed, each point shares its value among those points. `values` and `out` are (boxes, rows,
    columns, channels) float32, with a multiple of LANES channels. Either may hold a single grid,
    which then serves all the boxes.
    """
    for box in range(len(boxes)):
        _add_box_sums(values[box % len(values)], boxes[box], transposed, out[box % len(out)])


@kernel
def _spans(length: int, low: int, high: int, transposed: bool) -> tuple[Array, ...]:
    """Along one axis: each sum's start and end, and the factors before and after summing."""
    starts, ends = np.empty(length, np.uint32), np.empty(length, np.uint32)
    shares, ones = np.empty(length, np.float32), np.empty(length, np.float32)
    first, last = (-high, -low) if transposed else (low, high)
    for at in range(length):
        starts[at], ends[at] = min(max(at + first, 0), length), min(max(at + last + 1, 0), length)
        shares[at], ones[at] = 1 / max(min(at + high + 1, length) - max(at + low, 0), 1), 1
    return (starts, ends, shares, ones) if transposed else (starts, ends, ones, shares)


@kernel
def _add_box_sums(values: Array, box: Array, transposed: bool, out: Array) -> None:
    # The integral image is formed one axis at a time, and only its current row is kept. That holds
    # the sums small enough for float32, and in the nearest cache.
    rows, columns, channels = values.shape
    row_size = columns * channels
    row_starts, row_ends, row_before, row_after = _spans(rows, box[0], box[1], transposed)
    starts, ends, before, after = _spans(columns, box[2], box[3], transposed)
    strip = np.zeros(row_size, np.float32)
    integral = np.zeros(row_size + channels, np.float32)
    entered = gone = 0
    for y in range(rows):
        while entered < row_ends[y] or gone < row_starts[y]:
            if entered < row_ends[y]:
                row, factor = entered, row_before[entered]
                entered += 1
            else:
                row, factor = gone, -row_before[gone]
                gone += 1
            for at in range(0, row_size, LANES):
                store(strip, at, load(strip, at) + load(values, row * row_size + at) * factor)
        for lane in range(0, channels, LANES):
            running = splat(0)
            for x in range(columns):
                running = running + load(strip, x * channels + lane) * before[x]
                store(integral, (x + 1) * channels + lane, running)
            for x in range(columns):
                sums = load(integral, ends[x] * channels + lane)
                sums = sums - load(integral, starts[x] * channels + lane)
                at = y * row_size + x * channels + lane
                store(out, at, load(out, at) + sums * (after[x] * row_after[y]))
