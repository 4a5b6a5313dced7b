"""Segments the held-out images, and keeps their labels and the counts that `evaluate` needs."""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ilcseg.arrays import Array, Arrays
from ilcseg.datasets.dataset import Dataset, Pair
from ilcseg.errors import InputError
from ilcseg.evaluation.predictions import compress, held_out, labels_key
from ilcseg.evaluation.tally import Tally
from ilcseg.model import Model
from ilcseg.pipeline.fit import fit
from ilcseg.pipeline.ownership import check_free
from ilcseg.pipeline.workspace import Workspace


def segment(workspace: Workspace) -> Path:
    dataset = workspace.dataset
    if not held_out(dataset):
        raise InputError("data: there is no image to test on; give a test split in the config")
    check_free([workspace.path("segment")])
    start = time.perf_counter()
    tally = Tally(len(dataset.legend.names))
    arrays: Arrays = {}
    for model, pairs in _trials(workspace):
        for labels, counts in workspace.executor.map(_score, pairs, (model, dataset), "segment"):
            arrays[labels_key(len(arrays))] = labels
            tally.merge(counts)
    meta = {"model": model.predictor.summary(), "seconds": time.perf_counter() - start}
    return workspace.write("segment", arrays | tally.arrays(), meta)


def _trials(workspace: Workspace) -> Iterator[tuple[Model, tuple[Pair, ...]]]:
    """Models, each with images that it has not seen."""
    dataset = workspace.dataset
    if dataset.test:
        yield workspace.model(), dataset.test
    for fold in dataset.folds:
        rest = tuple(pair for pair in dataset.train if pair not in fold)
        without_fold = replace(dataset, train=rest, test=fold, folds=())
        yield fit(workspace.config, without_fold, workspace.executor), fold


def _score(shared: tuple[Model, Dataset], pair: Pair) -> tuple[Array, Tally]:
    model, dataset = shared
    rgb, truth = dataset.read(pair)
    segmentation = model.segment(rgb, copy=False)
    tally = Tally(len(model.classes))
    tally.add(segmentation, truth, pair.marks)
    return compress(segmentation.labels), tally
