"""GeoTIFF and JPEG 2000, through GDAL."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import rasterio
from rasterio.enums import ColorInterp, MaskFlags

from ilcseg.io.rasters.geo import Geo
from ilcseg.io.rasters.raster import Pixels, Raster, Window, black_of, blank, decoding

#: GDAL would also open the files that lie beside an image, and those can name any other or a URL.
THIS_FILE_ALONE = {"GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR", "GDAL_PAM_ENABLED": "NO"}
_CACHED_BYTES = 32 << 20
_COLOURS = (ColorInterp.red, ColorInterp.green, ColorInterp.blue)
# Red, green and blue by their names, and by Sentinel-2's and Landsat 8's numbers.
_COLOUR_NAMES = (("red", "green", "blue"), ("b0?4", "b0?3", "b0?2"))


class GdalFile(Raster):
    def __init__(self, path: Path, driver: str) -> None:
        super().__init__(str(path))
        self._path, self._driver = path.absolute(), driver
        with self._opened() as file:
            self.shape, self.geo, self.nodata = file.shape, _georeference(file), file.nodata
            self.pixel_size = self.geo.pixel_size(self.shape) if self.geo else None
            roles = dict(zip(file.indexes, file.colorinterp, strict=True))
            self._indexes = [index for index, role in roles.items() if role != ColorInterp.alpha]
            self._alpha = min(set(roles) - set(self._indexes), default=None) if self.geo else None
            self._has_mask_band = file.mask_flag_enums[0] == [MaskFlags.per_dataset]
            self.masked = self._has_mask_band or self._alpha is not None
            self.bands = len(self._indexes)
            self.dtype = self._stored = np.dtype(file.dtypes[0].replace("complex_int16", "complex"))
            self.composite = _composite(
                [roles[index] for index in self._indexes],
                [file.descriptions[index - 1] or "" for index in self._indexes],
            )
            self.block_rows = file.block_shapes[0][0]
            self._read_structure(file)

    def _read_structure(self, file: rasterio.DatasetReader) -> None:
        structure = file.tags(ns="IMAGE_STRUCTURE") | file.tags(1, ns="IMAGE_STRUCTURE")
        self.lossy = structure.get("COMPRESSION_REVERSIBILITY") == "LOSSY" or (
            structure.get("COMPRESSION") in ("JPEG", "YCbCr JPEG")
        )
        if structure.get("MINISWHITE") == "YES":
            self.black = black_of(self.dtype, int(structure.get("NBITS", 8 * self.dtype.itemsize)))
        elif file.colorinterp[0] == ColorInterp.palette and self.bands == 1:
            self.palette = np.array(list(file.colormap(1).values()), np.uint8)[:, :3]
            self.bands, self.dtype = 3, self.palette.dtype

    @contextmanager
    def _opened(self) -> Iterator[rasterio.DatasetReader]:
        with (
            decoding(self.name),
            rasterio.Env(**THIS_FILE_ALONE),
            rasterio.open(self._path, driver=self._driver) as file,
        ):
            yield file

    def _decode(self, window: Window, plane: int) -> Pixels:
        rows, columns = window
        values = blank(window, len(self._indexes), self._stored)
        valid = np.ones(values.shape[:2], bool)
        # GDAL keeps the blocks that it has decoded until their file is closed.
        block_bytes = self.block_rows * self.shape[1] * values[0, 0].nbytes
        step = self.block_rows * max(1, _CACHED_BYTES // block_bytes)
        for start in range(rows.start - rows.start % step, rows.stop, step):
            top, bottom = max(start, rows.start), min(start + step, rows.stop)
            part = (top, bottom), (columns.start, columns.stop)
            own = slice(top - rows.start, bottom - rows.start)
            with self._opened() as file:
                file.read(self._indexes, values[own].transpose(2, 0, 1), part)
                if self._has_mask_band:
                    valid[own] &= file.read_masks(1, window=part) != 0
                if self._alpha:
                    valid[own] &= file.read(self._alpha, window=part) != 0
        return Pixels(values, valid if self.masked else None)


def _georeference(file: rasterio.DatasetReader) -> Geo | None:
    gcps, gcp_crs = file.gcps
    transform = None if file.transform.is_identity and not file.crs else file.transform
    if not (transform or gcps or file.rpcs):
        return None
    crs = gcp_crs if gcps else file.crs
    return Geo(crs.to_wkt() if crs else None, transform, tuple(gcps), file.rpcs)


def _composite(roles: Sequence[ColorInterp], names: Sequence[str]) -> tuple[int, ...] | None:
    if set(_COLOURS) <= set(roles):
        return tuple(map(roles.index, _COLOURS))
    for patterns in _COLOUR_NAMES:
        found = [
            [band for band, name in enumerate(names) if re.fullmatch(f"(?i)(sr_)?{pattern}", name)]
            for pattern in patterns
        ]
        if all(found):
            return tuple(bands[0] for bands in found)
    return None
