"""The two ways from each size's window sums to class evidence on the finest grid.

Both have the same steps: `classify` one size, `find_regions` in the image, and `fuse` the sizes.
"""

from collections.abc import Iterable

import cv2
import numpy as np

from ilcseg.arrays import Array, Arrays
from ilcseg.classifiers.cascade import Cascades
from ilcseg.classifiers.joint import JointHead
from ilcseg.classifiers.probabilities import class_gains, normalise
from ilcseg.config.dense import DenseConfig
from ilcseg.features.picture import Picture
from ilcseg.regions.edge_filter import EdgeFilter
from ilcseg.regions.enlarging import Enlarger
from ilcseg.regions.mean_shift import average_over_regions, find_regions
from ilcseg.simd import padded


class RegionFusion:
    """Aldavert et al.'s: probabilities averaged over each size's regions, then equation 8."""

    #: A pixel joins one cell, so that it belongs to one region of each size.
    blend = False

    def __init__(self, config: DenseConfig, classes: int, arrays: Arrays) -> None:
        self._config, self._cascades = config, Cascades(arrays, classes)
        self._first_levels = np.unique(self._cascades.owners, return_index=True)[1]
        self._scales = arrays["scales"]
        self._channels = padded(classes)
        self.outputs, self.depths = len(self._cascades.owners), self._cascades.depths

    def classify(self, sums: Array) -> Array:
        return self._cascades.probabilities(sums)

    def find_regions(self, picture: Picture) -> list[tuple[Array, Array]]:
        """For each size, its cells' colours and regions."""
        bandwidth = self._config.regions.bandwidth
        return [
            (cells, find_regions(cv2.cvtColor(cells, cv2.COLOR_RGB2Luv), bandwidth))
            for cells in map(picture.cells, self._config.features.steps)
        ]

    def fuse(self, classified: Iterable[Array], regions: list[tuple[Array, Array]]) -> Array:
        # Each of the finest cells joins one region of every size. So the sum is the same all over
        # an intersection of regions, which need not be listed.
        steps, finest = self._config.features.steps, regions[0][0]
        fused = np.zeros((*finest.shape[:2], self._channels), np.float32)
        for probabilities, (cells, numbers), step in zip(classified, regions, steps, strict=True):
            average_over_regions(probabilities, numbers)
            ratio = step / steps[0]
            Enlarger(cells, finest, (ratio, ratio), self.blend).add(probabilities, fused)
        return fused

    def class_weights(self, word_weights: Array) -> Array:
        """The words' weights for each class, at its first level."""
        return np.asarray(
            (word_weights[..., : self.outputs] * self._scales)[..., self._first_levels]
        )

    def alone(self, probabilities: Array, regions: list[tuple[Array, Array]], size: int) -> Array:
        """The probabilities from one size."""
        average_over_regions(probabilities, regions[size][1])
        return probabilities


class JointFusion:
    """Ours: the joint head, which smooths along the image's edges."""

    blend = True

    def __init__(self, config: DenseConfig, classes: int, arrays: Arrays) -> None:
        self._config, self._head = config, JointHead(config, classes)
        self._layers = {n: arrays[f"layers/{n}"].astype(np.float32) for n in self._head.layers}
        for name, (inputs, outputs) in self._head.layers.items():
            layer = self._layers[name]
            if layer.shape != (inputs + 1, outputs) or not np.isfinite(layer).all():
                raise ValueError(f"the layer {name} has the wrong shape, or is not finite")
        scales = arrays["scales"]
        if scales.shape != (self._head.channels,) or not 0 < scales.min() == scales.max() < np.inf:
            raise ValueError("the weights do not have one finite scale")
        self._scale = np.float32(scales[0])
        self._real = class_gains(np.ones(classes))
        self.outputs, self.depths = self._head.channels, np.ones(classes, int)

    def classify(self, sums: Array) -> Array:
        sums *= self._scale
        return sums

    def find_regions(self, picture: Picture) -> EdgeFilter:
        return EdgeFilter(picture.cells(self._config.features.steps[0]))

    def fuse(self, classified: Iterable[Array], regions: EdgeFilter) -> Array:
        scores, _ = self._head.forward(list(classified), regions, self._layers)
        probabilities = normalise(scores, self._real, True)
        for _pass in range(self._config.regions.smoothing):
            probabilities = regions.smooth(probabilities)
        return probabilities

    def class_weights(self, word_weights: Array) -> Array:
        """What the words add to each class's score, where no rectifier is off."""
        linear = self._layers["direct"][:-1] + self._layers["smoothed"][:-1]
        return np.asarray(word_weights * self._scale @ linear)

    def alone(self, scores: Array, regions: EdgeFilter, size: int) -> Array:
        """The probabilities from one size, by those same weights."""
        return normalise(self.class_weights(scores / self._scale), self._real, True)
