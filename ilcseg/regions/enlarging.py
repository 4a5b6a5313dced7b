"""From values on a grid to values on finer pixels, along the image's edges.

A pixel looks at the four cells around it. Each counts for more the nearer it lies and the closer
its colour is to the pixel's. The pixel takes their weighted mean (joint bilateral upsampling), or
else joins the strongest, which keeps regions whole.
"""

from dataclasses import dataclass

import numpy as np

from ilcseg.arrays import Array
from ilcseg.jit import inline_kernel, kernel
from ilcseg.simd import LANES, load, splat, store

# The squared RGB distance at which a cell's weight has fallen to a quarter.
_CONTRAST = 30.0**2


@dataclass(frozen=True)
class Enlarger:
    #: (rows, columns, 3) uint8, the cells' colours.
    cells: Array
    #: (H, W, 3) uint8.
    image: Array
    #: A cell's height and width, in pixels of the image.
    cell_size: tuple[float, float]
    blend: bool

    def add(self, values: Array, out: Array, top: int = 0) -> None:
        """Add (rows, columns, channels) values to `out`, which is the image's rows from `top`."""
        _add(values, *self._layout(), top, out)

    def argmax(self, values: Array, gains: Array) -> Array:
        """(H, W) uint8: the greatest channel of what `add` would give, times `gains`."""
        labels = np.empty(self.image.shape[:2], np.uint8)
        _argmax(values, gains.astype(np.float32), *self._layout(), labels)
        return labels

    def _layout(self) -> tuple[Array, Array, Array, Array, bool]:
        """With each row's and column's place on the grid, where cells' centres are whole."""
        ys, xs = (
            np.clip((np.arange(pixels) + 0.5) / size - 0.5, 0, cells - 1)
            for pixels, cells, size in zip(
                self.image.shape[:2], self.cells.shape[:2], self.cell_size, strict=True
            )
        )
        return self.cells, self.image, ys, xs, self.blend


@kernel
def _weigh(cells: Array, cell: int, image: Array, pixel: int, nearness: np.float32) -> np.float32:
    squares = np.float32(_CONTRAST)
    for channel in range(3):
        difference = np.float32(cells[np.uint64(3 * cell + channel)])
        difference -= np.float32(image[np.uint64(3 * pixel + channel)])
        squares += difference * difference
    return nearness / (squares * squares)


@inline_kernel
def _add_pixel(
    values: Array,
    cells: Array,
    image: Array,
    pixel: int,
    y: float,
    x: float,
    blend: bool,
    out: Array,
    at: int,
) -> None:
    """`cells` and `image` come flat."""
    _, columns, channels = values.shape
    down, right = np.float32(y - int(y)), np.float32(x - int(x))
    up, left = np.float32(1) - down, np.float32(1) - right
    north_west = int(y) * columns + int(x)
    north_east, south_west = north_west + (right > 0), north_west + columns * (down > 0)
    south_east = south_west + (right > 0)
    a = _weigh(cells, north_west, image, pixel, up * left)
    b = _weigh(cells, north_east, image, pixel, up * right)
    c = _weigh(cells, south_west, image, pixel, down * left)
    d = _weigh(cells, south_east, image, pixel, down * right)
    if blend:
        share = np.float32(1) / (a + b + c + d)
        for lane in range(0, channels, LANES):
            mixed = load(values, north_west * channels + lane) * a
            mixed = mixed + load(values, north_east * channels + lane) * b
            mixed = mixed + load(values, south_west * channels + lane) * c
            mixed = mixed + load(values, south_east * channels + lane) * d
            store(out, at + lane, load(out, at + lane) + mixed * share)
    else:
        north, south = north_west if a >= b else north_east, south_west if c >= d else south_east
        cell = north if max(a, b) >= max(c, d) else south
        for lane in range(0, channels, LANES):
            store(out, at + lane, load(out, at + lane) + load(values, cell * channels + lane))


@kernel
def _add(
    values: Array,
    cells: Array,
    image: Array,
    ys: Array,
    xs: Array,
    blend: bool,
    top: int,
    out: Array,
) -> None:
    rows, columns, channels = out.shape
    cells, image = cells.reshape(-1), image.reshape(-1)
    for y in range(top, top + rows):
        for x in range(columns):
            at = ((y - top) * columns + x) * channels
            _add_pixel(values, cells, image, y * columns + x, ys[y], xs[x], blend, out, at)


@inline_kernel
def _greatest(values: Array, first: int, gains: Array) -> int:
    best, most = 0, values[np.uint64(first)] * gains[0]
    for channel in range(1, len(gains)):
        value = values[np.uint64(first + channel)] * gains[channel]
        best, most = channel if value > most else best, max(value, most)
    return best


@kernel
def _argmax(
    values: Array,
    gains: Array,
    cells: Array,
    image: Array,
    ys: Array,
    xs: Array,
    blend: bool,
    labels: Array,
) -> None:
    rows, columns, channels = values.shape
    cells, image, flat = cells.reshape(-1), image.reshape(-1), values.reshape(-1)
    winners = np.empty((rows, columns), np.int16)
    for row in range(rows):
        for column in range(columns):
            winners[row, column] = _greatest(flat, (row * columns + column) * channels, gains)
    # Where all four cells agree, as they mostly do, there is nothing to weigh.
    agreed, mixed = np.empty(len(xs), np.int16), np.empty(channels, np.float32)
    disputed, disputes = np.empty(len(xs), np.uint32), 0
    for y in range(len(ys)):
        line = labels[y]
        if y == 0 or int(ys[y]) != int(ys[y - 1]):
            north, south, disputes = winners[int(ys[y])], winners[min(int(ys[y]) + 1, rows - 1)], 0
            for x in range(len(xs)):
                west, east = np.uint64(xs[x]), np.uint64(min(int(xs[x]) + 1, columns - 1))
                agreed[x], disputed[disputes] = north[west], x
                disputes += not north[west] == north[east] == south[west] == south[east]
        for x in range(len(xs)):
            line[x] = agreed[x]
        for dispute in range(disputes):
            x = disputed[dispute]
            for lane in range(0, channels, LANES):
                store(mixed, lane, splat(0))
            _add_pixel(values, cells, image, y * len(xs) + x, ys[y], xs[x], blend, mixed, 0)
            line[x] = _greatest(mixed, 0, gains)
