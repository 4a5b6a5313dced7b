"""The bands beyond the three colours: each one's value in a cell, and its mean around the cell."""

import cv2
import numpy as np

from ilcseg.arrays import Array

DIMENSIONS_EACH = 2


def describe_bands(cells: Array, top: int, out: Array) -> None:
    """Fill (DIMENSIONS_EACH × further bands, rows, columns), the grid's rows from `top`."""
    first, rows = max(top - 1, 0), out.shape[1]
    near = cells[first : top + rows + 1]
    around = cv2.blur(near, (3, 3), borderType=cv2.BORDER_REPLICATE)
    for room, values in zip(np.split(out, DIMENSIONS_EACH), (near, around), strict=True):
        room[...] = values[top - first :][:rows, :, 3:].transpose(2, 0, 1)
