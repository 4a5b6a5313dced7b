"""TIFF as ImageJ, OME, tifffile and paint programs write it: axes, pages, strips and tiles."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import BinaryIO
from xml.etree import ElementTree

import numpy as np
from tifffile import COMPRESSION, PHOTOMETRIC, TIFF, TiffFile, TiffPage, TiffPageSeries

from ilcseg.arrays import Array
from ilcseg.errors import InputError
from ilcseg.io.rasters.arrays import has_bands_last, strips, unnamed_axes
from ilcseg.io.rasters.geo import stated_size
from ilcseg.io.rasters.photos import FLIPS, Photo
from ilcseg.io.rasters.raster import (
    Pages,
    Pixels,
    Raster,
    Window,
    arrange,
    black_of,
    blank,
    decoding,
)

# Pixel scale, tie points, a matrix, the keys of a CRS, and a sensor model.
_GEO_TAGS = (33550, 33922, 34264, 34735, 50844)
_PLAIN = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.RGB, PHOTOMETRIC.PALETTE)
_JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG)
_JPEG_2000 = (COMPRESSION.APERIO_JP2000_RGB, COMPRESSION.APERIO_JP2000_YCBC, COMPRESSION.JPEG2000)
# A slide scanner's pictures of the slide itself.
_ASIDES = ("Thumbnail", "Label", "Macro", "Map")

#: Where a page's strips or tiles lie in the file, and how many bytes each has.
Segments = tuple[Sequence[int], Sequence[int]]


def open_tiff(path: Path, pages: Pages) -> Raster:
    # An OME file may name others, which are not ours to open.
    with TiffFile(path, _multifile=False) as file:
        first = file.pages.first
        series = [each for each in file.series if not _is_aside(each)] or file.series[:1]
        _check_pages(file)
        is_single = len(series) == 1 and series[0].size == first.size
        for_gdal = any(tag in first.tags for tag in _GEO_TAGS) or any(
            each.keyframe.is_mask for each in file.series
        )
        is_plain = first.photometric in _PLAIN or first.compression in (*_JPEG[:1], *_JPEG_2000)
        for_pillow = (
            not is_plain
            or first.photometric == PHOTOMETRIC.SEPARATED
            or first.compression == COMPRESSION.OJPEG
            or first.compression not in TIFF.DECOMPRESSORS
        )
        is_regular = len({(each.shape, each.dtype) for each in series}) == 1
        if not (is_single if for_gdal or for_pillow else is_regular):
            raise InputError(
                f"{path}: holds several pages that are no stack; save each as a file of its own"
            )
        if not (for_gdal or for_pillow):
            return Tiff(path, file, series, pages)
    if not for_gdal:
        return Photo(path)
    from ilcseg.io.rasters.gdal import GdalFile

    return GdalFile(path, "GTiff")


def _check_pages(file: TiffFile) -> None:
    """tifffile gives the pages that are left of a stack that was cut short, as if they were all."""
    file.filehandle.seek(file.pages.next_page_offset or 0)
    leads_on = any(file.filehandle.read(file.tiff.offsetsize))
    found = sum(series.size for series in file.series) // file.pages.first.size
    if leads_on or (file.imagej_metadata or {}).get("images", 0) > found:
        raise EOFError("some of its pages are missing")


def _is_aside(series: TiffPageSeries) -> bool:
    return bool(series.keyframe.is_reduced or series.keyframe.is_mask or series.name in _ASIDES)


class Tiff(Raster):
    def __init__(
        self, path: Path, file: TiffFile, series: Sequence[TiffPageSeries], pages: Pages
    ) -> None:
        super().__init__(str(path))
        self._path = path
        self._page = page = series[0].keyframe
        self._decode_segment = page.decode
        self._stored = np.dtype(file.byteorder + series[0].dtype.char)
        self._segments = [segments for each in series for segments in _segments(each)]
        #: Whether each page is a row of the image, with a band in each column.
        self._sideways = series[0].axes == "QYX" and has_bands_last(series[0].shape, pages)
        self._sideways &= series[0].kind == "shaped" and len(series) == 1
        self.dtype = self._stored.newbyteorder("=")
        if self._sideways:
            self.shape, self.bands = (len(self._segments), page.imagelength), page.imagewidth
            return
        self._arrange(series, pages)
        self._read_appearance(page)
        self._read_units(file, page)

    def _arrange(self, series: Sequence[TiffPageSeries], pages: Pages) -> None:
        page, first = self._page, series[0]
        if page.imagedepth > 1:
            raise InputError(f"{self.name}: its tiles are volumes; save it with a page a plane")
        alphas = self._alphas()
        self.has_alpha = bool(alphas)
        self._samples = np.delete(np.arange(page.samplesperpixel), alphas)
        outer = first.axes[: first.ndim - page.ndim].replace("I", "Q").replace("S", "C")
        if len(set(outer)) < len(outer):
            outer = unnamed_axes(len(outer) + 2, False)[:-2]
        sizes = dict(zip(outer, first.shape, strict=False))
        if len(series) > 1:
            sizes = {"R" if "Q" in sizes else "Q": len(series), **sizes}
        channels, self.axes = arrange(sizes, pages)
        numbers = np.arange(len(self._segments)).reshape(tuple(sizes.values()))
        if "C" in sizes:
            numbers = np.moveaxis(numbers, list(sizes).index("C"), -1)
        #: The pages of each plane.
        self._planes = numbers.reshape(-1, channels)
        self.bands = channels * len(self._samples)
        turn = page.tags.valueof("Orientation", 1)
        self.orientation = int(turn) if turn in range(1, 9) else 1
        self.by_windows = self.orientation == 1
        stored = page.imagelength, page.imagewidth
        self.shape = stored[::-1] if self.orientation >= 5 else stored

    def _alphas(self) -> list[int]:
        extras = self._page.extrasamples
        is_rgb = self._page.photometric == PHOTOMETRIC.RGB and self.dtype.kind == "u"
        if is_rgb and self._page.samplesperpixel == 4 and not extras:
            # OpenCV leaves out the tag. Its fourth sample is alpha if it starts opaque or clear.
            with self._path.open("rb") as file:
                row = self._read(file, 0, (slice(0, 1), slice(0, self._page.imagewidth)))
            return [3] if np.isin(row[..., 3], (0, np.iinfo(row.dtype).max)).all() else []
        return [at - len(extras) for at, kind in enumerate(extras) if kind]

    def _read_appearance(self, page: TiffPage) -> None:
        self.lossy = page.compression in _JPEG
        if "GDAL_NODATA" in page.tags:
            self.nodata = float(page.tags["GDAL_NODATA"].value.replace(",", "."))
        if page.photometric == PHOTOMETRIC.RGB:
            self.composite = (0, 1, 2)
        levels, inverted = 2**page.bitspersample, page.photometric == PHOTOMETRIC.MINISWHITE
        if self.bands == 1 and page.photometric == PHOTOMETRIC.PALETTE and levels <= 256:
            colours = np.asarray(page.colormap).T
            self.palette = (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)
        elif self.bands == 1 and levels < 256:
            greys = np.linspace(0, 255, levels).astype(np.uint8)[:, None]
            self.palette = greys[::-1] if inverted else greys
        elif inverted:
            self.black = black_of(self.dtype, page.bitspersample)
        if self.palette is not None:
            self.bands, self.dtype = self.palette.shape[1], self.palette.dtype
        self.booleans = levels == 2 and (page.is_shaped or page.software.startswith("tifffile"))

    def _read_units(self, file: TiffFile, page: TiffPage) -> None:
        if file.is_ome:
            pixels = ElementTree.fromstring(page.description).find(".//{*}Pixels")
            said = {} if pixels is None else pixels.attrib
            x, y, z = (float(said.get(f"PhysicalSize{axis}", 0)) for axis in "XYZ")
            units = [said.get(f"PhysicalSize{axis}Unit", "µm") for axis in "XYZ"]
        elif imagej := file.imagej_metadata:
            x, y = (1 / each if each else 0 for each in page.resolution)
            z, unit = float(imagej.get("spacing", 0)), imagej.get("unit", "")
            units = [str(imagej.get(key, unit)) for key in ("unit", "yunit", "zunit")]
        else:
            return
        if size := stated_size(x, y or x, units[0]):
            size = size._replace(y=size.in_own_unit(y, units[1]) or x)
            self.pixel_size = size._replace(x=size.y, y=size.x) if self.orientation >= 5 else size
            self.plane_spacing = size.in_own_unit(z, units[2]) or None

    def _decode(self, window: Window, plane: int) -> Pixels:
        rows, columns = window
        with decoding(self.name), self._path.open("rb") as file:
            if self._sideways:
                row = columns, slice(0, self.bands)
                pages = range(rows.start, rows.stop)
                return Pixels(np.stack([self._read(file, page, row)[..., 0] for page in pages]))
            window = (columns, rows) if self.orientation >= 5 else window
            parts = [self._read(file, page, window) for page in self._planes[plane]]
        if len(self._samples) < self._page.samplesperpixel:
            parts = [part.take(self._samples, axis=2) for part in parts]
        values = np.concatenate(parts, axis=2) if parts[1:] else parts[0]
        if self.orientation >= 5:
            values = values.swapaxes(0, 1)
        if self.orientation in FLIPS:
            values = np.flip(values, (0, 1, (0, 1))[FLIPS[self.orientation]])
        return Pixels(values)

    def _read(self, file: BinaryIO, number: int, window: Window) -> Array:
        """All the samples of a window of one page."""
        page, (offsets, counts) = self._page, self._segments[number]
        separate, _, height, width, together = page.shaped
        rows, columns = window
        values = blank(window, separate * together, self._stored.newbyteorder("="))
        if page.is_final:
            row_bytes = width * together * self._stored.itemsize
            for sample, (part, own) in product(range(separate), strips(rows, row_bytes)):
                file.seek(offsets[0] + (sample * height + part.start) * row_bytes)
                strip = np.frombuffer(file.read((part.stop - part.start) * row_bytes), self._stored)
                strip = strip.reshape(part.stop - part.start, width, together)
                values[own, :, sample : sample + together] = strip[:, columns]
            return values
        tall, wide = (
            (page.tilelength, page.tilewidth) if page.is_tiled else (page.rowsperstrip, width)
        )
        down, across = -(-height // tall), -(-width // wide)
        for sample, top, left in product(
            range(separate),
            range(rows.start - rows.start % tall, rows.stop, tall),
            range(columns.start - columns.start % wide, columns.stop, wide),
        ):
            index = (sample * down + top // tall) * across + left // wide
            if not counts[index]:  # A sparse file leaves out the tiles that hold nothing.
                tile = np.full((tall, wide, together), page.nodata, values.dtype)
            else:
                file.seek(offsets[index])
                if len(data := file.read(counts[index])) < counts[index]:
                    raise EOFError("its pixels are cut short")
                decoded, *_ = self._decode_segment(
                    data, index, jpegtables=page.jpegtables, jpegheader=page.jpegheader
                )
                tile = np.asarray(decoded)[0]
            y, x = max(top, rows.start), max(left, columns.start)
            tile = tile[y - top : rows.stop - top, x - left : columns.stop - left]
            place = values[y - rows.start :, x - columns.start :, sample : sample + together]
            place[: tile.shape[0], : tile.shape[1]] = tile
        return values


def _segments(series: TiffPageSeries) -> list[Segments]:
    page = series.keyframe
    count = series.size // page.size
    if series.dataoffset is not None:
        # ImageJ writes a large stack under the header of its first page.
        if series.dataoffset + series.nbytes > page.parent.filehandle.size:
            raise EOFError("its pixels are cut short")
        return [((series.dataoffset + n * page.nbytes,), (page.nbytes,)) for n in range(count)]
    found = [(each.dataoffsets, each.databytecounts) for each in series if each is not None]
    if len(found) != count:
        raise EOFError("some of its pages are missing")
    return found
