"""The extremely randomized forest as a quantizer (section 2.2): each leaf is a word."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ilcseg.arrays import Array, Arrays
from ilcseg.runtime.jit import kernel, lean_kernel
from ilcseg.runtime.simd import aligned_zeros, prefetch, warm

#: A node's link is its first child's number within the tree, times this, plus its feature.
FEATURE_LIMIT = 256
_LOCK_STEP, _UNROLLED = 32, 8
_RANK_SHIFT, _CHILD_SHIFT = 13, 45
# Trees are descended in groups that fit the processor's own cache.
_CACHED_NODES = 80_000
# Reading this many nodes in order costs what one descent of a cold tree loses.
_WORTH_WARMING = 64


class Forest:
    """Trees as flat arrays of thresholds and links.

    A descriptor goes to the second child where its feature is above the threshold. A leaf is its
    own first child, so that a descent needs no test for its end.

    For descending, a node is one integer: child, complement of the threshold's rank, feature.
    Adding a value's rank carries into the child just when the value is above the threshold.
    """

    dtype: type = np.uint16

    def __init__(self, arrays: Arrays, dimensions: int) -> None:
        if dimensions > FEATURE_LIMIT:
            raise ValueError(f"a forest takes {FEATURE_LIMIT} features, not {dimensions}")
        thresholds = np.ascontiguousarray(arrays["thresholds"], np.float32)
        links, sizes = np.ascontiguousarray(arrays["links"], np.uint32), arrays["nodes"]
        self._roots = np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])
        fits = sizes.min() >= 1 and sizes.max() < 2**17
        if not (fits and thresholds.shape == links.shape == (self._roots[-1],)):
            raise ValueError("the forest's arrays differ in length")
        self._nodes, self._words = np.empty(len(links), np.uint64), np.zeros(len(links), np.uint16)
        #: The number of words in each tree.
        self.words, self._depths = np.zeros((2, len(sizes)), np.int64)
        outputs = self._nodes, self._words, self._depths, self.words
        if not _prepare(thresholds.view(np.int32), links, self._roots, dimensions, *outputs):
            raise ValueError("a node of the forest points outside it")
        together = max(1, _CACHED_NODES // int(sizes.max()))
        self._groups = [slice(first, first + together) for first in range(0, len(sizes), together)]

    @staticmethod
    def pack(trees: Sequence[tuple[Array, Array]]) -> Arrays:
        """The arrays of a forest, from each tree's thresholds and links."""
        thresholds, links = zip(*trees, strict=True)
        return {
            "thresholds": np.concatenate(thresholds),
            "links": np.concatenate(links),
            "nodes": np.array([len(tree) for tree in links]),
        }

    def quantize(self, descriptors: Array) -> Array:
        """From (dimensions, rows, columns) to each tree's words, (trees, rows, columns) uint16."""
        out = np.empty((len(self.words), descriptors[0].size), np.uint16)
        bits = descriptors.reshape(len(descriptors), -1).view(np.int32)
        room = aligned_zeros((len(bits) + 1, _LOCK_STEP), np.uint64)
        ranks, at = room[1:].reshape(-1), room[0]
        for trees in self._groups:
            roots = self._roots[trees.start : trees.stop + 1]
            if out[trees].size * _WORTH_WARMING > roots[-1] - roots[0]:
                warm(self._nodes[roots[0] : roots[-1]])
                warm(self._words[roots[0] : roots[-1]])
            _descend(
                self._nodes, roots, self._depths[trees], self._words, bits, ranks, at, out[trees]
            )
        return out.reshape(-1, *descriptors.shape[1:])


@kernel
def _rank(bits: int) -> np.uint32:
    """From a float's bits, an unsigned number that sorts as the float does."""
    return np.uint32(2**31 + (bits if bits >= 0 else -(bits & 0x7FFFFFFF)))


@kernel
def _prepare(
    thresholds: Array,
    links: Array,
    roots: Array,
    dimensions: int,
    nodes: Array,
    words: Array,
    depths: Array,
    leaves: Array,
) -> bool:
    """Pack the nodes, number the leaves and measure the trees. False if a link leads astray."""
    levels = np.zeros(len(nodes), np.int32)
    for tree in range(len(depths)):
        root, end = roots[tree], roots[tree + 1]
        for node in range(root, end):
            child, feature = links[node] // FEATURE_LIMIT, links[node] % FEATURE_LIMIT
            first, complement = root + child, 0
            if feature >= dimensions or not (first == node or node < first < end - 1):
                return False
            if first == node:
                words[node] = leaves[tree]
                leaves[tree] += 1
                depths[tree] = max(depths[tree], levels[node])
            else:
                levels[first] = levels[first + 1] = levels[node] + 1
                complement = 0xFFFFFFFF - int(_rank(thresholds[node]))
            nodes[node] = (
                (child << _CHILD_SHIFT) + (complement << _RANK_SHIFT) + feature * _LOCK_STEP
            )
    return True


@lean_kernel
def _descend(
    nodes: Array,
    roots: Array,
    depths: Array,
    words: Array,
    descriptors: Array,
    ranks: Array,
    at: Array,
    out: Array,
) -> None:
    # Many descents advance together, without a branch, so that their cache misses overlap.
    dimensions, points = descriptors.shape

    def child(point: Any) -> Any:
        rank = ranks[(at[point] & np.uint64(2**_RANK_SHIFT - 1)) + point]
        return (at[point] + rank) >> np.uint64(_CHILD_SHIFT)

    for first in range(0, points, _LOCK_STEP):
        count = min(_LOCK_STEP, points - first)
        for feature in range(dimensions):
            for ahead in (_LOCK_STEP + 15, _LOCK_STEP + 31):
                prefetch(descriptors, feature * points + first + ahead)
            for point in range(count):
                rank = np.uint64(_rank(descriptors[feature, np.uint64(first + point)]))
                ranks[np.uint64(feature * _LOCK_STEP + point)] = rank << np.uint64(_RANK_SHIFT)
        for tree in range(len(depths)):
            own, leaves, found = nodes[roots[tree] :], words[roots[tree] :], out[tree, first:]
            at[:] = own[0]
            for _ in range(depths[tree] - 1):
                for group in range(0, count, _UNROLLED):
                    for point in range(_UNROLLED):
                        at[np.uint64(group + point)] = own[child(np.uint64(group + point))]
            for point in range(count):
                found[point] = leaves[child(np.uint64(point))]
