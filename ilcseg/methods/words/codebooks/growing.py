"""Growing one extremely randomized tree from labelled descriptors (section 2.2)."""

import heapq

import numpy as np

from ilcseg.arrays import Array
from ilcseg.methods.words.codebooks.forest import FEATURE_LIMIT
from ilcseg.runtime.jit import kernel

# A large node judges its candidate splits on this many of its samples.
_JURY = 256


def grow_tree(
    descriptors: Array,
    labels: Array,
    members: Array,
    *,
    leaves: int,
    depth: int,
    min_score: float,
    tries: int,
    seed: int,
) -> tuple[Array, Array]:
    """A tree's thresholds and links, from the `members` of (dimensions, samples) descriptors.

    The fullest leaf is split next, until there are `leaves` or all are pure or at `depth`. A split
    is the first random one that scores above `min_score` (S_min), or else the best of `tries`
    (T_max). The score is Moosmann et al.'s: 2 · I(class; side) / (H(class) + H(side)).
    """
    thresholds = np.full(2 * leaves - 1, np.inf, np.float32)
    links = np.arange(len(thresholds), dtype=np.uint32) * np.uint32(FEATURE_LIMIT)
    counts = np.arange(_JURY + 1)
    n_log_n = counts * np.log(np.maximum(counts, 1))
    members = np.sort(members).astype(np.uint32)
    nodes = _grow(
        descriptors, labels, members, depth, min_score, tries, seed, n_log_n, thresholds, links
    )
    return thresholds[:nodes], links[:nodes]


@kernel
def _grow(
    descriptors: Array,
    labels: Array,
    members: Array,
    depth: int,
    min_score: float,
    tries: int,
    seed: int,
    n_log_n: Array,
    thresholds: Array,
    links: Array,
) -> int:
    np.random.seed(seed)  # numba keeps a generator for each thread
    spare = np.empty_like(members)
    classes = labels.max() + 1
    nodes = 1
    waiting = [(-len(members), 0, 0, 0)]
    while waiting and nodes < len(links):
        minus_count, node, first, level = heapq.heappop(waiting)
        inside = members[first : first - minus_count]
        if level == depth:
            continue
        feature, threshold = _choose(
            descriptors, labels, inside, classes, min_score, tries, n_log_n
        )
        if feature < 0:
            continue
        below = _partition(descriptors[feature], threshold, inside, spare)
        thresholds[node], links[node] = threshold, nodes * FEATURE_LIMIT + feature
        heapq.heappush(waiting, (-below, nodes, first, level + 1))
        heapq.heappush(waiting, (below - len(inside), nodes + 1, first + below, level + 1))
        nodes += 2
    return nodes


@kernel
def _choose(
    descriptors: Array,
    labels: Array,
    inside: Array,
    classes: int,
    min_score: float,
    tries: int,
    n_log_n: Array,
) -> tuple[int, float]:
    """A feature and a threshold with samples on both sides; the feature is −1 if there is none."""
    count = min(len(inside), _JURY)
    jury, verdicts = np.empty(count, np.uint32), np.empty(count, np.uint8)
    in_class, above = np.zeros(classes, np.uint32), np.zeros(classes, np.uint32)
    offset = np.random.random()
    for juror in range(count):
        jury[juror] = inside[int((juror + offset) * len(inside)) // count]
        verdicts[juror] = labels[jury[juror]]
        in_class[verdicts[juror]] += 1
    # Entropies are in nats, times the count.
    class_entropy = n_log_n[count]
    for label in range(classes):
        class_entropy -= n_log_n[in_class[label]]
    best, best_feature, best_threshold = -1.0, -1, 0.0
    for _ in range(tries if class_entropy > 0 else 0):
        feature = int(np.random.random() * len(descriptors))
        values = descriptors[feature]
        # Between two samples, rather than anywhere in the range, which makes lopsided trees.
        one = values[jury[int(np.random.random() * count)]]
        other = values[jury[int(np.random.random() * count)]]
        threshold = np.float32(one + (other - one) * np.random.random())
        for juror in range(count):
            above[verdicts[juror]] += values[jury[juror]] > threshold
        joint_entropy, all_above = n_log_n[count], 0
        for label in range(classes):
            joint_entropy -= n_log_n[above[label]] + n_log_n[in_class[label] - above[label]]
            all_above += above[label]
            above[label] = 0
        if 0 < all_above < count:
            side_entropy = n_log_n[count] - n_log_n[all_above] - n_log_n[count - all_above]
            score = 2 - 2 * joint_entropy / (class_entropy + side_entropy)
            if score > best:
                best, best_feature, best_threshold = score, feature, float(threshold)
            if score > min_score:
                break
    return best_feature, best_threshold


@kernel
def _partition(values: Array, threshold: float, inside: Array, spare: Array) -> int:
    """Put the members at or under the threshold first. Order is kept, for the cache's sake."""
    below, above = np.uint64(0), np.uint64(0)
    for member in inside:
        inside[below] = spare[above] = member
        is_above = np.uint64(values[member] > threshold)
        above += is_above
        below += np.uint64(1) - is_above
    for moved in range(above):
        inside[below + np.uint64(moved)] = spare[moved]
    return np.int64(below)  # type: ignore[return-value]
