"""The head's probabilities, tile by tile, enlarged along the edges or by the pixel step."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ilcseg.arrays import Array, Arrays, group
from ilcseg.config.data import MAX_PIXELS
from ilcseg.errors import InputError
from ilcseg.imaging.grid import cell_means, colours, grid_shape
from ilcseg.imaging.resizing import resize, scaled_shape
from ilcseg.imaging.tiling import Place, Span
from ilcseg.methods.accurate.config import AccurateConfig
from ilcseg.methods.accurate.examples import Example, recalling
from ilcseg.methods.accurate.head import CELL, SPLIT, Describe, describe, forward, layer_shapes
from ilcseg.methods.accurate.network import Network
from ilcseg.methods.accurate.tiles import fading, network_tiles, windows
from ilcseg.methods.detail.inputs import coarse_scores
from ilcseg.methods.detail.refiner import Refiner
from ilcseg.methods.pixels.enlarging import Enlarger
from ilcseg.methods.pixels.probabilities import checked_gains
from ilcseg.methods.pixels.segmentation import GridSegmentation
from ilcseg.methods.protocol import Segmentation
from ilcseg.runtime.simd import padded


class AccuratePredictor:
    max_pixels = int(MAX_PIXELS)

    def __init__(
        self,
        config: AccurateConfig,
        names: Sequence[str],
        arrays: Arrays,
        known: Sequence[Example] = (),
    ) -> None:
        """Tiles that are among the `known` examples need not pass through the network again."""
        self._config, self._classes = config, len(names)
        network = Network(group(arrays, "network"), config.features.layers)
        self._describe = recalling(network, known) if known else partial(describe, network)
        self._channels = (len(arrays["layers/hidden"]) - 1 - network.width) // SPLIT**2
        inputs = network.width + SPLIT**2 * max(self._channels, 3)
        shapes = layer_shapes(inputs, config.classifier.hidden, len(names))
        self._layers = {name: arrays[f"layers/{name}"].astype(np.float32) for name in shapes}
        for name, layer in self._layers.items():
            if layer.shape != shapes[name] or not np.isfinite(layer).all():
                raise ValueError(f"the layer {name} has the wrong shape, or is not finite")
        balance = config.regions.balance
        self._gains = checked_gains(arrays["frequencies"], len(names), balance)
        enabled = config.detail.enabled
        self._refiner = Refiner(config.detail, balance, len(names), arrays) if enabled else None

    def summary(self) -> dict[str, int | float | str]:
        return {"network": "DINOv2-small"}

    def predict(
        self, picture: Array, scale: float | None = None, place: Place | None = None
    ) -> Segmentation:
        if picture.shape[2] != self._channels:
            raise InputError(
                f"the model learned from {self._channels} channels, and this picture has "
                f"{picture.shape[2]}; give it the bands that it was trained on"
            )
        scale = scale or self._config.scale_for(picture.shape, place)
        small = resize(picture, scaled_shape(picture.shape, scale))
        found = evidence(
            self._describe, self._layers, self._classes, small, place and place.scaled(scale)
        )
        if self._refiner:
            return self._refiner.refine(picture, small, coarse_scores(found, self._classes, CELL))
        cell = CELL * picture.shape[0] / small.shape[0], CELL * picture.shape[1] / small.shape[1]
        enlarger = Enlarger(cell_means(colours(small), CELL), colours(picture), cell, True)
        return GridSegmentation(found, self._gains, enlarger)

    def windows(
        self, shape: tuple[int, ...], pixels: int, scale: float | None = None
    ) -> list[tuple[Span, Span]]:
        return windows(shape, pixels, scale or self._config.scale_for(shape))


def evidence(
    describe: Describe, layers: Arrays, classes: int, small: Array, place: Place | None = None
) -> Array:
    """For each cell of a picture at the working scale, in proportion to the probabilities."""
    sums = np.zeros((*grid_shape(small.shape, CELL), padded(classes)), np.float32)
    for rows, columns in network_tiles(small.shape, place):
        found, _ = forward(layers, *describe(np.ascontiguousarray(small[rows, columns])), classes)
        height, width, _ = found.shape
        own = sums[rows.start // CELL :, columns.start // CELL :][:height, :width]
        own += found * fading(height, width, CELL)
    return sums
