"""Reads an image file as one array."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from ilcseg.arrays import Array
from ilcseg.config.data import MAX_PIXELS
from ilcseg.errors import InputError
from ilcseg.io.rasters import IMAGE_SUFFIXES, open_raster
from ilcseg.io.rasters.depth import peak_of, to_8bit, white_of
from ilcseg.io.rasters.photos import opened, upright

__all__ = [
    "IMAGE_SUFFIXES",
    "Header",
    "opened",
    "peak_of",
    "read_header",
    "read_image",
    "to_8bit",
    "upright",
    "white_of",
]


@dataclass(frozen=True)
class Header:
    #: Height and width of the upright picture.
    shape: tuple[int, int]
    #: EXIF's number for the turn from the stored picture to the upright one. 1 is none.
    orientation: int
    #: Whether a sample has more than 8 bits.
    deep: bool


def read_header(path: str | Path, max_pixels: float = MAX_PIXELS) -> Header:
    """What is known of an image without decoding it."""
    raster = open_raster(path, max_pixels)
    return Header(raster.shape, raster.orientation, raster.dtype.itemsize > 1)


def read_image(
    path: str | Path,
    max_pixels: float = MAX_PIXELS,
    admit: Callable[[int], object] | None = None,
    *,
    plane: int | None = None,
) -> Array:
    """The upright image as (H, W, bands), with the file's own values and type.

    One band is given three times, palette and CMYK images become RGB, and alpha is dropped. An
    image with nodata is a masked array. A stack needs a `plane`, from 0.
    """
    raster = open_raster(path, max_pixels)
    if (raster.planes > 1) if plane is None else not 0 <= plane < raster.planes:
        raise InputError(
            f"{path}: holds several pages or frames; give a `plane` from 0 to {raster.planes - 1}"
            if raster.planes > 1
            else f"{path}: is not a stack; give no `plane`"
        )
    if admit:
        admit(raster.shape[0] * raster.shape[1])
    values, valid = raster.read(plane=plane or 0)
    if raster.bands == 1 and values.dtype in (np.uint8, np.uint16):
        values = cv2.cvtColor(values, cv2.COLOR_GRAY2RGB)
    elif raster.bands == 1:
        values = values.repeat(3, axis=2)
    values = np.require(values, requirements=["C", "W"])
    if valid is None:
        return values
    return np.ma.masked_array(values, np.repeat(~valid[..., None], values.shape[2], axis=2))
