"""Reads every pair's labels as training will, and tells what they hold."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ilcseg.arrays import Array
from ilcseg.config.data import DataConfig
from ilcseg.datasets.dataset import Pair, counted
from ilcseg.datasets.pieces import pieces
from ilcseg.datasets.readers import Reader
from ilcseg.io.rasters import open_raster
from ilcseg.survey.notes import Notes, some
from ilcseg.survey.tallies import count_codes


@dataclass(frozen=True)
class Measure:
    #: A whole image, a plane or a window.
    pair: Pair
    orientation: int
    #: The pixels of each class, and last the unlabelled ones.
    counts: Array


def measure(shared: tuple[DataConfig, Reader], pair: Pair) -> list[Measure]:
    config, read = shared
    image, measures = open_raster(pair.image, pages=config.pages), []
    bands = config.bands and [band - 1 for band in config.bands if band <= image.bands]
    for piece in pieces(pair, config, read):
        valid = (
            image.read(piece.window, piece.plane, bands or None).valid if image.has_nodata else None
        )
        found = count_codes(counted(read(piece), piece, image, valid))
        counts = np.zeros(len(config.labels) + 1, np.int64)
        counts[list(found)] = list(found.values())
        measures.append(Measure(piece, image.orientation, counts))
    return measures


def tell_of_shares(measures: Sequence[Measure], names: Sequence[str], notes: Notes) -> None:
    counts = np.array([m.counts for m in measures])
    rows = zip((*names, "(unlabelled)"), counts.sum(0), np.count_nonzero(counts, 0), strict=True)
    width = max(len("(unlabelled)"), *map(len, names))
    notes.tell(f"\n  {'class':{width}}   pixels  images")
    for name, pixels, images in rows:
        if pixels:
            notes.tell(f"  {name:{width}}  {pixels / counts.sum():7.2%}  {images:6}")
    if tuple(names) == ("background", "object") and counts[:, 1].sum() > counts[:, 0].sum():
        notes.tell("  If it is the black that marks the object, swap the two names in the config.")
    notes.tell("")


def tell_of_rotation(measures: Sequence[Measure], drawn: str, notes: Notes) -> None:
    if turned := [m.pair.image.name for m in measures if m.orientation != 1]:
        notes.tell(f"Photos rotated or mirrored by EXIF ({len(turned)}): {some(turned, 50)}.")
        other = "stored" if drawn == "upright" else "upright"
        notes.tell(
            f"Masks are taken as drawn on the {drawn} picture. If the rotated photos do not fit "
            f"their masks on the contact sheet, run init with --masks-drawn {other}."
        )
