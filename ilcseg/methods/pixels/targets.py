"""What a label says of each class."""

import numpy as np

from ilcseg.arrays import Array
from ilcseg.runtime.simd import padded


def target_table(classes: int, marks: int | None) -> Array:
    """What each label says of each class: +1 is, −1 is not, 0 nothing. The last row is VOID's.

    Where a mask `marks` one class only, its other pixels count as class 0, but are no negatives
    for the remaining classes, whose objects may well be there.
    """
    table = np.zeros((classes + 1, padded(classes)), np.int8)
    table[:classes, :classes] = 2 * np.eye(classes, dtype=np.int8) - 1
    if marks is not None:
        table[0, 1:] = 0
        table[0, marks] = -1
    return table
