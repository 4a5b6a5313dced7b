"""Turns a mask's values or colours into classes, by rules that hold for a whole data set."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ilcseg.arrays import VOID, Array
from ilcseg.config.data import MaskKind
from ilcseg.datasets.dataset import Pair
from ilcseg.errors import InputError
from ilcseg.io.images import read_header, upright
from ilcseg.io.labelme import IGNORE, read_labelme
from ilcseg.io.masks import UNPAINTED, look_up, read_mask

_UNKNOWN = -2


@dataclass(frozen=True)
class MaskReader:
    kind: MaskKind
    #: The class of each value or packed colour. Binary masks have the values 0 and 255.
    classes: Mapping[int, int]
    ignored: tuple[int, ...] = ()
    #: The class of transparent pixels.
    unpainted: int = 0
    #: Whether masks fit the photos as they are stored, and so need their EXIF turn.
    turn: bool = False

    def __call__(self, pair: Pair) -> Array:
        (path,) = pair.masks
        codes = self._codes(path)
        known = {UNPAINTED: self.unpainted, **self.classes, **dict.fromkeys(self.ignored, VOID)}
        labels = look_up(codes, known, _UNKNOWN)
        if labels.min() == _UNKNOWN:
            row, column = np.unravel_index(labels.argmin(), labels.shape)
            code = codes[row, column]
            what = f"colour #{code:06x}" if self.kind == "colour" else f"value {code}"
            raise InputError(
                f"{path}: unknown {what} at x={column}, y={row}; correct the mask, "
                "or add it to data.labels or data.ignore"
            )
        # A mask that kept its photo's EXIF tag has been turned already.
        if self.turn and read_header(path).orientation == 1:
            return upright(labels, read_header(pair.image).orientation)
        return labels

    def _codes(self, path: Path) -> Array:
        mask = read_mask(path)
        if self.kind == "binary":
            return np.where(mask.brightness() < 128, 0, 255)
        if mask.lossy:
            raise InputError(
                f"{path}: lossy compression, as in JPEG, alters a mask's values; save it as PNG"
            )
        if self.kind == "colour":
            return mask.colours()
        if self.kind == "grey" and mask.palette is not None:
            return mask.brightness()
        if mask.is_colour:
            raise InputError(f"{path}: a colour mask among index masks; save it like the others")
        return mask.codes


@dataclass(frozen=True)
class LabelMeReader:
    names: tuple[str, ...]
    #: The class of the pixels outside every shape.
    unpainted: int
    turn: bool

    def __call__(self, pair: Pair) -> Array:
        (path,) = pair.masks
        header = read_header(pair.image)
        drawing = read_labelme(path, header.shape)
        known = {UNPAINTED: self.unpainted}
        for code, name in enumerate(drawing.names):
            if name != IGNORE and name not in self.names:
                raise InputError(f"{path}: unknown label {name!r}; fix it or add it to data.labels")
            known[code] = VOID if name == IGNORE else self.names.index(name)
        return upright(look_up(drawing.codes, known), header.orientation if self.turn else 1)
