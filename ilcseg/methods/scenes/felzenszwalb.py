"""Felzenszwalb and Huttenlocher's regions (Bouachir et al., section IV), on a reduced image."""

import cv2
import numpy as np
from skimage.segmentation import felzenszwalb

from ilcseg.arrays import Array
from ilcseg.imaging.resizing import shrunk_shape


def reduced_index(length: int, reduced_length: int) -> Array:
    """For each pixel along a side of the image, the reduced pixel that holds its centre."""
    return (2 * np.arange(length) + 1) * reduced_length // (2 * length)


def find_regions(rgb: Array, scale: float, sigma: float, min_area: float) -> Array:
    """(H, W) regions numbered from 0, none smaller than the share `min_area` of the image."""
    min_size = round(min_area * rgb.shape[0] * rgb.shape[1])
    return np.asarray(felzenszwalb(rgb, scale=scale, sigma=sigma, min_size=min_size))


def reduce_image(rgb: Array, working_size: int | None) -> Array:
    """By OpenCV's means, not `resize`: one grey level can move a stored model's regions."""
    height, width = shrunk_shape(rgb.shape, working_size)
    return cv2.resize(rgb, (width, height), interpolation=cv2.INTER_AREA)
