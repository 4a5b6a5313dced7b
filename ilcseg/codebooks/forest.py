"""The extremely randomized forest as a quantizer (section 2.2): each leaf is a word."""

from collections.abc import Sequence

import numpy as np

from ilcseg.arrays import Array, Arrays
from ilcseg.jit import kernel

#: A node's link is its first child's number within the tree, times this, plus its feature.
FEATURE_LIMIT = 256
_LOCK_STEP = 64
_RANK_SHIFT, _CHILD_SHIFT = np.uint64(8), np.uint64(40)


class Forest:
    """Trees as flat arrays of thresholds and links.

    A descriptor goes to the second child where its feature is above the threshold. A leaf is its
    own first child, so that a descent needs no test for its end.

    For descending, a node is one integer: child, complement of the threshold's rank, feature.
    Adding a value's rank carries into the child just when the value is above the threshold.
    """

    dtype: type = np.uint16

    def __init__(self, arrays: Arrays, dimensions: int) -> None:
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
        _descend(self._nodes, self._roots, self._depths, self._words, bits, out)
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
            nodes[node] = (child << 40) + (complement << 8) + feature
    return True


@kernel
def _descend(
    nodes: Array, roots: Array, depths: Array, words: Array, descriptors: Array, out: Array
) -> None:
    # Many descents advance together, without a branch, so that their cache misses overlap.
    points = descriptors.shape[1]
    ranks = np.zeros((len(descriptors), _LOCK_STEP), np.uint32)
    at = np.empty(_LOCK_STEP, np.uint64)
    for first in range(0, points, _LOCK_STEP):
        count = min(_LOCK_STEP, points - first)
        for feature in range(len(descriptors)):
            source = descriptors[feature, first:]
            for point in range(count):
                ranks[feature, point] = _rank(source[point])
        for tree in range(len(depths)):
            own, leaves, found = nodes[roots[tree] :], words[roots[tree] :], out[tree, first:]
            at[:] = own[0]
            for _ in range(depths[tree] - 1):
                for point in range(_LOCK_STEP):
                    at[point] = own[_child(at[point], ranks[np.uint8(at[point]), point])]
            for point in range(count):
                found[point] = leaves[_child(at[point], ranks[np.uint8(at[point]), point])]


@kernel
def _child(node: np.uint64, rank: np.uint32) -> np.uint64:
    return (node + (np.uint64(rank) << _RANK_SHIFT)) >> _CHILD_SHIFT
