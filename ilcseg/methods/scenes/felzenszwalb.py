"""Felzenszwalb and Huttenlocher's regions (Bouachir et al., section IV), on a reduced image."""

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter

from ilcseg.arrays import Array
from ilcseg.imaging.resizing import shrunk_shape
from ilcseg.runtime.jit import inline_kernel, kernel

# Rows and columns to a pixel's neighbours. Each pair of pixels occurs once.
_STEPS = ((0, 1), (1, 0), (1, 1), (1, -1))


def reduced_index(length: int, reduced_length: int) -> Array:
    """For each pixel along a side of the image, the reduced pixel that holds its centre."""
    return (2 * np.arange(length) + 1) * reduced_length // (2 * length)


def find_regions(rgb: Array, scale: float, sigma: float, min_area: float) -> Array:
    """(H, W) regions numbered from 0, none smaller than the share `min_area` of the image.

    They are scikit-image's, on which stored models were trained. The last bit of a difference can
    decide between two edges, so the arithmetic keeps to its order.
    """
    height, width = rgb.shape[:2]
    planes = gaussian_filter(
        np.multiply(rgb.transpose(2, 0, 1), 1 / 255, order="C"), (0, sigma, sigma)
    )
    pixels = np.arange(height * width, dtype=np.uint32).reshape(height, width)
    squares, pairs = [], []
    for down, across in _STEPS:
        left, right = max(-across, 0), width - max(across, 0)
        here = np.s_[: height - down, left:right]
        there = np.s_[down:, left + across : right + across]
        red, green, blue = (np.square(plane[here] - plane[there]) for plane in planes)
        squares.append((red + green + blue).ravel())
        pairs.append(np.stack([pixels[here].ravel(), pixels[there].ravel()], axis=1))
    differences = np.sqrt(np.concatenate(squares))
    order = np.argsort(differences)
    edges = np.concatenate(pairs).view(np.uint64).take(order).view(np.uint32).reshape(-1, 2)
    min_size = round(min_area * height * width)
    regions = _merge(edges, differences.take(order), pixels.ravel(), scale / 255, min_size)
    return regions.reshape(height, width)


@kernel
def _merge(edges: Array, differences: Array, parents: Array, scale: float, min_size: int) -> Array:
    """Along the edges, from the least difference up. It overwrites them.

    Two regions merge if the edge's difference is under each one's greatest inner difference, plus
    `scale` over its size. Then those that are too small merge along the remaining edges.
    """
    sizes = np.ones(len(parents), np.uint32)
    limits = np.full(len(parents), scale, np.float32)
    remaining = 0
    for edge, difference in enumerate(differences):
        one, other = _first(parents, edges[edge, 0]), _first(parents, edges[edge, 1])
        if one == other:
            continue
        if difference < min(limits[one], limits[other]):
            first = parents[max(one, other)] = min(one, other)
            sizes[first] = sizes[one] + sizes[other]
            limits[first] = difference + scale / sizes[first]
        else:
            edges[remaining, 0], edges[remaining, 1] = one, other
            remaining += 1
    for edge in range(remaining):
        one, other = _first(parents, edges[edge, 0]), _first(parents, edges[edge, 1])
        if one != other and min(sizes[one], sizes[other]) < min_size:
            first = parents[max(one, other)] = min(one, other)
            sizes[first] = sizes[one] + sizes[other]
    regions, count = np.empty(len(parents), np.intp), 0
    for pixel, parent in enumerate(parents):  # A parent comes first, so it has its number by now.
        regions[pixel] = count if parent == pixel else regions[parent]
        count += parent == pixel
    return regions


@inline_kernel
def _first(parents: Array, pixel: int) -> int:
    while parents[pixel] != pixel:
        parents[pixel] = parents[parents[pixel]]
        pixel = parents[pixel]
    return pixel


def reduce_image(rgb: Array, working_size: int | None) -> Array:
    """By OpenCV's means, not `resize`: one grey level can move a stored model's regions."""
    height, width = shrunk_shape(rgb.shape, working_size)
    return cv2.resize(rgb, (width, height), interpolation=cv2.INTER_AREA)
