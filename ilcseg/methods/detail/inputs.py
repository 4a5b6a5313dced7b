"""What the network is given: the picture without its uneven light, and the coarse scores."""

from typing import NamedTuple

import cv2
import numpy as np

from ilcseg.arrays import Array
from ilcseg.imaging.grid import cell_means
from ilcseg.runtime.jit import kernel, lean_kernel

# The local mean is a Gaussian of three cells of eight pixels.
LIGHT_CELL, _LIGHT_SIGMA = 8, 3
#: How far a pixel counts in the local mean.
LIGHT_REACH = LIGHT_CELL * (3 * _LIGHT_SIGMA + 2)
# Added to the coarse probabilities, so that the network can overrule any of them.
_DOUBT = 0.01


class Grid(NamedTuple):
    """Values at the centres of square cells, from a picture's top-left corner."""

    #: (planes, rows, columns) float32.
    planes: Array
    #: A cell's side, in the picture's pixels.
    cell: float


def coarse_scores(evidence: Array, classes: int, cell: float) -> Grid:
    """Centred logarithms, from (rows, columns, channels) in proportion to the probabilities."""
    planes = np.ascontiguousarray(evidence[..., :classes].transpose(2, 0, 1))
    planes /= planes.sum(axis=0)
    planes += _DOUBT
    np.log(planes, out=planes)
    planes -= planes.mean(axis=0)
    return Grid(planes, float(cell))


def local_means(pixels: Array) -> Array:
    """(channels, rows, columns) float32, on cells of LIGHT_CELL pixels."""
    cells = cell_means(pixels, LIGHT_CELL).astype(np.float32)
    blurred = cv2.GaussianBlur(cells, (6 * _LIGHT_SIGMA + 1,) * 2, _LIGHT_SIGMA)
    return np.ascontiguousarray(blurred.transpose(2, 0, 1))


@lean_kernel
def copy_pixels(
    pixels: Array, top: int, left: int, factors: Array, layout: tuple[int, ...], out: Array
) -> None:
    """Part of (H, W, channels) pixels onto a canvas, each channel times its factor.

    Beyond the picture, its last row and column repeat.
    """
    (height, width, channels), (_, rows, columns, first, _) = pixels.shape, layout
    count = min(columns, width - left)
    for y in range(rows):
        source = pixels[min(top + y, height - 1), left:]
        for channel in range(channels):
            line, factor = out[channel, first + y * (columns + 1) :], factors[channel]
            for x in range(count):
                line[x] = np.float32(source[x, channel]) * factor
            line[count:columns] = line[count - 1]


@kernel
def add_enlarged(
    grid: Array, cell: float, top: float, left: float, layout: tuple[int, ...], at: int, out: Array
) -> None:
    """Add a grid, linearly interpolated from pixel (top, left) on, to a canvas's picture `at`."""
    (planes, height, width), (_, rows, columns, first, _) = grid.shape, layout
    places = np.empty(columns, np.float32)
    for x in range(columns):
        places[x] = min(max((left + x + 0.5) / cell - 0.5, 0), width - 1)
    north, south = np.empty(columns, np.float32), np.empty(columns, np.float32)
    for plane in range(planes):
        spread = -2
        for y in range(rows):
            place = min(max((top + y + 0.5) / cell - 0.5, 0), height - 1)
            above, down = int(place), np.float32(place - int(place))
            if above != spread:
                if above == spread + 1:
                    north, south = south, north
                else:
                    _spread(grid[plane, above], places, north)
                _spread(grid[plane, min(above + 1, height - 1)], places, south)
                spread = above
            line = out[plane, first + (at * (rows + 1) + y) * (columns + 1) :]
            for x in range(columns):
                line[x] += north[x] + (south[x] - north[x]) * down


@lean_kernel
def _spread(cells: Array, places: Array, out: Array) -> None:
    for x in range(len(places)):
        west = np.uint32(places[x])
        east = np.uint32(min(int(west) + 1, len(cells) - 1))
        out[x] = cells[west] + (cells[east] - cells[west]) * (places[x] - np.float32(west))
