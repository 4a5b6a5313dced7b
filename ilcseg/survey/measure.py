"""Reads every pair as training will, and decides the scale of intensities."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ilcseg.arrays import Array
from ilcseg.datasets.dataset import Pair, check_fit
from ilcseg.io.images import peak_of, read_header, read_image, white_of
from ilcseg.survey.notes import Notes, some


@dataclass(frozen=True)
class Measure:
    pair: Pair
    orientation: int
    #: The greatest value of a 16-bit image.
    peak: int | None
    #: The pixels of each class, and last the unlabelled ones.
    counts: Array


def measure(pair: Pair, read_labels: Callable[[Pair], Array], classes: int) -> Measure:
    image, labels = read_image(pair.image), read_labels(pair)
    check_fit(pair, image.shape[:2], labels.shape)
    counts = np.array([np.count_nonzero(labels == k) for k in (*range(classes), -1)])
    return Measure(
        pair,
        read_header(pair.image).orientation,
        peak_of(image) if image.dtype == np.uint16 else None,
        counts,
    )


def decide_white(measures: Sequence[Measure], notes: Notes) -> None:
    if peaks := [m.peak for m in measures if m.peak is not None]:
        white = white_of(max(peaks))
        notes.decide(
            f"The 16-bit images reach {max(peaks)}, so they hold {white.bit_length()}-bit data.",
            white=white,
        )


def tell_of_rotation(measures: Sequence[Measure], drawn: str, notes: Notes) -> None:
    if turned := [m.pair.image.name for m in measures if m.orientation != 1]:
        notes.tell(f"Photos rotated or mirrored by EXIF ({len(turned)}): {some(turned, 50)}.")
        other = "stored" if drawn == "upright" else "upright"
        notes.decide(
            f"Masks are taken as drawn on the {drawn} picture. If the rotated photos do not fit "
            f"their masks on the contact sheet, run init with --masks-drawn {other}.",
            masks_drawn=drawn,
        )
