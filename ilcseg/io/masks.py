"""Reads mask files as they are stored, and writes labels as masks and overlays."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from ilcseg.arrays import VOID, Array
from ilcseg.errors import InputError
from ilcseg.io.images import is_deep, opened, pending_turn, read_image, upright, whole_numbers
from ilcseg.io.legend import Legend, pack, standard_colour
from ilcseg.io.png import palette_png

#: In place of a value or colour, where a mask is transparent.
UNPAINTED = -1
#: Multiplies a grey level into its packed colour.
GREY = 0x010101
# Beside stronger paint, less opacity than this is what an eraser left.
_FAINTEST = 32


@dataclass(frozen=True)
class Mask:
    """A mask's pixels, before anyone has decided what they mean."""

    #: (H, W) int32: grey levels, palette indices or colours as 0xRRGGBB, or else UNPAINTED.
    codes: Array
    is_colour: bool = False
    #: The packed colour of each index, if the file has a palette.
    palette: Array | None = None
    #: Whether compression has altered the values.
    lossy: bool = False
    #: The palette's transparent indices. They stay in `codes`, since they may be classes.
    clear: tuple[int, ...] = ()

    def colours(self) -> Array:
        """Each pixel as a viewer shows it: 0xRRGGBB, or UNPAINTED."""
        if self.is_colour:
            return self.codes
        shown = self.codes * GREY if self.palette is None else self.palette[self.codes]
        return np.where(self.codes == UNPAINTED, UNPAINTED, shown)

    def brightness(self) -> Array:
        """Each pixel's grey level, or its brightest channel. Unpainted pixels are 0."""
        if not self.is_colour and self.palette is None:
            return np.maximum(self.codes, 0)
        channels = np.maximum(self.colours(), 0)[..., None].view(np.uint8)
        return np.asarray(np.maximum.reduce([channels[..., place] for place in range(3)]))


def read_mask(path: Path) -> Mask:
    """Grey that was saved as RGB reads as grey."""
    with opened(path) as image:
        turn, lossy = pending_turn(image), _is_lossy(image, path)
        if image.mode == "P":
            indices = np.asarray(image, np.int32)
            palette = np.zeros(256, np.int32)
            stored = np.array(image.getpalette(), np.uint8).reshape(-1, 3)
            palette[: len(stored)] = _packed(stored)
            image.apply_transparency()
            alphas = (image.getpalette("RGBA") or [])[3::4]
            clear = tuple(index for index, alpha in enumerate(alphas) if not alpha)
            return Mask(upright(indices, turn), palette=palette, clear=clear)
        if image.mode[0] in "IF":
            return Mask(upright(whole_numbers(image, path).astype(np.int32), turn))
        if image.mode in ("1", "L"):
            return Mask(upright(np.asarray(image.convert("L"), np.int32), turn), lossy=lossy)
        deep = is_deep(image)
        rgba = upright(np.asarray(image.convert("RGBA")), turn)
    codes = _packed(rgba)
    painted = _painted(codes, np.ascontiguousarray(rgba[..., 3]))
    grey = codes & 0xFF
    is_colour = bool(((grey * GREY != codes) & painted).any())
    if deep and not is_colour:
        # Pillow has kept only the upper 8 bits, which are 0 for most indices.
        channels = read_image(path).astype(np.int32)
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
    # The last entry is for UNPAINTED. Zeroed pages cost nothing until they are touched, so a
    # table of all 16 million colours is cheap as long as zero stands for `other`.
    table = np.zeros(max(int(codes.max()), *classes, 0) + 2, np.int16)
    table[list(classes)] = [label - other for label in classes.values()]
    return np.asarray(table[codes] + np.int16(other))


def read_labels_like(path: Path, legend: Legend) -> Array:
    """(H, W) int16 classes from a mask in the legend's values or colours. All else is VOID.

    An editor may save a mask as RGB or with its palette in a new order, and then only the
    colours still tell the classes.
    """
    mask = read_mask(path)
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


def write_mask(path: Path, labels: Array, legend: Legend) -> None:
    """Writes (H, W) class indices as a PNG of the legend's values, in its colours.

    A palette has 256 entries, so greater values go into 16-bit grey.
    """
    if max(legend.values) > 255:
        Image.fromarray(np.array(legend.values, np.uint16)[labels]).save(path, "PNG")
    else:
        values, palette = _tables(legend)
        indices: Array = labels.astype(np.uint8, copy=False)
        if legend.values != tuple(range(len(legend.values))):
            indices = cv2.LUT(indices, values)
        path.write_bytes(palette_png(indices, palette))


@cache
def _tables(legend: Legend) -> tuple[Array, bytes]:
    """Each class's value, and each value's colour."""
    values = np.zeros(256, np.uint8)
    values[: len(legend.values)] = legend.values
    palette = np.array([standard_colour(value) for value in range(256)], np.uint8)
    palette[list(legend.values)] = legend.colours
    return values, palette.tobytes()


def overlay(rgb: Array, labels: Array, legend: Legend) -> Array:
    """The uint8 image tinted with its classes' colours, with their outlines drawn in full.

    VOID pixels keep their own colour.
    """
    colours = np.array([*legend.colours, (0, 0, 0)], np.uint8).take(labels, axis=0)
    tinted = cv2.addWeighted(rgb, 0.5, colours, 0.5, 0)
    outline = cv2.morphologyEx(labels.astype(np.int16), cv2.MORPH_GRADIENT, np.ones((3, 3)))
    cv2.copyTo(colours, (outline != 0).view(np.uint8), tinted)
    cv2.copyTo(rgb, (labels == VOID).view(np.uint8), tinted)
    return tinted
