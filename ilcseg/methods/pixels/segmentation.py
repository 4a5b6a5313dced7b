"""Probabilities on the finest grid, enlarged to pixels on demand."""

import numpy as np

from ilcseg.arrays import Array
from ilcseg.methods.pixels.enlarging import Enlarger
from ilcseg.methods.pixels.probabilities import class_gains, normalise
from ilcseg.methods.protocol import Segmentation
from ilcseg.runtime.jit import kernel


class GridSegmentation(Segmentation):
    gains: Array

    def __init__(self, evidence: Array, gains: Array, enlarger: Enlarger) -> None:
        """`evidence` (rows, columns, padded classes) is in proportion to the probabilities, and is
        overwritten. `gains` balance the classes."""
        self.gains, self._enlarger = gains, enlarger
        self._grid = normalise(evidence, class_gains(gains))
        self.labels = enlarger.argmax(self._grid, np.ones(len(gains)))

    def probability_rows(self, top: int, bottom: int) -> Array:
        top, bottom, _ = slice(top, bottom).indices(len(self.labels))  # The kernel checks nothing.
        out = np.zeros((*self.labels[top:bottom].shape, self._grid.shape[2]), np.float32)
        self._enlarger.add(self._grid, out, top)
        return np.ascontiguousarray(out[..., : len(self.gains)])

    def areas_within(self, where: Array | None) -> Array:
        """The shares of the labels that there would be without the gains."""
        labels = self._enlarger.argmax(self._grid, 1 / self.gains)
        return shares(labels, len(self.gains), where)


def shares(labels: Array, classes: int, where: Array | None) -> Array:
    counted = labels.reshape(-1) if where is None else labels[where]
    return _count(counted, classes) / max(len(counted), 1)


@kernel
def _count(labels: Array, classes: int) -> Array:
    # np.bincount would first copy the labels as 64-bit integers.
    counts = np.zeros(classes, np.int64)
    for label in labels:
        counts[label] += 1
    return counts
