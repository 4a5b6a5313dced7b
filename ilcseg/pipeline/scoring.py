"""Segments labelled images, and keeps their labels and the counts that the metrics come from."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from ilcseg.arrays import Array, Arrays
from ilcseg.datasets.dataset import Dataset, Pair
from ilcseg.evaluation.predictions import compress, labels_key
from ilcseg.evaluation.tally import Tally
from ilcseg.io.rasters import Raster
from ilcseg.io.rasters.scale import Scale
from ilcseg.methods.protocol import Job
from ilcseg.model import Model
from ilcseg.runtime.executor import Executor

#: Chooses the scale for images of one size and pixel size, as `Model.scale_for` does.
Scaling = Callable[[Model, Sequence[Raster]], Scale]

_IMAGES_FOR_SCALE = 3


def score(
    trials: Iterable[tuple[Model, Sequence[Pair]]],
    dataset: Dataset,
    scaling: Scaling,
    executor: Executor,
) -> Arrays:
    """Of each model on its pairs."""
    tally = Tally(len(dataset.legend.names))
    arrays: Arrays = {}
    for model, pairs in trials:
        items = list(zip(pairs, _scales(model, pairs, scaling), strict=True))
        # A cluster's workers need its readers, not its lists.
        shared = (model, replace(dataset, train=(), test=(), folds=(), final=()))
        memory = Job(model.config, dataset.samples(pairs), model.classes, executor).memory
        for labels, counts in executor.map(_score, items, shared, "segment", memory):
            arrays[labels_key(len(arrays))] = labels
            tally.merge(counts)
    return arrays | tally.arrays()


def _scales(model: Model, pairs: Sequence[Pair], scaling: Scaling) -> list[float | None]:
    rasters = (model.profile.open(pair.image) for pair in pairs)
    kinds = [(raster.shape, raster.pixel_size) for raster in rasters]
    alike: dict[object, list[Pair]] = {}
    for kind, pair in zip(kinds, pairs, strict=True):
        alike.setdefault(kind, []).append(pair)
    chosen = {
        kind: scaling(model, [model.profile.open(pair.image) for pair in some[:_IMAGES_FOR_SCALE]])
        for kind, some in alike.items()
    }
    return [chosen[kind].factor for kind in kinds]


def _score(shared: tuple[Model, Dataset], item: tuple[Pair, float | None]) -> tuple[Array, Tally]:
    (model, dataset), (pair, scale) = shared, item
    picture, valid = model.profile.picture(model.profile.open(pair.image), pair.window, pair.plane)
    result, tally = model.predict(picture, valid, scale), Tally(len(model.classes))
    tally.add(result, dataset.samples([pair])[0].labels(), pair.marks, valid)
    return compress(result.labels), tally
