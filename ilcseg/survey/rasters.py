"""Decides what a TIFF's pages are, what an empty plane means, and whether to read by windows."""

from collections.abc import Sequence
from math import prod

from ilcseg.config.data import DataConfig
from ilcseg.datasets.dataset import Pair
from ilcseg.datasets.pieces import learns_unpainted
from ilcseg.errors import InputError
from ilcseg.io.masks import UNPAINTED, open_mask
from ilcseg.io.rasters import RASTER_SUFFIXES, Raster, open_raster
from ilcseg.survey.notes import Notes, Request
from ilcseg.survey.tallies import Tally

_WINDOW = 512
# For each pixel of a mask, as it is decoded and counted.
_LABEL_BYTES = 32
# An image is a scene from this size on. One that is not on a map may well be a large photo.
_MAP_PIXELS, _PHOTO_PIXELS, _BYTES = 16e6, 64e6, 400e6


def decide_pages(pairs: Sequence[Pair], has_shapes: bool, notes: Notes) -> None:
    """They are channels where the mask has one page, and a stack where it has as many."""
    for pair in pairs:
        if not pair.masks or pair.image.suffix.lower() not in RASTER_SUFFIXES:
            continue
        image = open_raster(pair.image)
        planes = 1 if has_shapes else open_mask(pair.masks[0]).planes
        if planes == 1 < image.planes:
            notes.decide("The images' pages are channels, as the labels have one.", pages="bands")
        elif image.planes == 1 < planes == image.bands:
            notes.decide(
                "The images' pages are a stack, as the masks have as many.", pages="planes"
            )
        else:
            continue
        return


def decide_window(pairs: Sequence[Pair], config: DataConfig, notes: Notes) -> None:
    files = (pair.image for pair in pairs if pair.image.suffix.lower() in RASTER_SUFFIXES)
    images = (open_raster(path, pages=config.pages) for path in files)
    if scene := next(filter(_is_scene, images), None):
        notes.decide(
            f"A scene of {scene.shape[1]}×{scene.shape[0]} pixels is read by windows of about "
            f"{_WINDOW}, and each window with labels is a sample.",
            window=_WINDOW,
        )


def _is_scene(image: Raster) -> bool:
    pixels = prod(image.shape)
    is_heavy = pixels * image.bands * image.dtype.itemsize > _BYTES
    return image.by_windows and (is_heavy or pixels > (_MAP_PIXELS if image.geo else _PHOTO_PIXELS))


def memory_for(pairs: Sequence[Pair], config: DataConfig) -> int:
    """The most bytes that reading one image and its labels takes, or one strip of a scene."""

    def need(image: Raster) -> int:
        height, width = image.shape
        rows = min(height, config.window * 3 // 2) if config.window else height
        return rows * width * (_LABEL_BYTES + 3 * image.bands * image.dtype.itemsize)

    return max(need(open_raster(pair.image, pages=config.pages)) for pair in pairs)


def decide_empty_planes(
    masks: Sequence[Sequence[tuple[int, Tally]]], request: Request, notes: Notes
) -> None:
    """`masks` has each file's tallies, with their planes."""
    if not learns_unpainted(notes.data()) or request.keys("empty_planes"):
        return
    for parts in masks:
        blank = {plane for plane, tally in parts if tally.counts.keys() & {0, UNPAINTED}}
        blank -= {plane for plane, tally in parts if tally.counts.keys() - {0, UNPAINTED}}
        if blank and (planes := parts[-1][0] + 1) > 1:
            raise InputError(
                f"{parts[0][1].path}: {len(blank)} of its {planes} planes are empty; say with "
                "--empty-planes background or --empty-planes unpainted whether they show nothing "
                "or were not labelled"
            )
