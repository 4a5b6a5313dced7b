"""Any image file as a raster. Each family of files has a module, and is known by its content."""

from os import PathLike
from pathlib import Path

from ilcseg.config.data import MAX_PIXELS
from ilcseg.errors import InputError
from ilcseg.io.rasters.arrays import ArrayRaster, NumpyFile
from ilcseg.io.rasters.photos import Photo
from ilcseg.io.rasters.raster import Pages, Pixels, Raster, Window, decoding

__all__ = [
    "IMAGE_SUFFIXES",
    "RASTER_SUFFIXES",
    "ArrayRaster",
    "Pages",
    "Pixels",
    "Raster",
    "Window",
    "open_raster",
]

# Photos that no decoder here reads. They are listed with the rest, so that each fails by name.
# Most RAW files are TIFFs whose first page is a thumbnail, so only the suffix tells.
_UNSUPPORTED = {
    *(".heic", ".heif", ".hif", ".jxl", ".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dng", ".erf"),
    *(".iiq", ".mrw", ".nef", ".nrw", ".orf", ".pef", ".raf", ".raw", ".rw2", ".rwl", ".sr2"),
    *(".srw", ".x3f"),
}
#: Of the files that can be georeferenced, be stacks, or be read by windows.
RASTER_SUFFIXES = frozenset({".tif", ".tiff", ".gtif", ".btf", ".jp2", ".npy"})
IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".bmp", ".webp"}
    | {".gif", ".avif", ".ppm", ".pgm", ".pbm"}
    | RASTER_SUFFIXES
    | _UNSUPPORTED
)
_SMALL_FILE = 1 << 19
_TIFF = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_JPEG_2000 = (b"\0\0\0\x0cjP  ", b"\xff\x4f\xff\x51")


def open_raster(
    path: str | PathLike[str],
    max_pixels: float = MAX_PIXELS,
    pages: Pages = None,
    eager: bool = False,
) -> Raster:
    """Reads the header alone. Any fault of the file, now or in reading it, is InputError.

    `eager` is for callers who go on to the pixels: a small photo is then read and parsed only once.
    """
    path = Path(path)
    if path.suffix.lower() in _UNSUPPORTED:
        raise InputError(f"{path}: HEIC, JPEG XL and RAW are not read; export it as JPEG or TIFF")
    with decoding(str(path)):
        raster = _of_its_family(path, pages, _SMALL_FILE if eager else 8)
    raster.check(max_pixels)
    return raster


def _of_its_family(path: Path, pages: Pages, ahead: int) -> Raster:
    with path.open("rb") as file:
        start = file.read(ahead)
    if not start:
        raise InputError(f"{path}: the file is empty; copy it again")
    # Imported here, so that a photo needs neither tifffile nor GDAL.
    if start.startswith(_TIFF):
        from ilcseg.io.rasters.tiff import open_tiff

        return open_tiff(path, pages)
    if start.startswith(_JPEG_2000):
        from ilcseg.io.rasters.gdal import GdalFile

        return GdalFile(path, "JP2OpenJPEG")
    if start.startswith(b"\x93NUMPY"):
        return NumpyFile(path, pages)
    return Photo(path, start if len(start) < ahead else None)
