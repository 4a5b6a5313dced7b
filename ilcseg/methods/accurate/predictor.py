"""The head's probabilities, tile by tile, enlarged along the picture's edges."""

from collections.abc import Sequence

import numpy as np

from ilcseg.arrays import Array, Arrays, group
from ilcseg.config.data import MAX_PIXELS
from ilcseg.errors import InputError
from ilcseg.imaging.grid import cell_means, colours, grid_shape
from ilcseg.imaging.resizing import resize, scaled_shape
from ilcseg.imaging.tiling import Place, Span
from ilcseg.methods.accurate.config import AccurateConfig
from ilcseg.methods.accurate.head import CELL, SPLIT, describe, forward, layer_shapes
from ilcseg.methods.accurate.network import Network
from ilcseg.methods.accurate.tiles import fading, network_tiles, windows
from ilcseg.methods.pixels.enlarging import Enlarger
from ilcseg.methods.pixels.segmentation import GridSegmentation
from ilcseg.methods.protocol import Segmentation
from ilcseg.runtime.simd import padded


class AccuratePredictor:
    max_pixels = int(MAX_PIXELS)

    def __init__(self, config: AccurateConfig, names: Sequence[str], arrays: Arrays) -> None:
        self._config, self._classes = config, len(names)
        self._network = Network(group(arrays, "network"), config.features.layers)
        self._channels = (len(arrays["layers/hidden"]) - 1 - self._network.width) // SPLIT**2
        inputs = self._network.width + SPLIT**2 * max(self._channels, 3)
        shapes = layer_shapes(inputs, config.classifier.hidden, len(names))
        self._layers = {name: arrays[f"layers/{name}"].astype(np.float32) for name in shapes}
        for name, layer in self._layers.items():
            if layer.shape != shapes[name] or not np.isfinite(layer).all():
                raise ValueError(f"the layer {name} has the wrong shape, or is not finite")
        frequencies = arrays["frequencies"]
        if frequencies.shape != (len(names),) or not ((frequencies > 0) & (frequencies <= 1)).all():
            raise ValueError("the classes' frequencies are not shares")
        self._gains = frequencies**-config.regions.balance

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
        cell = CELL * picture.shape[0] / small.shape[0], CELL * picture.shape[1] / small.shape[1]
        enlarger = Enlarger(cell_means(colours(small), CELL), colours(picture), cell, True)
        evidence = self.evidence(small, place and place.scaled(scale))
        return GridSegmentation(evidence, self._gains, enlarger)

    def evidence(self, small: Array, place: Place | None = None) -> Array:
        """For each cell of a picture at the working scale, in proportion to the probabilities."""
        evidence = np.zeros((*grid_shape(small.shape, CELL), padded(self._classes)), np.float32)
        for rows, columns in network_tiles(small.shape, place):
            inputs, cells = describe(self._network, np.ascontiguousarray(small[rows, columns]))
            found, _ = forward(self._layers, inputs, cells, self._classes)
            height, width, _ = found.shape
            own = evidence[rows.start // CELL :, columns.start // CELL :][:height, :width]
            own += found * fading(height, width, CELL)
        return evidence

    def windows(
        self, shape: tuple[int, ...], pixels: int, scale: float | None = None
    ) -> list[tuple[Span, Span]]:
        return windows(shape, pixels, scale or self._config.scale_for(shape))
