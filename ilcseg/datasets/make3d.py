"""Make3D with semantic labels (Liu, Gould and Koller): Stanford's layout, and a split in lists."""

from pathlib import Path

from ilcseg.config.data import DataConfig
from ilcseg.datasets.dataset import Dataset, locate, subset_note
from ilcseg.datasets.splits import read_split
from ilcseg.datasets.stanford import assemble


def load(config: DataConfig, root: Path) -> Dataset:
    inner = ("cvpr10Data", "make3d", "make3d/cvpr10Data")
    root = locate(root, "trainList.txt", inner, "Make3D", "make3d")
    train, test = read_split(root / "trainList.txt", root / "evalList.txt")
    description = (
        f"Make3D with semantic labels: {len(train)} training and {len(test)} test images, "
        "by its own lists."
    ) + subset_note(len(train) + len(test), 534)
    return assemble(config, root, train, test, description)
