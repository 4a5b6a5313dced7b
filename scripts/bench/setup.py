"""The models and images that the benchmark's sections share."""

import logging
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import cycle
from pathlib import Path
from typing import Any, Literal

import cv2
import numpy as np

from ilcseg.arrays import Array
from ilcseg.config.data import DataConfig
from ilcseg.datasets import open_dataset
from ilcseg.datasets.dataset import Dataset
from ilcseg.io.artifacts import read_header
from ilcseg.methods import load_config, with_values
from ilcseg.methods.protocol import Config
from ilcseg.model import Model, load, stored_config
from ilcseg.papers.timing import timing_images
from ilcseg.pipeline.run import run
from ilcseg.pipeline.workspace import Workspace
from ilcseg.runtime.executor import Executor

log = logging.getLogger("ilcseg")

PAPER = "graz02"
FAST = "stanford-fast"
# Each model's shipped config and changes. The fast ones have 2, 4, 8 and 21 classes.
_RECIPES: dict[str, tuple[str, dict[str, Any]]] = {
    "two-classes-fast": (FAST, {"data.classes": ["sky", "building"]}),
    **{name: (name, {}) for name in ("graz02-fast", FAST, "voc2007-fast", PAPER, "scenes")},
}
MODELS = tuple(_RECIPES)
_RECIPES |= {
    "stanford-ilc": (PAPER, {"data.layout": "stanford"}),
    "stanford-scenes": ("scenes-best", {"data.layout": "stanford", "data.classes": None}),
}
#: Each preset, on all of Stanford's classes.
STANFORD_MODELS = (FAST, "stanford-accurate", "stanford-ilc", "stanford-scenes")
VGA = (640, 480)
#: A peer's speed does not depend on how many images it learned from.
PEER_IMAGES = 12


@dataclass
class Setup:
    data: Path
    stanford: Path
    work: Path
    scratch: Path
    #: The models that sections compare, where they don't need a certain one.
    models: tuple[str, ...]
    image_count: int
    folder_size: int
    solver_images: int
    #: All the cores, for training that isn't timed. While it is open, libraries keep to one thread.
    executor: Executor
    #: How many of Stanford's images `accurate` and its peer are timed on, in training.
    training_images: int = 60
    #: The presets and peers that are scored on the laboratory sets, and the draws of scribbles.
    contestants: tuple[str, ...] = ("fast",)
    draws: int = 5

    def model_path(self, name: str) -> Path:
        """The model in the work folder of that name, trained first if there is none."""
        path = self.work / name / "model.h5"
        if not path.exists():
            log.info("%s does not exist, so it is trained now", path)
            shipped, changes = _RECIPES.get(name, (name, {}))
            run(Workspace(self._placed(load_config(shipped, changes)), path.parent, self.executor))
        return path

    def model(self, name: str) -> Model:
        return load(self.model_path(name))

    def config(self, name: str) -> Config:
        """What the model was trained with."""
        return self._placed(stored_config(read_header(path := self.model_path(name)), path))

    def _placed(self, config: Config) -> Config:
        root = self.stanford if config.data.layout in ("stanford", "make3d") else self.data
        return with_values(config, {"data.root": root})

    def dataset(self, layout: Literal["graz02", "voc2007"]) -> Dataset:
        return open_dataset(DataConfig(layout=layout, root=self.data))

    @cached_property
    def _photos(self) -> list[Array]:
        """GRAZ-02's and VOC2007's test images in turn, on which nothing was tuned."""
        datasets = self.dataset("graz02"), self.dataset("voc2007")
        sets = (timing_images(dataset, VGA, self.image_count) for dataset in datasets)
        return [photo for pair in zip(*sets, strict=False) for photo in pair]

    def images(self, size: tuple[int, int] = VGA) -> list[Array]:
        """Different images of (width, height). Large ones are mosaics, to keep real detail."""
        width, height = size
        if width <= VGA[0]:
            photos = self._photos[: self.image_count]
            return [cv2.resize(photo, size, interpolation=cv2.INTER_AREA) for photo in photos]
        tiles = cycle(self._photos)

        def mosaic() -> Array:
            rows = (
                np.hstack([next(tiles) for _ in range(0, width, VGA[0])])
                for _ in range(0, height, VGA[1])
            )
            return np.ascontiguousarray(np.vstack(list(rows))[:height, :width])

        return [mosaic() for _ in range(min(self.image_count, 4))]

    def write_jpeg(self, name: str, rgb: Array) -> Path:
        path = self.scratch / f"{name}.jpg"
        path.parent.mkdir(exist_ok=True)
        cv2.imwrite(str(path), cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 90])
        return path


def spread_subset(dataset: Dataset, count: int) -> Dataset:
    """With `count` training images, from all over the split."""
    step = len(dataset.train) / count
    chosen = dict.fromkeys(dataset.train[int((n + 0.5) * step)] for n in range(count))
    return replace(dataset, train=tuple(chosen))
