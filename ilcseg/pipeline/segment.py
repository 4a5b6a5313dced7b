"""The stage that segments the held-out images."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ilcseg.arrays import group
from ilcseg.datasets.dataset import Dataset, Pair
from ilcseg.errors import InputError
from ilcseg.evaluation.predictions import held_out
from ilcseg.io.rasters import Raster
from ilcseg.io.rasters.scale import Scale
from ilcseg.model import Model
from ilcseg.pipeline.fit import fit
from ilcseg.pipeline.ownership import check_free
from ilcseg.pipeline.scoring import score
from ilcseg.pipeline.workspace import Workspace


def segment(workspace: Workspace) -> Path:
    if not held_out(workspace.dataset):
        raise InputError("data: there is no image to test on; give a test split in the config")
    check_free([workspace.path("segment")])
    if workspace.is_taught:  # Teaching has scored the model that it chose.
        taught = workspace.read("teach")
        return workspace.write("segment", group(taught.arrays, "segment"), taught.meta["segment"])
    start, summary = time.perf_counter(), workspace.model().predictor.summary()
    arrays = score(_trials(workspace), workspace.dataset, _scale, workspace.executor)
    meta = {"model": summary, "seconds": time.perf_counter() - start}
    return workspace.write("segment", arrays, meta)


def _trials(workspace: Workspace) -> Iterator[tuple[Model, tuple[Pair, ...]]]:
    """Models, each with images that it has not seen."""
    config, dataset, executor = workspace.config, workspace.dataset, workspace.executor
    if dataset.test:
        yield fit(config, dataset, executor) if dataset.final else workspace.model(), dataset.test
    for fold in dataset.folds:
        yield fit(config, without(dataset, fold), executor), fold


def without(dataset: Dataset, fold: tuple[Pair, ...]) -> Dataset:
    """One split of the cross-validation."""
    rest = tuple(pair for pair in dataset.train if pair not in fold)
    return replace(dataset, train=rest, test=fold, folds=())


def _scale(model: Model, rasters: Sequence[Raster]) -> Scale:
    """As `segment` would choose. Where that would ask, test images go as training images do."""
    try:
        return model.scale_for(rasters)
    except InputError:
        return Scale()
