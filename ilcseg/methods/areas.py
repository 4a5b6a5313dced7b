"""Each class's share of an image, as an estimate that is right on average.

A mask's own counts are biased: doubtful pixels all go to the likelier class, and a model is surer
of the images that it has learned than of new ones. So each pixel is divided among the classes, in
proportion to (factor · probability) ** 2. `pipeline.calibrating` finds the factors. The power
keeps a class that is absent from gathering area out of many small probabilities.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ilcseg.arrays import Array, Arrays, group, under
from ilcseg.methods.pixels.probabilities import class_gains
from ilcseg.methods.protocol import Segmentation
from ilcseg.runtime.jit import kernel
from ilcseg.runtime.simd import LANES, load, splat, store, total

#: Of new calibrations.
POWER = 2
# Probabilities are asked for in bands of about this many values, whatever the image's size.
_BAND_VALUES = 1 << 21
_BLOCK = 256  # pixels, which stay in the nearest cache
# Images are held out in runs, since neighbours by name are often near-copies.
_PARTS, _RUNS, _MOST_HELD = 3, 180, 100


def held_out(images: int) -> Array:
    """Which of so many training images calibrate the areas: a third of them, or 100."""
    if images < _PARTS:
        return np.empty(0, int)
    runs = np.arange(images) * min(images, _RUNS) // images
    return thinned(np.flatnonzero(runs % _PARTS == 1), _MOST_HELD)


def thinned(indices: Array, most: int) -> Array:
    return np.unique(indices[np.linspace(0, len(indices) - 1, most).round().astype(int)])


def bands(shape: tuple[int, ...], classes: int) -> list[tuple[int, int]]:
    """The tops and bottoms to give `probability_rows`."""
    height, width = shape
    rows = max(_BAND_VALUES // (width * classes), 1)
    return [(top, min(top + rows, height)) for top in range(0, height, rows)]


@dataclass(frozen=True)
class Calibration:
    #: (K,) for the probabilities before any balancing.
    factors: Array
    #: (K,) the mean absolute error of a class's share of a held-out image; NaN if none had it.
    errors: Array
    #: How many images that was.
    images: int
    #: 2 or 4. The factors suit only the power that they were fitted for.
    power: int = POWER

    def shares(self, segmentation: Segmentation, where: Array | None = None) -> Array:
        """(K,) of the pixels that (H, W) bool marks, or of all. They sum to 1 if there are any."""
        classes = len(self.factors)
        factors, sums = self.factors / segmentation.gains, np.zeros(classes)
        for top, bottom in bands(segmentation.labels.shape, classes):
            band = segmentation.probability_rows(top, bottom).reshape(-1, classes)
            counted = None if where is None else where[top:bottom].ravel()
            sums += divide(band, factors, self.power, counted)
        return np.asarray(sums / max(sums.sum(), 1))

    def arrays(self) -> Arrays:
        return under("areas", {name: np.asarray(value) for name, value in vars(self).items()})

    @classmethod
    def read(cls, arrays: Arrays, classes: int) -> Self | None:
        """A model's, if it has one. Raises ValueError or KeyError unless it is sound."""
        if not (own := group(arrays, "areas")):
            return None
        factors = own["factors"].astype(np.float64)
        power = int(own.get("power", 4))  # The first calibrations did not store theirs.
        if not factors.shape == own["errors"].shape == (classes,):
            raise ValueError("the areas' calibration does not fit the classes")
        if not 0 < factors.min() <= factors.max() < 1e30 or power not in (2, 4):
            raise ValueError("the areas' calibration is out of range")
        return cls(factors, own["errors"], int(own["images"]), power)


def divide(probabilities: Array, factors: Array, power: int, counted: Array | None) -> Array:
    """(K,) how many of the contiguous (pixels, K) float32 each class gets, of all or of some."""
    # A pixel's last lanes reach into the next pixel, or beyond the block. Zeros silence them.
    weights = class_gains(factors / factors.max())
    least = class_gains(np.full(len(factors), 1e-9))  # Less has subnormal powers, which are slow.
    sums = np.zeros(len(weights))
    if counted is None:
        counted = np.ones(len(probabilities), bool)
    _divide(probabilities, weights, least, power, counted, sums)
    return sums[: len(factors)]


@kernel
def _divide(
    probabilities: Array, weights: Array, least: Array, power: int, counted: Array, sums: Array
) -> None:
    classes, width, flat = probabilities.shape[1], len(weights), probabilities.reshape(-1)
    block, shares = np.zeros(_BLOCK * classes + LANES, np.float32), np.empty(_BLOCK, np.float32)
    parts, gathered = np.empty(_BLOCK * width, np.float32), np.empty(LANES, np.float32)
    for first in range(0, len(probabilities), _BLOCK):
        given = flat[first * classes : (first + _BLOCK) * classes]
        for at in range(len(given)):
            block[at] = given[at]
        pixels = len(given) // classes
        for pixel in range(pixels):
            whole = splat(0)
            for lane in range(0, width, LANES):
                part = load(block, pixel * classes + lane) * load(weights, lane)
                part = max(part, load(least, lane))
                part = part * part
                part = part * part if power == 4 else part
                store(parts, pixel * width + lane, part)
                whole = whole + part
            shares[pixel] = np.float32(counted[first + pixel]) / total(whole)
        for lane in range(0, width, LANES):
            own = splat(0)
            for pixel in range(pixels):
                own = own + load(parts, pixel * width + lane) * shares[pixel]
            store(gathered, 0, own)
            for at in range(LANES):
                sums[lane + at] += gathered[at]
