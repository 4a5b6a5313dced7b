"""The kinds of shape that the formats share, and the pixels that each one covers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw

from ilcseg.arrays import Array

#: Shapes are painted by rising layer, and within a layer by falling area.
Order = tuple[float, float]

# Outlines are cut this far outside the pixels that are wanted, since filling walks along them.
_REACH = 200
_LONGEST = 4e6
_FARTHEST = 1e12


@dataclass(frozen=True, eq=False)
class Shape(ABC):
    label: str
    #: (N, 2) x and y, from the image's top left corner.
    points: Array
    order: Order

    is_outline: ClassVar[bool] = True

    @property
    def margin(self) -> float:
        """How far it reaches beyond its points."""
        return 1

    @abstractmethod
    def cover(self, corner: Array, size: tuple[int, int]) -> Array:
        """Which pixels it covers, of so many rows and columns from a corner (x, y)."""

    def paint(self, canvas: Array, corner: tuple[int, int], code: int) -> None:
        """Only its own part of the canvas is touched, so many small shapes cost little."""
        ends = self.points.min(0) - self.margin, self.points.max(0) + self.margin + 1
        low, high = np.clip(np.floor(ends) - corner, 0, canvas.shape[::-1]).astype(int)
        part = canvas[low[1] : high[1], low[0] : high[0]]
        if part.size:
            part[self.cover(low + corner, part.shape)] = code


@dataclass(frozen=True, eq=False)
class Polygon(Shape):
    """Filled as pycocotools fills it."""

    #: Where in `points` each hole starts.
    holes: tuple[int, ...] = ()

    def cover(self, corner: Array, size: tuple[int, int]) -> Array:
        outer, *holes = np.split(self.points - corner, self.holes)
        covered = _filled(outer, size)
        for hole in holes:
            Polygon("", hole, self.order).paint(covered, (0, 0), False)
        return covered


class Box(Polygon):
    is_outline = False


@dataclass(frozen=True, eq=False)
class Line(Shape):
    """A single point is a dot."""

    width: int

    @property
    def margin(self) -> float:
        return self.width + 1

    def cover(self, corner: Array, size: tuple[int, int]) -> Array:
        _check_length(self.points)
        canvas = Image.new("1", size[::-1])
        pen, points = ImageDraw.Draw(canvas), (self.points - corner).tolist()
        if len(points) == 1:
            pen.circle(points[0], self.width / 2, fill=1)
        else:
            pen.line(points, fill=1, width=self.width, joint="curve")
        return np.asarray(canvas)


@dataclass(frozen=True, eq=False)
class Runs(Shape):
    """The lengths of runs outside and inside by turns, through the box between its two points."""

    lengths: Array
    by_column: bool

    def cover(self, corner: Array, size: tuple[int, int]) -> Array:
        """Only the lines that are wanted are decoded: a box may be a whole scene."""
        axes = slice(None, None, 1 if self.by_column else -1)
        start = (corner - self.points[0]).astype(int)[axes]
        lines, length = (self.points[1] - self.points[0]).astype(int)[axes]
        wanted = np.array(size[::-1])[axes]
        covered = np.zeros(wanted, bool)
        (first, left), (last, right) = np.clip([start, start + wanted], 0, (lines, length))
        ends = np.cumsum(self.lengths)
        # Each end's place among the wanted pixels.
        line, along = np.divmod(np.clip(ends, first * length, last * length), length)
        places = (line - first) * (right - left) + np.clip(along, left, right) - left
        inside = np.repeat(np.arange(len(ends)) % 2 == 1, np.diff(places, prepend=0))
        covered[first - start[0] : last - start[0], left - start[1] : right - start[1]] = (
            inside.reshape(last - first, right - left)
        )
        return covered.T if self.by_column else covered


def as_points(numbers: ArrayLike) -> Array:
    """From pairs, or from x and y by turns."""
    try:
        points = np.array(numbers, float)
    except TypeError:
        raise ValueError("a point is not a usable number") from None
    if points.ndim > 2 or not points.size or points.size % 2 or points.shape[1:] not in ((), (2,)):
        raise ValueError("a shape's points are not pairs of x and y")
    if not np.abs(points).max() < _FARTHEST:
        raise ValueError("a point is not a usable number")
    return points.reshape(-1, 2)


def area_of(ring: Array) -> float:
    x, y = (ring - ring[0]).T
    return float(abs(x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2)


def polygon(label: str, rings: Sequence[Array], layer: float = 0) -> Polygon:
    """The first ring is the outline, and the others are holes."""
    holes = tuple(np.cumsum([len(ring) for ring in rings[:-1]], dtype=int).tolist())
    return Polygon(label, np.concatenate(rings), (layer, -area_of(rings[0])), holes)


def box(label: str, corners: ArrayLike, layer: float = 0, degrees: float = 0) -> Box:
    (left, top), (right, bottom) = as_points(corners)
    ring = turned(np.array([(left, top), (right, top), (right, bottom), (left, bottom)]), degrees)
    return Box(label, ring, (layer, -area_of(ring)))


def runs(label: str, corners: ArrayLike, counts: ArrayLike, layer: float, by_column: bool) -> Runs:
    points, lengths = np.floor(as_points(corners)), np.array(counts, np.int64, ndmin=1)
    width, height = map(int, points[1] - points[0])
    if min(width, height) < 1 or lengths.min() < 0 or sum(lengths.tolist()) != width * height:
        raise ValueError("a mask's run lengths do not add up to its size")
    return Runs(label, points, (layer, -float(lengths[1::2].sum())), lengths, by_column)


def turned(ring: Array, degrees: float) -> Array:
    """Clockwise on the screen, about the mean of its points."""
    cos, sin, centre = np.cos(np.radians(degrees)), np.sin(np.radians(degrees)), ring.mean(0)
    return as_points((ring - centre) @ np.array([[cos, sin], [-sin, cos]]) + centre)


def _check_length(points: Array) -> None:
    if np.abs(np.diff(points, axis=0)).max(1).sum() > _LONGEST:
        raise ValueError(f"an outline is over the limit of {_LONGEST:,.0f} pixels long")


def _filled(ring: Array, size: tuple[int, int]) -> Array:
    from pycocotools import mask

    for axis, length in enumerate(size[::-1]):
        ring = _cut(_cut(ring, axis, -_REACH, 1), axis, length + _REACH, -1)
    if len(ring) < 3:
        return np.zeros(size, bool)
    _check_length(ring)
    (encoded,) = mask.frPyObjects([ring.ravel().tolist()], *size)
    lengths = run_lengths(encoded["counts"])
    return np.repeat(np.arange(len(lengths)) % 2 == 1, lengths).reshape(size[::-1]).T


def run_lengths(text: bytes) -> Array:
    """Unpacks COCO's compressed counts. pycocotools would trust them to fill their mask.

    A number has five bits in each character, lowest first, and a sixth that says "more". From the
    fourth on, it is the difference from the count two places before.
    """
    digits = np.frombuffer(text, np.uint8).astype(np.int64) - 48
    last = np.flatnonzero(digits & 32 == 0)
    if not len(last) or last[-1] != len(digits) - 1:
        raise ValueError("a mask's run lengths are cut short")
    widths = np.diff(last, prepend=-1)
    first = last - widths + 1
    shifts = 5 * (np.arange(len(digits)) - np.repeat(first, widths))
    counts = np.add.reduceat((digits & 31) << shifts, first)
    counts -= (digits[last] >> 4 & 1) << 5 * widths
    for start in (1, 2):
        counts[start::2] = np.cumsum(counts[start::2])
    return np.asarray(counts)


def _cut(ring: Array, axis: int, bound: float, side: int) -> Array:
    """The part on one side of a line, by Sutherland and Hodgman's rule."""
    depth = (ring[:, axis] - bound) * side
    if (depth >= 0).all():
        return ring
    following, next_depth = np.roll(ring, -1, 0), np.roll(depth, -1)
    crosses = (depth >= 0) != (next_depth >= 0)
    share = depth / np.where(crosses, depth - next_depth, 1)
    points = np.stack([ring, ring + share[:, None] * (following - ring)], 1)
    return np.asarray(points[np.stack([depth >= 0, crosses], 1)])
