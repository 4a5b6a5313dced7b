"""A cascade of linear classifiers for each class (section 3.2). A linear model has one level.

A window that passes every level of a class has the sigmoid of its mean score over those levels as
its probability. A rejected window's is as good as zero.
"""

from typing import Any

import numpy as np

from ilcseg.arrays import Array, Arrays
from ilcseg.runtime.jit import kernel
from ilcseg.runtime.simd import LANES, exponential, load, padded, store

# Rejection takes this from the score. Rejected windows keep their order, and so a curve, but lose
# to any class that is not rejected.
_REJECTION = 40
_BLOCK = 64  # windows that stay in the nearest cache


class Cascades:
    """The levels of all classes are the outputs of one table of weights.

    `owners` gives each output's class, beginning with each class's first level. A window is
    rejected where `scale · sum + bias` is under the output's threshold.
    """

    def __init__(self, arrays: Arrays, classes: int) -> None:
        self.owners = arrays["owners"].astype(np.uint32)
        self._levels = np.array([arrays[n] for n in ("scales", "biases", "thresholds")], np.float32)
        if self._levels.shape != (3, len(self.owners)) or not np.isfinite(self._levels[:2]).all():
            raise ValueError("the levels' arrays differ in length, or are not finite")
        if set(self.owners) != set(range(classes)):
            raise ValueError("the levels do not belong to the model's classes")
        #: How many levels each class has.
        self.depths = np.bincount(self.owners)
        self._shares = (1 / self.depths).astype(np.float32)

    def probabilities(self, sums: Array) -> Array:
        """From (rows, columns, outputs) to (rows, columns, classes), both padded."""
        out = np.zeros((*sums.shape[:2], padded(len(self.depths))), np.float32)
        flat_sums, flat_out = sums.reshape(-1, sums.shape[2]), out.reshape(-1, out.shape[2])
        _decide(flat_sums, self.owners, self._levels, self._shares, flat_out)
        return out


@kernel
def _decide(sums: Array, owners: Array, levels: Array, shares: Array, out: Array) -> None:
    for first in range(0, len(sums), _BLOCK):
        last = min(first + _BLOCK, len(sums))
        block, scores = sums[first:last], out[first:last]
        penalties = np.zeros(scores.shape, np.float32)
        for output, owner in enumerate(owners):
            scale, bias, threshold = levels[0, output], levels[1, output], levels[2, output]
            share = shares[owner]
            for point in range(len(block)):
                score = block[point, output] * scale + bias
                scores[point, owner] += score * share
                penalty = np.float32(_REJECTION) * np.float32(score < threshold)
                penalties[point, owner] = max(penalties[point, owner], penalty)
        for at in range(0, scores.size, LANES):
            store(scores, at, sigmoid(load(scores, at) - load(penalties, at)))


@kernel
def sigmoid(scores: Any) -> Any:
    """Of lanes, inside a kernel."""
    return 1 / (1 + exponential(0 - scores))
