"""How many pixels of each class lie in each region, or in any other group of pixels."""

import numpy as np

from ilcseg.arrays import Array
from ilcseg.runtime.jit import kernel


@kernel
def cross_count(groups: Array, n_groups: int, truth: Array, n_classes: int) -> Array:
    """(groups, 1 + classes) pixel counts. The first column counts the unlabelled."""
    counts = np.zeros((n_groups, 1 + n_classes), np.int64)
    height, width = truth.shape
    for y in range(height):
        for x in range(width):
            counts[groups[y, x], truth[y, x] + 1] += 1
    return counts
