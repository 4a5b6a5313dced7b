"""All sizes under one softmax: the small network that follows the integral classifier in `fast`.

Each size's window scores have 16 or 32 values, which belong to no class in particular.

1. The sizes are added on a coarse grid. The means of that over a few large boxes (near, above,
   below, the row, everything) pass through one hidden layer, and give a correction for context.
2. The sizes and the correction are added on the finest grid, and rectified.
3. One linear map of that gives class scores directly. Another goes through the edge-aware filter,
   so that each class learns how much smoothing suits it.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from ilcseg.arrays import Array, Arrays
from ilcseg.methods.fast.config import FastConfig
from ilcseg.methods.fast.edge_filter import EdgeFilter
from ilcseg.methods.fast.layers import add_outputs, add_slopes, gate
from ilcseg.methods.fast.resampling import interpolate
from ilcseg.methods.words.classifier.windows import Box, add_box_means
from ilcseg.runtime.simd import padded

#: Gives the derivatives by each size's scores and by the layers, from those by the class scores.
Backward = Callable[[Array], tuple[list[Array], Arrays]]

_CONTEXT_SIZE = 2
#: At native scale there is no "whole image": context ends after this many coarse cells.
NATIVE_REACH = 10
_BAND_POINTS = 16_000


class JointHead:
    def __init__(self, config: FastConfig, classes: int) -> None:
        steps = config.features.steps
        self._ratios = [coarse / fine for fine, coarse in pairwise(steps)]
        self._context = min(_CONTEXT_SIZE, len(steps) - 1)
        size = config.features.working_size
        # Twice the working size takes in all of an image, and of its enlarged copies.
        far = 2 * size // steps[self._context] + 1 if size else NATIVE_REACH
        self._boxes = np.array(
            [
                Box(0, 0, 0, 0),
                Box(-2, 2, -2, 2),
                Box(-6, 0, -2, 2),
                Box(0, 6, -2, 2),
                Box(0, 0, -far, far),
                Box(-far, far, -far, far),
            ]
        )
        #: How many weights each word has.
        self.channels = channels = 16 if classes <= 12 else 32
        hidden = config.classifier.hidden
        #: Each layer's inputs and outputs. A layer's array has one more row, its biases.
        self.layers = {
            "hidden": (len(self._boxes) * channels, hidden),
            "context": (hidden, channels),
            "direct": (channels, padded(classes)),
            "smoothed": (channels, padded(classes)),
        }

    def forward(
        self, scores: list[Array], edges: EdgeFilter, layers: Arrays
    ) -> tuple[Array, Backward]:
        """Class scores on the finest grid, and the way back. It overwrites `scores`."""
        middle, ratios = self._context, self._ratios
        self._enlarge(scores, len(scores) - 1, middle)
        pooled = [scores[0], *(size.copy() for size in scores[1 : middle + 1])]
        for size in range(middle):
            interpolate(pooled[size + 1], pooled[size], ratios[size], ratios[size] ** -2, True)
        by_box = np.zeros((len(self._boxes), *pooled[-1].shape), np.float32)
        add_box_means(pooled[-1][None], self._boxes, False, by_box)
        means = by_box.transpose(1, 2, 0, 3).copy().reshape(*pooled[-1].shape[:2], -1)
        hidden = np.zeros((*means.shape[:2], layers["hidden"].shape[1]), np.float32)
        add_outputs(layers["hidden"], means, hidden)
        gate(hidden, hidden)
        add_outputs(layers["context"], hidden, scores[middle])
        self._enlarge(scores, middle, 0)
        finest = scores[0]
        out = np.zeros((*finest.shape[:2], layers["direct"].shape[1]), np.float32)
        # In bands, so that a large image stays in the cache from one step to the next.
        most = max(1, _BAND_POINTS // out.shape[1])
        bands = [slice(top, top + most) for top in range(0, len(out), most)]
        for rows in bands:
            gate(finest[rows], finest[rows])
            add_outputs(layers["smoothed"], finest[rows], out[rows])
        edges.smooth(out)
        for rows in bands:
            add_outputs(layers["direct"], finest[rows], out[rows])

        def backward(by_out: Array) -> tuple[list[Array], Arrays]:
            slopes = {name: _zeros_like(layer) for name, layer in layers.items()}
            by_scores = [*map(_zeros_like, scores)]
            by_finest, by_hidden, by_means = by_scores[0], _zeros_like(hidden), _zeros_like(means)

            def back(name: str, inputs: Array, by_outputs: Array, by_inputs: Array) -> None:
                add_slopes(layers[name], inputs, by_outputs, slopes[name], by_inputs)

            back("direct", finest, by_out, by_finest)
            back("smoothed", finest, edges.transpose(by_out), by_finest)
            gate(by_finest, finest)
            self._gather(by_scores, 0, middle)
            back("context", hidden, by_scores[middle], by_hidden)
            gate(by_hidden, hidden)
            back("hidden", means, by_hidden, by_means)
            by_means = by_means.reshape(*hidden.shape[:2], -1, self.channels)
            by_pooled = [by_finest, *map(_zeros_like, pooled[1:])]
            parts = by_means.transpose(2, 0, 1, 3).copy()
            add_box_means(parts, self._boxes, True, by_pooled[-1][None])
            for size in reversed(range(middle)):
                share = ratios[size] ** -2
                interpolate(by_pooled[size + 1], by_pooled[size], ratios[size], share, False)
                by_scores[size + 1] += by_pooled[size + 1]
            self._gather(by_scores, middle, len(scores) - 1)
            return by_scores, slopes

        return out, backward

    def _enlarge(self, grids: Sequence[Array], coarsest: int, finest: int) -> None:
        """Add each size to the next finer one."""
        for size in reversed(range(finest, coarsest)):
            interpolate(grids[size + 1], grids[size], self._ratios[size], 1.0, False)

    def _gather(self, grids: Sequence[Array], finest: int, coarsest: int) -> None:
        """The transpose of `_enlarge`."""
        for size in range(finest, coarsest):
            interpolate(grids[size + 1], grids[size], self._ratios[size], 1.0, True)


def _zeros_like(grid: Array) -> Array:
    return np.zeros(grid.shape, np.float32)
