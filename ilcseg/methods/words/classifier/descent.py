"""The `integral` solver: stochastic gradient descent over all windows, with no histogram.

It minimises ½‖w‖² + cost · Σ loss by AdaGrad, a few images a step, with a step size that falls to
zero. A step touches only the words in its images. Each of a word's occurrences therefore carries
an equal part of that word's penalty, which adds up to the whole penalty over an epoch.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, groupby, pairwise, product
from typing import Protocol

import numpy as np

from ilcseg.arrays import Array, Parallel
from ilcseg.methods.words.classifier.integral import Windows, scatter
from ilcseg.methods.words.config import Classifier
from ilcseg.runtime.jit import kernel, lean_kernel
from ilcseg.runtime.simd import (
    LANES,
    aligned_empty,
    aligned_zeros,
    load,
    prefetch,
    root,
    splat,
    store,
)

_LOOK_AHEAD = 12

#: One image's word maps, one for each size.
WordMaps = Sequence[Array]


class Loss(Protocol):
    """What follows the windows' scores. It keeps any parameters of its own, such as biases."""

    outputs: int

    def gradients(self, image: int, scores: list[Array]) -> tuple[list[Array], Array]:
        """The derivatives of one image's loss by each size's scores, and by its own parameters."""

    def step(self, gradient: Array, remaining: float) -> None:
        """Move its own parameters. `remaining` falls from 1 to 0 during training."""


class _Batch:
    """The grid points of a step's images, end to end for each codebook."""

    def __init__(self, windows: Sequence[Windows], words: dict[int, WordMaps], outputs: int):
        self._windows = windows
        #: Each one's `starts`, words (trees, points) and spread residuals (bins, points, outputs).
        self.codebooks: list[tuple[Array, Array, Array]] = []
        self._places: dict[tuple[int, int], Array] = {}
        for _, sharing in groupby(range(len(windows)), lambda size: windows[size].starts[0]):
            keys = list(product(sharing, words))
            maps = [words[image][size].reshape(len(words[image][size]), -1) for size, image in keys]
            edges = list(accumulate((part.shape[1] for part in maps), initial=0))
            size = windows[keys[0][0]]
            spread = aligned_empty((len(size.bins), edges[-1], outputs))
            self.codebooks.append((size.starts, np.concatenate(maps, axis=1), spread))
            for key, (first, last) in zip(keys, pairwise(edges), strict=True):
                self._places[key] = spread[:, first:last]

    def add(self, image: int, residuals: list[Array]) -> None:
        for size, values in enumerate(residuals):
            self._windows[size].spread(values, self._places[size, image])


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
        weights, squares = aligned_zeros(shape), aligned_zeros(shape)
        occurrences = np.zeros(len(weights), np.float32)
        for image in images:
            for size, maps in zip(windows, words[image], strict=True):
                _count(maps.reshape(len(maps), -1), size.starts, occurrences)
        penalties = 1 / (np.float32(self.settings.cost) * np.maximum(occurrences, 1))
        trees = len(windows[0].starts) - 1
        floor = (self.settings.damping / trees) ** 2
        # Trees share no words, so groups of them can learn side by side.
        cuts = np.linspace(0, trees, min(self.jobs, trees) + 1).astype(int).tolist()
        most = max(np.diff(size.starts).max() for size in windows)
        groups = [(*cut, aligned_zeros((most, *shape[1:]))) for cut in pairwise(cuts)]

        def forward(batch: _Batch, image: int) -> Array:
            pairs = zip(windows, words[image], strict=True)
            scores = [size.scores(maps, weights) for size, maps in pairs]
            residuals, own = loss.gradients(image, scores)
            batch.add(image, residuals)
            return own

        def backward(batch: _Batch, rate: float, group: tuple[int, int, Array]) -> None:
            for points in batch.codebooks:
                _learn(*points, *group, rate, floor, penalties, squares, weights)

        batches = self._batches(images, rng)
        for step, chosen in enumerate(self.progress(batches)):
            remaining = 1 - step / len(batches)
            batch = _Batch(windows, {image: words[image] for image in chosen}, loss.outputs)
            own = self.parallel(partial(forward, batch), chosen)
            rate = self.settings.rate * min(1.0, 2 * remaining) / shape[1]
            self.parallel(partial(backward, batch, rate), groups)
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


@lean_kernel
def _count(words: Array, starts: Array, occurrences: Array) -> None:
    for tree in range(len(words)):
        counts = occurrences[starts[tree] :]
        for word in words[tree]:
            counts[word] += 1


@kernel
def _learn(
    starts: Array,
    words: Array,
    spread: Array,
    first_tree: int,
    last_tree: int,
    gradient: Array,
    rate: float,
    floor: float,
    penalties: Array,
    squares: Array,
    weights: Array,
) -> None:
    """One AdaGrad step on the words that occur. `gradient` holds one tree's at a time, which keeps
    it in the cache, and is left zero."""
    size, share = weights.shape[1] * weights.shape[2], np.float32(1 / len(words))
    hits = np.zeros(len(gradient), np.uint32)
    seen = np.zeros(len(gradient) + _LOOK_AHEAD, np.uint32)
    for tree in range(first_tree, last_tree):
        scatter(words[tree], spread, gradient, hits)
        start, count = starts[tree], np.uint64(0)
        for word in range(starts[tree + 1] - start):  # listed first, as a branch would mispredict
            seen[count] = word
            count += np.uint64(hits[word] > 0)
        for turn in range(count):
            word, later = seen[turn], (start + seen[turn + np.uint64(_LOOK_AHEAD)]) * size
            penalty = np.float32(hits[word]) * penalties[np.uint64(start + word)]
            hits[word] = 0
            for lane in range(0, size, LANES):
                prefetch(weights, later + lane)
                prefetch(squares, later + lane)
                at = (start + word) * size + lane
                weight = load(weights, at)
                slope = load(gradient, word * size + lane) * share + weight * penalty
                history = load(squares, at) + slope * slope
                store(weights, at, weight - slope * rate / root(history + floor))
                store(squares, at, history)
                store(gradient, word * size + lane, splat(0))
