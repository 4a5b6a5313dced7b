"""Writes masks and probabilities as TIFFs that open in place: in QGIS, or in ImageJ."""

import errno
import os
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import product
from pathlib import Path
from typing import Protocol

import numpy as np
from isal import isal_zlib
from numpy.typing import DTypeLike

from ilcseg.arrays import Array
from ilcseg.io.legend import Legend
from ilcseg.io.masks import mask_values, palette_of
from ilcseg.io.rasters import Raster, Window
from ilcseg.io.rasters.raster import blank

_TILE = 256
_GDAL_CACHE_BYTES = 32 << 20


class Write(Protocol):
    """Takes each pixel once, by windows in any order. A stack's planes follow one another."""

    def __call__(
        self, values: Array, valid: Array | None = None, window: Window | None = None
    ) -> None: ...


@contextmanager
def mask_tiff(path: Path, raster: Raster, legend: Legend) -> Iterator[Write]:
    """Takes labels. A georeferenced image gives a GeoTIFF, and any other a TIFF for ImageJ."""
    # 256 classes leave no byte for nodata.
    dtype = np.uint8 if legend.nodata <= 255 else np.uint16
    writer: AbstractContextManager[Write]
    if raster.geo:
        colours = dict(zip(legend.values, legend.colours, strict=True))
        writer = _geotiff(path, raster, ["class"], dtype, legend.nodata, colours)
    else:
        writer = _imagej(path, raster, dtype, legend)
    with writer as store:

        def write(values: Array, valid: Array | None = None, window: Window | None = None) -> None:
            stored = mask_values(values, legend, valid).astype(dtype, copy=False)
            store(stored[..., None], None, window)

        yield write


def write_plane(path: Path, stack: Raster, plane: int) -> None:
    """One plane with its own values, as a TIFF of one page."""
    import tifffile

    values = stack.read(plane=plane).values
    values, layout = (values, "contig") if stack.bands > 1 else (values[..., 0], None)
    tifffile.imwrite(path, values, photometric="minisblack", planarconfig=layout, metadata=None)


@contextmanager
def probabilities_tiff(path: Path, raster: Raster, classes: Sequence[str]) -> Iterator[Write]:
    """Takes (h, w, classes). Each class is a band of float32, with NaN for nodata."""
    with _geotiff(path, raster, classes, np.float32, np.nan, None) as store:

        def write(values: Array, valid: Array | None = None, window: Window | None = None) -> None:
            store(
                values if valid is None else np.where(valid[..., None], values, np.nan),
                None,
                window,
            )

        yield write


class _Tiles:
    """Puts windows together into whole tiles, since a compressed tile can be written only once."""

    def __init__(self, raster: Raster, side: int, bands: int, dtype: DTypeLike) -> None:
        self._raster, self._side, self._bands, self._dtype = raster, side, bands, dtype
        #: By its first row and column: each tile that is begun, and how many pixels it lacks.
        self._begun: dict[tuple[int, ...], tuple[Array, int]] = {}

    def add(self, values: Array, window: Window | None) -> Iterator[tuple[Window, Array]]:
        """The tiles that this window completes."""
        window, side = self._raster.bounded(window), self._side
        for corner in product(*(range(s.start - s.start % side, s.stop, side) for s in window)):
            top, left = corner
            place = self._raster.bounded((slice(top, top + side), slice(left, left + side)))
            if corner not in self._begun:
                tile = blank(place, self._bands, self._dtype)
                self._begun[corner] = tile, tile[..., 0].size
            tile, lacking = self._begun.pop(corner)
            part = values[_shared(window, place)]
            tile[_shared(place, window)] = part
            if lacking := lacking - part[..., 0].size:
                self._begun[corner] = tile, lacking
            else:
                yield place, tile


def _shared(own: Window, other: Window) -> tuple[slice, ...]:
    """The part of `own` that lies in `other`, counted from its own corner."""
    return tuple(
        slice(max(b.start - a.start, 0), b.stop - a.start) for a, b in zip(own, other, strict=True)
    )


@contextmanager
def _geotiff(
    path: Path,
    raster: Raster,
    names: Sequence[str],
    dtype: DTypeLike,
    nodata: float,
    colours: dict[int, tuple[int, int, int]] | None,
) -> Iterator[Write]:
    import rasterio

    from ilcseg.io.rasters.gdal import THIS_FILE_ALONE

    geo = raster.geo
    place = {**vars(geo), "gcps": list(geo.gcps) or None} if geo else {}
    tiles = _Tiles(raster, _TILE, len(names), dtype)
    path.write_bytes(b"")  # Or GDAL would first open it, to delete the files that go with it.
    with (
        rasterio.Env(GDAL_CACHEMAX=_GDAL_CACHE_BYTES, **THIS_FILE_ALONE),
        rasterio.open(
            path.absolute(),
            "w",
            "GTiff",
            *raster.shape[::-1],
            count=len(names),
            dtype=dtype,
            nodata=nodata,
            tiled=True,
            blockxsize=_TILE,
            blockysize=_TILE,
            compress="deflate",
            zlevel=1,
            predictor=1 if colours else 3,
            photometric="palette" if colours else "minisblack",
            bigtiff="if_safer",
            **place,
        ) as file,
    ):
        file.descriptions = names
        if colours:
            file.write_colormap(1, colours)

        def write(values: Array, valid: Array | None = None, window: Window | None = None) -> None:
            for (rows, columns), tile in tiles.add(values, window):
                bounds = (rows.start, rows.stop), (columns.start, columns.stop)
                file.write(tile.transpose(2, 0, 1), window=bounds)

        yield write
    _check_whole(path)


def _check_whole(path: Path) -> None:
    """GDAL writes its last tiles as it closes the file, and then tells nobody of a failure."""
    from tifffile import TiffFile

    try:
        with TiffFile(path) as file:
            page = file.pages.first
            ends = np.add(page.dataoffsets, page.databytecounts)
            if min(page.databytecounts) > 0 and ends.max() <= file.filehandle.size:
                return
    except (ValueError, LookupError):
        pass
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path))


@contextmanager
def _imagej(path: Path, raster: Raster, dtype: DTypeLike, legend: Legend) -> Iterator[Write]:
    from tifffile import imwrite

    planes = _Tiles(raster, max(raster.shape), 1, dtype)
    compressed: list[bytes] = []

    def write(values: Array, valid: Array | None = None, window: Window | None = None) -> None:
        compressed.extend(isal_zlib.compress(p.data, 1) for _, p in planes.add(values, window))

    yield write
    # ImageJ has time, then depth, in that order. Any other axis is taken as one of those.
    axes = dict(raster.axes)
    if len(axes) == 1 and "T" not in axes:
        axes = {"Z": raster.planes}
    elif list(axes) == ["Z", "T"]:
        order = np.arange(raster.planes).reshape(axes["Z"], axes["T"]).T.ravel()
        compressed, axes = [compressed[at] for at in order], {"T": axes["T"], "Z": axes["Z"]}
    elif len(axes) > 1:
        *_, last = axes.values()
        axes = {"T": raster.planes // last, "Z": last}
    metadata: dict[str, object] = {"axes": "".join(axes) + "YX"}
    if size := raster.pixel_size:
        metadata["unit"] = {"µm": "um", "Å": "angstrom"}.get(size.unit, size.unit)
    if raster.plane_spacing:
        metadata["spacing"] = raster.plane_spacing
    imwrite(
        path,
        iter(compressed),
        shape=(*axes.values(), *raster.shape),
        dtype=dtype,
        imagej=True,
        compression="zlib",
        rowsperstrip=raster.shape[0],
        colormap=palette_of(legend).T * np.uint16(257) if dtype == np.uint8 else None,
        resolution=(1 / size.x, 1 / size.y) if size else None,
        metadata=metadata,
        extratags=[(42113, "s", 0, str(legend.nodata), True)],  # GDAL's tag for nodata.
    )
