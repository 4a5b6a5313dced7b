"""Fitting the head to the stored tokens, by AdamW on a few views at a time."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ilcseg.arrays import Array, Arrays
from ilcseg.methods.accurate.config import AccurateConfig
from ilcseg.methods.accurate.examples import Example
from ilcseg.methods.accurate.head import SPLIT, forward, layer_shapes
from ilcseg.methods.pixels.targets import target_table
from ilcseg.methods.protocol import Job

_BATCH, _WARM_UP = 2, 20
_RATE, _DECAY, _MOMENTUM, _MEMORY = 0.003, 0.2, 0.9, 0.999
# The share of the tokens' values that a view hides.
_DROPOUT = 0.2
# A further band has four inputs among a thousand, so they are made louder.
_BAND_GAIN = 4
# The views from which the inputs' means and spreads are taken.
_MOST_SEEN = 200


def residuals(probabilities: Array, counts: Array, marks: int | None) -> Array:
    """The loss's derivatives by the scores, from each cell's pixels of each label.

    A pixel's loss is minus the log of the probability of the classes that its label allows.
    """
    classes = counts.shape[2]
    allowed = (target_table(classes, marks)[:classes] >= 0).astype(np.float32)
    allowed[:, classes:] = 0
    # Never quite zero, or a class that is certainly wrong would be left so.
    flat = probabilities.reshape(-1, probabilities.shape[2]) + 1e-20
    shares = counts.reshape(-1, classes).astype(np.float32)
    pull = (shares @ np.ones_like(allowed)) - (shares / (flat @ allowed.T)) @ allowed
    return np.reshape(flat * pull, probabilities.shape)


def fit_head(job: Job[AccurateConfig], views: Sequence[Example], width: int) -> Arrays:
    """The head's layers. The first `width` inputs are the network's."""
    settings, classes = job.config.classifier, len(job.classes)
    rng = np.random.default_rng([job.config.seed, 1])
    mean, gains = _standardising(views, width)
    shapes = layer_shapes(len(mean), settings.hidden, classes)
    layers = {
        name: (rng.normal(size=shape) / np.sqrt(3 * shape[0])).astype(np.float32)
        for name, shape in shapes.items()
    }
    moments = {name: np.zeros((2, *shape), np.float32) for name, shape in shapes.items()}
    labelled = np.mean([view.labels.sum() for view in views], dtype=np.float32)

    def gradient(step: int, index: int) -> Arrays:
        view, own = views[index], gains.copy()
        chances = np.random.default_rng([job.config.seed, step, index]).random(width)
        own[:width] *= (chances >= _DROPOUT) / (1 - _DROPOUT)
        inputs = view.inputs.astype(np.float32)
        inputs *= view.ranges[1] * own
        inputs += (view.ranges[0] - mean) * own
        probabilities, backward = forward(layers, inputs, view.cells, classes)
        return backward(
            residuals(probabilities, view.labels, job.samples[view.image].marks) / labelled
        )

    steps = max(settings.min_steps, round(settings.epochs * len(views) / _BATCH))
    rounds = [rng.permutation(len(views)) for _ in range(0, steps * _BATCH, len(views))]
    batches = np.concatenate(rounds)[: steps * _BATCH].reshape(steps, _BATCH).tolist()
    for step, batch in enumerate(job.executor.progress(batches, "training", steps), 1):
        parts = job.executor.threads(partial(gradient, step), batch)
        rate = _RATE * min(step / _WARM_UP, 1 - (step - 1) / steps)
        for name, layer in layers.items():
            _adam(layer, np.sum([part[name] for part in parts], axis=0), moments[name], rate, step)

    first = layers["hidden"]
    first[:-1] *= gains[:, None]
    first[-1] -= mean @ first[:-1]
    return layers


def _standardising(views: Sequence[Example], width: int) -> tuple[Array, Array]:
    """Each input's mean, and the factor that gives it the spread that it should have."""
    seen = views[:: -(-len(views) // _MOST_SEEN)]
    values = np.vstack([row for view in seen for row in view.decoded()[::3, ::3].copy()])
    spread = values.std(axis=0)
    # A band that hardly varies here must not swamp the rest where it does.
    gains = 1 / np.maximum(spread, np.where(np.arange(len(spread)) < width, 0.01, 4))
    gains[width:].reshape(SPLIT**2, -1)[:, 3:] *= _BAND_GAIN
    return values.mean(axis=0), gains.astype(np.float32)


def _adam(layer: Array, gradient: Array, moments: Array, rate: float, step: int) -> None:
    mean, square = moments
    mean += (1 - _MOMENTUM) * (gradient - mean)
    square += (1 - _MEMORY) * (gradient * gradient - square)
    spread = np.sqrt(square / (1 - _MEMORY**step)) + 1e-8
    layer -= rate * (mean / (1 - _MOMENTUM**step) / spread + _DECAY * layer)
