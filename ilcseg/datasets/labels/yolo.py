"""YOLO's text: a file for each image, with a class's number and an outline on each line.

Points are in shares of the image's width and height. The classes' names are in data.yaml.
"""

import re
from pathlib import Path

import numpy as np

from ilcseg.arrays import Array
from ilcseg.datasets.labels.documents import read_limited
from ilcseg.datasets.labels.protocol import Canvas, Options, Page
from ilcseg.datasets.labels.shapes import Shape, as_points, box, polygon

TITLE = "YOLO text"
SUFFIXES: tuple[str, ...] = (".txt",)
LISTS_IMAGES: bool = False

_LINE = re.compile(rb"(\xef\xbb\xbf)?\s*\d+(\.0+)?([ \t]+-?[\d.]+(e-?\d+)?){4}")
# Augmented copies' outlines pass the image's edge, but numbers beyond this are pixels.
_FARTHEST = 2


def recognises(start: bytes) -> bool:
    return bool(_LINE.match(start)) and b"." in start


def read(path: Path, options: Options) -> list[Page]:
    shapes = []
    for number, line in enumerate(read_limited(path).splitlines(), 1):
        try:
            if words := line.split():
                shapes.append(_shape(words, options.yolo_names))
        except ValueError as error:
            raise ValueError(f"line {number}: {error}") from None
    return [Page(shapes, place=_in_pixels)]


def _shape(words: list[str], names: tuple[str, ...]) -> Shape:
    number, points = float(words[0]), as_points(words[1:])
    if not number.is_integer() or not 0 <= number < (len(names) or np.inf):
        raise ValueError(f"no class in data.yaml has the number {words[0]}")
    if np.abs(points).max() > _FARTHEST or len(points) < 2:
        raise ValueError("it needs points as shares of the image, from 0 to 1")
    label = names[int(number)] if names else f"class_{number:.0f}"
    if len(points) > 2:
        return polygon(label, [points])
    centre, extent = points
    return box(label, [centre - extent / 2, centre + extent / 2])


def _in_pixels(points: Array, image: Canvas) -> Array:
    return np.multiply(points, image.shape[::-1])
