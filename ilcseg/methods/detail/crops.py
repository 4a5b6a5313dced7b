"""Small turned, scaled and relit crops of the training pictures, drawn straight onto a canvas."""

from collections.abc import Sequence

import numpy as np

from ilcseg.arrays import VOID, Array
from ilcseg.methods.detail.canvas import Canvas
from ilcseg.methods.detail.pieces import FINENESS, Piece
from ilcseg.runtime.jit import lean_kernel

# The share of the crops that are turned by any angle and scaled. That blurs the finest texture.
_WARPED = 0.35
# The spread of the crops: the logarithms of scale and contrast, and light in standard deviations.
_SCALE, _CONTRAST, _LIGHT = 0.2, 0.2, 0.15
# The part of the last two in which the channels differ.
_TINT = 0.3
# The share of the crops for which all classes are equally likely at the centre, however rare.
_BY_CLASS = 0.4
_UPRIGHT_TILT = 0.1


class Crops:
    def __init__(
        self, pieces: Sequence[Piece], classes: int, upright: bool, variety: float
    ) -> None:
        self._pieces, self._classes, self._upright = pieces, classes, upright
        self._tint, self._light = _TINT * variety, _LIGHT * variety
        self._contrast = _CONTRAST * min(variety, 1)
        self._choices = [(piece, label) for piece in pieces for label in piece.anchors]
        labels = np.array([label for _, label in self._choices])
        counts = np.array([piece.anchors[label][0] for piece, label in self._choices])
        even = counts / np.bincount(labels, counts)[labels] / len(set(labels))
        self._cumulative = np.cumsum(_BY_CLASS * even + (1 - _BY_CLASS) * counts / counts.sum())
        values = np.hstack([p.planes[:, ::5, ::5].reshape(len(p.planes), -1) for p in pieces])
        #: Each channel's mean and standard deviation in grey levels, without the local mean.
        self.levels = np.array([values.mean(axis=1), values.std(axis=1)], np.float32) / FINENESS
        np.maximum(self.levels[1], 1, out=self.levels[1])

    def draw(self, canvas: Canvas, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        """The planes of the pixels and of the coarse scores, and a plane of labels."""
        count, side, _ = canvas.shape
        quarter, (mean, spread) = canvas.half.half, self.levels
        pixels, context = canvas.zeros(len(mean)), quarter.zeros(self._classes)
        labels = np.full(canvas.length, VOID, np.int16)
        light = rng.normal(size=(2, count, 1)) + self._tint * rng.normal(size=(2, count, len(mean)))
        gains = np.exp(self._contrast * light[0]) / spread
        lines = np.stack([gains / FINENESS, self._light * light[1] - mean * gains], axis=1)
        for at, line in enumerate(lines.astype(np.float32)):
            piece, label = self._choices[np.searchsorted(self._cumulative[:-1], rng.random())]
            places, turn = piece.anchors[label][1], self._turn(rng)
            anchor = divmod(places[rng.integers(len(places))], piece.labels.shape[1])
            corner = anchor - turn @ rng.integers(side // 6, side - side // 6, 2)
            _warp(piece.planes, turn, corner, line, canvas.layout, at, pixels)
            _warp_labels(piece.labels, turn, corner, canvas.layout, at, labels)
            if piece.scores:
                grid, cell = piece.scores
                # A cell of the quarter canvas has its centre 1.5 pixels from its first.
                corner = (corner + piece.corner + turn @ (1.5, 1.5) + 0.5) / cell - 0.5
                unchanged = np.array([[1], [0]], np.float32).repeat(len(grid), axis=1)
                _warp(grid, turn * (4 / cell), corner, unchanged, quarter.layout, at, context)
        return pixels, context, labels

    def _turn(self, rng: np.random.Generator) -> Array:
        """From a step on the crop to one on the picture."""
        quarters, warped, tilt, zoom, mirrored = rng.random(5)
        angle, scale = 0 if self._upright else int(4 * quarters) * np.pi / 2, 1.0
        if warped < _WARPED:
            angle += (2 * tilt - 1) * (_UPRIGHT_TILT if self._upright else np.pi / 4)
            scale = np.exp(_SCALE * (2 * zoom - 1))
        cos, sin, side = scale * np.cos(angle), scale * np.sin(angle), -1 if mirrored < 0.5 else 1
        return np.array([[cos, -sin * side], [sin, cos * side]])


@lean_kernel
def _warp(
    source: Array,
    turn: Array,
    corner: Array,
    line: Array,
    layout: tuple[int, ...],
    at: int,
    out: Array,
) -> None:
    """Interpolate the planes onto a canvas's picture `at`, times `line[0]`, plus `line[1]`."""
    (planes, height, width), (_, rows, columns, first, _) = source.shape, layout
    for row in range(rows):
        start = first + (at * (rows + 1) + row) * (columns + 1)
        for column in range(columns):
            y = min(max(corner[0] + turn[0, 0] * row + turn[0, 1] * column, 0), height - 1)
            x = min(max(corner[1] + turn[1, 0] * row + turn[1, 1] * column, 0), width - 1)
            top, left = np.uint32(y), np.uint32(x)
            bottom, right = np.uint32(min(top + 1, height - 1)), np.uint32(min(left + 1, width - 1))
            down, across = np.float32(y - top), np.float32(x - left)
            for plane in range(planes):
                a, b = np.float32(source[plane, top, left]), np.float32(source[plane, top, right])
                c = np.float32(source[plane, bottom, left])
                d = np.float32(source[plane, bottom, right])
                upper, lower = a + (b - a) * across, c + (d - c) * across
                value = upper + (lower - upper) * down
                out[plane, np.uint64(start + column)] = value * line[0, plane] + line[1, plane]


@lean_kernel
def _warp_labels(
    labels: Array, turn: Array, corner: Array, layout: tuple[int, ...], at: int, out: Array
) -> None:
    (height, width), (_, rows, columns, first, _) = labels.shape, layout
    for row in range(rows):
        start = first + (at * (rows + 1) + row) * (columns + 1)
        for column in range(columns):
            y = corner[0] + turn[0, 0] * row + turn[0, 1] * column + 0.5
            x = corner[1] + turn[1, 0] * row + turn[1, 1] * column + 0.5
            if 0 <= y < height and 0 <= x < width:
                out[np.uint64(start + column)] = labels[np.uint32(y), np.uint32(x)]
