"""One writer for each file that stands for a whole stack or video. It takes frames in order."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ilcseg.arrays import Array
from ilcseg.batch.areas import Areas, further_columns, plain_unit
from ilcseg.batch.outcome import one_input
from ilcseg.batch.planes import Job
from ilcseg.batch.writers import valid_in
from ilcseg.io.masks import write_mask
from ilcseg.io.rasters import Raster
from ilcseg.io.spreadsheet import Cell, distinct, writing_table

if TYPE_CHECKING:
    from ilcseg.io.video import VideoReader


class Frame(NamedTuple):
    number: int
    seconds: Fraction
    #: What the summary's `take` found in the plane.
    part: Any


Add = Callable[[Frame], object]


@contextmanager
def stack_mask(path: Path, job: Job, stack: Raster) -> Iterator[Add]:
    from ilcseg.io.rasters.writing import mask_tiff

    with mask_tiff(path, stack, job.model.legend) as write:
        yield lambda frame: write(frame.part, valid_in(frame.part))


@contextmanager
def overlay_video(path: Path, job: Job, video: "VideoReader") -> Iterator[Add]:
    from ilcseg.io.video import writing_video

    with ExitStack() as stack:
        with one_input():
            add = stack.enter_context(writing_video(path, video))
        yield lambda frame: add(frame.part, frame.seconds)


@contextmanager
def areas_over_time(path: Path, job: Job, video: "VideoReader") -> Iterator[Add]:
    classes, side = job.model.classes, job.options.pixel_side
    units = [plain_unit(side[1])] if side else []
    header = distinct(["frame", "seconds", *classes, *further_columns(classes, units)])

    def cells(areas: Areas) -> tuple[Cell, ...]:
        return *areas.share_cells(len(classes)), *areas.further_cells(len(classes), units)

    with writing_table(path, header) as add:
        yield lambda frame: add([*_when(frame), *cells(Areas.parse(frame.part))])


@contextmanager
def objects_over_time(path: Path, job: Job, video: "VideoReader") -> Iterator[Add]:
    from ilcseg.measuring.objects import COLUMNS

    with writing_table(path, ["frame", "seconds", *COLUMNS, "unit"]) as add:
        yield lambda frame: [add([*_when(frame), *row]) for row in frame.part]


@contextmanager
def scene_map(path: Path, job: Job, video: "VideoReader") -> Iterator[Add]:
    # In double precision, since hours of frames would leave float32 no digits for the next one.
    total: Array = np.zeros((video.height, video.width, len(job.model.classes)), np.float64)
    yield lambda frame: np.add(total, frame.part.probabilities, out=total)
    labels = total.argmax(axis=2).astype(np.uint8)
    if job.options.min_size:
        from ilcseg.measuring.specks import drop_specks

        drop_specks(labels, job.model.classes, job.options.min_size)
    write_mask(path, labels, job.model.legend)


def _when(frame: Frame) -> tuple[Cell, Cell]:
    return frame.number, f"{float(frame.seconds):.3f}"
