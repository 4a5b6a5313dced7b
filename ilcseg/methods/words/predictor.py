"""From an image to its segmentation, in steps that can be timed one by one."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Generic, TypeVar

import numpy as np

from ilcseg.arrays import Array, Arrays
from ilcseg.config.data import MAX_PIXELS
from ilcseg.errors import InputError
from ilcseg.imaging.grid import grid_shape
from ilcseg.imaging.resizing import resize, working_shape
from ilcseg.methods.pixels.enlarging import Enlarger
from ilcseg.methods.pixels.segmentation import GridSegmentation
from ilcseg.methods.protocol import Explanation
from ilcseg.methods.words.config import WordsConfig
from ilcseg.methods.words.features.describing import describe
from ilcseg.methods.words.features.picture import Picture, Place
from ilcseg.methods.words.tiling import TILE_PIXELS, tiles
from ilcseg.methods.words.vocabulary import Vocabulary
from ilcseg.runtime.simd import aligned_zeros, padded

#: What a method finds in the image to make its result follow the edges.
Guide = TypeVar("Guide")


class WordsPredictor(ABC, Generic[Guide]):
    """Words on a grid and their windows' sums. A method says how those become probabilities."""

    #: Whether a pixel blends the four cells around it, or joins one of them.
    blend: bool
    max_pixels = int(MAX_PIXELS)

    def __init__(
        self, config: WordsConfig, names: Sequence[str], arrays: Arrays, outputs: int
    ) -> None:
        self._config, self._names = config, tuple(names)
        self._vocabulary = Vocabulary(config, arrays)
        weights, frequencies = arrays["weights"], arrays["frequencies"]
        rows = (self._vocabulary.words, len(self._vocabulary.windows[0].bins))
        if weights.shape != (*rows, outputs):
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
        return {"words": self._vocabulary.words}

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
        return [self._classify(size.scores(maps, self._weights)) for size, maps in pairs]

    @abstractmethod
    def guide(self, small: Picture) -> Guide: ...

    @abstractmethod
    def fuse(self, classified: list[Array], guide: Guide) -> Array:
        """Evidence for each class on the finest grid, in proportion to its probability."""

    def enlarge(self, rgb: Array, small: Picture, evidence: Array) -> GridSegmentation:
        step = self._config.features.steps[0]
        cell = (step * rgb.shape[0] / small.rgb.shape[0], step * rgb.shape[1] / small.rgb.shape[1])
        enlarger = Enlarger(small.cells(step), rgb, cell, self.blend)
        return GridSegmentation(evidence, self._gains, enlarger)

    def explain(self, rgb: Array) -> Explanation:
        small, classes = self.reduce(rgb), len(self._names)
        if small.rgb.shape[0] * small.rgb.shape[1] > TILE_PIXELS:
            raise InputError(
                f"figures are drawn for images of up to {TILE_PIXELS / 1e6:g} megapixels at the "
                "model's scale; crop the image"
            )
        words, guide = self.quantize(small), self.guide(small)
        weights = [
            self._class_weights(size.word_weights(maps, self._weights).sum(axis=0))
            for size, maps in zip(self._vocabulary.windows, words, strict=True)
        ]
        alone = [self._alone(c, guide, n) for n, c in enumerate(self.classify(words))]
        return Explanation(
            self._config.features.sizes,
            [size[..., :classes] for size in weights],
            [size[..., :classes] for size in alone],
        )

    def _evidence(self, small: Picture) -> Array:
        return self.fuse(self.classify(self.quantize(small)), self.guide(small))

    @abstractmethod
    def _classify(self, sums: Array) -> Array:
        """From one size's window sums to what `fuse` takes."""

    @abstractmethod
    def _class_weights(self, word_weights: Array) -> Array:
        """What the words add to each class's score."""

    @abstractmethod
    def _alone(self, classified: Array, guide: Guide, size: int) -> Array:
        """The probabilities from one size."""
