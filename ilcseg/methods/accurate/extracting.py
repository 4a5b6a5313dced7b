"""The network's tokens for the training pictures and for varied copies, with their labels."""

from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter

import numpy as np

from ilcseg.arrays import VOID, Array, Arrays, under
from ilcseg.errors import InputError
from ilcseg.imaging.grid import grid_shape
from ilcseg.imaging.resizing import resize, resize_labels, working_shape
from ilcseg.methods.accurate import weights
from ilcseg.methods.accurate.config import AccurateConfig
from ilcseg.methods.accurate.examples import DIGEST_BYTES, digest
from ilcseg.methods.accurate.head import CELL, SPLIT, describe
from ilcseg.methods.accurate.network import PATCH, Network
from ilcseg.methods.accurate.tiles import network_tiles
from ilcseg.methods.protocol import Job, Made
from ilcseg.methods.words.training.ragged import allocate, unpack
from ilcseg.methods.words.training.views import TRANSPOSE, View
from ilcseg.samples import Sample

_MOST_COPIES = 15
# The spread of the copies' scales, as a logarithm.
_SCALE = 0.25
# Views in a task, so that a few large pictures still keep all cores busy.
_TASK = 8


def extract(job: Job[AccurateConfig], made: Made) -> Arrays:
    config, features = job.config, job.config.features
    arrays = weights.quantize(weights.pretrained(), max(features.layers))
    network = Network(arrays, features.layers)
    shared = config, job.samples, len(job.classes)
    found = job.executor.map(
        _labelled_tiles, range(len(job.samples)), shared, "reading masks", job.memory
    )
    labelled = [pair for pairs in found for pair in pairs]
    if not labelled:
        raise InputError(
            "no labelled pixel is left at the working size; label more, or raise "
            "features.working_size"
        )
    counts = np.array([counts for _, counts in labelled])
    views = _choose([view for view, _ in labelled], counts, config)

    inputs = network.width + SPLIT**2 * job.samples[0].image().shape[2]
    shapes = [(v.columns, v.rows) if v.turn & TRANSPOSE else (v.rows, v.columns) for v in views]
    # Filled as the parts come, since holding them all would double the memory.
    packs = {
        "inputs": allocate([(*grid_shape(shape, PATCH), inputs) for shape in shapes], np.uint8),
        "digest": allocate([(DIGEST_BYTES,)] * len(views), np.uint8),
        "ranges": allocate([(2, inputs)] * len(views), np.float32),
        "cells": allocate([(*grid_shape(shape, CELL), 3) for shape in shapes], np.uint8),
        "labels": allocate([(*grid_shape(s, CELL), len(job.classes)) for s in shapes], np.uint8),
    }
    rooms = zip(*(unpack(pack, len(views))[0] for pack in packs.values()), strict=True)
    by_image = [list(own) for _, own in groupby(views, attrgetter("image"))]
    tasks = [own[first : first + _TASK] for own in by_image for first in range(0, len(own), _TASK)]
    for described in job.executor.map(
        _describe, tasks, (network, *shared), "describing", job.memory
    ):
        for parts in described:
            for room, part in zip(next(rooms), parts, strict=True):
                room[...] = part

    totals = counts.sum(axis=0)
    return {
        "views": np.array(views),
        "frequencies": np.where(totals, totals / totals.sum(), 1.0),
        **under("network", arrays),
        **{f"{name}/{key}": array for name, pack in packs.items() for key, array in pack.items()},
    }


def _working_labels(sample: Sample, config: AccurateConfig) -> Array:
    labels = sample.labels()
    return resize_labels(labels, working_shape(labels.shape, config.working_size))


def _labelled_tiles(
    shared: tuple[AccurateConfig, Sequence[Sample], int], image: int
) -> list[tuple[View, Array]]:
    """An image's tiles that have labels, with the pixels of each class."""
    config, samples, classes = shared
    labels, found = _working_labels(samples[image], config), []
    for rows, columns in network_tiles(labels.shape):
        own = labels[rows, columns]
        if (counts := np.bincount(own[own != VOID], minlength=classes)).any():
            box = rows.start, rows.stop, columns.start, columns.stop
            found.append((View(image, *box, len(own), own.shape[1], 0, 0), counts))
    return found


def _choose(tiles: list[View], counts: Array, config: AccurateConfig) -> list[View]:
    """The tiles that fit the budget, and copies for what is left of `augment`, by image."""
    features, rng = config.features, np.random.default_rng([config.seed, 0])
    # Each class has as much say, so tiles with a rare one come early.
    worth = (counts / np.maximum(counts.sum(axis=0), 1)).sum(axis=1)
    order = np.argsort(rng.exponential(size=len(tiles)) / worth)
    views: list[View] = []
    megapixels = 0.0
    for copy in range(_MOST_COPIES + 1):
        budget = min(features.augment, features.budget) if copy else features.budget
        for tile in order.tolist():
            if megapixels < budget:
                views.append(_varied(tiles[tile], copy, config.upright, rng))
                megapixels += views[-1].rows * views[-1].columns / 1e6
    return sorted(views, key=attrgetter("image"))


def _varied(tile: View, copy: int, upright: bool, rng: np.random.Generator) -> View:
    if not copy:
        return tile
    scales = np.exp(_SCALE * (rng.uniform(-1, 1) + rng.uniform(-1, 1, 2) / 3))
    rows, columns = np.ceil(scales * (tile.rows, tile.columns)).astype(int).tolist()
    # Three apart, the first few copies already have turns of every kind.
    turn = copy % 2 if upright else 3 * copy % 8
    return tile._replace(rows=rows, columns=columns, turn=turn, tint=int(rng.integers(1, 2**31)))


def _describe(
    shared: tuple[Network, AccurateConfig, Sequence[Sample], int], views: list[View]
) -> list[tuple[Array, ...]]:
    """For views of one image: the arrays of their `Example`s."""
    network, config, samples, classes = shared
    labels = _working_labels(samples[views[0].image], config)
    pixels = resize(samples[views[0].image].image(), labels.shape)
    described: list[tuple[Array, ...]] = []
    for view in views:
        seen = view.of_image(pixels).pixels
        inputs, cells = describe(network, seen)
        least = inputs.min(axis=(0, 1))
        step = np.maximum(inputs.max(axis=(0, 1)) - least, 1e-6) / 255
        coded = np.rint((inputs - least) / step).astype(np.uint8)
        counts = _cell_counts(view.of_labels(labels), classes)
        described.append((coded, digest(seen), np.array([least, step]), cells, counts))
    return described


def _cell_counts(labels: Array, classes: int) -> Array:
    """(rows, columns, classes): counts of pixels, so that no thin stroke is lost."""
    rows, columns = grid_shape(labels.shape, CELL)
    ys, xs = np.nonzero(labels != VOID)
    places = (ys // CELL * columns + xs // CELL) * classes + labels[ys, xs]
    counts = np.bincount(places, minlength=rows * columns * classes)
    return counts.astype(np.uint8).reshape(rows, columns, classes)
