"""Segments one picture and stages its outputs. This runs on any thread or Dask worker."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from ilcseg.arrays import Array
from ilcseg.batch import names
from ilcseg.batch.ledger import Origin, Staged
from ilcseg.batch.outcome import Failure, one_input
from ilcseg.batch.outputs import OutputFolder
from ilcseg.io.atomic import writing
from ilcseg.io.legend import Legend
from ilcseg.io.masks import overlay, write_mask
from ilcseg.io.probabilities import write_probabilities
from ilcseg.methods.protocol import Explains, Segmentation
from ilcseg.model import Model

_JPEG_SIDE = 65500
_STRIP_PIXELS = 1 << 21


class Order(NamedTuple):
    """What is left to make for one picture."""

    stem: str
    origin: Origin
    endings: tuple[str, ...]
    measure: bool

    @property
    def is_empty(self) -> bool:
        return not self.endings and not self.measure


class Rendered(NamedTuple):
    #: By ending.
    files: dict[str, Staged]
    #: The width, the height and each class's share, if they were ordered.
    areas: list[float] | None

    def publish(self, order: Order, folder: OutputFolder) -> None:
        for ending, staged in self.files.items():
            folder.publish(order.stem + ending, order.origin, staged)
        if self.areas:
            folder.keep_areas(order.stem, order.origin, self.areas)


def order_for(
    stem: str, origin: Origin, endings: Sequence[str], areas: bool, folder: OutputFolder
) -> Order:
    missing = tuple(ending for ending in endings if folder.needs(stem + ending, origin))
    return Order(stem, origin, missing, areas and folder.areas(stem, origin) is None)


@contextmanager
def staging_file(staging: Path) -> Iterator[Path]:
    """A new name, without an image's suffix, so that nothing takes a partial file for an output."""
    with writing(staging.parents[1]):
        yield staging / os.urandom(8).hex()


def stage(staging: Path, write: Callable[[Path], object]) -> Staged:
    with staging_file(staging) as path:
        write(path)
        return Staged.of(path)


@dataclass(frozen=True)
class Renderer:
    model: Model
    staging: Path
    max_pixels: float

    def render(self, order: Order, rgb: Array, result: Segmentation) -> Rendered:
        legend, shape = self.model.legend, result.labels.shape
        writers: dict[str, Callable[[Path], object]] = {
            names.MASK: partial(write_mask, labels=result.labels, legend=legend),
            names.OVERLAY: partial(_write_overlay, rgb=rgb, labels=result.labels, legend=legend),
            names.PROBABILITIES: partial(
                write_probabilities, rows=result.probability_rows, shape=shape, classes=legend.names
            ),
        }
        if {names.WEIGHTS_FIGURE, names.SIZES_FIGURE}.intersection(order.endings):
            writers |= self._figure_writers(rgb, result)
        files = {ending: stage(self.staging, writers[ending]) for ending in order.endings}
        if not order.measure:
            return Rendered(files, None)
        shares = (round(share, 8) for share in result.areas.tolist())
        return Rendered(files, [*shape[::-1], *shares])

    def _figure_writers(
        self, rgb: Array, result: Segmentation
    ) -> dict[str, Callable[[Path], object]]:
        from ilcseg.batch.figures import Figures

        predictor = self.model.predictor
        assert isinstance(predictor, Explains)
        with one_input():
            steps = predictor.explain(rgb)
        figures = Figures(rgb, result, self.model.classes, steps.sizes)
        return {
            names.WEIGHTS_FIGURE: partial(figures.write_weights, word_weights=steps.word_weights),
            names.SIZES_FIGURE: partial(figures.write_sizes, probabilities=steps.probabilities),
        }


def _write_overlay(path: Path, rgb: Array, labels: Array, legend: Legend) -> None:
    """In strips, since tinting the whole picture would take five times its memory."""
    height, width = labels.shape
    if max(height, width) > _JPEG_SIDE:
        raise Failure(f"an overlay's side is at most {_JPEG_SIDE} pixels; leave out --overlays")
    bgr, rows = np.empty(rgb.shape, np.uint8), _STRIP_PIXELS // width
    for top in range(0, height, rows):
        # With a row to spare on each side, for the outlines.
        wider = slice(max(top - 1, 0), top + rows + 1)
        tinted = overlay(rgb[wider], labels[wider], legend)[top - wider.start :][:rows]
        cv2.cvtColor(tinted, cv2.COLOR_RGB2BGR, dst=bgr[top : top + rows])
    path.write_bytes(cv2.imencode(".jpg", bgr)[1].data)
