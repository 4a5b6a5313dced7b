"""The section that trains on VOC2007, and on ten times as many images made from it."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageEnhance

from bench.processes import ILCSEG, measure_command
from bench.results import Ratio, ratio_table
from bench.setup import Setup
from ilcseg.datasets.dataset import Pair
from ilcseg.io.artifacts import read_header

_TIMES = 10


def scaling(setup: Setup) -> Iterator[str]:
    roots = [_repeated(setup, times) for times in (_TIMES, 1)]
    scenes = setup.scratch / "scenes.yaml"
    scenes.write_text("preset: scenes\ndata: {layout: voc2007}\n", encoding="utf-8")
    for preset, config in (("fast", "voc2007-fast"), ("ilc", "voc2007"), ("scenes", scenes)):
        seconds, peaks, folder = [], [], setup.scratch / "scaling"
        for root in roots:
            usage = measure_command(*ILCSEG, "run", config, "--data", root, "--workdir", folder)
            seconds.append(sum(read_header(folder / "model.h5").meta["stage_seconds"].values()))
            peaks.append(usage.megabytes)
            shutil.rmtree(folder)
        yield ratio_table(
            f"Training {preset} on ten times VOC2007, on all cores",
            [Ratio(f"{preset}: ten times / once", *seconds, "s", 12, at_most=True)],
            "Peak memory: {:.0f} MB against {:.0f} MB.".format(*peaks),
        )


def _repeated(setup: Setup, times: int) -> Path:
    """A VOC folder in which each training image recurs: mirrored, shifted, lighter or darker."""
    root, dataset = setup.scratch / f"voc-{times}", setup.dataset("voc2007")
    for folder in ("JPEGImages", "SegmentationClass", "ImageSets/Segmentation"):
        (root / folder).mkdir(parents=True)

    def write(item: tuple[Pair, int]) -> str:
        sample, copy = item
        name = f"{sample.image.stem}-{copy}"
        with Image.open(sample.image) as photo, Image.open(sample.masks[0]) as mask:
            lit = ImageEnhance.Brightness(photo).enhance(np.exp((copy % 5 - 2) / 10))
            for picture, path in (
                (lit, f"JPEGImages/{name}.jpg"),
                (mask, f"SegmentationClass/{name}.png"),
            ):
                moved = picture.crop((copy, copy, *picture.size))
                mirror = Image.Transpose.FLIP_LEFT_RIGHT
                (moved.transpose(mirror) if copy % 2 else moved).save(root / path)
        return name

    train = [(sample, copy) for sample in dataset.train for copy in range(times)]
    for split, items in (("trainval", train), ("test", [(dataset.test[0], 0)])):
        names = setup.executor.threads(write, items)
        (root / f"ImageSets/Segmentation/{split}.txt").write_text("\n".join(names), "utf-8")
    return root
