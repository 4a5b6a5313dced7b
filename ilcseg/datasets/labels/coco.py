"""COCO's JSON: one file that lists images, and their polygons or run lengths."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ilcseg.datasets.labels.documents import read_json
from ilcseg.datasets.labels.protocol import Options, Page, class_name, stated_size
from ilcseg.datasets.labels.shapes import Shape, as_points, box, polygon, run_lengths, runs

TITLE = "COCO JSON"
SUFFIXES: tuple[str, ...] = (".json",)
LISTS_IMAGES: bool = True


def recognises(start: bytes) -> bool:
    return any(key in start for key in (b'"file_name"', b'"category_id"', b'"categories"'))


def read(path: Path, options: Options) -> list[Page]:
    document = read_json(path)
    if "images" not in document and "annotations" not in document:
        return []  # Label Studio leaves a list of categories beside its other formats.
    if any("caption" in item for item in document["annotations"][:1]):
        return []  # COCO's own folder has these beside its outlines.
    # Some tools write an id as 1 in one place, and as "1" or 1.0 in another.
    names = {class_name(item["id"]): class_name(item["name"]) for item in document["categories"]}
    images = {class_name(image["id"]): image for image in document["images"]}
    if len(images) < len(document["images"]):
        raise ValueError("two images have the same id")
    sizes = {
        key: stated_size(item.get("height"), item.get("width")) for key, item in images.items()
    }
    shapes: dict[str, list[Shape]] = {key: [] for key in images}
    for item in document["annotations"]:
        if "segments_info" in item:
            raise ValueError("it is panoptic, with its outlines in other files")
        image, category = class_name(item["image_id"]), class_name(item["category_id"])
        if category not in names:
            raise ValueError(f"no category has the id {category}")
        # A file that was cut down to some images often keeps the others' annotations.
        if image in shapes:
            shapes[image] += _shapes(item, names[category], sizes[image])
    return [Page(shapes[key], sizes[key], str(item["file_name"])) for key, item in images.items()]


def _shapes(item: dict[str, Any], label: str, size: tuple[int, int] | None) -> Iterator[Shape]:
    outline = item.get("segmentation") or []
    if isinstance(outline, dict) or (outline and not isinstance(outline[0], list | dict)):
        outline = [outline]
    parts = [_part(part, label, size) for part in outline if part]
    area = sum(part.order[1] for part in parts)
    yield from (replace(part, order=(0, area)) for part in parts)
    if not parts and item.get("bbox"):
        corner, extent = as_points(item["bbox"])
        yield box(label, np.array([corner, corner + extent]))


def _part(part: list[float] | dict[str, Any], label: str, size: tuple[int, int] | None) -> Shape:
    if isinstance(part, list):
        return polygon(label, [as_points(part)])
    (height, width), counts = map(int, part["size"]), part["counts"]
    if size not in (None, (height, width)):
        raise ValueError(f"a mask of {width}×{height} is not the size of its image")
    lengths = run_lengths(counts.encode()) if isinstance(counts, str) else counts
    return runs(label, [0, 0, width, height], lengths, 0, by_column=True)
