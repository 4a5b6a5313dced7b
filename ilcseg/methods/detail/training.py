"""Fits the network to crops, a few thousand pixels a step."""

from functools import partial

import numpy as np

from ilcseg.arrays import Array, Arrays, under
from ilcseg.methods.detail import kernels
from ilcseg.methods.detail.canvas import Canvas
from ilcseg.methods.detail.config import Detail
from ilcseg.methods.detail.crops import Crops
from ilcseg.methods.detail.network import Pass, layer_shapes
from ilcseg.methods.detail.pieces import Coarse, cut_pieces
from ilcseg.methods.optimiser import Soap
from ilcseg.methods.protocol import Config, Job
from ilcseg.runtime.jit import lean_kernel

_RATE, _WARM_UP = 0.006, 20
# A step's work comes in this many parts, whatever the cores, so that the sums never differ.
_SHARDS = 2
# Each part's crops, and their side. Scribbles label so little that more, smaller crops pay.
_CROPS, _SCRIBBLE_CROPS = (2, 64, 64), (5, 32, 32)
# The share of a scribbled label that goes to the other classes, against learning it by heart.
_SCRIBBLE_DOUBT = 0.1


def train_detail(job: Job[Config], settings: Detail, coarse: Coarse) -> Arrays:
    """The arrays of a `Refiner`, under `detail/`."""
    classes, scribbled = len(job.classes), settings.context is not None
    pieces = cut_pieces(job, settings.flatten, None if scribbled else coarse)
    crops = Crops(pieces, classes, job.config.upright, settings.variety)
    rng = np.random.default_rng([job.config.seed, 2])
    layers = first_layers(layer_shapes(settings.widths, crops.levels.shape[1], classes), rng)
    optimisers = {name: Soap(layer) for name, layer in layers.items()}
    canvas = Canvas(*(_SCRIBBLE_CROPS if scribbled else _CROPS))
    seen = np.zeros((_SHARDS, classes))
    streams = rng.spawn(_SHARDS)

    def shard(number: int) -> Arrays:
        batch = crops.draw(canvas, streams[number])
        return gradients(layers, canvas, *batch, _SCRIBBLE_DOUBT * scribbled, seen[number])

    def move(parts: list[Arrays], rate: float, name: str) -> None:
        optimisers[name].step(np.sum([part[name] for part in parts], axis=0), rate)

    for step in job.executor.progress(range(settings.steps), "pixel step", settings.steps):
        parts = job.executor.threads(shard, range(_SHARDS))
        rate = _RATE * min(1, (step + 1) / _WARM_UP, 2 * (1 - step / settings.steps))
        job.executor.threads(partial(move, parts, rate), layers)
    counts = seen.sum(axis=0)
    frequencies = np.where(counts, counts / max(counts.sum(), 1), 1.0)
    return under("detail", {"levels": crops.levels, "frequencies": frequencies, **layers})


def first_layers(shapes: dict[str, tuple[int, int]], rng: np.random.Generator) -> Arrays:
    """He's start, but small where a layer adds to something that already serves."""
    layers = {}
    for name, (rows, outputs) in shapes.items():
        spread = 0.3 if name.endswith(("up", "scores")) else np.sqrt(2)
        layers[name] = (rng.normal(size=(rows, outputs)) * spread / rows**0.5).astype(np.float32)
        layers[name][-1] = 0
    return layers


def gradients(
    layers: Arrays,
    canvas: Canvas,
    pixels: Array,
    context: Array,
    labels: Array,
    doubt: float,
    seen: Array,
) -> Arrays:
    """The derivatives of the cross-entropy, summed over the pixels and divided by the cells."""
    found = {name: np.zeros(layer.shape, np.float32) for name, layer in layers.items()}
    scores, backward = Pass(layers, context, found).scores(canvas, pixels)
    kernels.softmax(scores, len(context), canvas.layout)
    _residuals(scores, labels, doubt, 1 / canvas.cells, seen)
    backward(scores)
    return found


@lean_kernel
def _residuals(probabilities: Array, labels: Array, doubt: float, unit: float, seen: Array) -> None:
    """Turn the probabilities into the loss's derivatives by the scores, and count the labels."""
    classes = len(seen)
    own, other = np.float32(1 - doubt + doubt / classes), np.float32(doubt / classes)
    for plane in range(len(probabilities)):
        values, count = probabilities[plane], 0
        weight = np.float32(unit * (plane < classes))
        for cell in range(len(labels)):
            wanted = own if labels[cell] == plane else other
            residual = (values[cell] - wanted) * weight if labels[cell] >= 0 else np.float32(0)
            values[cell] = residual if labels[cell] < classes else values[cell]
            count += labels[cell] == plane
        if plane < classes:
            seen[plane] += count
    for cell in range(len(labels)):
        if labels[cell] >= classes:  # Any class but one: the others share its probability.
            barred = labels[cell] - classes
            wrong = probabilities[barred, cell]
            factor = -unit * wrong / max(1 - wrong, 1e-6)
            for plane in range(len(probabilities)):
                probabilities[plane, cell] *= (
                    unit if plane == barred else factor * (plane < classes)
                )
            seen[0] += 1
