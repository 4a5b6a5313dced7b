"""Logistic regression of each class against the rest, on the windows of every size."""

from collections.abc import Iterable, Sequence

import numpy as np

from ilcseg.arrays import Array
from ilcseg.methods.ilc.cascade import sigmoid
from ilcseg.methods.ilc.targets import Targets
from ilcseg.runtime.jit import kernel
from ilcseg.runtime.simd import LANES, load, splat, store


def count_targets(targets: Iterable[Sequence[Array]]) -> tuple[Array, Array]:
    """Each output's positive and negative windows."""
    counts = np.sum([_count(size) for image in targets for size in image], axis=0, dtype=float)
    return counts[0], counts[1]


def prior_biases(positives: Array, negatives: Array, positive_weight: float) -> Array:
    """The best biases while all weights are zero."""
    odds = np.where(positives > 0, (positive_weight * positives + 1) / (negatives + 1), 1e-9)
    return np.log(odds).astype(np.float32)


class OneVsRestLoss:
    _BIAS_RATE = 0.1

    def __init__(self, targets: Targets, images: Array, positive_weight: float):
        self._targets, self._positive_weight = targets, float(positive_weight)
        positives, negatives = count_targets(targets[image] for image in images)
        self.outputs = len(positives)
        self.biases = prior_biases(positives, negatives, positive_weight)
        self._squares = np.full_like(self.biases, 1e-12)

    def gradients(self, image: int, scores: list[Array]) -> tuple[list[Array], Array]:
        by_bias = np.zeros_like(self.biases)
        for size, targets in zip(scores, self._targets[image], strict=True):
            _residuals(size, self.biases, targets, self._positive_weight, by_bias)
        return scores, by_bias

    def step(self, gradient: Array, remaining: float) -> None:
        self._squares += gradient * gradient
        self.biases -= self._BIAS_RATE * remaining * gradient / np.sqrt(self._squares)


@kernel
def _residuals(
    scores: Array, biases: Array, targets: Array, positive_weight: float, by_bias: Array
) -> None:
    """Turn the scores into the loss's derivatives, and add those up in `by_bias`."""
    outputs = len(biases)
    for lane in range(0, outputs, LANES):
        bias, sums = load(biases, lane), splat(0)
        for at in range(lane, scores.size, outputs):
            target, probability = load(targets, at), sigmoid(load(scores, at) + bias)
            residual = (target <= -1) * probability
            residual = residual + (splat(1) <= target) * (probability - 1) * positive_weight
            store(scores, at, residual)
            sums = sums + residual
        store(by_bias, lane, load(by_bias, lane) + sums)


@kernel
def _count(targets: Array) -> Array:
    outputs = targets.shape[2]
    counts = np.empty((2, outputs), np.float32)
    for lane in range(0, outputs, LANES):
        positives, negatives = splat(0), splat(0)
        for at in range(lane, targets.size, outputs):
            positives = positives + (splat(1) <= load(targets, at))
            negatives = negatives + (load(targets, at) <= -1)
        store(counts, lane, positives)
        store(counts, outputs + lane, negatives)
    return counts
