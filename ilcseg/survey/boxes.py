"""Tells boxes that were exported as polygons, such as YOLO's oriented ones, from true outlines."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from ilcseg.arrays import Array
from ilcseg.config.data import DataConfig
from ilcseg.datasets.coding import page_of
from ilcseg.datasets.dataset import Pair
from ilcseg.datasets.labels.protocol import Canvas
from ilcseg.errors import InputError
from ilcseg.io.rasters import Raster, open_raster

# The formats that also serve detection, and do not say which they hold.
_KINDS = ("coco", "yolo")
_IMAGES, _SHAPES = 20, 20
# Some boxes are cut by the image's edge.
_LEAST_RECTANGLES, _LEAST_EMPTY = 0.8, 0.6


def _patch(across: tuple[float, float], down: tuple[float, float]) -> Array:
    return np.array(list(product(np.linspace(*across, 4), np.linspace(*down, 4))))


# Places in a rectangle that reaches from -1 to 1 each way.
_MIDDLE = _patch((-0.4, 0.4), (-0.4, 0.4))
_CORNER = _patch((0.75, 0.9), (0.75, 0.9))
_BEYOND = np.concatenate([_patch((1.1, 1.25), (0.75, 0.9)), _patch((0.75, 0.9), (1.1, 1.25))])


def check_not_boxes(pairs: Sequence[Pair], config: DataConfig) -> None:
    """Windows and panels are rectangles too, but they fill their corners."""
    if config.mask_kind not in _KINDS:
        return
    drawn = [pair for pair in pairs if pair.masks]
    outlines: list[tuple[Raster, Array]] = []
    for pair in drawn[:: 1 + len(drawn) // _IMAGES]:
        image = open_raster(pair.image, pages=config.pages)
        canvas = Canvas(image.shape)
        shapes = page_of(pair, config).within(canvas, canvas.whole)[:_SHAPES]
        outlines += [(image, shape.points) for shape in shapes if shape.is_outline]
    if sum(_is_rectangle(ring) for _, ring in outlines) < _LEAST_RECTANGLES * len(outlines):
        return
    empty: list[bool] = []
    while outlines:  # A raster keeps what it has decoded, so each is let go.
        image, ring = outlines.pop()
        empty += _empty_corners(image, ring) if _is_rectangle(ring) else ()
    if sum(empty) > _LEAST_EMPTY * len(empty):
        raise InputError(
            f"{drawn[0].masks[0]}: its polygons are boxes around the objects, which are not "
            "outlines; draw polygons or masks or, if the objects do fill these rectangles, pass "
            f"--mask-kind {config.mask_kind}"
        )


def _is_rectangle(ring: Array) -> bool:
    """Or any parallelogram, as a turned box becomes when its image is resized."""
    if len(ring) != 4 and not (len(ring) == 5 and (ring[0] == ring[4]).all()):
        return False
    skew = ring[0] + ring[2] - ring[1] - ring[3]
    return bool(np.abs(skew).max() <= 2)


def _empty_corners(image: Raster, ring: Array) -> Iterator[bool]:
    """Whether each corner looks more like what lies beyond it than like the middle."""
    axes = np.array([ring[1] - ring[0], ring[3] - ring[0]]) / 2

    def mean(places: Array) -> Array | None:
        x, y = np.floor(ring[:4].mean(0) + places @ axes).astype(int).T
        if min(*x, *y) < 0 or y.max() >= image.shape[0] or x.max() >= image.shape[1]:
            return None
        values = image.read((slice(y.min(), y.max() + 1), slice(x.min(), x.max() + 1))).values
        return np.asarray(values[y - y.min(), x - x.min()].mean(0))

    middle = mean(_MIDDLE)
    for signs in product((-1, 1), repeat=2):
        corner, beyond = mean(_CORNER * signs), mean(_BEYOND * signs)
        if middle is not None and corner is not None and beyond is not None:
            yield bool(np.abs(corner - beyond).sum() < np.abs(corner - middle).sum())
