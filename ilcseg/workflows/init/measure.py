"""Reads every pair as training will, and decides the scale of pixels and of intensities."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median_low

import cv2
import numpy as np

from ilcseg.arrays import Array
from ilcseg.config.data import WORKING_SIZES
from ilcseg.datasets.dataset import Sample, check_fit
from ilcseg.io.images import peak_of, read_header, read_image, white_of
from ilcseg.io.legend import is_background
from ilcseg.workflows.init.notes import Notes, some

# How many pixels across a structure needs to be at the working size.
_LEAST_WIDTH = 4


@dataclass(frozen=True)
class Measure:
    sample: Sample
    longer_side: int
    orientation: int
    #: The greatest value of a 16-bit image.
    peak: int | None
    #: The pixels of each class, and last the unlabelled ones.
    counts: Array
    #: The length of each class's outline, in longer sides.
    outlines: Array


def measure(sample: Sample, read_labels: Callable[[Sample], Array], classes: int) -> Measure:
    image, labels = read_image(sample.image), read_labels(sample)
    check_fit(sample, image.shape[:2], labels.shape)
    counts = np.array([np.count_nonzero(labels == k) for k in (*range(classes), -1)])
    # Finer detail than any working size can show would only make large masks' outlines longer.
    small = shrink(labels, WORKING_SIZES[-1], cv2.INTER_NEAREST)
    sides = [
        side[first != second]
        for first, second in ((small[1:], small[:-1]), (small[:, 1:], small[:, :-1]))
        for side in (first, second)
    ]
    steps = np.bincount(np.concatenate(sides) + 1, minlength=classes + 1)[1:]
    return Measure(
        sample,
        max(labels.shape),
        read_header(sample.image).orientation,
        peak_of(image) if image.dtype == np.uint16 else None,
        counts,
        # A staircase is on average 4/π times as long as the line that it follows.
        steps * np.pi / 4 / max(small.shape),
    )


def shrink(pixels: Array, longer_side: int, interpolation: int) -> Array:
    scale = min(longer_side / max(pixels.shape[:2]), 1)
    height, width = (max(round(side * scale), 1) for side in pixels.shape[:2])
    return cv2.resize(pixels, (width, height), interpolation=interpolation)


def decide_working_size(
    measures: Sequence[Measure], names: Sequence[str], asked: str | None, notes: Notes
) -> None:
    if asked == "native":
        notes.decide("Images keep their native pixel scale.", "features", working_size=None)
        return
    size, reason = _working_size(measures, names) if asked is None else (int(asked), "as asked")
    notes.decide(
        f"Images are worked on at {size} pixels along the longer side, {reason}. Masks come out "
        "at full size. For aerial or microscope images, --working-size native keeps the scale.",
        "features",
        working_size=size,
    )


def _working_size(measures: Sequence[Measure], names: Sequence[str]) -> tuple[int, str]:
    own = median_low(m.longer_side for m in measures)
    areas = np.sum([m.counts / m.longer_side**2 for m in measures], axis=0)
    outlines = np.sum([m.outlines for m in measures], axis=0)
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


def decide_white(measures: Sequence[Measure], notes: Notes) -> None:
    if peaks := [m.peak for m in measures if m.peak is not None]:
        white = white_of(max(peaks))
        notes.decide(
            f"The 16-bit images reach {max(peaks)}, so they hold {white.bit_length()}-bit data.",
            white=white,
        )


def tell_of_rotation(measures: Sequence[Measure], drawn: str, notes: Notes) -> None:
    if turned := [m.sample.image.name for m in measures if m.orientation != 1]:
        notes.tell(f"Photos rotated or mirrored by EXIF ({len(turned)}): {some(turned, 50)}.")
        other = "stored" if drawn == "upright" else "upright"
        notes.decide(
            f"Masks are taken as drawn on the {drawn} picture. If the rotated photos do not fit "
            f"their masks on the contact sheet, run init with --masks-drawn {other}.",
            masks_drawn=drawn,
        )
