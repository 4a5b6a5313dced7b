"""Writes a mask as polygons that LabelMe opens.

LabelMe has no holes, but later shapes cover earlier ones. So each part is its outer outline, and
whatever lies in its holes follows it, be that background.
"""

import base64
import json
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageDraw
from scipy.ndimage import find_objects
from skimage.measure import label

from ilcseg.arrays import VOID, Array
from ilcseg.measuring.digest import digest
from ilcseg.measuring.parts import backgrounds

# How far an outline may stray, in pixels. Fewer points are easier to correct, so the first is taken
# that keeps `_AGREEMENT` of the pixels. The last keeps them all.
_TOLERANCES = (1.5, 1.0, 0.7, 0.0)
_AGREEMENT = 0.99
# Nor may it stray by more than this share of the part's thickness.
_OF_THICKNESS = 0.1


class _Outline(NamedTuple):
    label: int
    #: (points, 1, 2) x and y, through the centres of the part's outermost pixels.
    points: Array

    def simplified(self, tolerance: float) -> list[tuple[int, int]]:
        points = self.points
        if tolerance and len(points) > 4:
            thickness = 4 * cv2.contourArea(points) / cv2.arcLength(points, True)
            points = cv2.approxPolyDP(points, min(tolerance, _OF_THICKNESS * thickness), True)
        corners = [(x, y) for x, y in points[:, 0].tolist()]
        return corners + corners[-1:] * (3 - len(corners))  # LabelMe needs three.


def write_labelme(
    path: Path, labels: Array, names: Sequence[str], image_path: str, picture: Array | None = None
) -> str:
    """Gives the digest of the labels that the shapes draw. `image_path` starts from the file.

    A `picture` goes inside, for an image that LabelMe could not show.
    """
    height, width = labels.shape
    background = backgrounds(names)
    if background:
        base, outlines = background[0], []
    else:
        # Pixels outside every shape would be read as one more class.
        base = int(np.bincount(labels.ravel().astype(np.intp) + 1).argmax()) - 1
        corners = [[[0, 0]], [[width - 1, 0]], [[width - 1, height - 1]], [[0, height - 1]]]
        outlines = [_Outline(base, np.array(corners))]
    outlines += _outlines(labels, base)
    for tolerance in _TOLERANCES:
        polygons = [(each.label, each.simplified(tolerance)) for each in outlines]
        canvas = Image.new("I", (width, height), base)
        pen = ImageDraw.Draw(canvas)
        for index, points in polygons:
            pen.polygon(points, fill=index, outline=index)
        drawn = np.asarray(canvas)
        if np.count_nonzero(drawn == labels) >= math.ceil(_AGREEMENT * labels.size):
            break
    shown = [*names, "__ignore__"]  # VOID is the last.
    plain: dict[str, object] = {
        "group_id": None,
        "description": "",
        "shape_type": "polygon",
        "flags": {},
    }
    document = {
        "version": "5.0.1",
        "flags": {},
        "shapes": [
            {"label": shown[index], "points": points, **plain} for index, points in polygons
        ],
        "imagePath": image_path,
        "imageData": None if picture is None else _as_text(picture),
        "imageHeight": height,
        "imageWidth": width,
    }
    path.write_text(json.dumps(document), encoding="ascii")
    return digest(drawn)


def _as_text(picture: Array) -> str:
    _, png = cv2.imencode(".png", np.ascontiguousarray(picture[..., 2::-1]))
    return base64.b64encode(png.data).decode()


def _outlines(labels: Array, base: int) -> Iterator[_Outline]:
    """Those that are needed over a canvas of the class `base`, the enclosing ones first.

    Parts are 4-connected here, since two that are joined at corners can cross each other.
    """
    numbers = label(labels.astype(np.int16), background=VOID - 1, connectivity=1)
    covered = np.zeros(labels.shape, np.uint8)
    for number, box in enumerate(find_objects(numbers), 1):
        inside = (numbers[box] == number).view(np.uint8)
        top, left = box[0].start, box[1].start
        first = top, left + int(inside[0].argmax())
        if labels[first] != base or covered[first]:
            (points,), _ = cv2.findContours(
                inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=(left, top)
            )
            cv2.fillPoly(covered, [points], (int(labels[first] != base),))
            yield _Outline(int(labels[first]), points)
