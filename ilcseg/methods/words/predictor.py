"""From an image to its segmentation, in steps that can be timed one by one."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Generic, TypeVar

import numpy as np

from ilcseg.arrays import Array, Arrays
from ilcseg.config.data import MAX_PIXELS
from ilcseg.errors import InputError
from ilcseg.imaging.grid import colours, grid_shape
from ilcseg.imaging.resizing import resize, scaled_shape
from ilcseg.imaging.tiling import Place, Span, tiles
from ilcseg.methods.pixels.enlarging import Enlarger
from ilcseg.methods.pixels.probabilities import checked_gains
from ilcseg.methods.pixels.segmentation import GridSegmentation
from ilcseg.methods.protocol import Explanation, Segmentation
from ilcseg.methods.words.config import WordsConfig
from ilcseg.methods.words.features.describing import describe
from ilcseg.methods.words.features.picture import Picture
from ilcseg.methods.words.vocabulary import Vocabulary
from ilcseg.runtime.simd import aligned_zeros, padded

#: A picture with more pixels than this is tiled.
TILE_PIXELS = 13_000_000
# How far regions and context carry, in steps of the coarsest grid.
_CARRY = 14
# Of the side of a scene's window.
_MOST_MARGIN = 0.15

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
        weights = arrays["weights"]
        rows = (self._vocabulary.words, len(self._vocabulary.windows[0].bins))
        if weights.shape != (*rows, outputs):
            raise ValueError("the weights do not fit the codebook and the classes")
        self._weights = aligned_zeros((*rows, padded(weights.shape[2])), np.int16)
        # numpy copies a short row far quicker as one value.
        row = f"V{2 * weights.shape[2]}"
        room = self._weights[..., : weights.shape[2]].view(row)
        room[...] = np.ascontiguousarray(weights, np.int16).view(row)
        self._gains = checked_gains(arrays["frequencies"], len(names), config.regions.balance)

    def summary(self) -> dict[str, int | float | str]:
        return {"words": self._vocabulary.words}

    def predict(
        self, picture: Array, scale: float | None = None, place: Place | None = None
    ) -> Segmentation:
        small = self.reduce(picture, scale, place)
        return self.enlarge(picture, small, self.evidence(small))

    def windows(
        self, shape: tuple[int, ...], pixels: int, scale: float | None = None
    ) -> list[tuple[Span, Span]]:
        # Margins that hold all the context would leave a small window little of its own.
        return self._tiles(shape, pixels, scale, math.sqrt(pixels) * _MOST_MARGIN)

    def _tiles(
        self, shape: tuple[int, ...], pixels: int, scale: float | None, most: float = math.inf
    ) -> list[tuple[Span, Span]]:
        features, window = self._config.features, self._config.classifier.window
        scale = (scale or self._config.scale_for(shape)) / features.reduction
        seen = features.sizes[-1] * (1 + features.wavelet + window) / 2 / scale
        reach = max(seen, min(seen + _CARRY * features.steps[-1] / scale, most))
        return tiles(shape, pixels, reach, math.ceil(math.lcm(*features.steps) / scale))

    def reduce(
        self, picture: Array, scale: float | None = None, place: Place | None = None
    ) -> Picture:
        """The picture at the words' scale."""
        if picture.shape[2] != self._vocabulary.channels:
            raise InputError(
                f"the model learned from {self._vocabulary.channels} channels, and this picture "
                f"has {picture.shape[2]}; give it the bands that it was trained on"
            )
        scale = scale or self._config.scale_for(picture.shape, place)
        scale /= self._config.features.reduction
        small = resize(picture, scaled_shape(picture.shape, scale))
        return Picture(small, place and place.scaled(scale))

    def evidence(self, small: Picture) -> Array:
        """What `fuse` gives, for a picture of any size."""
        shape, step = small.pixels.shape, self._config.features.steps[0]
        if shape[0] * shape[1] <= TILE_PIXELS:
            return self.fuse(self.classify(self.quantize(small)), self.guide(small))
        evidence = np.empty((*grid_shape(shape, step), padded(len(self._names))), np.float32)
        # Tiles are smaller than the largest whole picture, as the whole result is held beside them.
        unscaled = self._config.features.reduction
        for rows, columns in self._tiles(shape, TILE_PIXELS * 3 // 4, unscaled):
            pixels = np.ascontiguousarray(small.pixels[rows.read, columns.read])
            tile = Picture(pixels, small.place.moved(rows.read.start, columns.read.start))
            found = self.fuse(self.classify(self.quantize(tile)), self.guide(tile))
            evidence[rows.cells(step), columns.cells(step)] = found[
                rows.own_cells(step), columns.own_cells(step)
            ]
        return evidence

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
        cell = (
            step * rgb.shape[0] / small.pixels.shape[0],
            step * rgb.shape[1] / small.pixels.shape[1],
        )
        enlarger = Enlarger(small.cells(step), colours(rgb), cell, self.blend)
        return GridSegmentation(evidence, self._gains, enlarger)

    def explain(self, picture: Array, scale: float | None = None) -> Explanation:
        small, classes = self.reduce(picture, scale), len(self._names)
        if small.pixels.shape[0] * small.pixels.shape[1] > TILE_PIXELS:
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

    @abstractmethod
    def _classify(self, sums: Array) -> Array:
        """From one size's window sums to what `fuse` takes."""

    @abstractmethod
    def _class_weights(self, word_weights: Array) -> Array:
        """What the words add to each class's score."""

    @abstractmethod
    def _alone(self, classified: Array, guide: Guide, size: int) -> Array:
        """The probabilities from one size."""
