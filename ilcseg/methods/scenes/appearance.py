"""What a region's pixels add to its signature. Every value lies between 0 and 1.

Only the colour statistics are Bouachir et al.'s (section II-C). The rest is ours.
"""

import cv2
import numpy as np
from scipy.sparse import coo_array

from ilcseg.arrays import Array

_LEVELS = np.arange(256)
# Most outdoor surfaces are nearly grey, so Lab's a and b have their finest bins around zero.
_CHROMA_EDGES = 128 + np.array([-20, -12, -6, -2, 2, 6, 12, 20, 32])
_CHROMA_BINS = len(_CHROMA_EDGES) + 1
_CHROMA_BIN = np.digitize(_LEVELS, _CHROMA_EDGES).astype(np.uint8)
# Bins of lightness, gradient direction, gradient strength and height in the image.
_BINS = 8
_PATTERNS = 16


def describe_regions(
    rgb: Array, regions: Array, *, colour: bool, histograms: bool, position: bool, context: bool
) -> Array:
    """(regions, features) for an (H, W) map of regions numbered from 0 without gaps."""
    pixels = _Pixels(regions)
    parts = [np.empty((len(pixels.areas), 0))]
    if colour:
        parts += _colour_statistics(pixels, rgb)
    if colour and histograms:
        parts += _lab_histograms(pixels, rgb)
    if histograms:
        parts += _texture_histograms(pixels, cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY))
    if context:
        parts += _context(pixels, np.column_stack(parts))
    if position:
        parts += _position(pixels)
    return np.column_stack(parts)


class _Pixels:
    """An image's pixels, grouped by region."""

    def __init__(self, regions: Array) -> None:
        self.regions = regions.astype(np.intp, copy=False)
        self.areas = np.bincount(self.regions.ravel())

    def histogram(self, codes: Array, bins: int, weights: Array | None = None) -> Array:
        """(regions, bins): each region's shares of the codes, or zeros where nothing has weight."""
        cells = self.regions * bins
        cells += codes
        sums = np.bincount(cells.ravel(), weights, len(self.areas) * bins).reshape(-1, bins)
        return np.asarray(sums / np.maximum(sums.sum(axis=1, keepdims=True), 1))


def _mean_and_variance(histogram: Array, values: Array) -> list[Array]:
    mean = histogram @ values
    return [mean, np.maximum(histogram @ values**2 - mean**2, 0)]


def _colour_statistics(pixels: _Pixels, rgb: Array) -> list[Array]:
    return [
        statistic
        for channel in cv2.split(rgb)
        for statistic in _mean_and_variance(pixels.histogram(channel, 256), _LEVELS / 255)
    ]


def _lab_histograms(pixels: _Pixels, rgb: Array) -> list[Array]:
    lightness, *chroma = cv2.split(cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab))
    return [
        pixels.histogram(lightness // (256 // _BINS), _BINS),
        *(pixels.histogram(cv2.LUT(axis, _CHROMA_BIN), _CHROMA_BINS) for axis in chroma),
    ]


def _texture_histograms(pixels: _Pixels, grey: Array) -> list[Array]:
    padded = np.pad(grey, 1, "edge").astype(np.float32)
    right, left = padded[1:-1, 2:], padded[1:-1, :-2]
    below, above = padded[2:, 1:-1], padded[:-2, 1:-1]
    strength, angle = cv2.cartToPolar(right - left, below - above)
    # Opposite directions share a bin. The root keeps one strong edge from drowning a texture.
    direction = np.rint(angle * (_BINS / np.pi)).astype(np.uint8) & (_BINS - 1)
    octave = np.minimum(np.log2(strength + 1.5).astype(np.uint8), _BINS - 1)
    # A local binary pattern: which of the four neighbours are brighter, beyond rounding noise.
    brighter_than = padded[1:-1, 1:-1] + 1
    pattern = np.zeros_like(grey)
    for neighbour in (right, left, below, above):
        pattern += pattern + (neighbour > brighter_than)
    return [
        pixels.histogram(direction, _BINS, np.sqrt(strength).ravel()),
        pixels.histogram(octave, _BINS),
        pixels.histogram(pattern, _PATTERNS),
    ]


def _context(pixels: _Pixels, features: Array) -> list[Array]:
    """The features' mean over the neighbours, by length of border, and over the image, by area."""
    regions, count = pixels.regions, len(features)
    if count == 1:
        return [features, features]
    own, neighbour = np.hstack([_across_borders(regions), _across_borders(regions.T)])
    borders = coo_array((1 / np.bincount(own)[own], (own, neighbour)), shape=(count, count))
    whole = pixels.areas @ features / regions.size
    return [borders @ features, np.broadcast_to(whole, features.shape)]


def _across_borders(regions: Array) -> Array:
    """(2, pairs): the two regions at each step down across a border, both ways round."""
    border = regions[1:] != regions[:-1]
    lower, upper = regions[1:][border], regions[:-1][border]
    return np.hstack([(lower, upper), (upper, lower)])


def _position(pixels: _Pixels) -> list[Array]:
    height, width = pixels.regions.shape
    rows, columns = np.arange(height), np.arange(width)
    by_row, by_column = pixels.histogram(rows[:, None], height), pixels.histogram(columns, width)
    return [
        by_row @ np.eye(_BINS)[rows * _BINS // height],
        pixels.areas / pixels.regions.size,
        _mean_and_variance(by_row, rows / height)[1],
        _mean_and_variance(by_column, columns / width)[1],
    ]
