"""A U-shaped network of a few thousand multiply-adds a pixel.

Each level has half the scale of the last. It convolves, hands the result down, adds what comes back
up, and convolves again. Between levels, a 2 × 2 square of pixels becomes one pixel with four times
the planes, or the reverse, and a 1 × 1 layer mixes them. The coarse scores join at a quarter of
the scale, and are also added to the result: the network learns their correction.
"""

from collections.abc import Callable

import numpy as np

from ilcseg.arrays import Array, Arrays
from ilcseg.methods.detail import kernels
from ilcseg.methods.detail.canvas import Canvas
from ilcseg.methods.detail.inputs import add_enlarged

#: The level at which the coarse scores join.
CONTEXT_LEVEL = 2
_LINEAR = -np.inf

#: From the derivatives by some planes to those by the planes that they were made from.
Backward = Callable[[Array], Array]


def whole_blocks(planes: int) -> int:
    return -(-planes // kernels.BLOCK) * kernels.BLOCK


def layer_shapes(
    widths: tuple[int, ...], channels: int, classes: int
) -> dict[str, tuple[int, int]]:
    shapes = {"scores": (widths[0] + 1, whole_blocks(classes))}
    for level, width in enumerate(widths):
        shapes[f"{level}/in"] = (9 * (width if level else channels) + 1, width)
        shapes[f"{level}/out"] = (9 * width + 1, width)
        if level:
            folded = 4 * widths[level - 1]
            shapes[f"{level}/down"] = (folded + classes * (level == CONTEXT_LEVEL) + 1, width)
            shapes[f"{level}/up"] = (width + 1, folded)
    return shapes


class Pass:
    """One run of the network. Given `gradients`, it can go back too, and adds to them."""

    def __init__(self, layers: Arrays, context: Array, gradients: Arrays | None = None) -> None:
        self._layers, self._context, self._gradients = layers, context, gradients

    def scores(self, canvas: Canvas, pixels: Array) -> tuple[Array, Callable[[Array], object]]:
        features, to_pixels = self._level(0, canvas, pixels)
        scores, to_features = self._layer("scores", canvas, features, _LINEAR)
        quarter = canvas.half.half
        for at, grid in enumerate(quarter.pictures(self._context).swapaxes(0, 1)):
            add_enlarged(np.ascontiguousarray(grid), 4.0, 0.0, 0.0, canvas.layout, at, scores)
        return scores, lambda by_scores: to_pixels(to_features(by_scores))

    def _level(self, level: int, canvas: Canvas, planes: Array) -> tuple[Array, Backward]:
        own, to_planes = self._layer(f"{level}/in", canvas, planes, back=len(planes) * bool(level))
        if f"{level + 1}/in" not in self._layers:
            out, to_own = self._layer(f"{level}/out", canvas, own)
            return out, lambda by_out: to_planes(to_own(by_out))

        half, count = canvas.half, 4 * len(own)
        joins = level + 1 == CONTEXT_LEVEL
        folded = half.planes(count + joins * len(self._context))
        kernels.fold(own, canvas.layout, folded, half.layout)
        if joins:
            folded[count:] = self._context
        down, to_folded = self._layer(f"{level + 1}/down", half, folded, back=count)
        deep, to_down = self._level(level + 1, half, down)
        up, to_deep = self._layer(f"{level + 1}/up", half, deep, _LINEAR)
        merged = own if self._gradients is None else own.copy()
        kernels.unfold(up, half.layout, merged, canvas.layout)
        out, to_merged = self._layer(f"{level}/out", canvas, merged, rectified=False)

        def backward(by_out: Array) -> Array:
            by_own, by_up = to_merged(by_out), half.planes(count)
            kernels.fold(by_own, canvas.layout, by_up, half.layout)
            kernels.unfold(to_folded(to_down(to_deep(by_up))), half.layout, by_own, canvas.layout)
            kernels.gate_by(by_own, own)
            return to_planes(by_own)

        return out, backward

    def _layer(
        self,
        name: str,
        canvas: Canvas,
        planes: Array,
        floor: float = 0.0,
        back: int | None = None,
        rectified: bool = True,
    ) -> tuple[Array, Backward]:
        """The way back reaches the first `back` planes, and their rectifier if they had one."""
        layer, gradients = self._layers[name], self._gradients
        out = canvas.planes(layer.shape[1])
        kernels.convolve(planes, layer, canvas.layout, floor, canvas.inside, out)
        if gradients is None:
            return out, np.asarray

        def backward(by_out: Array) -> Array:
            kernels.add_gradient(planes, by_out, canvas.layout, gradients[name])
            if back == 0:
                return by_out
            by_planes = canvas.planes(back or len(planes))
            reverse = kernels.transposed(layer, len(planes), len(by_planes))
            gate = planes if rectified else canvas.inside
            kernels.convolve(by_out, reverse, canvas.layout, _LINEAR, gate, by_planes)
            return by_planes

        return out, backward
