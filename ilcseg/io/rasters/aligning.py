"""Reads a georeferenced mask on the grid of its image."""

import numpy as np
from rasterio import Affine
from rasterio.crs import CRS
from rasterio.warp import transform

from ilcseg.arrays import Array
from ilcseg.errors import InputError
from ilcseg.io.rasters.raster import Pixels, Raster, Window, blank, decoding

# Grids this many pixels apart are the same.
_TOLERANCE = 0.05
_BLOCK = 1024
# A projection is computed at every so many pixels, and is linear in between.
_KNOTS = 32


def lies_on(mask: Raster, image: Raster) -> bool:
    """Whether two georeferenced rasters have the same grid. InputError if they cannot be joined."""
    assert mask.geo and image.geo
    if not (mask.geo.transform and image.geo.transform):
        ours, theirs = ([(p.row, p.col, p.x, p.y) for p in r.gcps] for r in (mask.geo, image.geo))
        if ours != theirs or mask.geo.transform or image.geo.transform:
            raise InputError(
                f"{mask.name}: it and {image.name} are not placed by the same control points; "
                "warp both to one grid"
            )
        return True
    rows, columns = (np.linspace(0, length, 65) for length in image.shape)
    y, x = _project(image, mask, rows, columns)
    if not (y.max() > 0 < x.max() and y.min() < mask.shape[0] and x.min() < mask.shape[1]):
        raise InputError(
            f"{mask.name}: its georeference puts it outside {image.name}; "
            "check that it is that image's mask, and its CRS"
        )
    apart = max(abs(y - rows[:, None]).max(), abs(x - columns).max())
    return mask.shape == image.shape and bool(apart <= _TOLERANCE)


def aligned(mask: Raster, image: Raster, window: Window | None) -> Pixels:
    """The stored value under the middle of each pixel of the image. Beyond the mask is nodata."""
    rows, columns = window = image.bounded(window)
    first = mask.stored((slice(1), slice(1))).values
    values = blank(window, first.shape[2], first.dtype)
    valid = np.zeros(values.shape[:2], bool)
    for top in range(0, len(values), _BLOCK):
        for left in range(0, values.shape[1], _BLOCK):
            own = slice(top, top + _BLOCK), slice(left, left + _BLOCK)
            y, x = _under(mask, image, rows.start + top, columns.start + left, valid[own].shape)
            inside = (y >= 0) & (y < mask.shape[0]) & (x >= 0) & (x < mask.shape[1])
            if not inside.any():
                continue
            y, x = y[inside].astype(np.int64), x[inside].astype(np.int64)
            part = mask.stored((slice(y.min(), y.max() + 1), slice(x.min(), x.max() + 1)))
            places = y - y.min(), x - x.min()
            values[own][inside] = part.values[places]
            valid[own][inside] = True if part.valid is None else part.valid[places]
    return Pixels(values, valid)


def _under(
    mask: Raster, image: Raster, top: int, left: int, shape: tuple[int, ...]
) -> tuple[Array, Array]:
    """The mask's row and column under the middle of each pixel of a block of the image."""
    knots = [np.arange(0, length + _KNOTS, _KNOTS) for length in shape]
    down, across = (
        np.maximum(1 - abs(np.arange(length)[:, None] - at) / _KNOTS, 0)
        for length, at in zip(shape, knots, strict=True)
    )
    y, x = _project(image, mask, top + knots[0] + 0.5, left + knots[1] + 0.5)
    # A middle that lies on the edge between two pixels must always fall to the same side.
    return down @ y @ across.T + 1e-6, down @ x @ across.T + 1e-6


def _project(image: Raster, mask: Raster, rows: Array, columns: Array) -> tuple[Array, Array]:
    """The mask's rows and columns, at a grid of the image's. Without a CRS, it has the other's."""
    assert image.geo and mask.geo
    onto_ground: Affine = image.geo.transform
    onto_mask: Affine = mask.geo.transform
    x, y = onto_ground @ tuple(np.meshgrid(columns, rows))
    with decoding(mask.name):
        if image.geo.crs and mask.geo.crs and image.geo.crs != mask.geo.crs:
            systems = CRS.from_wkt(image.geo.crs), CRS.from_wkt(mask.geo.crs)
            x, y = np.reshape(transform(*systems, x.ravel(), y.ravel()), (2, *x.shape))
        x, y = ~onto_mask @ (x, y)
    return y, x
