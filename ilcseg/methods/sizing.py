"""The working size that a set of masks asks for."""

from collections.abc import Sequence
from statistics import median_low
from typing import NamedTuple

import numpy as np

from ilcseg.arrays import Array
from ilcseg.config.data import WORKING_SIZES
from ilcseg.imaging.resizing import resize_labels, shrunk_shape
from ilcseg.io.legend import is_background
from ilcseg.methods.protocol import Advice, Config, Job

# How many pixels across a structure needs to be at the working size.
_LEAST_WIDTH = 4
_MOST_MASKS = 200


class Shapes(NamedTuple):
    """Of one mask, in units of its longer side."""

    longer_side: int
    #: Of each class, and last of the unlabelled pixels.
    areas: Array
    outlines: Array


def measure_shapes(labels: Array, classes: int) -> Shapes:
    # Finer detail than any working size can show would only make large masks' outlines longer.
    small = resize_labels(labels, shrunk_shape(labels.shape, WORKING_SIZES[-1]))
    sides = [
        side[first != second]
        for first, second in ((small[1:], small[:-1]), (small[:, 1:], small[:, :-1]))
        for side in (first, second)
    ]
    steps = np.bincount(np.concatenate(sides) + 1, minlength=classes + 1)[1:]
    counts = np.array([np.count_nonzero(labels == k) for k in (*range(classes), -1)])
    # A staircase is on average 4/π times as long as the line that it follows.
    outlines = steps * np.pi / 4 / max(small.shape)
    return Shapes(max(labels.shape), counts / max(labels.shape) ** 2, outlines)


def advise_working_size(job: Job[Config], asked: bool) -> Advice:
    size, reason = job.config.working_size, "as asked"
    if not asked:
        samples = job.samples[:: -(-len(job.samples) // _MOST_MASKS)]
        shapes = job.executor.threads(
            lambda sample: measure_shapes(sample.labels(), len(job.classes)), samples
        )
        size, reason = _working_size(shapes, job.classes)
    text = (
        f"Images are worked on at {size} pixels along the longer side, {reason}. Masks come out "
        "at full size. For aerial or microscope images, --working-size native keeps the scale."
    )
    return Advice(
        text if size else "Images keep their native pixel scale.",
        "features",
        {"working_size": size},
    )


def _working_size(shapes: Sequence[Shapes], names: Sequence[str]) -> tuple[int, str]:
    own = median_low(each.longer_side for each in shapes)
    areas = np.sum([each.areas for each in shapes], axis=0)
    outlines = np.sum([each.outlines for each in shapes], axis=0)
    # A strip's area is its width times half its outline.
    widths = sorted(
        (2 * areas[k] / outlines[k], name)
        for k, name in enumerate(names)
        if not is_background(name) and outlines[k]
    )
    size, reason = WORKING_SIZES[0], "which keeps the labelled structures"
    # A scribble's width is the brush's, and says nothing of the object's.
    if areas[-1] > areas.sum() / 2:
        reason = "the usual size"
    elif widths:
        # The lower quartile, since one thin class among many must not slow down all the rest.
        width, name = widths[(len(widths) - 1) // 4]
        if width * size < _LEAST_WIDTH:
            size = next((s for s in WORKING_SIZES if width * s >= _LEAST_WIDTH), WORKING_SIZES[-1])
            reason = f"because {name!r} is thin or small ({width * size:.1f} pixels across there)"
    return (max(own, 32), "about their own size") if own <= size else (size, reason)
