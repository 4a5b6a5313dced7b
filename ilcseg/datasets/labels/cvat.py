"""CVAT's XML for images: one file that lists images and their shapes."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from ilcseg.datasets.labels.documents import read_xml
from ilcseg.datasets.labels.protocol import Options, Page, class_name, stated_size
from ilcseg.datasets.labels.shapes import Line, Shape, as_points, box, polygon, runs, turned

TITLE = "CVAT XML"
SUFFIXES: tuple[str, ...] = (".xml",)
LISTS_IMAGES: bool = True

_ANGLES = np.linspace(0, 2 * np.pi, 180, endpoint=False)
_CIRCLE = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])


def recognises(start: bytes) -> bool:
    return b"<annotations" in start or b"<!DOCTYPE annotations" in start


def read(path: Path, options: Options) -> list[Page]:
    return [_page(element, options) for element in read_xml(path, ("image", "track"))]


def _page(image: Element, options: Options) -> Page:
    if image.tag == "track":
        raise ValueError('it has the tracks of a video, unlike "CVAT for images"')
    return Page(
        [shape for element in image for shape in _shapes(element, options)],
        stated_size(image.get("height"), image.get("width")),
        # A project's export has a folder for each subset, which the names leave out.
        "/".join(filter(None, (image.get("subset"), image.attrib["name"]))),
    )


def _shapes(element: Element, options: Options) -> Iterator[Shape]:
    """Tags, skeletons and cuboids cover no pixels."""

    def numbers(*keys: str) -> list[float]:
        texts = (element.attrib[key].replace(";", ",").split(",") for key in keys)
        return [float(number) for text in texts for number in text]

    label, layer = class_name(element.get("label")), int(element.get("z_order", 0))
    degrees = float(element.get("rotation", 0))
    match element.tag:
        case "polygon":
            yield polygon(label, [as_points(numbers("points"))], layer)
        case "ellipse":
            centre, radii = as_points(numbers("cx", "cy", "rx", "ry"))
            yield polygon(label, [turned(centre + radii * _CIRCLE, degrees)], layer)
        case "mask":
            corner, extent = as_points(numbers("left", "top", "width", "height"))
            yield runs(label, [corner, corner + extent], numbers("rle"), layer, by_column=False)
        case "polyline":
            yield Line(label, as_points(numbers("points")), (layer, 0), options.line_width)
        case "points":
            for point in as_points(numbers("points")):
                yield Line(label, point[None], (layer, 0), options.line_width)
        case "box":
            yield box(label, numbers("xtl", "ytl", "xbr", "ybr"), layer, degrees)
