"""Hides nodata from a method, which would otherwise see an edge around it."""

import cv2
import numpy as np

from ilcseg.arrays import Array

_AT_ONCE = 1 << 18


def fill(picture: Array, valid: Array) -> None:
    """Makes each pixel of nodata mirror a valid one, across the nearest valid pixel.

    That carries texture over the border as well as colour. Where the mirror shows no valid pixel,
    the nearest one serves. The picture must be contiguous.
    """
    if not valid.any():
        picture[:] = 0
        return
    height, width = valid.shape
    missing = ~valid
    # OpenCV numbers the valid pixels from 1, row by row, and gives each pixel the nearest's.
    numbers = cv2.distanceTransformWithLabels(
        missing.view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )[1].ravel()
    places = np.arange(valid.size, dtype=np.int32)[valid.ravel()]
    # numpy copies a pixel far quicker as one value.
    pixels = picture.reshape(height * width, -1).view(f"V{picture.shape[2]}")[:, 0]
    for start in range(0, valid.size, _AT_ONCE):
        holes = start + np.flatnonzero(missing.ravel()[start : start + _AT_ONCE])
        nearest = places[numbers[holes].astype(int) - 1]
        y = np.clip(2 * (nearest // width) - holes // width, 0, height - 1)
        x = np.clip(2 * (nearest % width) - holes % width, 0, width - 1)
        pixels[holes] = pixels[np.where(valid[y, x], y * width + x, nearest)]
