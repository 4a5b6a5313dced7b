"""Reads LabelMe's JSON files, and draws their shapes as LabelMe does."""

import base64
import io
import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from ilcseg.arrays import Array
from ilcseg.config.data import MAX_PIXELS
from ilcseg.errors import InputError
from ilcseg.io.listing import read_text
from ilcseg.io.masks import UNPAINTED

#: The label that LabelMe reserves for pixels to leave out.
IGNORE = "__ignore__"
_LINE_WIDTH = 10
_POINT_RADIUS = 5


@dataclass(frozen=True)
class Drawing:
    #: (H, W) int32 indices into `names`, or UNPAINTED.
    codes: Array
    names: tuple[str, ...]


def class_name(label: str) -> str:
    """LabelMe's own name for the background becomes ours."""
    return "background" if label == "_background_" else label.strip()


def read_labelme(path: Path, shape: tuple[int, int]) -> Drawing:
    """Later shapes cover earlier ones. `shape` serves old files, which state no size."""
    try:
        document = json.loads(read_text(path))
        size = (document.get("imageWidth") or shape[1], document.get("imageHeight") or shape[0])
        if size[0] * size[1] > MAX_PIXELS:
            raise ValueError(f"a size of {size[0]}×{size[1]}")
        canvas = Image.new("I", size, UNPAINTED)
        codes: dict[str, int] = {}
        for item in document["shapes"]:
            code = codes.setdefault(class_name(str(item["label"])), len(codes))
            _draw(ImageDraw.Draw(canvas), item, code)
    except (ValueError, KeyError, TypeError, AttributeError, IndexError, OSError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else str(error)
        raise InputError(f"{path}: not valid LabelMe JSON ({cause}); save it again") from None
    return Drawing(np.asarray(canvas), tuple(codes))


def _draw(pen: ImageDraw.ImageDraw, item: dict[str, Any], code: int) -> None:
    points = [(float(x), float(y)) for x, y in item["points"]]
    xs, ys = zip(*points, strict=True)
    match item.get("shape_type") or "polygon":
        case "polygon" | "oriented_rectangle":
            pen.polygon(points, fill=code, outline=code)
        case "rectangle":
            pen.rectangle((min(xs), min(ys), max(xs), max(ys)), fill=code)
        case "circle":
            pen.circle(points[0], math.dist(*points), fill=code)
        case "line" | "linestrip":
            pen.line(points, fill=code, width=_LINE_WIDTH)
        case "point":
            pen.circle(points[0], _POINT_RADIUS, fill=code)
        case "mask":
            patch = Image.open(io.BytesIO(base64.b64decode(item["mask"])), formats=["PNG"])
            pen.bitmap((int(min(xs)), int(min(ys))), Image.fromarray(np.asarray(patch) > 0), code)
        case other:
            raise ValueError(f"unknown shape_type {other!r}")
