"""Bouachir et al.'s predictor: split the image into regions, and give each a class."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ilcseg.arrays import Array, Arrays
from ilcseg.errors import InputError
from ilcseg.imaging.tiling import Place, Span, tiles
from ilcseg.methods.protocol import Segmentation
from ilcseg.methods.scenes.config import MAX_SPLIT_PIXELS, ScenesConfig
from ilcseg.methods.scenes.felzenszwalb import reduce_image, reduced_index
from ilcseg.methods.scenes.keypoints import DIMENSIONS
from ilcseg.methods.scenes.logistic import log_posterior
from ilcseg.methods.scenes.naive_bayes import log_joint
from ilcseg.methods.scenes.signatures import automatic_regions, describe, signatures_of


class RegionSegmentation(Segmentation):
    """Holds one result for each region of the reduced image, and enlarges it when asked."""

    def __init__(
        self, regions: Array, shape: tuple[int, ...], probabilities: Array, unbalanced: Array
    ) -> None:
        self._regions = regions
        self._rows, self._columns = map(reduced_index, shape, regions.shape)
        self._probabilities = probabilities.astype(np.float32)
        self._unbalanced = unbalanced
        self.labels = self._paint(self._probabilities.argmax(axis=1).astype(np.uint8))

    @cached_property
    def regions(self) -> Array:  # type: ignore[override]
        return self._paint(np.arange(len(self._probabilities), dtype=np.int32))

    def probability_rows(self, top: int, bottom: int) -> Array:
        return self._paint(self._probabilities, slice(top, bottom))

    def areas_within(self, where: Array | None) -> Array:
        if where is None:
            pixels = np.outer(np.bincount(self._rows), np.bincount(self._columns))
            region_areas = np.bincount(self._regions.ravel(), pixels.ravel())
        else:
            region_areas = np.bincount(self.regions[where], minlength=len(self._unbalanced))
        return np.asarray(region_areas @ self._unbalanced / max(region_areas.sum(), 1))

    def _paint(self, values: Array, rows: slice = slice(None)) -> Array:
        """Each region's value at each of its pixels, in these rows of the full image."""
        reduced = values.take(self._regions[self._rows[rows]], axis=0)
        return np.asarray(reduced.take(self._columns, axis=1))


class ScenesPredictor:
    """The arrays are `centres`, the classifier's own, and the regions that it learned from:
    `examples/signatures`, `examples/labels` and `examples/weights`, of which the first
    `examples/trained[0]` come from training and the rest from feedback."""

    def __init__(self, config: ScenesConfig, names: Sequence[str], arrays: Arrays) -> None:
        self.config, self._arrays, self._classes = config, arrays, len(names)
        self.max_pixels = config.features.max_pixels
        _check(config, len(names), arrays)
        counts = np.bincount(arrays["examples/labels"], arrays["examples/weights"])
        # The classifier has rows for these alone. Other classes have probability 0.
        self._learned = np.flatnonzero(counts)
        self._priors = counts[self._learned] / counts.sum()

    def predict(
        self, picture: Array, scale: float | None = None, place: Place | None = None
    ) -> Segmentation:
        regions, signatures = self.signatures(picture, scale)
        return RegionSegmentation(regions, picture.shape[:2], *self.classify(signatures))

    def windows(
        self, shape: tuple[int, ...], pixels: int, scale: float | None = None
    ) -> list[tuple[Span, Span]]:
        """One, since a region can reach across the whole image."""
        return tiles(shape, max(shape[:2]) ** 2, 0, 1)

    def classify(self, signatures: Array) -> tuple[Array, Array]:
        """(regions, classes) probabilities: those that decide, and those before any balancing."""
        scores = self._log_scores(signatures.astype(np.float64))
        unbalanced = self._normalise(scores)
        if self.config.classifier.balanced:
            return self._normalise(scores - np.log(self._priors)), unbalanced
        return unbalanced, unbalanced

    def signatures(self, rgb: Array, scale: float | None = None) -> tuple[Array, Array]:
        """The regions of the image at the working size or `scale`, and the signature of each."""
        config = self.config
        side = max(1, round(scale * max(rgb.shape[:2]))) if scale else config.features.working_size
        reduced = reduce_image(rgb, side)
        if reduced[..., 0].size > MAX_SPLIT_PIXELS:
            raise InputError(
                f"`scenes` finds regions in {MAX_SPLIT_PIXELS / 1e6:g} megapixels at most; "
                "reduce the image, as --scale fit does"
            )
        regions = automatic_regions(reduced, config.regions)
        description = describe(reduced, regions, config.features)
        return regions, signatures_of(description, self._arrays["centres"], config.codebook)

    def summary(self) -> dict[str, int | float | str]:
        examples, features = self._arrays["examples/signatures"].shape
        trained = int(self._arrays["examples/trained"][0])
        return {
            "words": len(self._arrays["centres"]),
            "signature length": features,
            "classifier": self.config.classifier.kind,
            "training regions": trained,
            "feedback regions": examples - trained,
        }

    def _log_scores(self, signatures: Array) -> Array:
        arrays = self._arrays
        if self.config.classifier.kind == "naive_bayes":
            return log_joint(signatures, arrays["means"], arrays["variances"], self._priors)
        return log_posterior(signatures, arrays["weights"], arrays["biases"])

    def _normalise(self, log_scores: Array) -> Array:
        """Equation 2: divide by the evidence, which is the sum over the classes."""
        scores = np.exp(log_scores - log_scores.max(axis=1, keepdims=True))
        probabilities = np.zeros((len(scores), self._classes))
        probabilities[:, self._learned] = scores / scores.sum(axis=1, keepdims=True)
        return probabilities


def _check(config: ScenesConfig, classes: int, arrays: Arrays) -> None:
    def require(
        name: str, dtype: type, shape: tuple[int, ...], low: float = -1e30, high: float = 1e30
    ) -> None:
        array = arrays[name]
        if array.dtype != dtype or array.shape != shape or not array.size:
            raise ValueError(f"the array {name} has the wrong type or shape")
        # NumPy compares float32 many times faster than float16. NaN fails both comparisons.
        values = array.astype(np.float32)
        if not low <= values.min() <= values.max() <= high:
            raise ValueError(f"the array {name} has a value out of range")

    words, examples = arrays["centres"].size // DIMENSIONS, arrays["examples/labels"].size
    pixel = np.zeros((1, 1, 3), np.uint8)
    features = words + describe(pixel, np.zeros((1, 1), int), config.features).appearance.size
    require("centres", np.uint8, (words, DIMENSIONS))
    require("examples/signatures", np.float16, (examples, features), 0, 1)
    require("examples/labels", np.int16, (examples,), 0, classes - 1)
    require("examples/weights", np.int32, (examples,), 1, 1e6)
    require("examples/trained", np.int64, (1,), 1, examples)
    learned = len(np.unique(arrays["examples/labels"]))
    if config.classifier.kind == "naive_bayes":
        require("means", np.float64, (learned, features), 0, 1)
        require("variances", np.float64, (learned, features), 1e-30)
    else:
        require("weights", np.float64, (learned, features))
        require("biases", np.float64, (learned,))
