"""Regions of one colour, by mean shift on colour and position with a uniform kernel (section 3.1).

The image comes reduced to one pixel for each grid cell. The window is always 7 × 7 of those, and
so in proportion to the descriptor's size.
"""

import numpy as np

from ilcseg.arrays import Array
from ilcseg.runtime.jit import kernel
from ilcseg.runtime.simd import LANES, load, splat, store, total

RADIUS = 3
ITERATIONS = 5
# A colour that no window takes in, for beyond the border.
_NOWHERE = 1e4


def find_modes(colours: Array, bandwidth: float) -> Array:
    """The colour that each pixel of (rows, columns, 3) settles on.

    A step moves to the mean position and colour of the window's pixels within `bandwidth` of the
    current colour. Positions are whole pixels. It ends where the position stays and the colour
    moves by less than a tenth of the bandwidth, or after ITERATIONS steps.
    """
    rows, columns, _ = colours.shape
    planes = np.full((3, rows + 2 * RADIUS, columns + LANES), _NOWHERE, np.float32)
    planes[:, RADIUS:-RADIUS, RADIUS : RADIUS + columns] = colours.transpose(2, 0, 1)
    modes = np.empty(colours.shape, np.float32)
    offsets = np.arange(LANES, dtype=np.float32) - RADIUS
    _shift(planes, np.float32(bandwidth**2), offsets, modes)
    return modes


def find_regions(colours: Array, bandwidth: float) -> Array:
    """Region numbers (rows, columns). Neighbours join if their modes are a third of the bandwidth
    apart or less."""
    return _join(find_modes(colours, bandwidth), np.float32((bandwidth / 3) ** 2))


@kernel
def _shift(planes: Array, limit: np.float32, offsets: Array, modes: Array) -> None:
    rows, columns, _ = modes.shape
    stride, plane = planes.shape[2], planes.shape[1] * planes.shape[2]
    across = load(offsets, 0)
    limits = (across <= RADIUS) * (limit + 1) - 1  # the spare lane matches nothing
    # A row's pixels step in turn: one pixel's steps each wait for the last, but theirs overlap.
    moving, ys, xs = np.empty((3, columns), np.uint32)
    for row in range(rows):
        found, count = modes[row], columns
        for column in range(columns):
            moving[column], ys[column], xs[column] = column, row, column
            for channel in range(3):
                found[column, channel] = planes[channel, row + RADIUS, column + RADIUS]
        for _ in range(ITERATIONS):
            still = 0
            for turn in range(count):
                column, y, x = moving[turn], ys[turn], xs[turn]
                old_l, old_u, old_v = found[column, 0], found[column, 1], found[column, 2]
                inside = sum_y = sum_l = sum_u = sum_v = splat(0)
                for down in range(2 * RADIUS + 1):
                    at = (y + down) * stride + x
                    l = load(planes, at) - old_l  # noqa: E741
                    u, v = load(planes, at + plane) - old_u, load(planes, at + 2 * plane) - old_v
                    near = l * l + u * u + v * v <= limits
                    inside, sum_y = inside + near, sum_y + near * (down - RADIUS)
                    sum_l, sum_u, sum_v = sum_l + near * l, sum_u + near * u, sum_v + near * v
                share = np.float32(1) / max(total(inside), np.float32(1))
                by_l, by_u, by_v = total(sum_l) * share, total(sum_u) * share, total(sum_v) * share
                by_y, by_x = _whole(total(sum_y) * share), _whole(total(inside * across) * share)
                found[column, 0], found[column, 1] = old_l + by_l, old_u + by_u
                found[column, 2] = old_v + by_v
                moving[still], ys[still], xs[still] = column, y + by_y, x + by_x
                recoloured = 100 * (by_l * by_l + by_u * by_u + by_v * by_v) >= limit
                still += (by_y != 0) | (by_x != 0) | recoloured
            count = still


@kernel
def _whole(shift: np.float32) -> int:
    """The nearest whole shift. A half is none, whatever the rounding errors."""
    return int(np.rint(shift * np.float32(0.9999)))


@kernel
def _join(modes: Array, limit: np.float32) -> Array:
    rows, columns, _ = modes.shape
    flat = modes.reshape(-1, 3)
    parents = np.arange(rows * columns).astype(np.uint32)
    for y in range(rows):
        for x in range(columns):
            pixel = y * columns + x
            if x and _distance(flat, pixel, pixel - 1) <= limit:
                parents[pixel] = parents[pixel - 1]
            if y and _distance(flat, pixel, pixel - columns) <= limit:
                one, other = _first(parents, pixel), _first(parents, pixel - columns)
                parents[max(one, other)] = parents[pixel] = min(one, other)
    regions = 0
    for pixel in range(len(parents)):  # a parent comes first, so it has its number by now
        is_first = parents[pixel] == pixel
        parents[pixel] = regions if is_first else parents[parents[pixel]]
        regions += is_first
    return parents.reshape(rows, columns)


@kernel
def _distance(colours: Array, one: int, other: int) -> np.float32:
    squares = np.float32(0)
    for channel in range(3):
        squares += (colours[np.uint64(one), channel] - colours[np.uint64(other), channel]) ** 2
    return squares


@kernel
def _first(parents: Array, pixel: int) -> int:
    while parents[pixel] != pixel:
        parents[pixel] = parents[parents[pixel]]
        pixel = parents[pixel]
    return pixel


@kernel
def average_over_regions(values: Array, regions: Array) -> None:
    """Replace (rows, columns, channels) values by the means of their regions."""
    channels, flat = values.shape[2], regions.ravel()
    sums = np.zeros((flat.max() + 1, channels), np.float32)
    areas = np.zeros(len(sums), np.float32)
    for pixel, region in enumerate(flat):
        areas[region] += 1
        for lane in range(0, channels, LANES):
            at = region * channels + lane
            store(sums, at, load(sums, at) + load(values, pixel * channels + lane))
    for pixel, region in enumerate(flat):
        for lane in range(0, channels, LANES):
            store(
                values,
                pixel * channels + lane,
                load(sums, region * channels + lane) / areas[region],
            )
