"""Ferns: trees that ask the same question across a level, so that a word is a row of answers.

No answer decides what is asked next. A whole row of grid points therefore takes each test in one
vector instruction, where a forest's descent goes a point at a time.
"""

from collections.abc import Sequence

import numpy as np

from ilcseg.arrays import Array, Arrays
from ilcseg.runtime.jit import kernel, lean_kernel

_MOST_TESTS = 16
_BLOCK = 256


class Ferns:
    """Each fern's tests. A word's bits say which features are above their thresholds."""

    dtype: type = np.uint16

    def __init__(self, arrays: Arrays, dimensions: int) -> None:
        self._features = np.ascontiguousarray(arrays["features"], np.uint32)
        self._thresholds = np.ascontiguousarray(arrays["thresholds"], np.float32)
        ferns, tests = self._features.shape
        if self._thresholds.shape != (ferns, tests) or not 0 < tests <= _MOST_TESTS:
            raise ValueError("the ferns' arrays have the wrong shapes")
        if self._features.max() >= dimensions:
            raise ValueError("a fern tests a feature that the descriptors lack")
        #: The number of words in each fern.
        self.words = np.full(ferns, 2**tests)

    @staticmethod
    def pack(ferns: Sequence[tuple[Array, Array]]) -> Arrays:
        features, thresholds = zip(*ferns, strict=True)
        return {"features": np.array(features), "thresholds": np.array(thresholds)}

    def quantize(self, descriptors: Array) -> Array:
        """From (dimensions, rows, columns) to each fern's words, (ferns, rows, columns) uint16."""
        out = np.empty((len(self.words), *descriptors.shape[1:]), np.uint16)
        _answer(
            descriptors.reshape(len(descriptors), -1),
            self._features,
            self._thresholds,
            out.reshape(len(out), -1),
        )
        return out


@lean_kernel
def _answer(descriptors: Array, features: Array, thresholds: Array, out: Array) -> None:
    for first in range(0, out.shape[1], _BLOCK):
        for fern in range(len(out)):
            words = out[fern, first : first + _BLOCK]
            words[:] = 0
            for test in range(features.shape[1]):
                values = descriptors[features[fern, test], first:]
                threshold = thresholds[fern, test]
                for point in range(len(words)):
                    words[point] = 2 * words[point] + (values[point] > threshold)


def grow_fern(
    descriptors: Array, labels: Array, tests: int, tries: int, seed: int
) -> tuple[Array, Array]:
    """A fern's features and thresholds. Each test is the best of `tries` random ones."""
    rng = np.random.default_rng(seed)
    features = rng.integers(len(descriptors), size=(tests, tries)).astype(np.uint32)
    drawn = descriptors[features, rng.integers(len(labels), size=(3, tests, tries))]
    thresholds = np.median(drawn, axis=0)  # Near the middle, a test splits most of its cells.
    counts = np.arange(len(labels) + 1)
    n_log_n = (counts * np.log(np.maximum(counts, 1))).astype(np.float32)
    best = np.arange(tests), _choose(descriptors, labels, features, thresholds, n_log_n)
    return features[best], thresholds[best]


@kernel
def _choose(
    descriptors: Array, labels: Array, features: Array, thresholds: Array, n_log_n: Array
) -> Array:
    """For each test in turn, the candidate that leaves the labels with the least entropy."""
    (tests, tries), classes = features.shape, labels.max() + 1
    chosen, cells = np.zeros(tests, np.int64), np.zeros(len(labels), np.uint32)
    for test in range(tests):
        counts, least = np.empty((2 << test, classes), np.uint32), np.float32(np.inf)
        for candidate in range(tries):
            values, threshold = descriptors[features[test, candidate]], thresholds[test, candidate]
            counts[:] = 0
            for sample in range(len(labels)):
                counts[cells[sample] + np.uint32(values[sample] > threshold), labels[sample]] += 1
            entropy = np.float32(0)
            for cell in range(len(counts)):
                inside = np.uint32(0)
                for label in range(classes):
                    inside += counts[cell, label]
                    entropy -= n_log_n[counts[cell, label]]
                entropy += n_log_n[inside]
            if entropy < least:
                least, chosen[test] = entropy, candidate
        best = chosen[test]
        values, threshold = descriptors[features[test, best]], thresholds[test, best]
        for sample in range(len(labels)):
            cells[sample] = 2 * (cells[sample] + (values[sample] > threshold))
    return chosen
