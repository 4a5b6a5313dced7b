"""Measures the share of a region model's time that is spent outside SIFT and Felzenszwalb.

python scripts/scenes_overhead.py MODEL IMAGE_FOLDER
"""

import sys
import time
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
from unittest.mock import patch

import cv2

import ilcseg
from ilcseg.arrays import Array
from ilcseg.io.listing import find_files
from ilcseg.io.rasters import IMAGE_SUFFIXES
from ilcseg.methods.scenes import signatures
from ilcseg.model import Model
from ilcseg.runtime.executor import Executor

IMAGES = 40
SIZE = (320, 240)


def measure(model: Model, images: Sequence[Array]) -> dict[str, float]:
    """CPU milliseconds an image on one thread, from array to labels, and the share outside."""
    spent: Counter[str] = Counter()

    def timed(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **options: Any) -> Any:
            start = time.thread_time_ns()
            result = function(*arguments, **options)
            spent[name] += time.thread_time_ns() - start
            return result

        return call

    class TimedSift:
        def __init__(self, detector: cv2.SIFT) -> None:
            self.detectAndCompute = timed("sift", detector.detectAndCompute)

    create = cv2.SIFT.create
    with Executor(1):
        model.segment(images[0])  # The first call builds OpenCV's colour tables.
        with (
            patch.object(cv2, "SIFT") as sift,
            patch.object(
                signatures, "find_regions", timed("felzenszwalb", signatures.find_regions)
            ),
        ):
            sift.create = lambda **options: TimedSift(create(**options))
            for image in images:
                timed("total", model.segment)(image)
    spent["outside"] = spent["total"] - spent["sift"] - spent["felzenszwalb"]
    figures = {f"{name} ms": total / 1e6 / len(images) for name, total in spent.items()}
    return figures | {"outside %": 100 * spent["outside"] / spent["total"]}


def main(model: str, folder: str) -> None:
    paths = find_files(Path(folder), IMAGE_SUFFIXES)[0][:IMAGES]
    images = [cv2.resize(ilcseg.read_image(path), SIZE) for path in paths]
    for name, figure in measure(ilcseg.load(model), images).items():
        print(f"{name:16}{figure:6.1f}")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
