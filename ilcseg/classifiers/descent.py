"""The `integral` solver: stochastic gradient descent over all windows, with no histogram.

It minimises ½‖w‖² + cost · Σ loss by AdaGrad, a few images a step, with a step size that falls to
zero. A step touches only the words in its images. Each of a word's occurrences therefore carries
an equal part of that word's penalty, which adds up to the whole penalty over an epoch.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Protocol

import numpy as np

from ilcseg.arrays import Array, Parallel
from ilcseg.classifiers.integral import Windows
from ilcseg.config.dense import Classifier
from ilcseg.jit import kernel
from ilcseg.simd import LANES, aligned_zeros, load, root, store

#: One image's word maps, one for each size.
WordMaps = Sequence[Array]


class Loss(Protocol):
    """What follows the windows' scores. It keeps any parameters of its own, such as biases."""

    outputs: int

    def gradients(self, image: int, scores: list[Array]) -> tuple[list[Array], Array]:
        """The derivatives of one image's loss by each size's scores, and by its own parameters."""

    def step(self, gradient: Array, remaining: float) -> None:
        """Move its own parameters. `remaining` falls from 1 to 0 during training."""


@dataclass(frozen=True)
class Descent:
    settings: Classifier
    parallel: Parallel
    #: How many pieces of work `parallel` can use at once. The result doesn't depend on it.
    jobs: int
    progress: Callable[[list[Array]], Iterable[Array]] = iter

    def fit(
        self,
        windows: Sequence[Windows],
        words: Sequence[WordMaps],
        images: Array,
        loss: Loss,
        rng: np.random.Generator,
    ) -> Array:
        """Weights (words, bins, outputs), fitted to those of `words` that `images` numbers."""
        shape = (max(size.starts[-1] for size in windows), len(windows[0].bins), loss.outputs)
        weights, gradient, squares = (aligned_zeros(shape) for _ in range(3))
        hits, occurrences = np.zeros(len(weights), np.uint32), np.zeros(len(weights), np.float32)
        for image in images:
            for size, maps in zip(windows, words[image], strict=True):
                _count(maps.reshape(len(maps), -1), size.starts, occurrences)
        penalties = 1 / (np.float32(self.settings.cost) * np.maximum(occurrences, 1))
        trees = len(windows[0].starts) - 1
        floor = (self.settings.damping / trees) ** 2
        cuts = np.linspace(0, trees, min(self.jobs, trees) + 1).astype(int)
        groups = [slice(first, last) for first, last in pairwise(cuts)]

        def forward(image: int) -> tuple[list[Array], Array]:
            pairs = zip(windows, words[image], strict=True)
            scores = [size.scores(maps, weights) for size, maps in pairs]
            residuals, own = loss.gradients(image, scores)
            return [size.spread(r) for size, r in zip(windows, residuals, strict=True)], own

        def backward(
            batch: Array, spreads: Sequence[list[Array]], rate: float, group: slice
        ) -> None:
            # Trees share no words, so groups of them can be updated side by side.
            for index, size in enumerate(windows):
                for image, spread in zip(batch, spreads, strict=True):
                    size.scatter(words[image][index], spread[index], group, gradient, hits)
            for first, last in {(s.starts[group.start], s.starts[group.stop]) for s in windows}:
                _update(first, last, rate, floor, penalties, hits, gradient, squares, weights)

        batches = self._batches(images, rng)
        for step, batch in enumerate(self.progress(batches)):
            remaining = 1 - step / len(batches)
            spreads, own = zip(*self.parallel(forward, batch), strict=True)
            rate = self.settings.rate * min(1.0, 2 * remaining) / shape[1]
            self.parallel(partial(backward, batch, spreads, rate), groups)
            loss.step(np.sum(own, axis=0), remaining)
        return weights

    def _batches(self, images: Array, rng: np.random.Generator) -> list[Array]:
        fewest = -(-len(images) // self.settings.batch)
        steps = min(len(images), max(fewest, round(self.settings.min_steps / self.settings.epochs)))
        batches = [
            batch
            for _ in range(int(np.ceil(self.settings.epochs)))
            for batch in np.array_split(rng.permutation(images), steps)
        ]
        return batches[: max(1, round(self.settings.epochs * steps))]


@kernel
def _count(words: Array, starts: Array, occurrences: Array) -> None:
    for tree in range(len(words)):
        counts = occurrences[starts[tree] :]
        for word in words[tree]:
            counts[word] += 1


@kernel
def _update(
    first: int,
    last: int,
    rate: float,
    floor: float,
    penalties: Array,
    hits: Array,
    gradient: Array,
    squares: Array,
    weights: Array,
) -> None:
    """One AdaGrad step on the words that were hit. It clears their gradient and hits."""
    size = weights.shape[1] * weights.shape[2]
    for word in range(first, last):
        if hits[word]:
            penalty, hits[word] = hits[word] * penalties[word], 0
            for at in range(word * size, (word + 1) * size, LANES):
                weight = load(weights, at)
                slope = load(gradient, at) + weight * penalty
                history = load(squares, at) + slope * slope
                store(weights, at, weight - slope * rate / root(history + floor))
                store(squares, at, history)
                store(gradient, at, slope * 0)
