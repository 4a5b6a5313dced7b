"""One segmented picture, be it an image, a plane of a stack or a frame of a video."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from ilcseg.arrays import VOID, Array
from ilcseg.batch.ledger import Origin
from ilcseg.batch.options import BatchOptions
from ilcseg.batch.outcome import one_input
from ilcseg.config.data import MAX_PIXELS
from ilcseg.io.rasters import Pixels, Raster, Window
from ilcseg.model import Model


@dataclass(frozen=True)
class Job:
    """What all the inputs of a batch share. It travels to each worker once."""

    model: Model
    options: BatchOptions
    #: The output folder. Absolute, since workers on other machines write there.
    out: Path

    @property
    def max_pixels(self) -> float:
        most = self.options.max_megapixels
        return min(most * 1e6 if most else MAX_PIXELS, self.model.predictor.max_pixels)

    def origin(self, path: str, roi: str = "") -> Origin:
        settings = self.options.describe("bands", "scale", "min_size")
        return Origin.of(self.model.fingerprint, path, settings, roi)

    def open(self, path: str) -> Raster:
        return self.model.profile.open(path, self.max_pixels, eager=True)


@dataclass(frozen=True)
class Subject:
    """What to segment."""

    raster: Raster
    origin: Origin
    #: Its place in the output folder.
    stem: str
    scale: float | None
    #: In its stack or video.
    number: int | None = None


class Plane:
    """All that the outputs are made from. Each part is worked out when an output asks for it."""

    picture: Array
    #: (H, W) classes: uint8, or int16 with VOID for nodata.
    predicted: Array

    def __init__(self, job: Job, subject: Subject) -> None:
        self.job, self.subject = job, subject
        self.raster, self.legend = subject.raster, job.model.legend
        self._segment()

    def _segment(self) -> None:
        self.picture, self._valid = self._read()
        with one_input():
            self.result = self.job.model.predict(self.picture, self._valid, self.subject.scale)
        self.predicted = voided(self.result.labels, self._valid)

    def _read(self, window: Window | None = None) -> Pixels:
        """The picture, and which of its pixels have data and lie in the field of view."""
        plane = (self.subject.number or 0) if self.raster.planes > 1 else 0
        origin = self.subject.origin
        with one_input():
            picture, valid = self.job.model.profile.picture(self.raster, window, plane)
            if not origin.roi:
                return Pixels(picture, valid)
            from ilcseg.datasets.dataset import Pair, fitting_mask, foreground

            roi, (rows, columns) = Path(origin.roi), self.raster.bounded(window)
            bounds = rows.start, rows.stop, columns.start, columns.stop
            pair = Pair("", Path(origin.given), (), roi=roi, plane=plane, bounds=bounds)
            inside = foreground(fitting_mask(roi, pair, self.raster))
        return Pixels(picture, inside if valid is None else inside & valid)

    @cached_property
    def labels(self) -> Array:
        """As the mask has them, without specks."""
        if not self.job.options.min_size:
            return self.predicted
        from ilcseg.measuring.specks import drop_specks

        labels = self.predicted.copy()
        drop_specks(labels, self.legend.names, self.job.options.min_size)
        return labels

    def estimate(self) -> Array:
        """(K,) each class's share of the pixels that have data."""
        return self.result.areas

    def doubt(self) -> float:
        from ilcseg.measuring.doubt import doubt

        return doubt(self.result, self._valid)

    def probability_rows(self, top: int, bottom: int) -> Array:
        """NaN where there is no data."""
        rows = self._probability_rows(top, bottom)
        empty = self.predicted[top:bottom] == VOID
        return np.where(empty[..., None], np.float32(np.nan), rows) if empty.any() else rows

    def _probability_rows(self, top: int, bottom: int) -> Array:
        return self.result.probability_rows(top, bottom)

    def close(self) -> None:
        pass


def voided(labels: Array, valid: Array | None) -> Array:
    return labels if valid is None else np.where(valid, labels, np.int16(VOID))
