"""The Integral Linear Classifier (sections 2.3 and 2.4).

A window's score is its L1-normalised histogram of words times the weights. No histogram is formed:
each grid point looks up its words' weights, and the window takes their mean. The transpose, which
training needs, is the same two steps backwards.

The weights keep their signs. The paper shifts them by W_min so that an integral image of unsigned
numbers can hold them, which floats don't need.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ilcseg.arrays import Array
from ilcseg.classifiers.windows import Box, box_means, spread_box_means
from ilcseg.jit import inline_kernel, kernel
from ilcseg.simd import LANES, load, prefetch, splat, store

_LOOK_AHEAD = 6


@dataclass(frozen=True)
class Windows:
    """The windows at one descriptor size.

    Word maps are (trees, rows, columns), and weights (words, bins, outputs), with a multiple of
    LANES outputs.
    """

    #: (trees + 1,) where each tree's words begin among the weights, and where the last ones end.
    starts: Array
    bins: Sequence[Box]

    def word_weights(self, words: Array, weights: Array) -> Array:
        """(bins, rows, columns, outputs): the mean weight of each point's words, the paper's L."""
        out = np.empty((len(self.bins), *words.shape[1:], weights.shape[2]), np.float32)
        _gather(words.reshape(len(words), -1), self.starts, weights, out)
        return out

    def scores(self, words: Array, weights: Array) -> Array:
        """(rows, columns, outputs): equation 7 for the window around each point, less its bias."""
        by_bin = self.word_weights(words, weights)
        scores = np.zeros(by_bin.shape[1:], np.float32)
        for values, box in zip(by_bin, self.bins, strict=True):
            box_means(values, box, add_to=scores)
        return scores

    def spread(self, residuals: Array) -> Array:
        """The transpose's first step: from the windows to (bins, rows, columns, outputs)."""
        by_bin = np.zeros((len(self.bins), *residuals.shape), np.float32)
        for values, box in zip(by_bin, self.bins, strict=True):
            spread_box_means(residuals, box, add_to=values)
        return by_bin

    def scatter(
        self, words: Array, spread: Array, trees: slice, gradient: Array, hits: Array
    ) -> None:
        """Its second step: add to the gradient of some trees' words, and count them in `hits`."""
        flat = words.reshape(len(words), -1)
        share = np.float32(1 / len(words))
        _scatter(flat[trees], self.starts[trees], spread, share, gradient, hits)


@inline_kernel
def _locate(words: Array, starts: Array, point: int, table: Array, rows: Array) -> None:
    """Find where a point's words lie in the table, and send for those of a later point."""
    size = table.shape[1] * table.shape[2]
    later = min(point + _LOOK_AHEAD, words.shape[1] - 1)
    for tree in range(len(words)):
        rows[tree] = (starts[tree] + words[tree, np.uint64(point)]) * size
        prefetch(table, (starts[tree] + words[tree, np.uint64(later)]) * size)
    for line in range(64 // table.itemsize, size, 64 // table.itemsize):
        for tree in range(len(words)):
            prefetch(table, (starts[tree] + words[tree, np.uint64(later)]) * size + line)


@kernel
def _gather(words: Array, starts: Array, weights: Array, out: Array) -> None:
    trees, points = words.shape
    _, bins, outputs = weights.shape
    share = np.float32(1 / trees)
    rows = np.empty(trees, np.int64)
    for point in range(points):
        _locate(words, starts, point, weights, rows)
        for part in range(bins):
            for lane in range(0, outputs, LANES):
                sums = splat(0)
                for tree in range(trees):
                    sums = sums + load(weights, rows[tree] + part * outputs + lane)
                store(out, (part * points + point) * outputs + lane, sums * share)


@kernel
def _scatter(
    words: Array, starts: Array, spread: Array, share: np.float32, gradient: Array, hits: Array
) -> None:
    trees, points = words.shape
    _, bins, outputs = gradient.shape
    rows = np.empty(trees, np.int64)
    for point in range(points):
        _locate(words, starts, point, gradient, rows)
        for tree in range(trees):
            hits[np.uint64(starts[tree] + words[tree, point])] += 1
        for part in range(bins):
            for lane in range(0, outputs, LANES):
                values = load(spread, (part * points + point) * outputs + lane) * share
                for tree in range(trees):
                    at = rows[tree] + part * outputs + lane
                    store(gradient, at, load(gradient, at) + values)
