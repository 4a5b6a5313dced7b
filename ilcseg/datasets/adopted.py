"""Corrected predictions that have joined the training set, whatever its own format of labels."""

from dataclasses import replace
from pathlib import Path

from ilcseg.arrays import VOID, Array
from ilcseg.config.data import DataConfig, MaskKind, Pages
from ilcseg.datasets.coding import NameReader
from ilcseg.datasets.dataset import Pair, check_fit
from ilcseg.datasets.labels import kind_of
from ilcseg.datasets.pairing import Affix, list_files, pair_up
from ilcseg.io.legend import Legend, is_background
from ilcseg.io.masks import mask_shape, read_labels_like
from ilcseg.io.rasters import IMAGE_SUFFIXES, open_raster

_SHAPE_SUFFIXES = {".json", ".geojson"}


def adopted_pairs(folder: Path) -> tuple[Pair, ...]:
    files = list_files(folder / "images", folder / "masks", IMAGE_SUFFIXES | _SHAPE_SUFFIXES)
    pairs = pair_up(files, Affix(), Affix()).pairs
    return tuple(replace(pair, name=f"adopted/{pair.name}", adopted=True) for pair in pairs)


def read_corrected(pair: Pair, legend: Legend, pages: Pages = None) -> Array:
    """(H, W) int16 classes, from a mask in the legend's values or colours, or from shapes."""
    (path,) = pair.masks
    if path.suffix.lower() in _SHAPE_SUFFIXES:
        kind: MaskKind = "geojson" if kind_of(path) == "geojson" else "labelme"
        config = DataConfig(layout="folders", mask_kind=kind, pages=pages)
        classes = {name: label for label, name in enumerate(legend.names)}
        return NameReader(config, classes, background_of(legend))(pair)
    image = open_raster(pair.image, pages=pages)
    check_fit(path, mask_shape(path, image), pair, image.shape)
    return read_labels_like(path, legend, image, pair.window, pair.plane)


def background_of(legend: Legend) -> int:
    """The class that stands for everything else, or VOID."""
    return next((label for label, name in enumerate(legend.names) if is_background(name)), VOID)
