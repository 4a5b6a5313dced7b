"""Reads a photo as a viewer shows it."""

import logging
import re
import struct
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageSequence, UnidentifiedImageError

from ilcseg.arrays import Array
from ilcseg.config.data import MAX_PIXELS
from ilcseg.errors import InputError

# Photos that no decoder here reads. They are listed with the rest, so that each fails by name.
# Most RAW files are TIFFs whose first page is a thumbnail, so only the suffix tells.
_UNSUPPORTED = {
    *(".heic", ".heif", ".hif", ".jxl", ".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dng", ".erf"),
    *(".iiq", ".mrw", ".nef", ".nrw", ".orf", ".pef", ".raf", ".raw", ".rw2", ".rwl", ".sr2"),
    *(".srw", ".x3f"),
}
IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".bmp", ".tif", ".tiff", ".webp"}
    | {".gif", ".avif", ".ppm", ".pgm", ".pbm"}
    | _UNSUPPORTED
)
# The common ones first: Pillow imports all its other decoders to try any that follows them.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP", "AVIF")
_DECODER_ERRORS = (
    OSError,
    ValueError,
    SyntaxError,
    EOFError,
    TypeError,
    RuntimeError,
    struct.error,
    cv2.error,
)
_STRIP_PIXELS = 1 << 20
# The white of 8-, 10-, 12-, 14- and 16-bit data.
_WHITES = (255, 1023, 4095, 16383, 65535)
# cv2.flip's code for each EXIF orientation. Those from 5 up are transposed first.
_FLIPS = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}

# `opened` applies our own limit, which is higher.
Image.MAX_IMAGE_PIXELS = None
# They name no file, and a fault that matters ends in an InputError that does.
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.")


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
    with opened(Path(path), max_pixels) as image:
        width, height = image.size
        shape = (width, height) if pending_turn(image) >= 5 else (height, width)
        return Header(shape, _orientation(image), is_deep(image))


def read_image(
    path: str | Path, max_pixels: float = MAX_PIXELS, admit: Callable[[int], object] | None = None
) -> Array:
    """The upright picture as (H, W, 3) RGB: uint8, or uint16 from a 16-bit file.

    Grey, palette and CMYK images are converted, and alpha is dropped. `admit` is called with the
    number of pixels before they are decoded, and may wait until there is memory for them.
    """
    path = Path(path)
    with opened(path, max_pixels) as image:
        if admit:
            admit(image.width * image.height)
        turn = pending_turn(image)
        if not is_deep(image):
            rgb = _decode_8bit(image)
        elif len(image.getbands()) == 1:
            rgb = cv2.cvtColor(whole_numbers(image, path), cv2.COLOR_GRAY2RGB)
        else:
            rgb = _decode_16bit_colour(image, path)
    return upright(rgb, turn)


def peak_of(image: Array) -> int:
    """The greatest value but 65535, which marks hot or missing pixels at any depth."""
    peak = int(image.max())
    return peak if peak < 65535 else int(image.max(where=image != peak, initial=0))


def white_of(peak: int) -> int:
    """The white of the lowest usual bit depth that holds this value."""
    return next(white for white in _WHITES if peak <= white)


def to_8bit(image: Array, white: int | None) -> Array:
    """Scales a uint16 image so that `white` becomes 255. A uint8 image is returned as it is.

    An image of another depth is scaled by its own (see `white_of`): when there is no `white`,
    when the image passes it, or when 12-bit data meets a 16-bit `white` and would come out black.
    """
    if image.dtype == np.uint8:
        return image
    peak = peak_of(image)
    own = white_of(peak)
    if white is None or peak > white or (own, white) == (4095, 65535):
        _warn_once_of_depth(own, white)
        white = own
    return cv2.convertScaleAbs(image, alpha=255 / white)


@cache
def _warn_once_of_depth(own: int, white: int | None) -> None:
    logging.getLogger("ilcseg").warning(
        "Some images hold %d-bit data, and the training images %d-bit; taking %d as their white.",
        *(own.bit_length(), (white or 255).bit_length(), own),
    )


@contextmanager
def opened(path: Path, max_pixels: float = MAX_PIXELS) -> Iterator[Image.Image]:
    """One picture within the size limit, not yet decoded. Any fault of the file is InputError."""
    if path.suffix.lower() in _UNSUPPORTED:
        raise InputError(f"{path}: HEIC, JPEG XL and RAW are not read; export it as JPEG or TIFF")
    try:
        with path.open("rb") as file:
            if not file.peek(1):
                raise InputError(f"{path}: the file is empty; copy it again")
            image = Image.open(file, formats=_FORMATS)
            try:
                _check_extent(image, path, max_pixels)
                yield image
            finally:
                image.close()
    except UnidentifiedImageError:
        # numpy's default integers and floats make TIFFs that Pillow does not know.
        depth = ", with 8 or 16 bits, not 64" if path.suffix.lower() in (".tif", ".tiff") else ""
        raise InputError(
            f"{path}: damaged, or not a grey or colour JPEG, PNG, BMP, TIFF or WebP; "
            f"save it again{depth}"
        ) from None
    except _DECODER_ERRORS as error:
        if reason := getattr(error, "strerror", None):
            raise InputError(f"{path}: cannot be read ({reason})") from None
        reason = " ".join(str(error).split())
        raise InputError(f"{path}: truncated or damaged ({reason}); copy it again") from None


def _check_extent(image: Image.Image, path: Path, max_pixels: float) -> None:
    if image.width * image.height > max_pixels:
        raise InputError(
            f"{path}: {image.width}×{image.height} pixels is over the limit of "
            f"{max_pixels / 1e6:g} megapixels; reduce it or cut it up"
        )
    if _has_more_pages(image):
        raise InputError(f"{path}: holds several pages or frames; save each as a file of its own")


def _has_more_pages(image: Image.Image) -> bool:
    if image.format != "TIFF":
        # A phone's MPO holds one photo and its preview or depth map.
        return image.format != "MPO" and getattr(image, "is_animated", False)
    # ImageJ writes a large stack under a single header.
    description = str(image.getexif().get(ExifTags.Base.ImageDescription))
    if re.match(r"(?s)ImageJ=.*\nimages=(?!1\n)", description):
        return True
    # Bit 0 of NewSubfileType marks a page as a smaller copy of another.
    later = islice(ImageSequence.Iterator(image), 1, None)
    more = any(not page.getexif().get(ExifTags.Base.NewSubfileType, 0) & 1 for page in later)
    image.seek(0)
    return more


def _orientation(image: Image.Image) -> int:
    try:
        # The base class's method, because PNG's decodes the whole picture first.
        orientation = Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)
    except _DECODER_ERRORS:
        return 1  # Viewers show a photo with broken EXIF as it is stored.
    return int(orientation) if orientation in range(1, 9) else 1


def pending_turn(image: Image.Image) -> int:
    """The orientation that decoding leaves to us: Pillow and OpenCV both turn TIFFs themselves."""
    return 1 if image.format == "TIFF" else _orientation(image)


def upright(pixels: Array, orientation: int) -> Array:
    """Applies an EXIF orientation."""
    if orientation >= 5:
        pixels = cv2.transpose(pixels)
    if orientation in _FLIPS:
        pixels = cv2.flip(pixels, _FLIPS[orientation], pixels if orientation >= 5 else None)
    return pixels


def is_deep(image: Image.Image) -> bool:
    if image.mode[0] in "IF":
        return True
    if image.mode not in ("RGB", "RGBA"):
        return False
    if image.format == "TIFF":
        return bool(np.max(image.getexif().get(ExifTags.Base.BitsPerSample, 8)) > 8)
    return image.format == "PNG" and ";16" in getattr(image, "tile")[0].args  # noqa: B009


def _decode_8bit(image: Image.Image) -> Array:
    """Copies in strips, since converting the whole picture would take three times its memory."""
    image.load()
    image.info.pop("transparency", None)
    width, height = image.size
    rgb = np.empty((height, width, 3), np.uint8)
    rows = max(1, _STRIP_PIXELS // width)
    for top in range(0, height, rows):
        strip = image if rows >= height else image.crop((0, top, width, min(top + rows, height)))
        # Pillow keeps four bytes a pixel, and holds the GIL while it drops one. OpenCV does not.
        padded = (strip if strip.mode == "RGB" else strip.convert("RGB")).tobytes("raw", "RGBX")
        rgbx = np.frombuffer(padded, np.uint8).reshape(-1, width, 4)
        cv2.cvtColor(rgbx, cv2.COLOR_RGBA2RGB, dst=rgb[top : top + rows])
    return rgb


def whole_numbers(image: Image.Image, path: Path) -> Array:
    """A one-channel image of more than 8 bits, as uint16."""
    values = np.asarray(image)
    with np.errstate(invalid="ignore"):
        narrow = values.astype(np.uint16, copy=False)
    if narrow is not values and not np.array_equal(narrow, values):
        raise InputError(
            f"{path}: its values are not whole numbers from 0 to 65535; save it with 8 or 16 bits"
        )
    return narrow


def _decode_16bit_colour(image: Image.Image, path: Path) -> Array:
    """By OpenCV, because Pillow keeps only the upper 8 bits."""
    if image.getexif().get(ExifTags.Base.PlanarConfiguration, 1) != 1:
        raise InputError(f"{path}: a 16-bit TIFF with a plane for each colour; save it interleaved")
    bgr = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    if bgr is None:
        raise InputError(f"{path}: truncated or damaged; copy it again")
    return cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)
