"""Reads mask files as they are stored, and writes labels as masks and overlays."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path
from threading import Lock

import cv2
import numpy as np
from PIL import Image

from ilcseg.arrays import VOID, Array
from ilcseg.config.data import MAX_PIXELS
from ilcseg.errors import InputError
from ilcseg.io.legend import Legend, pack, standard_colour
from ilcseg.io.png import palette_png
from ilcseg.io.rasters import ArrayRaster, Pixels, Raster, Window, open_raster
from ilcseg.io.rasters.photos import Photo, load, opened

#: In place of a value or colour, where a mask is transparent.
UNPAINTED = -1
#: Likewise, where it is negative or nodata. That is never a class.
UNLABELLED = -2
_GREATEST = 0xFFFFFF
#: Multiplies a grey level into its packed colour.
GREY = 0x010101
# Beside stronger paint, less opacity than this is what an eraser left.
_FAINTEST = 32
_LAST_PAINTING = Lock()


@dataclass(frozen=True)
class Mask:
    """A mask's pixels, before anyone has decided what they mean."""

    #: (H, W) int32: grey levels, palette indices or colours as 0xRRGGBB, UNPAINTED or UNLABELLED.
    codes: Array
    is_colour: bool = False
    #: The packed colour of each index, if the file has a palette.
    palette: Array | None = None
    #: Whether compression has altered the values.
    lossy: bool = False
    #: The palette's transparent indices. They stay in `codes`, since they may be classes.
    clear: tuple[int, ...] = ()

    def colours(self) -> Array:
        """Each pixel as a viewer shows it: 0xRRGGBB, UNPAINTED or UNLABELLED."""
        if self.is_colour:
            return self.codes
        shown = self.codes * GREY if self.palette is None else self.palette[self.codes]
        return np.where(self.codes < 0, self.codes, shown)

    def brightness(self) -> Array:
        """Each pixel's grey level, or its brightest channel. Unpainted pixels are 0."""
        if not self.is_colour and self.palette is None:
            return np.maximum(self.codes, 0)
        channels = np.maximum(self.colours(), 0)[..., None].view(np.uint8)
        return np.asarray(np.maximum.reduce([channels[..., place] for place in range(3)]))


def open_mask(path: Path) -> Raster:
    """Its header. A mask's pages are never bands."""
    return open_raster(path, pages="planes")


def mask_shape(path: Path, on: Raster | None = None) -> tuple[int, int]:
    """The height and width that `read_mask` would give, without decoding anything."""
    mask = open_mask(path)
    return on.shape if on and _needs_aligning(mask, on) else mask.shape


def read_mask(
    path: Path, on: Raster | None = None, window: Window | None = None, plane: int = 0
) -> Mask:
    """A georeferenced mask is put on the grid of the image `on`. Grey saved as RGB is grey."""
    raster = open_mask(path)
    is_layer = raster.has_alpha and raster.planes == 1 and not raster.geo
    if isinstance(raster, Photo) or (is_layer and raster.dtype == np.uint8):
        if window is None:
            mask = _read_painting(path)
        else:
            with _LAST_PAINTING:
                mask = _last_painting(
                    path.absolute(), (stat := path.stat()).st_ctime_ns, stat.st_size
                )
        return replace(mask, codes=mask.codes[raster.bounded(window)].astype(np.int32))
    if on and _needs_aligning(raster, on):
        from ilcseg.io.rasters.aligning import aligned

        return _of_numbers(raster, aligned(raster, on, window))
    return _of_numbers(raster, raster.stored(window, plane))


def mask_of_array(array: Array, name: str) -> Mask:
    raster = ArrayRaster(array, name)
    raster.check(MAX_PIXELS)
    return _of_numbers(raster, raster.stored())


def _needs_aligning(mask: Raster, image: Raster) -> bool:
    if not (mask.geo and image.geo):
        return False
    from ilcseg.io.rasters.aligning import lies_on

    return not lies_on(mask, image)


def _of_numbers(raster: Raster, pixels: Pixels) -> Mask:
    values, valid = pixels
    if values.shape[2] not in (1, 3):
        raise InputError(
            f"{raster.name}: a mask has one band or three colours, not {values.shape[2]} bands; "
            "save each pixel's class as one number"
        )
    palette = None
    if raster.palette is not None and raster.bands == 3:
        palette = np.pad(_packed(raster.palette), (0, max(0, 256 - len(raster.palette))))
    elif raster.palette is not None and not raster.booleans:
        values = raster.palette.take(values[..., 0], axis=0)
    if values.dtype == bool:
        values = values * np.uint8(255)
    labelled = np.asarray((values >= 0).all(axis=2)) & (True if valid is None else valid)
    if not labelled.all():
        values = np.where(labelled[..., None], values, 0)
    is_whole = values.dtype.kind != "f" or np.array_equal(values, values.round())
    if not is_whole or int(values.max(initial=0)) > _GREATEST:
        raise InputError(
            f"{raster.name}: its values are not whole numbers up to {_GREATEST}; "
            "save each pixel's class as one, and a negative number where it has none"
        )
    is_colour = values.shape[2] == 3 and bool((values != values[..., :1]).any())
    if is_colour and values.max() > 255:
        raise InputError(
            f"{raster.name}: a colour mask of 16 bits; save it with 8 bits, or as grey"
        )
    codes = _packed(values) if is_colour else values[..., 0].astype(np.int32)
    codes[~labelled] = UNLABELLED
    return Mask(codes, is_colour, palette, raster.lossy)


@lru_cache(maxsize=1)
def _last_painting(path: Path, *version: int) -> Mask:
    """A PNG is decoded whole, so a scene's is kept for its next window."""
    return _read_painting(path)


def _read_painting(path: Path) -> Mask:
    """By Pillow, which knows a paint program's transparency. The codes are not yet widened."""
    photo = Photo(path)
    with opened(path) as image:
        lossy = _is_lossy(image, path)
        load(image)
        if image.mode == "P":
            indices = np.asarray(image)
            palette = np.zeros(256, np.int32)
            stored = np.array(image.getpalette(), np.uint8).reshape(-1, 3)
            palette[: len(stored)] = _packed(stored)
            image.apply_transparency()
            alphas = (image.getpalette("RGBA") or [])[3::4]
            clear = tuple(index for index, alpha in enumerate(alphas) if not alpha)
            return Mask(photo.upright(indices), palette=palette, clear=clear)
        if image.mode[0] in "IF":
            return _of_numbers(photo, Pixels(photo.upright(np.asarray(image))[..., None]))
        if image.mode in ("1", "L"):
            return Mask(photo.upright(np.asarray(image.convert("L"))), lossy=lossy)
        rgba = photo.upright(np.asarray(image.convert("RGBA")))
    codes = _packed(rgba)
    painted = _painted(codes, np.ascontiguousarray(rgba[..., 3]))
    grey = codes & 0xFF
    is_colour = bool(((grey * GREY != codes) & painted).any())
    if photo.dtype == np.uint16 and not is_colour:
        # Pillow has kept only the upper 8 bits, which are 0 for most indices.
        channels = photo.read().values.astype(np.int32)
        grey = channels[..., 0]
        if (np.ptp(channels, axis=2).astype(bool) & painted).any():
            raise InputError(f"{path}: a colour mask of 16 bits; save it with 8 bits, or as grey")
    codes = np.where(painted, codes if is_colour else grey, UNPAINTED)
    return Mask(codes, is_colour, lossy=lossy)


def _painted(colours: Array, alpha: Array) -> Array:
    """Where a layer has over half its paint's opacity, which is often well below full."""
    painted: Array = alpha > alpha.max() // 2
    faint = ~painted & (alpha >= _FAINTEST)
    if faint.any():
        # Each class may have an opacity of its own. Unlike a soft edge, it is even.
        faint &= cv2.morphologyEx(alpha, cv2.MORPH_GRADIENT, np.ones((3, 3))) == 0
        for colour in np.setdiff1d(colours[faint], colours[painted]):
            own = np.where(colours == colour, alpha, 0)
            painted |= own > own.max() // 2
    return painted


def _is_lossy(image: Image.Image, path: Path) -> bool:
    if image.format != "WEBP":
        return image.format in ("JPEG", "MPO", "AVIF") or "jpeg" in str(
            image.info.get("compression")
        )
    # Pillow does not tell. The picture's chunk is "VP8 " if lossy, and "VP8L" if not.
    content, place = path.read_bytes(), 12
    while (chunk := content[place : place + 4]) not in (b"VP8 ", b"VP8L", b""):
        size = int.from_bytes(content[place + 4 : place + 8], "little")
        place += 8 + size + size % 2
    return chunk == b"VP8 "


def _packed(rgb: Array) -> Array:
    red, green, blue = (rgb[..., channel].astype(np.int32) for channel in range(3))
    return red << 16 | green << 8 | blue


def look_up(codes: Array, classes: Mapping[int, int], other: int = VOID) -> Array:
    """The int16 class of each value or colour, and `other` for those that are not listed."""
    # The last entries are for the negative codes. Zeroed pages cost nothing until touched, so a
    # table of all 16 million colours is cheap as long as zero stands for `other`.
    table = np.zeros(max(int(codes.max()), *classes, 0) + 3, np.int16)
    table[UNLABELLED] = VOID - other
    table[list(classes)] = [label - other for label in classes.values()]
    return np.asarray(table[codes] + np.int16(other))


def read_labels_like(
    path: Path,
    legend: Legend,
    on: Raster | None = None,
    window: Window | None = None,
    plane: int = 0,
) -> Array:
    """(H, W) int16 classes from a mask in the legend's values or colours. All else is VOID.

    An editor may save a mask as RGB or with its palette in a new order, and then only the
    colours still tell the classes.
    """
    mask = read_mask(path, on, window, plane)
    if mask.lossy:
        raise InputError(
            f"{path}: lossy compression, as in JPEG, alters a mask's values; save it as PNG"
        )
    by_colour = look_up(mask.colours(), {pack(c): k for k, c in enumerate(legend.colours)})
    if mask.is_colour:
        return by_colour
    by_value = look_up(mask.codes, {value: k for k, value in enumerate(legend.values)})
    if mask.palette is None:
        explains_more = np.count_nonzero(by_colour != VOID) > np.count_nonzero(by_value != VOID)
        return by_colour if explains_more else by_value
    is_ours = all(
        value < 256 and mask.palette[value] == pack(colour)
        for value, colour in zip(legend.values, legend.colours, strict=True)
    )
    # Black proves nothing, as nearly every palette starts with it.
    is_reordered = not is_ours and ((by_colour != VOID) & (mask.colours() != 0)).any()
    return by_colour if is_reordered else by_value


def write_mask(path: Path, labels: Array, legend: Legend, valid: Array | None = None) -> None:
    """Writes (H, W) class indices as a PNG of the legend's values, in its colours.

    A palette has 256 entries, so greater values go into 16-bit grey. Nodata is transparent.
    """
    nodata = None if valid is None or valid.all() else legend.nodata
    values = mask_values(labels, legend, valid if nodata is not None else None)
    if values.dtype == np.uint8:
        path.write_bytes(palette_png(values, palette_of(legend).tobytes(), nodata))
    else:
        Image.fromarray(values).save(path, "PNG", transparency=nodata)


def mask_values(labels: Array, legend: Legend, valid: Array | None) -> Array:
    """What a mask stores for each label: uint8, or uint16 if a value needs it."""
    if max(*legend.values, 0 if valid is None else legend.nodata) > 255:
        values: Array = np.array(legend.values, np.uint16)[labels]
    else:
        values = labels.astype(np.uint8, copy=False)
        if legend.values != tuple(range(len(legend.values))):
            values = cv2.LUT(values, np.resize(np.array(legend.values, np.uint8), 256))
    return values if valid is None else np.where(valid, values, legend.nodata)


@cache
def palette_of(legend: Legend) -> Array:
    """(256, 3) uint8: the colour of each value that fits in a byte."""
    colours = dict(zip(legend.values, legend.colours, strict=True))
    return np.array([colours.get(value, standard_colour(value)) for value in range(256)], np.uint8)


def overlay(picture: Array, labels: Array, legend: Legend) -> Array:
    """The picture's composite tinted with its classes' colours, with their outlines drawn in full.

    VOID pixels keep their own colour.
    """
    rgb = np.ascontiguousarray(picture[..., :3])
    colours = np.array([*legend.colours, (0, 0, 0)], np.uint8).take(labels, axis=0)
    tinted = cv2.addWeighted(rgb, 0.5, colours, 0.5, 0)
    outline = cv2.morphologyEx(labels.astype(np.int16), cv2.MORPH_GRADIENT, np.ones((3, 3)))
    cv2.copyTo(colours, (outline != 0).view(np.uint8), tinted)
    cv2.copyTo(rgb, (labels == VOID).view(np.uint8), tinted)
    return tinted
