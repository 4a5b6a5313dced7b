"""Runs the trained network over a picture, tile by tile."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from ilcseg.arrays import Array, Arrays, group
from ilcseg.imaging.grid import colours
from ilcseg.imaging.tiling import Span, tiles
from ilcseg.methods.detail import kernels
from ilcseg.methods.detail.canvas import Arena, Canvas, canvas_for
from ilcseg.methods.detail.config import Detail
from ilcseg.methods.detail.inputs import LIGHT_CELL, Grid, add_enlarged, copy_pixels, local_means
from ilcseg.methods.detail.network import Pass, layer_shapes
from ilcseg.methods.pixels.enlarging import Enlarger
from ilcseg.methods.pixels.probabilities import checked_gains
from ilcseg.methods.pixels.segmentation import GridSegmentation, shares
from ilcseg.methods.protocol import Segmentation
from ilcseg.runtime.jit import kernel
from ilcseg.runtime.simd import NATIVE, load_native, padded, splat_native, store, where_less

#: A tile's planes stay in the processor's last cache.
TILE_PIXELS = 120_000
_ARENA = Arena()


class Refiner:
    def __init__(self, settings: Detail, balance: float, classes: int, arrays: Arrays) -> None:
        self.settings, arrays = settings, group(arrays, "detail")
        self.levels = arrays["levels"].astype(np.float32)
        channels = self.levels.shape[-1]
        shapes = layer_shapes(settings.widths, channels, classes)
        self.layers = {name: np.ascontiguousarray(arrays[name], np.float32) for name in shapes}
        for name, shape in {**shapes, "levels": (2, channels)}.items():
            if arrays[name].shape != shape or not np.isfinite(arrays[name]).all():
                raise ValueError(f"the pixel step's {name} has the wrong shape, or is not finite")
        if self.levels[1].min() <= 0:
            raise ValueError("the pixel step's levels are not positive")
        self.gains = checked_gains(arrays["frequencies"], classes, balance)

    def refine(self, picture: Array, small: Array, coarse: Grid) -> Segmentation:
        """The result for a picture, from its copy at the working size and that one's scores."""
        if small.shape[2] != self.levels.shape[1] or len(coarse.planes) != len(self.gains):
            raise ValueError("the pixel step does not fit the coarse model")
        run = _Run(self, small, coarse)
        if small.shape == picture.shape:
            return _PixelSegmentation(run, self.gains)
        evidence = np.zeros((*small.shape[:2], padded(len(self.gains))), np.float32)
        for strip, (rows, _) in enumerate(run.strips):
            run.probabilities(strip, evidence[rows.kept])
        cell = picture.shape[0] / small.shape[0], picture.shape[1] / small.shape[1]
        enlarger = Enlarger(colours(small), colours(picture), cell, True)
        return GridSegmentation(evidence, self.gains, enlarger)


class _Run:
    """The network on one picture. Tiles overlap by its whole reach, so they leave no trace."""

    def __init__(self, refiner: Refiner, pixels: Array, coarse: Grid) -> None:
        if weight := refiner.settings.context:
            coarse = coarse._replace(planes=coarse.planes * np.float32(weight))
        self._refiner, self._pixels, self._coarse = refiner, pixels, coarse
        self.shape, self._classes = pixels.shape[:2], len(refiner.gains)
        mean, spread = refiner.levels[:, :, None, None]
        self._light = (local_means(pixels) * -refiner.settings.flatten - mean) / spread
        self._factors = 1 / refiner.levels[1]
        self._period = 2 ** (len(refiner.settings.widths) - 1)
        spans = tiles(self.shape, TILE_PIXELS, 4 * self._period, self._period)
        #: Each row of tiles: its rows, and its tiles' columns.
        self.strips = [(rows, [c for _, c in own]) for rows, own in groupby(spans, lambda s: s[0])]

    def scores(self, strip: int) -> Iterator[tuple[Canvas, Array, tuple[int, int], slice]]:
        """For each tile: its canvas and scores, where its kept part begins, and its columns.

        The scores last until the thread's next tile.
        """
        rows, across = self.strips[strip]
        for columns in across:
            corner = rows.kept.start - rows.read.start, columns.kept.start - columns.read.start
            yield *self._tile(rows, columns), corner, columns.kept

    def probabilities(self, strip: int, out: Array, log_gains: Array | None = None) -> None:
        """Fill the first channels of `out`, which is (the strip's rows, W, channels)."""
        for canvas, scores, (top, left), columns in self.scores(strip):
            if log_gains is not None:
                scores[: self._classes] += log_gains[:, None]
            kernels.softmax(scores, self._classes, canvas.layout)
            _interleave(canvas.pictures(scores)[: self._classes, 0, top:, left:], out[:, columns])

    def _tile(self, rows: Span, columns: Span) -> tuple[Canvas, Array]:
        top, left, period = rows.read.start, columns.read.start, self._period
        sides = (
            -(-(span.read.stop - span.read.start) // period) * period for span in (rows, columns)
        )
        canvas = canvas_for(1, *sides, _ARENA)
        _ARENA.clear()
        planes, quarter = canvas.zeros(len(self._light)), canvas.half.half
        copy_pixels(self._pixels, top, left, self._factors, canvas.layout, planes)
        cell = float(LIGHT_CELL)
        add_enlarged(self._light, cell, float(top), float(left), canvas.layout, 0, planes)
        (grid, cell), context = self._coarse, quarter.zeros(self._classes)
        weight = self._refiner.settings.context
        if weight is None:
            add_enlarged(grid, cell / 4, top / 4, left / 4, quarter.layout, 0, context)
        scores, _ = Pass(self._refiner.layers, context).scores(canvas, planes)
        if weight:
            add_enlarged(grid, cell, float(top), float(left), canvas.layout, 0, scores)
        return canvas, scores


class _PixelSegmentation(Segmentation):
    """It keeps the labels alone. Probabilities take many times the memory, and are made again."""

    def __init__(self, run: _Run, gains: Array) -> None:
        self._run, self.gains, self._log_gains = run, gains, np.log(gains).astype(np.float32)
        self.labels, self._unbalanced = np.empty(run.shape, np.uint8), np.empty(run.shape, np.uint8)
        self._latest = -1, np.empty(0)
        for strip, (rows, _) in enumerate(run.strips):
            for canvas, scores, corner, columns in run.scores(strip):
                box = rows.kept.start, rows.kept.stop, columns.start, columns.stop
                outputs = self.labels, self._unbalanced
                _choose(scores, canvas.layout, corner, self._log_gains, box, *outputs)

    def probability_rows(self, top: int, bottom: int) -> Array:
        top, bottom, _ = slice(top, bottom).indices(len(self.labels))
        parts = [
            self._strip(strip)[max(top - rows.kept.start, 0) : bottom - rows.kept.start]
            for strip, (rows, _) in enumerate(self._run.strips)
            if rows.kept.start < bottom and top < rows.kept.stop
        ]
        nothing = np.empty((0, self.labels.shape[1], len(self._log_gains)), np.float32)
        return np.concatenate([nothing, *parts])

    def areas_within(self, where: Array | None) -> Array:
        return shares(self._unbalanced, len(self._log_gains), where)

    def _strip(self, strip: int) -> Array:
        number, probabilities = self._latest
        if number != strip:
            shape = self.labels[self._run.strips[strip][0].kept].shape
            probabilities = np.empty((*shape, len(self._log_gains)), np.float32)
            self._run.probabilities(strip, probabilities, self._log_gains)
            self._latest = strip, probabilities
        return probabilities


@kernel
def _choose(
    scores: Array,
    layout: tuple[int, ...],
    corner: tuple[int, int],
    log_gains: Array,
    box: tuple[int, int, int, int],
    labels: Array,
    unbalanced: Array,
) -> None:
    """Fill a box of the labels with the best class, with the gains and without."""
    top, bottom, left, right = box
    chosen = np.empty(right - left + NATIVE, np.float32)
    for y in range(bottom - top):
        start = layout[3] + (corner[0] + y) * (layout[2] + 1) + corner[1]
        for out, share in ((labels, 1), (unbalanced, 0)):
            for x in range(0, right - left, NATIVE):
                best, winner = splat_native(-1e30), splat_native(0)
                for label in range(len(log_gains)):
                    own = load_native(scores, label * scores.shape[1] + start + x)
                    own = own + log_gains[label] * np.float32(share)
                    best, winner = max(best, own), where_less(best, own, label, winner)
                store(chosen, x, winner)
            line = out[top + y, left:right]
            for x in range(len(line)):
                line[x] = np.int32(chosen[x])


@kernel
def _interleave(planes: Array, out: Array) -> None:
    for y in range(out.shape[0]):
        for plane in range(len(planes)):
            for x in range(out.shape[1]):
                out[y, x, plane] = planes[plane, y, x]
