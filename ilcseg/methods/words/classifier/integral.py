"""The Integral Linear Classifier (sections 2.3 and 2.4).

A window's score is its L1-normalised histogram of words times the weights. No histogram is formed:
each grid point looks up its words' weights, and the window takes their mean. The transpose, which
training needs, is the same two steps backwards.

The weights keep their signs. The paper shifts them by W_min so that an integral image of unsigned
numbers can hold them, which floats don't need.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ilcseg.arrays import Array
from ilcseg.methods.words.classifier.windows import Box, add_box_means
from ilcseg.runtime.jit import lean_kernel
from ilcseg.runtime.simd import LANES, aligned_empty, load, prefetch, splat, store

# Points whose sums and words' rows stay in the nearest cache together.
_BLOCK = 128
# A large grid is scored in bands that stay in the cache, unless they would overlap too much.
_BAND_VALUES, _BAND_REACHES = 700_000, 16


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
        out = aligned_empty((len(self.bins), *words.shape[1:], weights.shape[2]))
        _gather(words.reshape(len(words), -1), self.starts, weights, out)
        return out

    def scores(self, words: Array, weights: Array) -> Array:
        """(rows, columns, outputs): equation 7 for the window around each point, less its bias."""
        _, rows, columns = words.shape
        scores = np.empty((rows, columns, weights.shape[2]), np.float32)
        reach = max(-self.bins[0].top, self.bins[-1].bottom)
        most = max(_BAND_VALUES // (columns * weights[0].size), _BAND_REACHES * reach, 1)
        for top in range(0, rows, most):
            first = max(top - reach, 0)
            band = np.ascontiguousarray(words[:, first : top + most + reach])
            by_bin = self.word_weights(band, weights)
            means = np.zeros((1, *by_bin.shape[1:]), np.float32)
            add_box_means(by_bin, self._boxes, False, means)
            scores[top : top + most] = means[0, top - first :][:most]
        return scores

    def spread(self, residuals: Array, out: Array) -> None:
        """The transpose's first step: from the windows to `out`, (bins, points, outputs)."""
        out.fill(0)
        for part, values in enumerate(out):
            grid = values.reshape(1, *residuals.shape)
            add_box_means(residuals[None], self._boxes[part : part + 1], True, grid)

    @cached_property
    def _boxes(self) -> Array:
        return np.array(self.bins)


@lean_kernel
def _gather(words: Array, starts: Array, weights: Array, out: Array) -> None:
    # One tree and one set of lanes at a time make a loop so short that many look-ups overlap.
    trees, points = words.shape
    _, bins, outputs = weights.shape
    size, share = bins * outputs, np.float32(1 / trees)
    for first in range(0, points, _BLOCK):
        for tree in range(trees):
            own = words[tree, first : first + _BLOCK]
            _fetch(own, starts[tree], weights)
            for column in range(0, size, LANES):
                source = starts[tree] * size + column
                at = (column // outputs * points + first) * outputs + column % outputs
                for point in range(len(own)):
                    so_far = load(out, at + point * outputs) if tree else splat(0)
                    more = load(weights, source + own[point] * size) * share
                    store(out, at + point * outputs, so_far + more)


@lean_kernel
def scatter(words: Array, spread: Array, gradient: Array, hits: Array) -> None:
    """The transpose's second step, for one tree: add `spread` to its words' rows, and count them.

    It leaves out the division by the number of trees.
    """
    bins, points, outputs = spread.shape
    size = bins * outputs
    for first in range(0, points, _BLOCK):
        own = words[first : first + _BLOCK]
        _fetch(own, 0, gradient)
        for word in own:
            hits[word] += 1
        for column in range(0, size, LANES):
            source = (column // outputs * points + first) * outputs + column % outputs
            for point in range(len(own)):
                at = own[point] * size + column
                store(gradient, at, load(gradient, at) + load(spread, source + point * outputs))


@lean_kernel
def _fetch(words: Array, start: int, table: Array) -> None:
    size = table.shape[1] * table.shape[2]
    for line in range(0, size, 64 // table.itemsize):
        for word in words:
            prefetch(table, (start + word) * size + line)
