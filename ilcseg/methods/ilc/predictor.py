"""Aldavert et al.'s: probabilities averaged over each size's regions, then equation 8."""

from collections.abc import Sequence

import cv2
import numpy as np

from ilcseg.arrays import Array, Arrays
from ilcseg.io.legend import is_background
from ilcseg.methods.ilc.cascade import Cascades
from ilcseg.methods.ilc.config import IlcConfig
from ilcseg.methods.ilc.mean_shift import average_over_regions, find_regions
from ilcseg.methods.pixels.enlarging import Enlarger
from ilcseg.methods.words.features.picture import Picture
from ilcseg.methods.words.predictor import WordsPredictor
from ilcseg.runtime.simd import padded

#: For each size, its cells' colours and their regions.
Regions = list[tuple[Array, Array]]


class IlcPredictor(WordsPredictor[Regions]):
    #: A pixel joins one cell, so that it belongs to one region of each size.
    blend = False

    def __init__(self, config: IlcConfig, names: Sequence[str], arrays: Arrays) -> None:
        classes = len(names)
        self._bandwidth, self._cascades = config.regions.bandwidth, Cascades(arrays, classes)
        self._first_levels = np.unique(self._cascades.owners, return_index=True)[1]
        self._scales = arrays["scales"]
        self._channels = padded(classes)
        super().__init__(config, names, arrays, len(self._scales))

    def summary(self) -> dict[str, int | float | str]:
        depths = self._cascades.depths[[not is_background(name) for name in self._names]]
        return super().summary() | {"levels": round(float(depths.mean()), 2)}

    def _classify(self, sums: Array) -> Array:
        return self._cascades.probabilities(sums)

    def guide(self, picture: Picture) -> Regions:
        return [
            (cells, find_regions(cv2.cvtColor(cells, cv2.COLOR_RGB2Luv), self._bandwidth))
            for cells in map(picture.cells, self._config.features.steps)
        ]

    def fuse(self, classified: list[Array], regions: Regions) -> Array:
        # Each of the finest cells joins one region of every size. So the sum is the same all over
        # an intersection of regions, which need not be listed.
        steps, finest = self._config.features.steps, regions[0][0]
        fused = np.zeros((*finest.shape[:2], self._channels), np.float32)
        for probabilities, (cells, numbers), step in zip(classified, regions, steps, strict=True):
            average_over_regions(probabilities, numbers)
            ratio = step / steps[0]
            Enlarger(cells, finest, (ratio, ratio), self.blend).add(probabilities, fused)
        return fused

    def _class_weights(self, word_weights: Array) -> Array:
        """The words' weights for each class, at its first level."""
        return np.asarray(
            (word_weights[..., : len(self._scales)] * self._scales)[..., self._first_levels]
        )

    def _alone(self, probabilities: Array, regions: Regions, size: int) -> Array:
        average_over_regions(probabilities, regions[size][1])
        return probabilities
