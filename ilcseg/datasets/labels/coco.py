"""COCO's JSON: one file that lists images, and their polygons or run lengths."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Raw
from msgspec.json import Decoder

from ilcseg.datasets.labels.documents import NOTHING, Plain, Record, read_json, unpacked
from ilcseg.datasets.labels.protocol import Options, Page, class_name, stated_size
from ilcseg.datasets.labels.shapes import Shape, as_points, box, polygon, run_lengths, runs

TITLE = "COCO JSON"
SUFFIXES: tuple[str, ...] = (".json",)
LISTS_IMAGES: bool = True

#: A polygon's numbers, or run lengths.
_Part = list[float] | dict[str, Any]


class _Image(Record):
    id: Plain
    file_name: Plain
    height: Plain = None
    width: Plain = None


class _Category(Record):
    id: Plain
    name: Plain


class _Annotation(Record):
    image_id: Plain
    category_id: Plain = None
    segmentation: Raw = NOTHING
    bbox: Raw = NOTHING
    caption: Raw = NOTHING
    segments_info: Raw = NOTHING


class _Document(Record):
    images: list[_Image] | None = None
    categories: tuple[_Category, ...] = ()
    annotations: list[_Annotation] | None = None


def recognises(start: bytes) -> bool:
    return any(key in start for key in (b'"file_name"', b'"category_id"', b'"categories"'))


def read(path: Path, options: Options) -> list[Page]:
    document = read_json(path, Decoder(_Document))
    if document.images is None and document.annotations is None:
        return []  # Label Studio leaves a list of categories beside its other formats.
    if document.images is None or document.annotations is None:
        raise KeyError("images" if document.images is None else "annotations")
    for item in document.annotations[:1]:
        if item.caption != NOTHING:
            return []  # COCO's own folder has these beside its outlines.
        if item.segments_info != NOTHING:
            raise ValueError("it is panoptic, with its outlines in other files")
    # Some tools write an id as 1 in one place, and as "1" or 1.0 in another.
    names = {class_name(item.id): class_name(item.name) for item in document.categories}
    for category in {item.category_id for item in document.annotations}:
        if class_name(category) not in names:
            raise ValueError(f"no category has the id {category}")
    owned: dict[str, list[_Annotation]] = {class_name(image.id): [] for image in document.images}
    if len(owned) < len(document.images):
        raise ValueError("two images have the same id")
    for item in document.annotations:
        # A file that was cut down to some images often keeps the others' annotations.
        owned.get(class_name(item.image_id), []).append(item)
    return [_page(image, owned[class_name(image.id)], names) for image in document.images]


def _page(image: _Image, annotations: list[_Annotation], names: dict[str, str]) -> Page:
    """Run lengths state the image's size too."""
    parts = [(item, _parts(item)) for item in annotations]
    masks = (part for _, own in parts for part in own if isinstance(part, dict))
    sizes = [stated_size(image.height, image.width), *(stated_size(*m["size"]) for m in masks)]
    size, *others = dict.fromkeys(filter(None, sizes)) or [None]
    for height, width in filter(None, others):
        raise ValueError(f"a mask of {width}×{height} is not the size of its image")
    shapes = (_shapes(item, own, names[class_name(item.category_id)]) for item, own in parts)
    return Page([shape for own in shapes for shape in own], size, str(image.file_name))


def _parts(item: _Annotation) -> list[_Part]:
    outline = unpacked(item.segmentation) or []
    if isinstance(outline, dict) or (outline and not isinstance(outline[0], list | dict)):
        outline = [outline]
    return list(filter(None, outline))


def _shapes(item: _Annotation, parts: list[_Part], label: str) -> Iterator[Shape]:
    shapes = [_shape(part, label) for part in parts]
    area = sum(shape.order[1] for shape in shapes)
    yield from (replace(shape, order=(0, area)) for shape in shapes)
    if not shapes and (numbers := unpacked(item.bbox)):
        corner, extent = as_points(numbers)
        yield box(label, np.array([corner, corner + extent]))


def _shape(part: _Part, label: str) -> Shape:
    if isinstance(part, list):
        return polygon(label, [as_points(part)])
    (height, width), counts = map(int, part["size"]), part["counts"]
    lengths = run_lengths(counts.encode()) if isinstance(counts, str) else counts
    return runs(label, [0, 0, width, height], lengths, 0, by_column=True)
