"""Reads an image file as one array."""

from os import PathLike

import cv2
import numpy as np

from ilcseg.arrays import Array
from ilcseg.config.data import MAX_PIXELS
from ilcseg.errors import InputError
from ilcseg.io.rasters import open_raster


def read_image(
    path: str | PathLike[str], max_pixels: float = MAX_PIXELS, *, plane: int | None = None
) -> Array:
    """The upright image as (H, W, bands), with the file's own values and type.

    One band is given three times, palette and CMYK images become RGB, and alpha is dropped. An
    image with nodata is a masked array. A stack needs a `plane`, from 0.
    """
    raster = open_raster(path, max_pixels, eager=True)
    if (raster.planes > 1) if plane is None else not 0 <= plane < raster.planes:
        raise InputError(
            f"{path}: holds several pages or frames; give a `plane` from 0 to {raster.planes - 1}"
            if raster.planes > 1
            else f"{path}: is not a stack; give no `plane`"
        )
    values, valid = raster.read(plane=plane or 0)
    if raster.bands == 1 and values.dtype in (np.uint8, np.uint16):
        values = cv2.cvtColor(values, cv2.COLOR_GRAY2RGB)
    elif raster.bands == 1:
        values = values.repeat(3, axis=2)
    values = np.require(values, requirements=["C", "W"])
    if valid is None:
        return values
    return np.ma.masked_array(values, np.repeat(~valid[..., None], values.shape[2], axis=2))
