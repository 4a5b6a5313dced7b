"""The parts of the training pictures that the network learns from, held in memory."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ilcseg.arrays import VOID, Array
from ilcseg.imaging.resizing import resize, resize_labels, working_shape
from ilcseg.methods.detail.canvas import Canvas
from ilcseg.methods.detail.inputs import LIGHT_CELL, Grid, add_enlarged, copy_pixels, local_means
from ilcseg.methods.protocol import Config, Job

#: The coarse scores for a sample, from its number and its picture at the working size.
Coarse = Callable[[int, Array], Grid]

#: A piece keeps grey levels in steps of one over this.
FINENESS = 16
# The most values that all pieces hold, at two bytes each.
_VALUES = 150_000_000
_LARGEST_SIDE, _LEAST_SIDE = 1024, 128
# The pixels of each class in a piece that crops can be centred on.
_ANCHORS = 500


class Piece(NamedTuple):
    #: (channels, rows, columns) int16, without the local mean.
    planes: Array
    #: The classes, VOID, or for "any class but k" the number of classes plus k.
    labels: Array
    #: The whole picture's coarse scores, and where the piece lies in that picture.
    scores: Grid | None
    corner: tuple[int, int]
    #: For each label that occurs: its number of pixels, and the flat indices of some.
    anchors: dict[int, tuple[int, Array]]


def cut_pieces(job: Job[Config], flatten: float, coarse: Coarse | None) -> list[Piece]:
    """Whole pictures while they fit the memory, and otherwise boxes around their labels."""
    channels = job.samples[0].image().shape[2]
    pixels = _VALUES // (channels + 1)
    numbers = range(0, len(job.samples), -(-len(job.samples) * _LEAST_SIDE**2 // pixels))

    def cut(number: int) -> list[Piece]:
        sample, rng = job.samples[number], np.random.default_rng([job.config.seed, number, 2])
        picture = sample.image()
        shape = working_shape(picture.shape, job.config.working_size)
        picture, labels = resize(picture, shape), resize_labels(sample.labels(), shape)
        if sample.marks is not None:
            labels = np.where(labels == 0, np.int16(len(job.classes) + sample.marks), labels)
        light = local_means(picture) * np.float32(-flatten * FINENESS)
        scores = coarse(number, picture) if coarse else None
        pieces = []
        for rows, columns in _boxes(labels, pixels // len(numbers), rng):
            own, corner = labels[rows, columns].copy(), (rows.start, columns.start)
            planes = _flattened(picture, light, corner, own.shape)
            pieces.append(Piece(planes, own, scores, corner, _anchors(own, rng)))
        return pieces

    return [piece for own in job.executor.threads(cut, numbers, job.memory) for piece in own]


def _boxes(labels: Array, pixels: int, rng: np.random.Generator) -> list[tuple[slice, slice]]:
    """Squares of a lattice that hold labels: for each class in turn, one that has it."""
    side = int(np.clip(np.sqrt(pixels), _LEAST_SIDE, _LARGEST_SIDE))
    edges = [np.linspace(0, n, -(-n // side) + 1).astype(int).tolist() for n in labels.shape]
    rows, columns = ([*map(slice, each, each[1:])] for each in edges)
    boxes = [(down, across) for down in rows for across in columns]
    holders: dict[int, list[int]] = {}
    for box in rng.permutation(len(boxes)).tolist():
        for label in _present(labels[boxes[box]]):
            holders.setdefault(label, []).append(box)
    turns = [(turn, len(own), box) for own in holders.values() for turn, box in enumerate(own)]
    chosen = list(dict.fromkeys(box for *_, box in sorted(turns)))
    return [boxes[box] for box in chosen[: max(1, len(boxes) * pixels // labels.size)]]


def _present(labels: Array) -> list[int]:
    return np.flatnonzero(np.bincount(labels.ravel() - VOID)[1:]).tolist()


def _flattened(
    picture: Array, light: Array, corner: tuple[int, int], shape: tuple[int, ...]
) -> Array:
    canvas = Canvas(1, shape[0], shape[1])
    planes, factors = canvas.planes(len(light)), np.full(len(light), FINENESS, np.float32)
    copy_pixels(picture, *corner, factors, canvas.layout, planes)
    add_enlarged(
        light, float(LIGHT_CELL), float(corner[0]), float(corner[1]), canvas.layout, 0, planes
    )
    return np.rint(canvas.pictures(planes)[:, 0]).astype(np.int16)


def _anchors(labels: Array, rng: np.random.Generator) -> dict[int, tuple[int, Array]]:
    places = {label: np.flatnonzero(labels == label) for label in _present(labels)}
    return {label: (len(own), rng.choice(own, _ANCHORS)) for label, own in places.items()}
