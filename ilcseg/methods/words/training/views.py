"""The views that training sees of an image: the image itself, or varied copies of it."""

from typing import NamedTuple, Self

import cv2
import numpy as np

from ilcseg.arrays import VOID, Array, Arrays
from ilcseg.imaging.resizing import resize, resize_labels, scaled_shape
from ilcseg.imaging.tiling import Place
from ilcseg.methods.words.config import LIGHT, Features
from ilcseg.methods.words.features.picture import Picture
from ilcseg.runtime.jit import lean_kernel
from ilcseg.samples import Sample

# The spread of the copies' scale, in logarithms.
_SCALE = 0.25
# Scaling blurs the finest texture, so this share of the copies keeps its pixels.
_UNSCALED = 0.35
_MOST_COPIES = 100
# At native scale, copies are crops of at most this side, so that training makes enough steps.
_CROP = 384
_MIRROR, _FLIP, TRANSPOSE = 1, 2, 4
_LEVELS = np.linspace(0, 1, 256)


class View(NamedTuple):
    """A box of an image at its working size, scaled to (rows, columns)."""

    image: int
    top: int
    bottom: int
    left: int
    right: int
    rows: int
    columns: int
    #: A sum of _MIRROR, _FLIP and TRANSPOSE, which are applied last and in that order.
    turn: int
    #: Seeds the change of colour; 0 for none.
    tint: int

    @classmethod
    def by_image(cls, extracted: Arrays) -> list[list[Self]]:
        """The stored views, in a list for each image."""
        table = extracted["views"]
        firsts = np.flatnonzero(np.diff(table[:, 0])) + 1
        return [[cls(*row) for row in rows.tolist()] for rows in np.split(table, firsts)]

    def of_labels(self, labels: Array) -> Array:
        box = labels[self.top : self.bottom, self.left : self.right]
        return self._turned(resize_labels(box, (self.rows, self.columns)))

    def of_image(self, rgb: Array, light: float = LIGHT) -> Picture:
        box = rgb[self.top : self.bottom, self.left : self.right]
        box = self._turned(
            cv2.resize(box, (self.columns, self.rows), interpolation=cv2.INTER_CUBIC)
        )
        if self.tint:
            channels = box.shape[2]
            gamma, gain, *balance = (
                np.random.default_rng(self.tint).normal(size=2 + channels) * light
            )
            curve = _LEVELS ** np.exp(2 * gamma)
            tables = np.outer(255 * np.exp(gain + np.array(balance) / 3), curve)
            _look_up(np.minimum(tables, 255).round().astype(np.uint8), box.reshape(-1, channels))
        height, width = rgb.shape[:2]
        down, across = self.rows / (self.bottom - self.top), self.columns / (self.right - self.left)
        top = (height - self.bottom if self.turn & _FLIP else self.top) * down
        left = (width - self.right if self.turn & _MIRROR else self.left) * across
        if self.turn & TRANSPOSE:
            return Picture(box, Place(left, top, width * across, height * down))
        return Picture(box, Place(top, left, height * down, width * across))

    def _turned(self, pixels: Array) -> Array:
        pixels = cv2.flip(pixels, 1) if self.turn & _MIRROR else pixels
        pixels = cv2.flip(pixels, 0) if self.turn & _FLIP else pixels
        return np.ascontiguousarray(pixels.swapaxes(0, 1)) if self.turn & TRANSPOSE else pixels


@lean_kernel
def _look_up(tables: Array, pixels: Array) -> None:
    """cv2.LUT with a table for each channel, in place and in half the time."""
    for channel, table in enumerate(tables):
        for pixel in range(len(pixels)):
            pixels[pixel, channel] = table[pixels[pixel, channel]]


def choose_views(
    image: int, images: int, labels: Array, features: Features, rng: np.random.Generator
) -> list[View]:
    """The views of one of the `images`, from its labels at the working size."""
    height, width = labels.shape
    if not features.augment:
        return [View(image, 0, height, 0, width, height, width, 0, 0)]
    native = features.working_size is None
    rows, columns = (min(height, _CROP), min(width, _CROP)) if native else (height, width)
    crops = round(height * width / (rows * columns))
    affordable = round(features.augment * 1e6 / (images * rows * columns))
    # Crops centre on labelled pixels, which scribbles have few of.
    ys, xs = np.nonzero(labels[::4, ::4] != VOID)
    views = []
    for copy in range(int(np.clip(affordable, 1, _MOST_COPIES * crops))):
        centre = rng.integers(max(len(ys), 1))
        y, x = (4 * ys[centre], 4 * xs[centre]) if len(ys) else (0, 0)
        top = min(max(y - rows // 2, 0), height - rows)
        left = min(max(x - columns // 2, 0), width - columns)
        down, across = np.exp(_SCALE * (rng.uniform(-1, 1) + rng.uniform(-1, 1, 2) / 3))
        if rng.random() < _UNSCALED:
            down = across = 1
        shape = max(1, round(rows * down)), max(1, round(columns * across))
        box = (top, top + rows, left, left + columns)
        turn = (image + copy) % (2 if features.is_upright else 8)
        views.append(View(image, *box, *shape, turn, int(rng.integers(1, 2**31))))
    return views


def working_image(sample: Sample, features: Features) -> Array:
    rgb = sample.image()
    return resize(rgb, scaled_shape(rgb.shape, features.scale_for(rgb.shape)))
