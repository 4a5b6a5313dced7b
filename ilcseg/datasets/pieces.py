"""Cuts stacks into planes and large scenes into windows, each of which is a sample."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise, product

import numpy as np

from ilcseg.arrays import VOID, Array
from ilcseg.config.data import DataConfig
from ilcseg.datasets.dataset import Pair
from ilcseg.io.rasters import open_raster


def strips(pair: Pair, config: DataConfig) -> Iterator[Pair]:
    """Parts that cover the pair, each small enough to read: planes, and rows of windows."""
    image = open_raster(pair.image, pages=config.pages)
    height, width = image.shape
    rows = _spans(height, config.window) if config.window else [None]
    for plane, span in product(range(image.planes), rows):
        name = f"{pair.name}, plane {plane + 1}" if image.planes > 1 else pair.name
        yield replace(pair, name=name, plane=plane, bounds=span and (*span, 0, width))


def pieces(pair: Pair, config: DataConfig, read: Callable[[Pair], Array]) -> list[Pair]:
    """The planes and windows that have labels. An ordinary image is its own piece, unread."""
    parts = list(strips(pair, config))
    if parts == [pair]:
        return parts
    found, painted = [], set()
    # Where the background is ignored, the first class is one that was painted.
    blank = 0 if config.empty_planes == "unpainted" and learns_unpainted(config) else VOID
    for strip in parts:
        labels = read(strip)
        if labels.max() > blank or not parts[-1].plane:
            painted.add(strip.plane)
        if strip.bounds is None or config.window is None:
            found.append(strip)
            continue
        top, bottom, _, width = strip.bounds
        for left, right in _spans(width, config.window):
            if labels[:, left:right].max() != VOID:
                name = f"{strip.name} at x={left}, y={top}"
                found.append(replace(strip, name=name, bounds=(top, bottom, left, right)))
    return [piece for piece in found if piece.plane in painted]


def learns_unpainted(config: DataConfig) -> bool:
    """Transparent pixels go with 0 and black. Without those, the first class is not background."""
    return config.unpainted == "learned" and not {0, "#000000"}.intersection(config.ignore)


def _spans(length: int, side: int) -> list[tuple[int, int]]:
    edges = np.linspace(0, length, max(round(length / side), 1) + 1).round().astype(int)
    return list(pairwise(edges.tolist()))
