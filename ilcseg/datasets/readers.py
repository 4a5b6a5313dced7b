"""The legend and the reader of labels that a config of the layout `folders` describes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ilcseg.arrays import VOID, Array
from ilcseg.config.data import DataConfig, Pages
from ilcseg.datasets.adopted import background_of, read_corrected
from ilcseg.datasets.coding import MaskReader, NameReader
from ilcseg.datasets.dataset import Pair
from ilcseg.datasets.pieces import learns_unpainted
from ilcseg.io.legend import Legend, pack, standard_colour, unpack
from ilcseg.io.rasters import open_raster


def legend(config: DataConfig) -> Legend:
    colours = tuple(
        unpack(code_of(label.colour)) if label.colour else standard_colour(value)
        for label, value in zip(config.labels, config.values, strict=True)
    )
    return Legend(tuple(label.name for label in config.labels), config.values, colours)


def code_of(value: int | str) -> int:
    """A value as it is, and #rrggbb as its packed colour."""
    return value if isinstance(value, int) else int(value[1:], 16)


@dataclass(frozen=True)
class Reader:
    """Reads any pair of this layout."""

    legend: Legend
    read_own: Callable[[Pair], Array]
    pages: Pages

    def __call__(self, pair: Pair) -> Array:
        if pair.adopted:
            return read_corrected(pair, self.legend, self.pages)
        if pair.masks:
            return self.read_own(pair)
        shape = pair.shape_in(open_raster(pair.image, pages=self.pages))
        return np.full(shape, max(background_of(self.legend), 0), np.int16)


def reader(config: DataConfig) -> Reader:
    classes = legend(config)
    if not config.goes_by_name:
        return Reader(classes, mask_reader(config), config.pages)
    names = {name: label for label, name in enumerate(classes.names)}
    names |= dict.fromkeys(config.ignore_names, VOID)
    unpainted = 0 if learns_unpainted(config) else VOID
    return Reader(classes, NameReader(config, names, unpainted), config.pages)


def mask_reader(config: DataConfig) -> MaskReader:
    classes = legend(config)
    codes = {"colour": tuple(map(pack, classes.colours)), "binary": (0, 255)}.get(
        config.mask_kind, classes.values
    )
    return MaskReader(
        config.mask_kind,
        {code: label for label, code in enumerate(codes)},
        tuple(map(code_of, config.ignore)),
        0 if learns_unpainted(config) else VOID,
        config.masks_drawn == "stored",
        config.pages,
    )
