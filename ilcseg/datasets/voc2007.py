"""The segmentation set of PASCAL VOC2007 (Everingham, Van Gool, Williams, Winn and Zisserman)."""

from pathlib import Path

from ilcseg.config.data import DataConfig
from ilcseg.datasets.coding import MaskReader
from ilcseg.datasets.dataset import Dataset, Pair, locate, not_found, subset_note
from ilcseg.datasets.splits import read_split
from ilcseg.io.legend import Legend, standard_colour

_NAMES = (
    *("background", "aeroplane", "bicycle", "bird", "boat", "bottle", "bus", "car", "cat"),
    *("chair", "cow", "diningtable", "dog", "horse", "motorbike", "person", "pottedplant"),
    *("sheep", "sofa", "train", "tvmonitor"),
)
_VALUES = tuple(range(len(_NAMES)))
LEGEND = Legend(_NAMES, _VALUES, tuple(map(standard_colour, _VALUES)))
_VOID_VALUE = 255
_LISTS = "ImageSets/Segmentation"


def load(config: DataConfig, root: Path) -> Dataset:
    inner = ("VOC2007", "voc2007", "VOCdevkit/VOC2007", "voc2007/VOCdevkit/VOC2007")
    if (folder := locate(root, _LISTS, inner)) is None:
        raise not_found(root, _LISTS, "VOC2007", "voc2007")
    lists = folder / _LISTS
    train, test = (
        tuple(_pair(folder, name) for name in names)
        for names in read_split(lists / "trainval.txt", lists / "test.txt")
    )
    description = (
        f"PASCAL VOC2007 segmentation: {len(train)} trainval images for training and "
        f"{len(test)} test images; void pixels are left out."
    ) + subset_note(len(train) + len(test), 632)
    classes = {value: value for value in _VALUES}
    return Dataset(LEGEND, train, test, MaskReader("index", classes, (_VOID_VALUE,)), description)


def _pair(root: Path, name: str) -> Pair:
    mask = root / "SegmentationClass" / f"{name}.png"
    return Pair(name, root / "JPEGImages" / f"{name}.jpg", (mask,))
