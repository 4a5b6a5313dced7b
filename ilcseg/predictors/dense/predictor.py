"""From an image to its segmentation, in steps that can be timed one by one."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ilcseg.arrays import Array, Arrays
from ilcseg.config.data import MAX_PIXELS
from ilcseg.config.dense import DenseConfig
from ilcseg.errors import InputError
from ilcseg.features.dense import describe
from ilcseg.features.grid import grid_shape, working_shape
from ilcseg.features.picture import Picture, Place
from ilcseg.features.scaling import resize
from ilcseg.io.legend import is_background
from ilcseg.predictors.dense.fusion import JointFusion, RegionFusion
from ilcseg.predictors.dense.segmentation import GridSegmentation
from ilcseg.predictors.dense.tiling import TILE_PIXELS, tiles
from ilcseg.predictors.dense.vocabulary import Vocabulary
from ilcseg.regions.enlarging import Enlarger
from ilcseg.simd import aligned_zeros, padded


class Explanation(NamedTuple):
    """Figures 4 and 5: for each size, (rows, columns, classes) on its own grid."""

    sizes: tuple[int, ...]
    word_weights: list[Array]
    probabilities: list[Array]


class DensePredictor:
    max_pixels = int(MAX_PIXELS)

    def __init__(self, config: DenseConfig, names: Sequence[str], arrays: Arrays) -> None:
        self._config, self._names = config, tuple(names)
        self._vocabulary = Vocabulary(config, arrays)
        kind = JointFusion if config.classifier.loss == "joint" else RegionFusion
        self._fusion = kind(config, len(names), arrays)
        weights, frequencies = arrays["weights"], arrays["frequencies"]
        rows = (self._vocabulary.words, len(self._vocabulary.windows[0].bins))
        if weights.shape != (*rows, self._fusion.outputs):
            raise ValueError("the weights do not fit the codebook and the classes")
        if frequencies.shape != (len(names),) or not ((frequencies > 0) & (frequencies <= 1)).all():
            raise ValueError("the classes' frequencies are not shares")
        self._weights = aligned_zeros((*rows, padded(weights.shape[2])), np.int16)
        # numpy copies a short row far quicker as one value.
        row = f"V{2 * weights.shape[2]}"
        room = self._weights[..., : weights.shape[2]].view(row)
        room[...] = np.ascontiguousarray(weights, np.int16).view(row)
        self._gains = frequencies**-config.regions.balance

    def summary(self) -> dict[str, int | float | str]:
        objects = [not is_background(name) for name in self._names]
        levels = round(float(self._fusion.depths[objects].mean()), 2)
        return {"words": self._vocabulary.words, "levels": levels}

    def predict(self, rgb: Array) -> GridSegmentation:
        small = self.reduce(rgb)
        step = self._config.features.steps[0]
        spans = list(tiles(small.rgb.shape, self._config))
        if len(spans) == 1:
            return self.enlarge(rgb, small, self._evidence(small))
        evidence = np.empty(
            (*grid_shape(small.rgb.shape, step), padded(len(self._names))), np.float32
        )
        for rows, columns in spans:
            tile = np.ascontiguousarray(small.rgb[rows.read, columns.read])
            place = Place(rows.read.start, columns.read.start, *small.rgb.shape[:2])
            found = self._evidence(Picture(tile, place))
            evidence[rows.cells(step), columns.cells(step)] = found[
                rows.own_cells(step), columns.own_cells(step)
            ]
        return self.enlarge(rgb, small, evidence)

    def reduce(self, rgb: Array) -> Picture:
        """The image at the model's working size."""
        return Picture(resize(rgb, working_shape(rgb.shape, self._config.features.working_size)))

    def quantize(self, small: Picture) -> list[Array]:
        return self._vocabulary.quantize(describe(small, self._config.features))

    def classify(self, words: Iterable[Array]) -> list[Array]:
        pairs = zip(self._vocabulary.windows, words, strict=True)
        return [self._fusion.classify(size.scores(maps, self._weights)) for size, maps in pairs]

    def find_regions(self, small: Picture) -> Any:
        return self._fusion.find_regions(small)

    def fuse(self, classified: list[Array], regions: Any) -> Array:
        return self._fusion.fuse(classified, regions)

    def enlarge(self, rgb: Array, small: Picture, evidence: Array) -> GridSegmentation:
        step = self._config.features.steps[0]
        cell = (step * rgb.shape[0] / small.rgb.shape[0], step * rgb.shape[1] / small.rgb.shape[1])
        enlarger = Enlarger(small.cells(step), rgb, cell, self._fusion.blend)
        return GridSegmentation(evidence, self._gains, enlarger)

    def explain(self, rgb: Array) -> Explanation:
        small, classes = self.reduce(rgb), len(self._names)
        if small.rgb.shape[0] * small.rgb.shape[1] > TILE_PIXELS:
            raise InputError(
                f"figures are drawn for images of up to {TILE_PIXELS / 1e6:g} megapixels at the "
                "model's scale; crop the image"
            )
        words, regions = self.quantize(small), self.find_regions(small)
        weights = [
            self._fusion.class_weights(size.word_weights(maps, self._weights).sum(axis=0))
            for size, maps in zip(self._vocabulary.windows, words, strict=True)
        ]
        alone = [self._fusion.alone(c, regions, n) for n, c in enumerate(self.classify(words))]
        return Explanation(
            self._config.features.sizes,
            [size[..., :classes] for size in weights],
            [size[..., :classes] for size in alone],
        )

    def _evidence(self, small: Picture) -> Array:
        return self.fuse(self.classify(self.quantize(small)), self.find_regions(small))
