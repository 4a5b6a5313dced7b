"""TIFF as ImageJ, OME, tifffile and paint programs write it: axes, pages, strips and tiles."""

from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TIFF, TiffFile, TiffPage, TiffPageSeries

from ilcseg.errors import InputError
from ilcseg.io.rasters.arrays import has_bands_last, unnamed_axes
from ilcseg.io.rasters.geo import stated_size
from ilcseg.io.rasters.photos import FLIPS, Photo
from ilcseg.io.rasters.raster import (
    Pages,
    Pixels,
    Raster,
    Window,
    arrange,
    black_of,
    decoding,
)
from ilcseg.io.rasters.sheets import Sheets

# Pixel scale, tie points, a matrix, the keys of a CRS, and a sensor model.
_GEO_TAGS = (33550, 33922, 34264, 34735, 50844)
_PLAIN = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.RGB, PHOTOMETRIC.PALETTE)
_JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG)
_JPEG_2000 = (COMPRESSION.APERIO_JP2000_RGB, COMPRESSION.APERIO_JP2000_YCBC, COMPRESSION.JPEG2000)
# A slide scanner's pictures of the slide itself.
_ASIDES = ("Thumbnail", "Label", "Macro", "Map")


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


def _axes(series: Sequence[TiffPageSeries], pages: Pages) -> list[tuple[str, int]]:
    """Each axis's name and length, in the order of the file. S is the samples of a pixel."""
    first, page = series[0], series[0].keyframe
    axes = [(a, n) for a, n in zip(first.axes, first.shape, strict=True) if n > 1 or a in "YX"]
    names, lengths = "".join(a for a, _ in axes).replace("I", "Q"), [n for _, n in axes]
    if first.kind == "shaped" and set(names) <= set("QYXS"):
        # tifffile has stored an array, and has had to guess at its axes.
        if "S" not in names:
            names = unnamed_axes(len(names), has_bands_last(lengths, pages))
        elif names == "SYX" and pages == "planes":
            names = "QYX"
    if page.photometric == PHOTOMETRIC.RGB and "S" in names:
        names = names.replace("C", "Q")
    if len(series) > 1:
        names, lengths = "Q" + names, [len(series), *lengths]
    # Axes without a name need to be told apart.
    spare = iter("QRUVW")
    return [(next(spare) if a == "Q" else a, n) for a, n in zip(names, lengths, strict=True)]


class Tiff(Raster):
    def __init__(
        self, path: Path, file: TiffFile, series: Sequence[TiffPageSeries], pages: Pages
    ) -> None:
        super().__init__(str(path))
        self._path = path
        page = series[0].keyframe
        if page.imagedepth > 1:
            raise InputError(f"{path}: its tiles are volumes; save it with a page for each plane")
        self._sheets = sheets = Sheets(file, series)
        self.dtype = sheets.dtype
        axes = _axes(series, pages)
        #: Whether each page is a row of the image, with a band in each column.
        self._sideways = page.samplesperpixel == 1 and axes[-1][0] != "X"
        self.shape = dict(axes)["Y"], dict(axes)["X"]
        outer = dict(axes[: [axis for axis, _ in axes].index("Y")])
        samples = outer.pop("S", 1)
        channels, self.axes = arrange(outer, pages)
        numbers = np.arange(len(sheets)).reshape(*outer.values(), -1)
        if "C" in outer:
            numbers = np.moveaxis(numbers, list(outer).index("C"), -2)
        #: The sheets of each plane.
        self._planes = numbers.reshape(self.planes, -1)
        if self._sideways and channels > 1:
            raise InputError(f"{path}: two of its axes are channels; save it with one")
        self.bands = axes[-1][1] if self._sideways else channels * samples * sheets.together
        self._alphas = self._find_alphas(page) if self.bands == page.samplesperpixel else []
        self.has_alpha = bool(self._alphas)
        self.bands -= len(self._alphas)
        if (turn := page.tags.valueof("Orientation", 1)) in range(2, 9) and not self._sideways:
            self.orientation, self.by_windows = int(turn), False
            self.shape = self.shape[::-1] if turn >= 5 else self.shape
        if page.compression != COMPRESSION.NONE and not self._sideways:
            self.block_rows = page.tilelength or page.rowsperstrip
        self._read_appearance(page)
        self._read_units(file, page)

    def _find_alphas(self, page: TiffPage) -> list[int]:
        extras = page.extrasamples
        # OpenCV leaves out the tag, and tifffile puts it on any array with four of something.
        # Then the first row decides.
        is_guess = page.is_shaped and (self._sheets.apart > 1 or self.dtype.kind != "u")
        if self.bands != 4 or page.photometric != PHOTOMETRIC.RGB or (extras and not is_guess):
            return [self.bands - len(extras) + at for at, kind in enumerate(extras) if kind]
        with self._path.open("rb") as file:
            row = self._sheets.read(file, self._planes[0, -1], np.s_[0:1, 0 : page.imagewidth])
        levels = set(row[0, :, -1].tolist())
        opaque = np.iinfo(row.dtype).max if self.dtype.kind == "u" else 1
        is_alpha = levels == {opaque} if extras else levels <= {0, opaque}
        return [3] if is_alpha and extras != (EXTRASAMPLE.UNSPECIFIED,) else []

    def _read_appearance(self, page: TiffPage) -> None:
        self.lossy = page.compression in _JPEG
        if "GDAL_NODATA" in page.tags:
            self.nodata = float(page.tags["GDAL_NODATA"].value.replace(",", "."))
        if page.photometric == PHOTOMETRIC.RGB and self.bands >= 3:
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
        read, sheets = self._sheets.read, self._planes[plane]
        with decoding(self.name), self._path.open("rb") as file:
            if self._sideways:
                row = columns, slice(0, self.bands)
                return Pixels(np.stack([read(file, sheet, row)[..., 0] for sheet in sheets[rows]]))
            window = (columns, rows) if self.orientation >= 5 else window
            parts = [read(file, sheet, window) for sheet in sheets]
        values = np.concatenate(parts, axis=2) if parts[1:] else parts[0]
        if self.has_alpha:
            values = np.delete(values, self._alphas, axis=2)
        if self.orientation >= 5:
            values = values.swapaxes(0, 1)
        if self.orientation in FLIPS:
            values = np.flip(values, (0, 1, (0, 1))[FLIPS[self.orientation]])
        return Pixels(values)
