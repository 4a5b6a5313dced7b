"""From values on a grid to values on finer pixels, along the image's edges.

A pixel looks at the four cells around it. Each counts for more the nearer it lies and the closer
its colour is to the pixel's. The pixel takes their weighted mean (joint bilateral upsampling), or
else joins the strongest, which keeps regions whole.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ilcseg.arrays import Array
from ilcseg.runtime.jit import kernel, lean_kernel
from ilcseg.runtime.simd import LANES, greatest, load, splat, store, total

# The squared RGB distance at which a cell's weight has fallen to a quarter.
_CONTRAST = 30.0**2
_NOTHING: Any = (0, np.float32(0))


class _Axis(NamedTuple):
    """For each row or column of pixels: the cells before and after it, and how near they are."""

    before: Array
    after: Array
    #: (pixels, LANES), for the north-west, south-west, north-east and south-east cells.
    nearness: Array


@lru_cache(maxsize=32)
def _axis(pixels: int, cells: int, size: float, down: bool) -> _Axis:
    places = np.clip((np.arange(pixels) + 0.5) / size - 0.5, 0, cells - 1)
    before, beyond = places.astype(np.uint32), places[:, None] % 1
    nearness = np.zeros((pixels, LANES), np.float32)
    nearness[:, :4] = np.where([0, 1, 0, 1] if down else [0, 0, 1, 1], beyond, 1 - beyond)
    return _Axis(before, np.minimum(before + 1, cells - 1), nearness)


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
        padded_gains = np.zeros(values.shape[2], np.float32)
        padded_gains[: len(gains)] = gains
        _argmax(values, padded_gains, *self._layout(), labels)
        return labels

    def _layout(self) -> tuple[Array, Array, _Axis, _Axis, bool]:
        sides = self.image.shape[:2], self.cells.shape[:2], self.cell_size, (True, False)
        ys, xs = map(_axis, *sides)
        return self.cells, self.image, ys, xs, self.blend


@kernel
def _add(
    values: Array,
    cells: Array,
    image: Array,
    ys: _Axis,
    xs: _Axis,
    blend: bool,
    top: int,
    out: Array,
) -> None:
    rows, width, _ = out.shape
    pairs, weights = _room(cells, width)
    every = np.arange(width).astype(np.uint32)
    for y in range(top, top + rows):
        if y == top or ys.before[y] != ys.before[y - 1]:
            _pair_rows(cells[ys.before[y]], cells[ys.after[y]], pairs)
        _weigh(pairs, image[y], ys.nearness[y], xs, every, blend, weights)
        north, south = values[ys.before[y]], values[ys.after[y]]
        _add_row(north, south, xs, weights, out[y - top])


@kernel
def _argmax(
    values: Array,
    gains: Array,
    cells: Array,
    image: Array,
    ys: _Axis,
    xs: _Axis,
    blend: bool,
    labels: Array,
) -> None:
    (rows, columns, _), (height, width) = values.shape, labels.shape
    winners = np.empty((rows, columns), np.uint8)
    _choose_cells(values, gains, winners.reshape(-1))
    pairs, weights = _room(cells, width)
    # Where all four cells agree, as they mostly do, there is nothing to weigh.
    agreed, disputed, count = np.empty(width, np.uint8), np.empty(width, np.uint32), 0
    for y in range(height):
        north, south = ys.before[y], ys.after[y]
        if y == 0 or north != ys.before[y - 1]:
            _pair_rows(cells[north], cells[south], pairs)
            count = _find_disputes(winners[north], winners[south], xs, agreed, disputed)
        for x in range(width):
            labels[y, x] = agreed[x]
        _weigh(pairs, image[y], ys.nearness[y], xs, disputed[:count], blend, weights)
        _settle(values[north], values[south], gains, xs, disputed[:count], weights, labels[y])


@kernel
def _room(cells: Array, width: int) -> tuple[Array, Array]:
    pairs = np.zeros((3, 2 * cells.shape[1] + LANES), np.float32)
    return pairs, np.empty((width, LANES), np.float32)


@lean_kernel
def _pair_rows(north: Array, south: Array, pairs: Array) -> None:
    """Interleave two rows of cells, so that one load gets a colour of all four around a pixel."""
    for x in range(len(north)):
        for colour in range(3):
            pairs[colour, 2 * x], pairs[colour, 2 * x + 1] = north[x, colour], south[x, colour]


@lean_kernel
def _weigh(
    pairs: Array, line: Array, down: Array, xs: _Axis, chosen: Array, blend: bool, weights: Array
) -> None:
    """The four cells' weights, for the chosen pixels of a line."""
    for turn, x in enumerate(chosen):
        squares = splat(_CONTRAST)
        for colour in range(3):
            difference = load(pairs, colour * pairs.shape[1] + 2 * xs.before[x]) - line[x, colour]
            squares = squares + difference * difference
        found = load(down, 0) * load(xs.nearness, x * LANES) / (squares * squares)
        store(weights, turn * LANES, found if blend else splat(0))
        if not blend:
            weights[turn, np.uint64(greatest(found)[0])] = 1


@lean_kernel
def _mix(north: Array, south: Array, xs: _Axis, x: int, weights: Array, lane: int) -> Any:
    west, east = xs.before[x] * north.shape[1] + lane, xs.after[x] * north.shape[1] + lane
    mixed = load(north, west) * weights[0] + load(south, west) * weights[1]
    return mixed + (load(north, east) * weights[2] + load(south, east) * weights[3])


@lean_kernel
def _add_row(north: Array, south: Array, xs: _Axis, weights: Array, out: Array) -> None:
    width, channels = out.shape
    for lane in range(0, channels, LANES):
        for x in range(width):
            mixed = _mix(north, south, xs, x, weights[x], lane) / total(load(weights, x * LANES))
            store(out, x * channels + lane, load(out, x * channels + lane) + mixed)


@lean_kernel
def _choose_cells(values: Array, gains: Array, winners: Array) -> None:
    for cell in range(len(winners)):
        best = _NOTHING
        for lane in range(0, len(gains), LANES):
            best = _better(best, load(values, cell * len(gains) + lane) * load(gains, lane), lane)
        winners[cell] = best[0]


@lean_kernel
def _find_disputes(north: Array, south: Array, xs: _Axis, agreed: Array, disputed: Array) -> int:
    count = 0
    for x in range(len(agreed)):
        west, east = xs.before[x], xs.after[x]
        agreed[x], disputed[np.uint64(count)] = north[west], x
        count += (
            (north[west] != north[east])
            | (north[west] != south[west])
            | (south[west] != south[east])
        )
    return count


@lean_kernel
def _settle(
    north: Array, south: Array, gains: Array, xs: _Axis, chosen: Array, weights: Array, line: Array
) -> None:
    for turn, x in enumerate(chosen):
        best = _NOTHING
        for lane in range(0, len(gains), LANES):
            mixed = _mix(north, south, xs, x, weights[turn], lane)
            best = _better(best, mixed * load(gains, lane), lane)
        line[x] = best[0]


@kernel
def _better(best: tuple[int, float], values: Any, first: int) -> tuple[int, float]:
    """The channel and value of the greatest so far, given the lanes from channel `first` on."""
    lane, value = greatest(values)
    return (first + lane, value) if value > best[1] else best
