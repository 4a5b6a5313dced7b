"""Segments an image by overlapping windows. Only its labels are ever whole in memory."""

import threading
from contextlib import nullcontext
from math import prod
from tempfile import TemporaryFile
from typing import NamedTuple

import numpy as np

from ilcseg.arrays import Array
from ilcseg.batch.budget import returning_memory, weight
from ilcseg.batch.ledger import STAGING
from ilcseg.batch.planes import Job, Plane, Subject, voided
from ilcseg.imaging.tiling import Place, Span
from ilcseg.io.atomic import writing
from ilcseg.io.rasters import Raster
from ilcseg.runtime.executor import Executor

#: The largest image that is read whole, in the budget's pixels.
_WHOLE = 16e6
# Bytes for a window, and for all at a time. A window's size must not depend on the cores.
_WINDOW = 135e6
_IN_FLIGHT = 820e6
# So many threads may each keep their freed memory, which is quicker.
_FEW = 3
_SPOOLED_ROWS = 256


def is_large(job: Job, raster: Raster, scale: float | None = None) -> bool:
    """Whether it is better read by windows, and can be."""
    height, width = raster.shape
    large = height * width * max(weight(raster), _growth(scale)) > _WHOLE
    return large and raster.by_windows and raster.planes == 1 and not job.options.figures


def is_scene(job: Job, subject: Subject) -> bool:
    """A model that shrinks the image to its working size has to see all of it at once."""
    return is_large(job, subject.raster, subject.scale) and len(_windows(job, subject)) > 1


def segmented(job: Job, subject: Subject, executor: Executor | None) -> Plane:
    if is_scene(job, subject):
        return Scene(job, subject, executor or Executor(1))
    return Plane(job, subject)


def _windows(job: Job, subject: Subject) -> list[tuple[Span, Span]]:
    pixels = int(_WINDOW / _pixel_bytes(job, subject))
    return job.model.predictor.windows(subject.raster.shape, pixels, subject.scale)


def _pixel_bytes(job: Job, subject: Subject) -> float:
    return 18 * _growth(subject.scale) + job.model.profile.channels


def _growth(scale: float | None) -> float:
    """An image with coarser pixels than the model's is enlarged, and so is its work."""
    return max(scale or 1, 1) ** 2


class _Sums(NamedTuple):
    """Over a window's own pixels that have data."""

    pixels: int
    areas: Array | float = 0.0
    doubt: float = 0.0


class Scene(Plane):
    def __init__(self, job: Job, subject: Subject, executor: Executor) -> None:
        self._executor = executor
        self._lock = threading.Lock()
        with writing(job.out):
            # The probabilities, row by row, until a writer asks for them.
            self._spool = TemporaryFile(dir=job.out / STAGING)  # noqa: SIM115
        try:
            super().__init__(job, subject)
        except BaseException:
            self.close()
            raise

    def _segment(self) -> None:
        options, shape = self.job.options, self.raster.shape
        self.predicted = np.empty(shape, np.int16)
        self.picture = np.empty((*shape, 3 * (options.overlays or options.review)), np.uint8)
        windows = _windows(self.job, self.subject)
        bar = self._executor.progress(windows, self.subject.stem, len(windows))

        largest = max(prod(span.read.stop - span.read.start for span in each) for each in windows)
        at_once = max(1, int(_IN_FLIGHT / largest / _pixel_bytes(self.job, self.subject)))

        def work(window: tuple[Span, Span]) -> _Sums:
            sums = self._segment_window(*window)
            with self._lock:
                next(bar)
            return sums

        threads = min(at_once, self._executor.jobs)
        with returning_memory() if threads > _FEW else nullcontext(), Executor(threads) as executor:
            sums = executor.threads(work, windows)
        next(bar, None)
        total = max(1, sum(each.pixels for each in sums))
        self._estimate = (
            sum((each.areas for each in sums), np.zeros(len(self.legend.names))) / total
        )
        self._doubt = sum(each.doubt for each in sums) / total

    def _segment_window(self, rows: Span, columns: Span) -> _Sums:
        model, options = self.job.model, self.job.options
        picture, valid = self._read((rows.read, columns.read))
        kept, own = (rows.kept, columns.kept), (rows.own_cells(1), columns.own_cells(1))
        counted = np.zeros(picture.shape[:2], bool)
        counted[own] = True if valid is None else valid[own]
        self.picture[kept] = picture[own][..., : self.picture.shape[2]]
        if not (pixels := int(np.count_nonzero(counted))):
            self.predicted[kept] = voided(self.predicted[kept], counted[own])
            return _Sums(0)

        place = Place(rows.read.start, columns.read.start, *self.raster.shape)
        result = model.predict(picture, valid, self.subject.scale, place)
        self.predicted[kept] = voided(result.labels[own], counted[own])
        step = _SPOOLED_ROWS
        for top in range(own[0].start, own[0].stop, step) if options.probabilities else ():
            strip = result.probability_rows(top, min(top + step, own[0].stop))[:, own[1]]
            with self._lock, writing(self.job.out):
                for y, row in enumerate(strip, rows.read.start + top):
                    self._spool.seek((y * self.raster.shape[1] + kept[1].start) * row[0].nbytes)
                    self._spool.write(np.ascontiguousarray(row).data)
        sums = _Sums(pixels, pixels * result.areas_within(counted) if options.areas else 0.0)
        if options.review:
            from ilcseg.measuring.doubt import doubt

            sums = sums._replace(doubt=pixels * doubt(result, counted))
        return sums

    def estimate(self) -> Array:
        return np.asarray(self._estimate)

    def doubt(self) -> float:
        return self._doubt

    def _probability_rows(self, top: int, bottom: int) -> Array:
        rows = np.zeros((*self.predicted[top:bottom].shape, len(self.legend.names)), np.float32)
        self._spool.seek(top * rows[0].nbytes)
        self._spool.readinto(rows.data)
        return rows

    def close(self) -> None:
        self._spool.close()
