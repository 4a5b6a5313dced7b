"""Turns a file's values, colours or names into classes, by rules that hold for a whole data set."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

import numpy as np

from ilcseg.arrays import VOID, Array
from ilcseg.config.data import DataConfig, MaskKind, Pages
from ilcseg.datasets.dataset import Pair, check_fit, fitting_mask, foreground
from ilcseg.datasets.labels import options_of, read_pages
from ilcseg.datasets.labels.protocol import IGNORE, NAMELESS, OBJECT, Canvas, Drawing, Page
from ilcseg.errors import InputError
from ilcseg.io.masks import UNLABELLED, UNPAINTED, Mask, look_up
from ilcseg.io.rasters import Raster, open_raster
from ilcseg.io.rasters.photos import upright

_UNKNOWN = -3


@dataclass(frozen=True)
class MaskReader:
    kind: MaskKind
    #: The class of each value or packed colour. Binary masks have the values 0 and 255.
    classes: Mapping[int, int]
    ignored: tuple[int, ...] = ()
    #: The class of transparent pixels.
    unpainted: int = 0
    #: Whether masks fit the photos as they are stored, and so need their EXIF turn.
    stored: bool = False
    pages: Pages = None

    def __call__(self, pair: Pair) -> Array:
        (path,) = pair.masks
        mask = fitting_mask(path, pair, open_raster(pair.image, pages=self.pages), self.stored)
        return self.classes_in(mask, path, pair)

    def classes_in(self, mask: Mask, path: Path, pair: Pair | None = None) -> Array:
        ignored = dict.fromkeys(self.ignored, VOID)
        if self.kind == "objects":
            labels = look_up(mask.codes, {UNPAINTED: self.unpainted, 0: 0, **ignored}, 0)
            return np.where(labels == VOID, labels, (mask.brightness() > 0).astype(np.int16))
        codes = self._codes(mask, path)
        labels = look_up(codes, {UNPAINTED: self.unpainted, **self.classes, **ignored}, _UNKNOWN)
        if labels.min() == _UNKNOWN:
            code = codes.flat[labels.argmin()]
            what = f"colour #{code:06x}" if self.kind == "colour" else f"value {code}"
            _refuse(path, pair, labels, what, "ignore")
        return labels

    def _codes(self, mask: Mask, path: Path) -> Array:
        if self.kind == "binary":
            brightness = mask.brightness()
            # Another tool may have saved the object as 1.
            least = 1 if brightness.max() == 1 and not mask.lossy else 128
            return np.where(mask.codes == UNLABELLED, UNLABELLED, 255 * (brightness >= least))
        if mask.lossy:
            raise InputError(
                f"{path}: lossy compression, as in JPEG, alters a mask's values; save it as PNG"
            )
        if self.kind == "colour":
            return mask.colours()
        if self.kind == "grey" and mask.palette is not None:
            return np.where(mask.codes == UNLABELLED, UNLABELLED, mask.brightness())
        if mask.is_colour:
            raise InputError(f"{path}: a colour mask among index masks; save it like the others")
        return mask.codes


@dataclass(frozen=True)
class NameReader:
    """For labels that go by name: shapes, or a mask for each class or object."""

    config: DataConfig
    #: The class of each name. Letter case is free, where it does not tell two of them apart.
    classes: Mapping[str, int]
    #: The class of the pixels outside every shape.
    unpainted: int

    def __call__(self, pair: Pair) -> Array:
        codes, names = draw(pair, self.config)
        folded = {name.casefold(): label for name, label in self.classes.items()}
        known = {IGNORE: VOID, NAMELESS: self.classes.get(OBJECT, VOID), **self.classes}
        classes = [known.get(name, folded.get(name.casefold(), _UNKNOWN)) for name in names]
        labels = look_up(codes, {UNPAINTED: self.unpainted, **dict(enumerate(classes))})
        if labels.min() == _UNKNOWN:
            name = names[codes.flat[labels.argmin()]]
            path = pair.masks[pair.classes.index(name) if pair.classes else 0]
            _refuse(path, pair, labels, f"label {name!r}", "ignore_names")
        return labels


def _refuse(path: Path, pair: Pair | None, labels: Array, what: str, key: str) -> NoReturn:
    row, column = np.unravel_index(labels.argmin(), labels.shape)
    top, _, left, _ = (pair and pair.bounds) or (0, 0, 0, 0)
    of_image = f" of {pair.image.name}" if pair and pair.page else ""
    raise InputError(
        f"{path}: unknown {what} at x={left + column}, y={top + row}{of_image}; correct it, "
        f"or add it to data.labels or data.{key}"
    )


def page_of(pair: Pair, config: DataConfig) -> Page:
    return pair.page or read_pages(pair.masks[0], config.mask_kind, options_of(config))[0]


def draw(pair: Pair, config: DataConfig) -> Drawing:
    image, stored = open_raster(pair.image, pages=config.pages), config.masks_drawn == "stored"
    if config.several_masks:
        return _stacked(pair, image, stored)
    page, turn = page_of(pair, config), image.orientation if stored else 1
    way = -1 if turn >= 5 else 1
    if page.size:
        check_fit(pair.masks[0], page.size[::way], pair, image.shape)
    if image.planes > 1:
        raise InputError(
            f"{pair.image}: a stack, and shapes label one plane; give a stack of masks instead"
        )
    height, width = image.shape[::way]
    canvas = Canvas((height, width), image.geo, image.name)
    try:
        codes, names = page.draw(canvas, (turn == 1 and pair.window) or canvas.whole)
    except ValueError as error:
        raise InputError(f"{pair.masks[0]}: {error}; draw that shape again") from None
    return Drawing(codes if turn == 1 else upright(codes, turn)[pair.window or ...], names)


def _stacked(pair: Pair, image: Raster, stored: bool) -> Drawing:
    """Smaller masks cover larger ones."""
    names = tuple(dict.fromkeys(pair.classes))
    codes = np.full(pair.shape_in(image), UNPAINTED, np.int32)
    least = np.full(codes.shape, codes.size + 1, np.int32)
    for path, name in zip(pair.masks, pair.classes, strict=True):
        inside = foreground(fitting_mask(path, pair, image, stored))
        area = np.count_nonzero(inside)
        inside &= area < least
        codes[inside], least[inside] = names.index(name), area
    return Drawing(codes, names)
