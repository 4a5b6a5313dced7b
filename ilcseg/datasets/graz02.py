"""GRAZ-02 (Opelt, Pinz, Fussenegger and Auer), as first published or as INRIA's IG02.

The split is Fulkerson et al.'s: of the numbers 1 to 300, the odd ones train and the even ones test.
"""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from ilcseg.arrays import Array
from ilcseg.config.data import DataConfig
from ilcseg.datasets.dataset import Dataset, Pair, fitting_mask, locate, not_found
from ilcseg.errors import InputError
from ilcseg.io.legend import Legend
from ilcseg.io.listing import find_files
from ilcseg.io.masks import Mask
from ilcseg.io.rasters import IMAGE_SUFFIXES, open_raster

LEGEND = Legend(
    names=("background", "bike", "car", "person"),
    values=(0, 1, 2, 3),
    colours=((0, 0, 0), (230, 60, 50), (40, 110, 240), (250, 200, 40)),
)
_LAST_NUMBER = 300
_CLASS_OF_PREFIX = {"bg_graz": None, "bike": 1, "carsgraz": 2, "person": 3}
_FOLDERS = ("bike", "bikes", "cars", "person", "people", "none")
_IMAGE_NAME = re.compile(r"(bg_graz|bike|carsgraz|person)_(\d+)(\.image)?")
_MASK_FOLDER = "groundtruth_GRAZ_02_900_images"


def load(config: DataConfig, root: Path) -> Dataset:
    found = (locate(root, name, ("graz02", "GRAZ_02", "ig02")) for name in _FOLDERS)
    if (located := next(filter(None, found), None)) is None:
        raise not_found(root, "folder of bikes, cars or people", "GRAZ-02", "ig02")
    root = located
    folders = [root / name for name in _FOLDERS if (root / name).is_dir()]
    files = [path for folder in folders for path in find_files(folder, IMAGE_SUFFIXES)[0]]
    is_ig02 = any(path.stem.endswith(".image") for path in files)
    numbered = list(_pairs(root, files, is_ig02))
    train = tuple(pair for number, pair in numbered if number % 2)
    test = tuple(s for number, s in numbered if number % 2 == 0 and s.marks is not None)
    return Dataset(
        LEGEND,
        train,
        test,
        _read_ig02 if is_ig02 else _read_original,
        _describe(train, test, is_ig02),
    )


def _pairs(root: Path, files: list[Path], is_ig02: bool) -> Iterator[tuple[int, Pair]]:
    objects: dict[str, list[Path]] = {}
    for path in files:
        if ".mask." in path.name:
            objects.setdefault(path.name.split(".")[0], []).append(path)
    seen: dict[str, Path] = {}
    for path in files:
        match = _IMAGE_NAME.fullmatch(path.stem)
        if not match or not 1 <= int(match[2]) <= _LAST_NUMBER:
            continue
        name, marks = f"{match[1]}_{match[2]}", _CLASS_OF_PREFIX[match[1]]
        # IG02 turned some photos upright, so its masks do not fit the original's images.
        if marks is not None and bool(match[3]) != is_ig02:
            raise InputError(f"{path}: the original GRAZ-02 mixed with IG02; keep them apart")
        if seen.setdefault(name, path) != path:
            raise InputError(f"{path}: the same image as {seen[name]}; keep one of them")
        if marks is None:
            yield int(match[2]), Pair(name, path, ())
        elif not is_ig02:
            yield (
                int(match[2]),
                Pair(name, path, (root / _MASK_FOLDER / f"{name}_gt.jpg",), marks),
            )
        elif name in objects:
            yield int(match[2]), Pair(name, path, tuple(objects[name]), marks)


def _read_original(pair: Pair) -> Array:
    """The masks are JPEGs, in which the object is black."""
    return _labels(pair, lambda mask: mask.brightness() < 128)


def _read_ig02(pair: Pair) -> Array:
    """Each object has a mask, in which 1 is its visible part and 2 its hidden part."""
    return _labels(pair, lambda mask: mask.codes == 1)


def _labels(pair: Pair, marked: Callable[[Mask], Array]) -> Array:
    image = open_raster(pair.image)
    if pair.marks is None:
        return np.zeros(image.shape, np.int16)
    objects = [marked(fitting_mask(path, pair, image)) for path in pair.masks]
    return np.asarray(np.logical_or.reduce(objects) * np.int16(pair.marks))


def _describe(train: tuple[Pair, ...], test: tuple[Pair, ...], is_ig02: bool) -> str:
    edition = "INRIA's edition (IG02)" if is_ig02 else "original edition"
    counts = [sum(pair.marks == marks for pair in train + test) for marks in (1, 2, 3)]
    empty = sum(pair.marks is None for pair in train)
    text = (
        f"GRAZ-02, {edition}, numbers 1 to {_LAST_NUMBER}: {len(train)} odd ones for training and "
        f"{len(test)} even ones for testing; "
        + (f"none/ was used ({empty} of the training images)." if empty else "none/ was not used.")
    )
    if min(counts) < _LAST_NUMBER:
        text += (
            " A subset: {} bike, {} car and {} person images with masks, of {} each, so close to "
            "the paper's experiment but not the same."
        ).format(*counts, _LAST_NUMBER)
    if not is_ig02 and any(pair.image.suffix.lower() != ".bmp" for pair in train):
        text += " The images were saved again from the original BMP files."
    return text
