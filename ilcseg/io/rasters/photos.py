"""The files that Pillow reads, as a viewer shows them."""

import struct
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from importlib import import_module
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
from numpy.typing import DTypeLike
from PIL import ExifTags, Image

from ilcseg.arrays import Array
from ilcseg.errors import InputError
from ilcseg.io.rasters.raster import Pixels, Raster, Window, decoding

# The common ones first, since each is imported when it is tried.
_PLUGINS = {
    name.upper(): name for name in ("Jpeg", "Png", "Bmp", "Gif", "Ppm", "Tiff", "WebP", "Avif")
}
_STRIP_PIXELS = 1 << 20
#: cv2.flip's code for each EXIF orientation. Those from 5 up are transposed first.
FLIPS = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}


class Photo(Raster):
    """Palette and CMYK images are converted to RGB, and alpha is dropped."""

    by_windows = False

    def __init__(self, path: Path, content: bytes | None = None) -> None:
        """With the file's `content`, the file is not opened."""
        super().__init__(str(path))
        self._path = path
        self._parsed: Image.Image | None = None
        if content:
            self._parsed = _identified(BytesIO(content), path)
            self._describe(self._parsed)
        else:
            with opened(path) as image:
                self._describe(image)

    def _describe(self, image: Image.Image) -> None:
        # A phone's MPO holds one photo and its preview or depth map.
        if image.format not in ("MPO", "TIFF") and getattr(image, "is_animated", False):
            raise InputError(
                f"{self.name}: holds several pages or frames; save each as a file of its own"
            )
        self.orientation = _orientation(image)
        # Pillow turns a TIFF itself.
        self._turn = 1 if image.format == "TIFF" else self.orientation
        self.shape = image.size if self._turn >= 5 else (image.height, image.width)
        self.bands = 1 if image.mode in ("1", "L", "LA") or image.mode[0] in "IF" else 3
        self.dtype = np.dtype(_sample_type(image))

    def upright(self, pixels: Array) -> Array:
        """What Pillow has decoded from this file, turned as a viewer turns it."""
        return upright(pixels, self._turn)

    def _decode(self, window: Window, plane: int) -> Pixels:
        if self.bands == 3 and self.dtype == np.uint16:
            with decoding(self.name):
                pixels = _decode_16bit_colour(self._path)
        else:
            parsed, self._parsed = self._parsed, None
            with (
                decoding(self.name),
                closing(parsed) if parsed else opened(self._path) as image,
            ):
                pixels = _decode_8bit(image) if self.bands == 3 else _decode_grey(image, self.dtype)
        return Pixels(self.upright(pixels).reshape(*self.shape, self.bands))


@contextmanager
def opened(path: Path) -> Iterator[Image.Image]:
    """One picture, not yet decoded, of any size. Any fault of the file is InputError."""
    with decoding(str(path)), path.open("rb") as file:
        image = _identified(file, path)
        try:
            yield image
        finally:
            image.close()


def _identified(file: BinaryIO, path: Path) -> Image.Image:
    """`Image.open`, without its limit on pixels, which is a setting of the whole process."""
    prefix = file.read(16)
    for name, plugin in _PLUGINS.items():
        if name not in Image.OPEN:
            import_module(f"PIL.{plugin}ImagePlugin")
        factory, accept = Image.OPEN[name]
        if accept and accept(prefix) is True:
            file.seek(0)
            with suppress(SyntaxError, IndexError, TypeError, struct.error):
                return factory(file, "")
    raise InputError(f"{path}: damaged, or not a JPEG, PNG, BMP, TIFF or WebP image; save it again")


def load(image: Image.Image) -> None:
    if image.format == "TIFF":
        # Pillow applies its limit again when it makes room for a TIFF.
        size = image.size[::-1] if _orientation(image) >= 5 else image.size
        image.im = Image.new(image.mode, size, None).im
    image.load()


def _orientation(image: Image.Image) -> int:
    try:
        # The base class's method, because PNG's decodes the whole picture first.
        orientation = Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)
    except Exception:
        return 1  # Viewers show a photo with broken EXIF as it is stored.
    return int(orientation) if orientation in range(1, 9) else 1


def upright(pixels: Array, orientation: int) -> Array:
    """Applies an EXIF orientation."""
    if orientation >= 5:
        pixels = cv2.transpose(pixels)
    if orientation in FLIPS:
        pixels = cv2.flip(pixels, FLIPS[orientation], pixels if orientation >= 5 else None)
    return pixels


def _sample_type(image: Image.Image) -> type[np.generic]:
    if image.mode[0] in "IF":
        return np.float32 if image.mode == "F" else np.uint16
    if image.mode not in ("RGB", "RGBA"):
        return np.uint8
    if image.format == "TIFF":
        deep = np.max(image.getexif().get(ExifTags.Base.BitsPerSample, 8)) > 8
    elif image.format in ("PNG", "PPM"):
        # PNG's decoder is told its raw mode, and PPM's also the greatest value, unless it is 255.
        told = getattr(image, "tile")[0].args  # noqa: B009
        deep = ";16" in told if isinstance(told, str) else told[-1] > 255
    else:
        deep = False
    return np.uint16 if deep else np.uint8


def _decode_grey(image: Image.Image, dtype: DTypeLike) -> Array:
    load(image)
    return np.asarray(image.convert("L") if image.mode in ("1", "LA") else image, dtype)


def _decode_8bit(image: Image.Image) -> Array:
    width, height = image.size
    if image.format in ("JPEG", "MPO") and image.mode == "RGB":
        # Pillow decodes into the memory that it finds, which saves a copy.
        rgbx = np.empty((height, width, 4), np.uint8)
        image.im = Image.frombuffer("RGBX", image.size, rgbx, "raw", "RGBX", 0, 1).im
        image.load()
        return cv2.cvtColor(rgbx, cv2.COLOR_RGBA2RGB)
    load(image)
    image.info.pop("transparency", None)
    # In strips, since converting the whole picture would take three times its memory.
    rgb = np.empty((height, width, 3), np.uint8)
    rows = max(1, _STRIP_PIXELS // width)
    for top in range(0, height, rows):
        strip = image if rows >= height else _strip(image, top, min(rows, height - top))
        # Pillow keeps four bytes a pixel, and holds the GIL while it drops one. OpenCV does not.
        padded = (strip if strip.mode == "RGB" else strip.convert("RGB")).tobytes("raw", "RGBX")
        rgbx = np.frombuffer(padded, np.uint8).reshape(-1, width, 4)
        cv2.cvtColor(rgbx, cv2.COLOR_RGBA2RGB, dst=rgb[top : top + rows])
    return rgb


def _strip(image: Image.Image, top: int, rows: int) -> Image.Image:
    """`crop`, without Pillow's limit on pixels."""
    strip = Image.new(image.mode, (image.width, rows), None)
    strip.paste(image, (0, -top))
    if palette := image.getpalette():
        strip.putpalette(palette)
    return strip


def _decode_16bit_colour(path: Path) -> Array:
    """By OpenCV, because Pillow keeps only the upper 8 bits."""
    bgr = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    if bgr is None:
        raise InputError(f"{path}: truncated or damaged; copy it again")
    return cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)
