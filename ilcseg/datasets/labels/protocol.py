"""What a format of labels has to give: for each image, a page of shapes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from ilcseg.arrays import Array
from ilcseg.config.data import LINE_WIDTH
from ilcseg.datasets.labels.shapes import Shape
from ilcseg.io.masks import UNPAINTED
from ilcseg.io.rasters import Window
from ilcseg.io.rasters.geo import Geo

#: The label that LabelMe reserves for pixels to leave out. It serves every format.
IGNORE = "__ignore__"
#: The label of a shape that was given no class.
NAMELESS = ""
#: The class of such shapes, if no shape has another.
OBJECT = "object"


class Options(NamedTuple):
    """The keys of the `data` section that say how files of shapes are read."""

    class_field: str | None = None
    line_width: int = LINE_WIDTH
    yolo_names: tuple[str, ...] = ()


class Canvas(NamedTuple):
    """The image that shapes were drawn on."""

    shape: tuple[int, int]
    geo: Geo | None = None
    name: str = ""

    @property
    def whole(self) -> Window:
        return slice(0, self.shape[0]), slice(0, self.shape[1])


class Drawing(NamedTuple):
    #: (H, W) int32 indices into `names`, or UNPAINTED.
    codes: Array
    names: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Page:
    """The shapes of one image."""

    shapes: Sequence[Shape] = field(repr=False)
    #: The image's height and width, if the file states them.
    size: tuple[int, int] | None = None
    #: The image's file name, in a format that lists images.
    image: str = ""
    #: Turns (N, 2) points into the image's pixels, where they are in other units.
    place: Callable[[Array, Canvas], Array] | None = field(default=None, repr=False)
    #: Whether the points are on a map, so that the page serves any image of that place.
    is_map: bool = False

    def within(self, image: Canvas, window: Window) -> list[Shape]:
        """The shapes that may touch the window, in pixels."""
        if not self.shapes:
            return []
        points, low, high = self._placed(image)
        ends = self._points[1]
        rows, columns = window
        near = (high > (columns.start, rows.start)) & (low < (columns.stop, rows.stop))
        return [
            replace(self.shapes[index], points=points[ends[index] : ends[index + 1]])
            for index in np.flatnonzero(near.all(1) & np.isfinite(high - low).all(1)).tolist()
        ]

    def draw(self, image: Canvas, window: Window) -> Drawing:
        """A box says that an object is somewhere in it, so its pixels are left out."""
        rows, columns = window
        drawn = np.full((rows.stop - rows.start, columns.stop - columns.start), UNPAINTED, "i4")
        codes: dict[str, int] = {}
        for shape in sorted(self.within(image, window), key=lambda shape: shape.order):
            code = codes.setdefault(shape.label if shape.is_outline else IGNORE, len(codes))
            shape.paint(drawn, (columns.start, rows.start), code)
        return Drawing(drawn, tuple(codes))

    def _placed(self, image: Canvas) -> tuple[Array, Array, Array]:
        """The points in pixels, and each shape's corners. A map's serve the next window too."""
        for last, placed in self._last_placed:
            if last == image:
                return placed
        points, ends = self._points
        if self.place:
            points = self.place(points, image)
        low = np.minimum.reduceat(points, ends[:-1]) - self._margin
        high = np.maximum.reduceat(points, ends[:-1]) + self._margin
        if self.is_map:
            self._last_placed[:] = [(image, (points, low, high))]
        return points, low, high

    @cached_property
    def _last_placed(self) -> list[tuple[Canvas, tuple[Array, Array, Array]]]:
        return []

    @cached_property
    def _points(self) -> tuple[Array, Array]:
        each = [shape.points for shape in self.shapes]
        return np.concatenate(each), np.cumsum([0, *map(len, each)])

    @cached_property
    def _margin(self) -> float:
        return max(shape.margin for shape in self.shapes)


class Format(Protocol):
    TITLE: str
    SUFFIXES: tuple[str, ...]
    #: Whether one file names many images. Otherwise each image has a file with its stem.
    LISTS_IMAGES: bool

    def recognises(self, start: bytes) -> bool:
        """Whether a file that starts so is in this format."""

    def read(self, path: Path, options: Options) -> list[Page]:
        """A file that is not what it should be may raise ValueError, LookupError or TypeError."""


def class_name(label: object) -> str:
    """LabelMe's own name for the background becomes ours, and 1.0 is 1."""
    if isinstance(label, list | dict):
        raise TypeError("a class's name is not text")
    whole = isinstance(label, float) and label.is_integer()
    name = NAMELESS if label is None else f"{label:.0f}" if whole else str(label).strip()
    return "background" if name == "_background_" else name


def stated_size(height: float | str | None, width: float | str | None) -> tuple[int, int] | None:
    """Some tools write 0 or nothing."""
    size = int(float(height or 0)), int(float(width or 0))
    return size if all(size) else None
