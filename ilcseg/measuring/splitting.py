"""Parts touching round objects, by a watershed on each pixel's distance from its class's edge."""

from collections.abc import Collection

import cv2
import numpy as np

from ilcseg.arrays import VOID, Array
from ilcseg.runtime.jit import kernel

#: The rows that a strip sees beyond its own. Objects up to this height are split as in one piece.
MARGIN = 128
# A neck parts two objects if it is narrower than the smaller one by this share, and by this many
# pixels more, which a ragged outline accounts for.
_NARROWER, _RAGGED = 0.1, 0.6


def split_parts(labels: Array, whole: Collection[int], min_size: int) -> Array:
    """Numbers the objects from 1. VOID and the classes in `whole` are 0.

    No object under `min_size` pixels is cut off another.
    """
    labels = labels.astype(np.int16)
    labels[np.isin(labels, list(whole))] = VOID
    depth = np.zeros(labels.shape, np.float32)
    for index in np.flatnonzero(np.bincount(labels[labels != VOID])):
        inside = (labels == index).view(np.uint8)
        depth += cv2.distanceTransform(inside, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    # With a rim of VOID, so that every pixel has eight neighbours.
    labels, flat = np.pad(labels, 1, constant_values=VOID), np.pad(depth, 1).ravel()
    pixels = np.flatnonzero(flat)
    deepest_first = pixels[np.argsort(-flat[pixels], kind="stable")]
    around = np.add.outer(np.array([-1, 0, 1]) * labels.shape[1], [-1, 0, 1]).ravel()
    numbers = _flood(labels.ravel(), flat, deepest_first, around, min_size)
    return numbers.reshape(labels.shape)[1:-1, 1:-1].copy()


@kernel
def _flood(labels: Array, depth: Array, order: Array, around: Array, min_size: int) -> Array:
    """A pixel joins its deepest neighbour's basin. Basins merge where they meet at no true neck."""
    basins = np.zeros(len(labels), np.int32)
    parents = np.arange(len(order) + 1, dtype=np.int32)
    sizes, peaks = np.zeros(len(parents), np.int32), np.zeros(len(parents), np.float32)
    count = 0
    for pixel in order:
        steepest = 0.0
        for step in around:
            other = pixel + step
            if basins[other] and labels[other] == labels[pixel] and depth[other] > steepest:
                steepest, basins[pixel] = depth[other], basins[other]
        if not basins[pixel]:
            count += 1
            basins[pixel], peaks[count] = count, depth[pixel]
        sizes[_root(parents, basins[pixel])] += 1
        for step in around:
            if basins[pixel + step] and labels[pixel + step] == labels[pixel]:
                own, met = _root(parents, basins[pixel]), _root(parents, basins[pixel + step])
                if min(peaks[own], peaks[met]) < depth[pixel] * (1 + _NARROWER) + _RAGGED:
                    _merge(parents, sizes, own, met)
    for pixel in order[: len(order) * (min_size > 1)]:
        for step in around:
            if labels[pixel + step] == labels[pixel]:
                own, met = _root(parents, basins[pixel]), _root(parents, basins[pixel + step])
                if min(sizes[own], sizes[met]) < min_size:
                    _merge(parents, sizes, own, met)
    for pixel in order:
        basins[pixel] = _root(parents, basins[pixel])
    return basins


@kernel
def _root(parents: Array, basin: int) -> int:
    while parents[basin] != basin:
        parents[basin] = basin = parents[parents[basin]]
    return basin


@kernel
def _merge(parents: Array, sizes: Array, one: int, other: int) -> None:
    """The earlier basin lasts, since it has the higher peak."""
    if one != other:
        parents[max(one, other)] = min(one, other)
        sizes[min(one, other)] = sizes[one] + sizes[other]
