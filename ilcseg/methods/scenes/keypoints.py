"""SIFT keypoints (Bouachir et al., section II-A)."""

import cv2
import numpy as np

from ilcseg.arrays import Array

DIMENSIONS = 128


def region_keypoints(rgb: Array, regions: Array, contrast: float) -> tuple[Array, Array]:
    """Descriptors, (keypoints, 128) uint8, and the region under each keypoint's centre."""
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    keypoints, descriptors = cv2.SIFT.create(contrastThreshold=contrast).detectAndCompute(
        grey, None
    )
    if not keypoints:
        return np.empty((0, DIMENSIONS), np.uint8), np.empty(0, regions.dtype)
    x, y = np.rint(cv2.KeyPoint.convert(keypoints)).astype(np.intp).T
    # OpenCV's descriptors are whole numbers from 0 to 255, held as floats.
    return descriptors.astype(np.uint8), regions[y, x]
