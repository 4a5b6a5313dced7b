"""The extremely randomized forest as a quantizer (section 2.2): each leaf is a word."""

from collections.abc import Sequence

import numpy as np

from ilcseg.arrays import Array, Arrays
from ilcseg.jit import kernel

#: A node's link is its first child's number within the tree, times this, plus its feature.
FEATURE_LIMIT = 256
_LOCK_STEP = 64


class Forest:
    """Trees as flat arrays.

    A descriptor goes to the second child where its feature is above the threshold. A leaf has an
    infinite threshold and is its own first child, so that a descent needs no test for its end.
    """

    dtype: type = np.uint16

    def __init__(self, arrays: Arrays, dimensions: int) -> None:
        thresholds, links = arrays["thresholds"], arrays["links"]
        self._roots = np.concatenate([[0], np.cumsum(arrays["nodes"], dtype=np.int64)])
        if arrays["nodes"].min() < 1 or not thresholds.shape == links.shape == (self._roots[-1],):
            raise ValueError("the forest's arrays differ in length")
        self._nodes = np.empty((len(links), 2), np.uint32)
        self._nodes[:, 0] = thresholds.astype(np.float32, copy=False).view(np.uint32)
        self._nodes[:, 1] = links
        self._words = np.zeros(len(links), np.uint16)
        self._depths = np.zeros(len(self._roots) - 1, np.int64)
        #: The number of words in each tree.
        self.words = np.zeros_like(self._depths)
        if not _survey(self._nodes, self._roots, dimensions, self._words, self._depths, self.words):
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
        out = np.empty((len(self.words), descriptors[0].size), self.dtype)
        flat = descriptors.reshape(len(descriptors), -1)
        _descend(self._nodes, self._roots, self._depths, self._words, flat, out)
        return out.reshape(-1, *descriptors.shape[1:])


@kernel
def _survey(
    nodes: Array, roots: Array, dimensions: int, words: Array, depths: Array, leaves: Array
) -> bool:
    """Number the leaves and measure the trees. False if a descent could leave the arrays."""
    thresholds = nodes.view(np.float32)
    levels = np.zeros(len(nodes), np.int32)
    for tree in range(len(depths)):
        root, end = roots[tree], roots[tree + 1]
        for node in range(root, end):
            child = root + nodes[node, 1] // FEATURE_LIMIT
            if nodes[node, 1] % FEATURE_LIMIT >= dimensions:
                return False
            if child == node and thresholds[node, 0] == np.inf:
                words[node] = leaves[tree]
                leaves[tree] += 1
                depths[tree] = max(depths[tree], levels[node])
            elif node < child < end - 1:
                levels[child] = levels[child + 1] = levels[node] + 1
            else:
                return False
    return True


@kernel
def _descend(
    nodes: Array, roots: Array, depths: Array, words: Array, descriptors: Array, out: Array
) -> None:
    # Many descents advance together, without a branch, so that their cache misses overlap.
    points = descriptors.shape[1]
    block = np.zeros((len(descriptors), _LOCK_STEP), np.float32)
    at = np.empty(_LOCK_STEP, np.uint32)
    for first in range(0, points, _LOCK_STEP):
        count = min(_LOCK_STEP, points - first)
        for feature in range(len(descriptors)):
            source = descriptors[feature, first:]
            for point in range(count):
                block[feature, point] = source[point]
        for tree in range(len(depths)):
            links = nodes[roots[tree] :]
            thresholds = links.view(np.float32)
            at[:] = 0
            for _ in range(depths[tree]):
                for point in range(_LOCK_STEP):
                    node = at[point]
                    link = links[node, 1]
                    value = block[np.uint8(link), point]
                    at[point] = (link >> np.uint32(8)) + np.uint32(value > thresholds[node, 0])
            leaves, found = words[roots[tree] :], out[tree, first:]
            for point in range(count):
                found[point] = leaves[at[point]]
