"""Segments the held-out images, and keeps their labels and the counts that `evaluate` needs."""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ilcseg.arrays import Array, Arrays
from ilcseg.datasets.dataset import Dataset, Sample
from ilcseg.errors import InputError
from ilcseg.model import Model
from ilcseg.reports.predictions import compress, held_out, labels_key
from ilcseg.reports.tally import Tally
from ilcseg.stages.workspace import Workspace
from ilcseg.training.fit import fit
from ilcseg.training.protocol import Job


def segment(workspace: Workspace) -> Path:
    dataset = workspace.dataset
    if not held_out(dataset):
        raise InputError("data: there is no image to test on; give a test split in the config")
    start = time.perf_counter()
    tally = Tally(len(dataset.legend.names))
    arrays: Arrays = {}
    for model, samples in _trials(workspace):
        for labels, counts in workspace.executor.map(_score, samples, (model, dataset), "segment"):
            arrays[labels_key(len(arrays))] = labels
            tally.merge(counts)
    meta = {"model": model.predictor.summary(), "seconds": time.perf_counter() - start}
    return workspace.write("segment", arrays | tally.arrays(), meta)


def _trials(workspace: Workspace) -> Iterator[tuple[Model, tuple[Sample, ...]]]:
    """Models, each with images that it has not seen."""
    dataset = workspace.dataset
    if dataset.test:
        yield workspace.model(), dataset.test
    for fold in dataset.folds:
        rest = tuple(sample for sample in dataset.train if sample not in fold)
        without_fold = replace(dataset, train=rest, test=fold, folds=())
        yield fit(Job(workspace.config, without_fold, workspace.executor)), fold


def _score(shared: tuple[Model, Dataset], sample: Sample) -> tuple[Array, Tally]:
    model, dataset = shared
    rgb, truth = dataset.read(sample)
    segmentation = model.segment(rgb, copy=False)
    tally = Tally(len(model.classes))
    tally.add(segmentation, truth, sample.marks)
    return compress(segmentation.labels), tally
