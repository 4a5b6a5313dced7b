"""The joint head's probabilities, which follow the image's edges."""

from collections.abc import Sequence

import numpy as np

from ilcseg.arrays import Array, Arrays
from ilcseg.imaging.resizing import resize, scaled_shape
from ilcseg.imaging.tiling import Place
from ilcseg.methods.detail.inputs import Grid, coarse_scores
from ilcseg.methods.fast.config import FastConfig
from ilcseg.methods.fast.edge_filter import EdgeFilter
from ilcseg.methods.fast.head import JointHead
from ilcseg.methods.pixels.probabilities import class_gains, softmax
from ilcseg.methods.protocol import Segmentation
from ilcseg.methods.words.features.picture import Picture
from ilcseg.methods.words.predictor import WordsPredictor


class FastPredictor(WordsPredictor[EdgeFilter]):
    blend = True

    def __init__(self, config: FastConfig, names: Sequence[str], arrays: Arrays) -> None:
        classes = len(names)
        self._smoothing, self._head = config.regions.smoothing, JointHead(config, classes)
        self._layers = {n: arrays[f"layers/{n}"].astype(np.float32, "C") for n in self._head.layers}
        for name, (inputs, outputs) in self._head.layers.items():
            layer = self._layers[name]
            if layer.shape != (inputs + 1, outputs) or not np.isfinite(layer).all():
                raise ValueError(f"the layer {name} has the wrong shape, or is not finite")
        scales = arrays["scales"]
        if scales.shape != (self._head.channels,) or not 0 < scales.min() == scales.max() < np.inf:
            raise ValueError("the weights do not have one finite scale")
        self._scale = np.float32(scales[0])
        self._real = class_gains(np.ones(classes))
        super().__init__(config, names, arrays, self._head.channels)

    def _classify(self, sums: Array) -> Array:
        sums *= self._scale
        return sums

    def guide(self, picture: Picture) -> EdgeFilter:
        return EdgeFilter(picture.cells(self._config.features.steps[0]))

    def fuse(self, classified: list[Array], edges: EdgeFilter) -> Array:
        scores, _ = self._head.forward(classified, edges, self._layers)
        probabilities = softmax(scores, self._real)
        for _pass in range(self._smoothing):
            probabilities = edges.smooth(probabilities)
        return probabilities

    def coarse(self, picture: Array, place: Place | None = None) -> Grid:
        """The scores that the pixel step refines, for a picture at the working size."""
        features = self._config.features
        evidence = self.evidence(self.reduce(picture, 1, place))
        return coarse_scores(evidence, len(self._names), features.steps[0] * features.reduction)

    def _class_weights(self, word_weights: Array) -> Array:
        """What the words add to each class's score, where no rectifier is off."""
        linear = self._layers["direct"][:-1] + self._layers["smoothed"][:-1]
        return np.asarray(word_weights * self._scale @ linear)

    def _alone(self, scores: Array, edges: EdgeFilter, size: int) -> Array:
        """The probabilities from one size, by those same weights."""
        return softmax(self._class_weights(scores / self._scale), self._real)


class DetailPredictor(FastPredictor):
    """With the pixel step."""

    def __init__(self, config: FastConfig, names: Sequence[str], arrays: Arrays) -> None:
        from ilcseg.methods.detail.refiner import Refiner

        super().__init__(config, names, arrays)
        self._refiner = Refiner(config.detail, config.regions.balance, len(names), arrays)

    def predict(
        self, picture: Array, scale: float | None = None, place: Place | None = None
    ) -> Segmentation:
        scale = scale or self._config.scale_for(picture.shape, place)
        small = resize(picture, scaled_shape(picture.shape, scale))
        coarse = self.coarse(small, place and place.scaled(scale))
        return self._refiner.refine(picture, small, coarse)
