"""The loss of the joint head: one softmax over the classes, on the finest grid."""

from collections.abc import Sequence

import numpy as np

from ilcseg.arrays import Array, Arrays
from ilcseg.methods.fast.edge_filter import EdgeFilter
from ilcseg.methods.fast.head import JointHead
from ilcseg.methods.optimiser import Soap
from ilcseg.methods.pixels.probabilities import class_gains, softmax
from ilcseg.methods.pixels.targets import target_table
from ilcseg.runtime.jit import kernel
from ilcseg.runtime.simd import LANES, load, splat, store, total

# For the head's layers.
_RATE = 0.007


class SoftmaxLoss:
    """Minus the log of the probability of the classes that a cell's label allows.

    That is one class for an ordinary label, all of them for VOID, and all but one for the unmarked
    pixels of a mask that marks one class.
    """

    def __init__(
        self,
        head: JointHead,
        classes: int,
        labels: Sequence[Array],
        marks: Sequence[int | None],
        cells: Sequence[Array],
        sizes_seen: Array,
        rng: np.random.Generator,
    ) -> None:
        """Each image has its labels and colours on the finest grid, and a number of sizes, from the
        finest, that training sees of it."""
        self._classes, self._sizes_seen = classes, sizes_seen
        self._head, self._labels, self._marks, self._cells = head, labels, marks, cells
        self._real = class_gains(np.ones(classes))
        self._allowed = {m: (target_table(classes, m) >= 0) * self._real for m in set(marks)}
        self.outputs = head.channels
        self.layers: Arrays = {}
        for name, (inputs, outputs) in head.layers.items():
            layer = self.layers[name] = np.zeros((inputs + 1, outputs), np.float32)
            layer[:-1] = rng.normal(size=(inputs, outputs)) / np.sqrt(2 * inputs)
        self._optimisers = [Soap(layer) for layer in self.layers.values()]
        self._cuts = np.cumsum([layer.size for layer in self.layers.values()])[:-1]
        # The words' weights start at zero, where a rectifier would pass them no gradient.
        self.layers["context"] *= 0.1
        self.layers["context"][-1] = self.layers["hidden"][-1] = 0.1

    def gradients(self, image: int, scores: list[Array]) -> tuple[list[Array], Array]:
        unseen = slice(self._sizes_seen[image], None)
        for size in scores[unseen]:
            size.fill(0)
        out, backward = self._head.forward(scores, EdgeFilter(self._cells[image]), self.layers)
        allowed = self._allowed[self._marks[image]]
        _residuals(softmax(out, self._real), self._labels[image].reshape(-1), allowed)
        by_scores, by_layers = backward(out)
        for size in by_scores[unseen]:
            size.fill(0)
        return by_scores, np.concatenate([by_layers[name].ravel() for name in self.layers])

    def step(self, gradient: Array, remaining: float) -> None:
        parts = np.split(gradient, self._cuts)
        for optimiser, layer, part in zip(
            self._optimisers, self.layers.values(), parts, strict=True
        ):
            optimiser.step(part.reshape(layer.shape), _RATE * min(1, 2 * remaining))
        # The loss is blind to what all classes share, so nothing else would stop that drifting.
        for name in ("direct", "smoothed"):
            used = self.layers[name][:, : self._classes]
            used -= used.mean(axis=1, keepdims=True)


@kernel
def _residuals(probabilities: Array, labels: Array, allowed: Array) -> None:
    """Turn the probabilities into the loss's derivatives by the scores."""
    channels = allowed.shape[1]
    for cell, label in enumerate(labels):
        first, row = cell * channels, (label if label >= 0 else len(allowed) - 1) * channels
        sums = splat(0)
        for lane in range(0, channels, LANES):
            # Never quite zero, or a class that is certainly wrong would be left so.
            sums = sums + (load(probabilities, first + lane) + 1e-20) * load(allowed, row + lane)
        share = np.float32(1) / total(sums)
        for lane in range(0, channels, LANES):
            probability = load(probabilities, first + lane)
            wanted = (probability + 1e-20) * load(allowed, row + lane) * share
            store(probabilities, first + lane, (probability - wanted) * (label >= 0))
