"""Hides nodata from a method, which would otherwise see an edge around it."""

import cv2
import numpy as np

from ilcseg.arrays import Array


def filled(picture: Array, valid: Array) -> Array:
    """A copy in which each pixel of nodata mirrors a valid one, across the nearest valid pixel.

    That carries texture over the border as well as colour. Where the mirror shows no valid pixel,
    the nearest one serves.
    """
    if not valid.any():
        return np.zeros_like(picture)
    height, width = valid.shape
    missing = ~valid
    # OpenCV numbers the valid pixels from 1, row by row, and gives each pixel the nearest's.
    _, numbers = cv2.distanceTransformWithLabels(
        missing.view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    holes = np.flatnonzero(missing).astype(np.int32)
    nearest = np.flatnonzero(valid).astype(np.int32)[numbers.ravel()[holes].astype(int) - 1]
    y = np.clip(2 * (nearest // width) - holes // width, 0, height - 1)
    x = np.clip(2 * (nearest % width) - holes % width, 0, width - 1)
    sources = np.where(valid[y, x], y * width + x, nearest)
    out = np.array(picture, order="C")
    # numpy copies a pixel far quicker as one value.
    pixels = out.reshape(height * width, -1).view(f"V{picture.shape[2]}")[:, 0]
    pixels[holes] = pixels[sources]
    return out
