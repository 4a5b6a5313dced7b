"""Times the steps of `ilc` and `fast`, on the calling thread."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from statistics import median
from typing import Any

import numpy as np

from ilcseg.arrays import Array, Result
from ilcseg.datasets.dataset import Dataset
from ilcseg.imaging.resizing import resize
from ilcseg.io.legend import Legend
from ilcseg.methods.words.features.picture import Picture
from ilcseg.methods.words.predictor import WordsPredictor
from ilcseg.model import Model


def timing_images(dataset: Dataset, size: tuple[int, int], count: int) -> list[Array]:
    """Different test images, from all over the split, scaled to (width, height)."""
    pairs = dataset.test[:: max(len(dataset.test) // count, 1)][:count]
    return [resize(sample.image(), size[::-1]) for sample in dataset.samples(pairs)]


def step_milliseconds(model: Model, images: Sequence[Array]) -> dict[str, float]:
    """The median time of each step of `model.segment`."""
    predictor = model.predictor
    assert isinstance(predictor, WordsPredictor)
    times = defaultdict(list)

    def timed(name: str, step: Callable[..., Result], *arguments: Any) -> Result:
        start = time.perf_counter()
        result = step(*arguments)
        times[name].append(1000 * (time.perf_counter() - start))
        return result

    def fuse(rgb: Array, small: Picture, probabilities: list[Array], guide: object) -> None:
        predictor.enlarge(rgb, small, predictor.fuse(probabilities, guide))

    model.segment(images[0])  # Loads the compiled code.
    for rgb in images:
        small = timed("resizing", predictor.reduce, rgb)
        words = timed("words", predictor.quantize, small)
        probabilities = timed("classification", predictor.classify, words)
        guide = timed("regions", predictor.guide, small)
        timed("fusion", fuse, rgb, small, probabilities, guide)
    return {name: median(values) for name, values in times.items()}


def with_more_classes(model: Model, count: int) -> Model:
    """For timing only: the object classes repeat until there are `count` classes in all."""
    sources = [0, *np.resize(np.arange(1, len(model.classes)), count - 1)]
    levels = [np.flatnonzero(model.arrays["owners"] == source) for source in sources]
    columns = np.concatenate(levels)
    arrays = model.arrays | {
        name: model.arrays[name][..., columns]
        for name in ("weights", "scales", "biases", "thresholds")
    }
    arrays["owners"] = np.repeat(np.arange(count), [len(own) for own in levels])
    arrays["frequencies"] = model.arrays["frequencies"][sources]
    names = tuple(model.classes[source] for source in sources)
    colours = tuple(model.legend.colours[source] for source in sources)
    return model.changed(legend=Legend(names, tuple(range(count)), colours), arrays=arrays)
