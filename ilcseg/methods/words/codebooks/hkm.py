"""Hierarchical k-means (section 2.2): only the leaves are words, and none is weighted."""

import numpy as np

from ilcseg.arrays import Array, Arrays, Parallel
from ilcseg.runtime.jit import inline_kernel, kernel
from ilcseg.runtime.simd import LANES, load, padded, prefetch, splat, total

_ITERATIONS = 10
# A large node places its centres by this many of its samples.
_FITTED = 4000
_LOOK_AHEAD = 4


class KMeansTree:
    """`centres` is (nodes, branching, dimensions). `children` (nodes, branching) holds the node
    under each centre, or 0 where the centre is a word."""

    dtype: type = np.uint32

    def __init__(self, arrays: Arrays, dimensions: int) -> None:
        centres, children = arrays["centres"], arrays["children"].astype(np.int32)
        if centres.shape != (*children.shape, padded(dimensions)) or not children.size:
            raise ValueError("the k-means tree's arrays differ in shape")
        is_word = children == 0
        downward = (children > np.arange(len(children))[:, None]) & (children < len(children))
        if not (is_word | downward).all():
            raise ValueError("a node of the k-means tree points outside it")
        self._centres = np.ascontiguousarray(centres, np.float32)
        children[is_word] = ~np.arange(is_word.sum())
        self._children = children
        #: The number of words in its one tree.
        self.words = np.array([is_word.sum()])

    def quantize(self, descriptors: Array) -> Array:
        """From (dimensions, rows, columns) to words, (1, rows, columns) uint32."""
        words: Array = np.empty((1, *descriptors.shape[1:]), self.dtype)
        _descend(self._centres, self._children, _by_point(descriptors), words.reshape(-1))
        return words


def grow_kmeans_tree(
    descriptors: Array, *, words: int, branching: int, seed: int, parallel: Parallel
) -> Arrays:
    """Split the fullest clusters of (dimensions, samples) descriptors until there are `words`."""
    points = _by_point(descriptors)
    centres: list[Array] = []
    nodes = max(1, (words - 1) // (branching - 1))
    children = np.zeros(nodes * branching, np.int32)
    # Each cluster's members, by its place in `children`.
    clusters = {-1: np.arange(len(points))}

    def split(cluster: int) -> tuple[Array, list[Array]]:
        members = clusters[cluster]
        found, nearest = _kmeans(points, members, branching, seed + cluster + 1)
        return found, [members[nearest == branch] for branch in range(branching)]

    while clusters and len(centres) < nodes:
        fullest = sorted(clusters, key=lambda cluster: -len(clusters[cluster]))
        half = len(clusters[fullest[0]]) / 2
        chosen = [c for c in fullest[: nodes - len(centres)] if len(clusters[c]) >= half]
        for cluster, (found, parts) in zip(chosen, parallel(split, chosen), strict=True):
            size = len(clusters.pop(cluster))
            if cluster >= 0:
                children[cluster] = len(centres)
            for branch, part in enumerate(parts):
                if branching <= len(part) < size:
                    clusters[len(centres) * branching + branch] = part
            centres.append(found)
    return {
        "centres": np.stack(centres),
        "children": children.reshape(nodes, branching)[: len(centres)],
    }


def _by_point(descriptors: Array) -> Array:
    points = np.zeros((descriptors[0].size, padded(len(descriptors))), np.float32)
    points[:, : len(descriptors)] = descriptors.reshape(len(descriptors), -1).T
    return points


@inline_kernel
def _nearest(centres: Array, node: int, points: Array, point: int) -> int:
    _, branching, dimensions = centres.shape
    best, least = 0, np.float32(np.inf)
    for branch in range(branching):
        squares, centre = splat(0), (node * branching + branch) * dimensions
        for lane in range(0, dimensions, LANES):
            difference = load(centres, centre + lane) - load(points, point * dimensions + lane)
            squares = squares + difference * difference
        distance = total(squares)
        best = branch if distance < least else best
        least = min(distance, least)
    return best


@kernel
def _kmeans(points: Array, members: Array, branching: int, seed: int) -> tuple[Array, Array]:
    """Lloyd's algorithm from random members. Gives the centres, and each member's nearest."""
    np.random.seed(seed)
    fitted = members[np.random.permutation(len(members))[:_FITTED]]
    dimensions = points.shape[1]
    centres = np.empty((1, branching, dimensions), np.float32)
    for branch in range(branching):
        for feature in range(dimensions):
            centres[0, branch, feature] = points[fitted[branch % len(fitted)], feature]
    for _ in range(_ITERATIONS):
        sums, counts = np.zeros((branching, dimensions)), np.zeros(branching)
        for point in fitted:
            branch = _nearest(centres, 0, points, point)
            counts[branch] += 1
            for feature in range(dimensions):
                sums[branch, feature] += points[point, feature]
        for branch in range(branching):
            for feature in range(dimensions if counts[branch] else 0):
                centres[0, branch, feature] = sums[branch, feature] / counts[branch]
    nearest = np.empty(len(members), np.uint8)
    for member in range(len(members)):
        nearest[member] = _nearest(centres, 0, points, members[member])
    return centres[0], nearest


@kernel
def _descend(centres: Array, children: Array, points: Array, words: Array) -> None:
    # All points go down a level together, so that the next ones' centres can be fetched early.
    node_size = centres.shape[1] * centres.shape[2]
    at = np.zeros(len(points) + _LOOK_AHEAD, np.int32)
    remaining = len(points)
    while remaining:
        for point in range(len(points)):
            if at[point + _LOOK_AHEAD] > 0:
                for line in range(0, node_size, 16):
                    prefetch(centres, at[point + _LOOK_AHEAD] * node_size + line)
            node = at[point]
            if node >= 0:
                at[point] = children[node, _nearest(centres, node, points, point)]
                if at[point] < 0:
                    words[point] = ~at[point]
                    remaining -= 1
