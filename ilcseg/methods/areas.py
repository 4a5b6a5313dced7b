"""Each class's share of an image, as an estimate that is right on average.

A mask's own counts are biased: doubtful pixels all go to the likelier class, and a model is surer
of the images that it has learned than of new ones. So each pixel is divided among the classes, in
proportion to (factor · probability) ** 4. `pipeline.calibrating` finds the factors. The power
keeps a class that is absent from gathering area out of many small probabilities.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ilcseg.arrays import Array, Arrays, group, under
from ilcseg.methods.protocol import Segmentation
from ilcseg.runtime.jit import kernel

# Probabilities are asked for in bands of about this many values, whatever the image's size.
_BAND_VALUES = 1 << 21
# Images are held out in runs, since neighbours by name are often near-copies.
_PARTS, _RUNS, _MOST_HELD = 3, 180, 150


def held_out(images: int) -> Array:
    """Which of so many training images calibrate the areas: a third of them, or 150."""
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

    def shares(self, segmentation: Segmentation, where: Array | None = None) -> Array:
        """(K,) of the pixels that (H, W) bool marks, or of all. They sum to 1 if there are any."""
        classes = len(self.factors)
        factors, sums = self.factors / segmentation.gains, np.zeros(classes)
        for top, bottom in bands(segmentation.labels.shape, classes):
            band = segmentation.probability_rows(top, bottom)
            chosen = band.reshape(-1, classes) if where is None else band[where[top:bottom]]
            sums += divide(chosen, factors)
        return np.asarray(sums / max(sums.sum(), 1))

    def arrays(self) -> Arrays:
        return under("areas", {name: np.asarray(value) for name, value in vars(self).items()})

    @classmethod
    def read(cls, arrays: Arrays, classes: int) -> Self | None:
        """A model's, if it has one. Raises ValueError or KeyError unless it is sound."""
        if not (own := group(arrays, "areas")):
            return None
        factors = own["factors"].astype(np.float64)
        if not factors.shape == own["errors"].shape == (classes,):
            raise ValueError("the areas' calibration does not fit the classes")
        if not 0 < factors.min() <= factors.max() < 1e30:
            raise ValueError("the areas' calibration is out of range")
        return cls(factors, own["errors"], int(own["images"]))


@kernel
def divide(probabilities: Array, factors: Array) -> Array:
    """(K,) how many of the (pixels, K) each class gets."""
    sums, parts = np.zeros(len(factors)), np.empty(len(factors))
    for pixel in range(len(probabilities)):
        whole = 0.0
        for k in range(len(factors)):
            parts[k] = (probabilities[pixel, k] * factors[k]) ** 4
            whole += parts[k]
        share = 1 / max(whole, 1e-300)
        for k in range(len(factors)):
            sums[k] += parts[k] * share
    return sums
