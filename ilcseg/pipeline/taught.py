"""Images whose labels come from a teacher, as pairs that any method can learn from."""

import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ilcseg.arrays import Array
from ilcseg.config.data import DataConfig
from ilcseg.datasets.dataset import Dataset, Pair
from ilcseg.datasets.pairing import SHEET_SUFFIX
from ilcseg.errors import InputError
from ilcseg.io.listing import find_files
from ilcseg.io.masks import read_mask
from ilcseg.io.rasters import IMAGE_SUFFIXES


@dataclass(frozen=True)
class TaughtPair(Pair):
    """Its one mask holds each class's index plus 1, and 0 where unlabelled."""


@dataclass(frozen=True)
class TaughtReader:
    read_others: Callable[[Pair], Array]

    def __call__(self, pair: Pair) -> Array:
        if isinstance(pair, TaughtPair):
            return read_mask(pair.masks[0]).codes.astype(np.int16) - 1
        return self.read_others(pair)


def unlabelled_files(data: DataConfig, dataset: Dataset, work: Path) -> dict[str, Path]:
    """The images to teach on, by name. Of too many, the choice changes little as more are added."""
    assert data.root and data.unlabelled
    folder = (data.root / data.unlabelled).resolve()
    if not folder.is_dir():
        raise InputError(f"data.unlabelled: {folder} is no folder; give the folder of the images")
    pairs = (*dataset.train, *dataset.test)
    own = {path for pair in pairs for path in (pair.image, *pair.masks, pair.roi)}
    masks = {data.root / data.masks} - {data.root / data.images}
    found, _ = find_files(folder, IMAGE_SUFFIXES, [work / "teaching", *masks])
    files = {
        path.relative_to(folder).as_posix(): path
        for path in found
        if path not in own and not path.name.endswith(SHEET_SUFFIX)
    }
    drawn = sorted(files, key=lambda name: hashlib.sha256(os.fsencode(name)).digest())
    return {name: files[name] for name in sorted(drawn[: data.unlabelled_limit])}
