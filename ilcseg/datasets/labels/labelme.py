"""LabelMe's JSON: a file for each image. Shapes are drawn as LabelMe does, the later on top."""

import base64
import hashlib
import io
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from msgspec import Raw
from msgspec.json import Decoder
from PIL import Image, ImageDraw
from PIL.PngImagePlugin import PngImageFile
from platformdirs import user_cache_path

from ilcseg.arrays import Array
from ilcseg.datasets.labels.documents import NOTHING, Plain, Record, read_json, unpacked
from ilcseg.datasets.labels.protocol import Options, Page, class_name, stated_size
from ilcseg.datasets.labels.shapes import Line, Shape, as_points
from ilcseg.errors import InputError
from ilcseg.io.atomic import atomic

TITLE = "LabelMe JSON"
SUFFIXES: tuple[str, ...] = (".json",)
LISTS_IMAGES: bool = False

# Drawing takes longer the further a point lies outside the image.
_FARTHEST = 1e6
_LARGEST_PATCH = 100e6


class _Item(Record):
    label: Plain
    points: Raw
    shape_type: str | None = None
    mask: Raw = NOTHING


class _Document(Record, rename="camel"):
    shapes: list[_Item]
    image_height: Plain = None
    image_width: Plain = None
    image_data: Raw = NOTHING


def recognises(start: bytes) -> bool:
    return b'"shapes":' in start.replace(b" ", b"") or b'"imageData"' in start


def read(path: Path, options: Options) -> list[Page]:
    document = read_json(path, Decoder(_Document))
    shapes = [_shape(item, layer, options) for layer, item in enumerate(document.shapes)]
    return [Page(shapes, stated_size(document.image_height, document.image_width))]


def embedded_image(path: Path) -> Path | None:
    """The image that a file carries inside, as a file in the user's cache folder."""
    try:
        if not (text := unpacked(read_json(path, Decoder(_Document)).image_data)):
            return None
        content = base64.b64decode(text)
    except (ValueError, TypeError, OSError) as error:
        raise InputError(f"{path}: not valid {TITLE} ({error}); export it again") from None
    folder = user_cache_path("ilcseg") / "labelme" / hashlib.sha256(content).hexdigest()[:16]
    image = folder / (path.stem + (".png" if content.startswith(b"\x89PNG") else ".jpg"))
    if not image.is_file():
        with atomic(image) as temporary:
            temporary.write_bytes(content)
    return image


def _shape(item: _Item, layer: int, options: Options) -> Shape:
    label, points, order = class_name(item.label), as_points(unpacked(item.points)), (layer, 0)
    if np.abs(points).max() > _FARTHEST:
        raise ValueError("a point lies far outside any image")
    match item.shape_type or "polygon":
        case "polygon" | "oriented_rectangle" if len(points) > 1:
            return _Inked(label, points, order, "polygon")
        case "rectangle":
            return _Inked(label, np.array([points.min(0), points.max(0)]), order, "rectangle")
        case "circle":
            radius = math.dist(*points)
            return _Inked(label, points[0] + [[-radius], [radius]], order, "ellipse")
        case "line" | "linestrip" | "point" | "polygon":
            return Line(label, points, order, options.line_width)
        case "mask":
            return _patch(label, points, layer, unpacked(item.mask))
        case other:
            raise ValueError(f"unknown shape_type {other!r}")


def _patch(label: str, points: Array, layer: int, text: str) -> Shape:
    content = base64.b64decode(text)
    try:
        patch = PngImageFile(io.BytesIO(content))
    except SyntaxError:
        raise ValueError("a mask is not a PNG") from None
    if len(patch.getbands()) > 1:
        raise ValueError("a mask is in colour")
    if (patch.size > np.ptp(points, axis=0) + 2).any() or math.prod(patch.size) > _LARGEST_PATCH:
        raise ValueError("a mask is too large for its box")
    corner = np.floor(points.min(0))
    return _Patch(label, np.array([corner, corner + patch.size]), (layer, 0), content)


@dataclass(frozen=True, eq=False)
class _Patch(Shape):
    """A PNG of the pixels in a box. It is decoded only once the file is known to fit its image."""

    content: bytes

    def cover(self, corner: Array, size: tuple[int, int]) -> Array:
        left, top = (corner - self.points[0]).astype(int).tolist()
        patch = PngImageFile(io.BytesIO(self.content))
        try:
            return np.asarray(patch.crop((left, top, left + size[1], top + size[0]))) > 0
        except (OSError, SyntaxError):
            raise ValueError("a mask in it is damaged") from None


@dataclass(frozen=True, eq=False)
class _Inked(Shape):
    """Filled by Pillow, which takes in the pixels under the outline too."""

    method: str

    def cover(self, corner: Array, size: tuple[int, int]) -> Array:
        canvas = Image.new("1", size[::-1])
        points = (np.trunc(self.points) - corner).ravel().tolist()
        getattr(ImageDraw.Draw(canvas), self.method)(points, fill=1, outline=1)
        return np.asarray(canvas)
