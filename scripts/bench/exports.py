"""The section that times `init` on generated COCO files of two sizes."""

import json
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from bench.processes import ILCSEG, measure_command
from bench.results import Ratio, ratio_table
from bench.setup import Setup

_IMAGES, _TIMES = 500, 10
_HEIGHT, _WIDTH = 240, 320


def coco(setup: Setup) -> Iterator[str]:
    usages = []
    for count in (_IMAGES * _TIMES, _IMAGES):
        folder = setup.scratch / f"coco-{count}"
        command = ("init", folder, write_export(folder, count), "-o", folder / "config.yaml")
        # With a size given, no trial's fixed cost hides how the reading grows.
        usages.append(measure_command(*ILCSEG, *command, "--working-size", _WIDTH))
    yield ratio_table(
        f"`init` on a COCO file of {_IMAGES * _TIMES:,} images, and on a tenth of them",
        [Ratio("ten times / once", *(u.seconds for u in usages), "s", _TIMES, at_most=True)],
        "Peak memory: {:.0f} MB against {:.0f} MB.".format(*(u.megabytes for u in usages)),
    )


def write_export(folder: Path, count: int) -> Path:
    """Images of eight round polygons each, in four classes."""
    folder.mkdir(parents=True)
    random = np.random.default_rng(0)
    angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    images, annotations = [], []
    for number in range(count):
        pixels = np.full((_HEIGHT, _WIDTH, 3), 90, np.uint8)
        for category in random.integers(4, size=8).tolist():
            ring = random.uniform(0, (_WIDTH, _HEIGHT)) + circle * random.uniform(10, 40, 2)
            cv2.fillPoly(pixels, [ring.astype(np.int32)], (60 * category, 200, 30))
            outline = [ring.round(2).ravel().tolist()]
            annotations.append(
                {"image_id": number, "category_id": category, "segmentation": outline}
            )
        cv2.imwrite(str(folder / f"{number}.jpg"), pixels)
        images.append(
            {"id": number, "file_name": f"{number}.jpg", "height": _HEIGHT, "width": _WIDTH}
        )
    categories = [{"id": number, "name": name} for number, name in enumerate("abcd")]
    path = folder / "annotations.json"
    document = {"images": images, "categories": categories, "annotations": annotations}
    path.write_text(json.dumps(document), "utf-8")
    return path
