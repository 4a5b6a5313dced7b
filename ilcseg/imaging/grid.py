"""Where descriptors lie.

A grid of step s cuts the image into cells of s × s pixels from its top-left corner; the last row
and column may stick out. Each cell has one point, at its centre.
"""

from functools import lru_cache

import cv2
import numpy as np

from ilcseg.arrays import Array


def grid_shape(shape: tuple[int, ...], step: int) -> tuple[int, int]:
    return -(-shape[0] // step), -(-shape[1] // step)


def at_points(values: Array, step: int) -> Array:
    """The pixels of (H, W) `values` that lie under the grid's points."""
    return values.take(_points(len(values), step), 0).take(_points(values.shape[1], step), 1)


@lru_cache(maxsize=4096)
def _points(length: int, step: int) -> Array:
    return np.minimum(np.arange(0, length, step) + step // 2, length - 1)


def cell_means(image: Array, step: int) -> Array:
    """The image reduced to one pixel for each cell. Cells that stick out repeat the border."""
    rows, columns = grid_shape(image.shape, step)
    below, right = rows * step - image.shape[0], columns * step - image.shape[1]
    if below or right:
        image = cv2.copyMakeBorder(image, 0, below, 0, right, cv2.BORDER_REPLICATE)
    while step % 2 == 0:  # OpenCV halves several times faster than it does any other ratio
        step //= 2
        image = cv2.resize(image, (columns * step, rows * step), interpolation=cv2.INTER_AREA)
    return cv2.resize(image, (columns, rows), interpolation=cv2.INTER_AREA) if step > 1 else image


@lru_cache(maxsize=4096)
def row_edges(height: int, size: int, step: int, bins: int, rows: range) -> tuple[Array, Array]:
    """Where the spatial bins of some rows of descriptors begin and end.

    Gives the distinct edges in order, and (bins + 1, rows) indices into them.
    """
    edges = np.clip(np.array(rows) * step + _bin_offsets(size, step, bins)[:, None], 0, height)
    distinct, indices = np.unique(edges, return_inverse=True)
    return distinct.astype(np.uint32), indices.reshape(edges.shape).astype(np.uint32)


@lru_cache(maxsize=4096)
def column_edges(width: int, size: int, step: int, bins: int) -> tuple[Array, Array]:
    """The same across, in runs a step apart, so that neighbouring points' edges are neighbours.

    Gives the edges, and the indices of the first point's bins + 1.
    """
    offsets = _bin_offsets(size, step, bins)
    shifts, phases = np.divmod(offsets - offsets[0], step)
    phases, runs = np.unique(phases, return_inverse=True)
    run = offsets[0] + step * np.arange(-(-width // step) + shifts[-1])
    edges = np.clip(phases[:, None] + run, 0, width)
    return edges.ravel().astype(np.uint32), (runs * len(run) + shifts).astype(np.uint32)


def _bin_offsets(size: int, step: int, bins: int) -> Array:
    """From a cell's corner. A descriptor covers `size` pixels, cut off at the image's border."""
    return np.asarray((step - size) // 2 + np.arange(bins + 1) * size // bins)


def colours(pixels: Array) -> Array:
    """The first three channels, contiguous."""
    if pixels.shape[2] == 3:
        return pixels
    rgb = np.empty((*pixels.shape[:2], 3), pixels.dtype)
    cv2.mixChannels([pixels], [rgb], [0, 0, 1, 1, 2, 2])
    return rgb
