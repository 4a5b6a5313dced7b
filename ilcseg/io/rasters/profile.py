"""What a model knows of its training images, and the one step from a raster to a picture.

A picture is (H, W, C) uint8 with C of at least 3, and its first three channels are the composite
that people see. Methods work on nothing else.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from typing import Self

import cv2
import numpy as np

from ilcseg.arrays import Array
from ilcseg.config.data import MAX_PIXELS
from ilcseg.errors import InputError
from ilcseg.io.rasters import ArrayRaster, Pages, Pixels, Raster, Window, open_raster
from ilcseg.io.rasters.depth import peak_of, white_for
from ilcseg.io.rasters.filling import fill
from ilcseg.io.rasters.geo import length_text
from ilcseg.io.rasters.raster import MAX_BANDS, blank
from ilcseg.io.rasters.stretching import Range, stretch

#: The least, the median and the greatest.
Span = tuple[float, float, float]


@dataclass(frozen=True)
class Profile:
    """The defaults are all that a format 1 model knows: it takes grey and colour photos."""

    #: How many bands a file has. None takes any that has those of `chosen`.
    bands: int | None = 3
    #: The bands that are used, from 0. None is all.
    chosen: tuple[int, ...] | None = None
    pages: Pages = None
    #: Whether it has learned from grey images, so that a file of one band suits it.
    grey: bool = True
    #: The type of the training images' values, if they had one.
    dtype: str | None = None
    #: Of each band that is used. None for photos, whose bytes need no scaling.
    ranges: tuple[Range, ...] | None = None
    #: The value that is white in 16-bit photos.
    white: int | None = None
    #: Which of the used bands show as red, green and blue. Empty for the first three.
    composite: tuple[int, ...] = ()
    #: The training images' longer side in pixels and, where stated, that and a pixel in metres.
    sides: Span | None = None
    extents: Span | None = None
    pixel_sizes: Span | None = None
    #: Of `octaves.measure` over the training images: its deviation, then its mean at each size.
    octaves: tuple[tuple[float, ...], ...] = ()

    def __post_init__(self) -> None:
        within = set(self.chosen or ()) <= set(range(self.bands or MAX_BANDS))
        if not (within and 1 <= self.used <= MAX_BANDS and max(self.composite or [0]) < self.used):
            raise ValueError("its bands do not add up")
        if self.ranges is None and self.used not in (1, 3):
            raise ValueError("its bands have no ranges")
        if self.ranges is not None and np.isfinite(self.ranges).sum() != 2 * self.used:
            raise ValueError("its bands do not have a finite range each")
        if not all(min(span or [1]) > 0 for span in (self.sides, self.extents, self.pixel_sizes)):
            raise ValueError("its training images have no size")
        if self.octaves and np.shape(self.octaves) not in ((2, 4), (3, 4), (4, 4)):
            raise ValueError("its training images' octaves are not a table")

    @classmethod
    def from_json(cls, values: Mapping[str, object]) -> Self:
        return cls(**{key: _frozen(value) for key, value in values.items()})  # type: ignore[arg-type]

    @property
    def used(self) -> int:
        """How many bands the method sees."""
        return len(self.chosen) if self.chosen else self.bands or 0

    @property
    def channels(self) -> int:
        return max(3, self.used)

    def open(
        self, path: str | PathLike[str], max_pixels: float = MAX_PIXELS, eager: bool = False
    ) -> Raster:
        """With its pages taken as the training images' were."""
        raster = open_raster(path, max_pixels, self.pages, eager)
        if raster.bands == 1 and raster.axes == {"Q": self.bands}:
            return open_raster(path, max_pixels, "bands")
        return raster

    def picks(self, raster: Raster) -> tuple[int, ...] | None:
        """The raster's band for each that is used, or None if those are all of its bands."""
        if self.chosen and max(self.chosen) < raster.bands == (self.bands or raster.bands):
            return self.chosen
        if not self.chosen:
            if raster.bands == self.bands:
                return None
            if {raster.bands, self.bands} == {1, 3}:
                return (0,) * self.used
            if self.sides is None and self.bands == 3 and raster.composite == (0, 1, 2):
                return raster.composite  # Format 1 drops whatever follows the colours.
        raise self.other_bands(raster)

    def other_bands(self, raster: Raster) -> InputError:
        has = f"{raster.name}: has {count_bands(raster.bands)}"
        if self.bands is None:
            return InputError(f"{has}, fewer than --bands asks for; choose among those")
        fix = "give an image with the bands of the training images"
        if isinstance(raster, ArrayRaster):
            fix = f"give an array of the shape (height, width, {self.bands})"
        elif raster.bands >= self.used:
            fix = f"say which {self.used} to use with --bands, or train a model on such images"
        return InputError(f"{has}, and the model was trained on {count_bands(self.bands)}; {fix}")

    def valid(self, raster: Raster, window: Window | None = None, plane: int = 0) -> Array | None:
        """The picture's `valid`, without reading a file that can have no nodata."""
        return raster.read(window, plane, self.picks(raster)).valid if raster.has_nodata else None

    def picture(self, raster: Raster, window: Window | None = None, plane: int = 0) -> Pixels:
        """It may share its memory with the raster."""
        read = self._read if self.ranges is None else self._read_by_strips
        picture, valid = read(raster, window, plane)
        if valid is not None:
            # Stretching has made a copy already.
            picture = picture.copy() if self.ranges is None else picture
            fill(picture, valid)
        if picture.shape[2] == 1:
            picture = cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB)
        elif picture.shape[2] == 2:
            # Magenta and green, as microscopists show two channels.
            first, second = cv2.split(picture)
            picture = cv2.merge([first, second, first])
        # Kernels are compiled for contiguous, writable arrays; others would compile them again.
        return Pixels(np.require(picture, requirements=["C", "W", "E"]), valid)

    def _read(self, raster: Raster, window: Window | None, plane: int) -> Pixels:
        picks = self.picks(raster)
        is_grey_photo = raster.bands == 1 and self.ranges is None
        values, valid = raster.read(window, plane, None if is_grey_photo else picks)
        return Pixels(self._bytes(values, raster), valid)

    def _read_by_strips(self, raster: Raster, window: Window | None, plane: int) -> Pixels:
        """The file's own values take several times the memory of their bytes."""
        if len(strips := raster.strips(window)) == 1:
            return self._read(raster, window, plane)
        picture = blank(raster.bounded(window), self.used, np.uint8)
        valid, top = np.ones(picture.shape[:2], bool), strips[0][0].start
        for rows, columns in strips:
            own = slice(rows.start - top, rows.stop - top)
            picture[own], has_data = self._read(raster, (rows, columns), plane)
            if has_data is not None:
                valid[own] = has_data
        return Pixels(picture, None if valid.all() else valid)

    def ranges_for(self, raster: Raster) -> tuple[Range, ...]:
        """The values that span the picture's bytes, in each band that is used."""
        if self.ranges is None:
            return ((0, self._white_for(raster)),) * self.used
        if self.white and raster.dtype == np.uint8:
            depth = 255 / self.white
            return tuple((low * depth, high * depth) for low, high in self.ranges)
        return self.ranges

    def _bytes(self, values: Array, raster: Raster) -> Array:
        if self.ranges is not None:
            return stretch(values, self.ranges_for(raster), self.composite)
        if values.dtype == np.uint8:
            return values
        if values.dtype != np.uint16:
            values = np.nan_to_num(values.clip(0).astype(np.float32), posinf=65535).clip(max=65535)
        scaled = cv2.convertScaleAbs(values, alpha=255 / self._white_for(raster))
        return scaled.reshape(values.shape)

    def _white_for(self, raster: Raster) -> int:
        if raster.dtype.itemsize == 1:
            return 1 if raster.dtype.kind == "b" else 255
        if self.is_deep_photo(raster):
            return white_for(max(map(peak_of, raster.glimpses)), self.white)
        return self.white or 255

    def is_deep_photo(self, raster: Raster) -> bool:
        """Whether a model of photos finds this image's white from its bit depth."""
        if raster.dtype.kind == "u" and raster.dtype.itemsize == 2:
            return raster.geo is None or self.dtype != "uint8"
        # Format 1 and `data.white` take any grey image that 16 bits could hold.
        return self.dtype is None and all(
            (values == values[:, :1].clip(0).round() % 65536.0).all() for values in raster.glimpses
        )

    def describe(self) -> str:
        """For `init`. Empty for 8-bit photos."""
        said = []
        if self.chosen:
            listed = ", ".join(str(band + 1) for band in self.chosen)
            said.append(f"Of the images' {count_bands(self.bands or 0)}, these are used: {listed}.")
        elif self.used not in (1, 3):
            said.append(f"The images have {self.used} bands, and all are used.")
        if self.ranges:
            low, high = self.ranges[0]
            which = "The band is scaled" if self.used == 1 else "Each band is scaled"
            example = "" if self.used == 1 else " in the first"
            said.append(f"{which} by its usual values: {low:.5g} to {high:.5g}{example}.")
        elif self.white:
            said.append(f"In the 16-bit images, {self.white} is white.")
        if self.used > 3:
            shown = ((self.chosen or range(self.used))[at] + 1 for at in self.composite or range(3))
            said.append(
                "Overlays show the bands {}, {} and {} as red, green and blue.".format(*shown)
            )
        if self.pixel_sizes:
            said.append(f"A pixel is {length_text(self.pixel_sizes[1])} across.")
        return " ".join(said)


def count_bands(count: int) -> str:
    return "1 band" if count == 1 else f"{count} bands"


def _frozen(value: object) -> object:
    return tuple(map(_frozen, value)) if isinstance(value, list | tuple) else value
