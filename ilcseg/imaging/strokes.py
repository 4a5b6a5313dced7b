"""Holds out part of one image's labels, for a score where no whole image can be spared."""

import cv2
import numpy as np

from ilcseg.arrays import VOID, Array

_BLOCKS = 5
_EVERY = 4


def held_out_pixels(labels: Array) -> Array:
    """Each class's every fourth stroke, or blocks of a full mask. Each class keeps half or more."""
    is_labelled = labels != VOID
    held = np.zeros(labels.shape, bool)
    if not is_labelled.any():
        return held
    pieces, sizes = _pieces(is_labelled)
    largest = labels[pieces == 1 + sizes.argmax()]
    is_full = sizes.max() > sizes.sum() / 2 and largest.min() < largest.max()
    blocks = _blocks(is_labelled) if is_full else None
    for label in np.flatnonzero(np.bincount(labels[is_labelled])):
        own = labels == label
        part = _strokes(own) if blocks is None else own & blocks
        if not 0 < np.count_nonzero(part) <= np.count_nonzero(own) / 2:
            part = _end(own)
        held |= part
    return held


def _pieces(pixels: Array) -> tuple[Array, Array]:
    """The connected pieces, numbered from 1, and their sizes."""
    _, pieces, facts, _ = cv2.connectedComponentsWithStats(pixels.view(np.uint8))
    return pieces, facts[1:, cv2.CC_STAT_AREA]


def _strokes(own: Array) -> Array:
    """By falling size from the second, so that the largest is learned."""
    pieces, sizes = _pieces(own)
    return np.isin(pieces, 1 + np.argsort(-sizes, kind="stable")[1::_EVERY])


def _blocks(is_labelled: Array) -> Array:
    """One in each row and each column of a grid over the labels, a knight's move apart."""
    left, top, width, height = cv2.boundingRect(is_labelled.view(np.uint8))
    rows = (np.arange(is_labelled.shape[0]) - top) * _BLOCKS // height
    columns = (np.arange(is_labelled.shape[1]) - left) * _BLOCKS // width
    return np.asarray((2 * rows % _BLOCKS)[:, None] == columns)


def _end(own: Array) -> Array:
    """The last quarter along the longer side."""
    rows, columns = np.nonzero(own)
    along = np.argsort(rows if np.ptp(rows) > np.ptp(columns) else columns, kind="stable")
    last = along[len(along) - len(along) // _EVERY :]
    part = np.zeros_like(own)
    part[rows[last], columns[last]] = True
    return part
