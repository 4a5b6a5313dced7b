"""Each class's area in a picture: the model's estimate, and the mask's own count."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ilcseg.arrays import VOID, Array
from ilcseg.batch.planes import Plane
from ilcseg.io.spreadsheet import Cell
from ilcseg.model import Model
from ilcseg.runtime.jit import kernel


class Ruler(NamedTuple):
    """The size of a pixel."""

    unit: str
    height: float
    #: (H,) in each row, since a degree of longitude shrinks towards the poles.
    areas: Array

    @classmethod
    def of(cls, plane: Plane) -> "Ruler | None":
        if given := plane.job.options.pixel_side:
            side, unit = given
            return cls(plain_unit(unit), side, np.full(plane.raster.shape[0], side * side))
        size, areas = plane.raster.pixel_size, plane.raster.pixel_areas()
        return None if size is None or areas is None else cls(plain_unit(size.unit), size.y, areas)


class Areas(NamedTuple):
    width: int
    height: int
    #: The estimate. None if no pixel has data.
    shares: list[float] | None
    #: The mask's count, which the first release did not keep.
    pixels: list[int] | None = None
    unit: str | None = None
    #: The estimate and the mask's count, in that unit squared.
    estimated: list[float] | None = None
    counted: list[float] | None = None

    @classmethod
    def of(cls, plane: Plane) -> "Areas":
        classes, (height, width) = len(plane.legend.names), plane.labels.shape
        by_row = count_by_row(plane.labels, classes)
        pixels = by_row.sum(axis=0)
        if not pixels.any():
            return cls(width, height, None, pixels.tolist())
        shares = plane.estimate()
        if plane.labels is not plane.predicted:
            shares = _without_specks(shares, count_by_row(plane.predicted, classes).sum(0), pixels)
        found = cls(width, height, shares.round(8).tolist(), pixels.tolist())
        if (ruler := Ruler.of(plane)) is None:
            return found
        counted = ruler.areas @ by_row
        # A class's pixels are as large as those of the rows where the mask has it.
        mean = counted.sum() / pixels.sum()
        weighed = shares * np.where(pixels, counted / np.maximum(pixels, 1), mean)
        estimated = weighed * counted.sum() / weighed.sum()
        return found._replace(
            unit=ruler.unit, estimated=estimated.tolist(), counted=counted.tolist()
        )

    @classmethod
    def parse(cls, figures: list[Any]) -> "Areas":
        if isinstance(figures[2], float):  # As the first release kept them.
            return cls(figures[0], figures[1], figures[2:])
        return cls(*figures)

    def share_cells(self, classes: int) -> Sequence[Cell]:
        return [f"{share:.8f}" for share in self.shares] if self.shares else [""] * classes

    def further_cells(self, classes: int, units: Sequence[str]) -> Iterator[Cell]:
        """Under `further_columns`."""
        blank = [""] * classes
        yield from self.pixels or blank
        for unit in units:
            for areas in (self.estimated, self.counted):
                yield from (f"{a:.10g}" for a in areas) if areas and unit == self.unit else blank


def further_columns(classes: Sequence[str], units: Iterable[str]) -> list[str]:
    squares = (unit + "2" for unit in units)
    endings = ["pixels", *(kind + square for square in squares for kind in ("", "mask_"))]
    return [f"{name}_{ending}" for ending in endings for name in classes]


def plain_unit(unit: str) -> str:
    return unit.replace("\N{MICRO SIGN}", "u").replace("\N{GREEK SMALL LETTER MU}", "u")


def count_by_row(labels: Array, classes: int) -> Array:
    """(H, K)"""
    counts = np.zeros((len(labels), classes), np.int64)
    _count(labels, counts)
    return counts


@kernel
def _count(labels: Array, counts: Array) -> None:
    for y in range(labels.shape[0]):
        for label in labels[y]:
            if label != VOID:
                counts[y, label] += 1


def _without_specks(shares: Array, before: Array, after: Array) -> Array:
    """A class's estimate shrinks as its pixels do, and the classes that took them get the rest."""
    kept = shares * np.minimum(1, (after + (before == 0)) / np.maximum(before, 1))
    gained = np.maximum(after - before, 0)
    return np.asarray(kept + (shares - kept).sum() * gained / max(gained.sum(), 1))


def held_out_errors(model: Model) -> str:
    """How far to trust the estimate."""
    calibration = model.calibration
    if calibration is None or np.isnan(calibration.errors).all():
        return "areas: this model has no held-out error on record; `ilcseg evaluate` measures it"
    errors = zip(model.classes, calibration.errors.tolist(), strict=True)
    listed = ", ".join(f"{name} {100 * error:.1f}" for name, error in errors if error >= 0)
    return (
        f"areas: mean error for one image, in percentage points, on {calibration.images} held-out "
        f"images: {listed}"
    )
