"""What a model asks of the predictor that it holds."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Protocol

from ilcseg.arrays import Array


class Segmentation(ABC):
    """The result for one image of H × W pixels and K classes."""

    #: (H, W) uint8: each pixel's class, as an index into the model's classes.
    labels: Array
    #: (H, W) int32 region numbers, where the predictor classifies whole regions.
    regions: Array | None = None

    @abstractmethod
    def probability_rows(self, top: int, bottom: int) -> Array:
        """Rows `top` to `bottom` of `probabilities`, for images too large to hold them all."""

    @property
    @abstractmethod
    def areas(self) -> Array:
        """(K,) each class's share of the image, free of any class balancing. Sums to 1."""

    @cached_property
    def probabilities(self) -> Array:
        """(H, W, K) float32, summing to 1 at each pixel. `labels` is its argmax."""
        return self.probability_rows(0, len(self.labels))


class Predictor(Protocol):
    """Built as `Predictor(config, class_names, arrays)`, which raises ValueError or KeyError
    unless every shape and index in the arrays is sound. Threads share one predictor."""

    #: The largest image that it accepts, in pixels.
    max_pixels: int

    def predict(self, rgb: Array) -> Segmentation:
        """Segment a contiguous (H, W, 3) uint8 image of any size from 1 × 1."""

    def summary(self) -> dict[str, int | float | str]:
        """Facts for `info` and the tables, such as `words` and `levels`."""
