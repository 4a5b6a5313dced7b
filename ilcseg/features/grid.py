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
    rows, columns = (
        np.minimum(np.arange(0, length, step) + step // 2, length - 1)
        for length in values.shape[:2]
    )
    return np.asarray(values[np.ix_(rows, columns)])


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


@lru_cache(maxsize=256)
def bin_edges(length: int, size: int, step: int, bins: int) -> tuple[Array, Array]:
    """Along one axis, where the spatial bins of all the descriptors begin and end.

    A descriptor covers `size` pixels around its point, cut off at the image's border. Gives the
    distinct edges in order, and (bins + 1, points) indices into them.
    """
    starts = np.arange(0, length, step) + (step - size) // 2
    edges = np.clip(starts + (np.arange(bins + 1) * size // bins)[:, None], 0, length)
    distinct, indices = np.unique(edges, return_inverse=True)
    return distinct.astype(np.uint32), indices.reshape(edges.shape).astype(np.uint32)
