"""Make3D with semantic labels (Liu, Gould and Koller): Stanford's layout, and a split in lists."""

from dataclasses import replace
from pathlib import Path

from ilcseg.config.data import DataConfig
from ilcseg.datasets import stanford
from ilcseg.datasets.dataset import Dataset, locate, not_found, subset_note
from ilcseg.datasets.splits import read_split


def load(config: DataConfig, root: Path) -> Dataset:
    """Stanford Background, from the same group, stands in where that is what `root` holds."""
    folder = locate(root, "trainList.txt", ("cvpr10Data", "make3d", "make3d/*"))
    if folder is None:
        other = stanford.find(root)
        if other and (other.name == "iccv09Data" or (other / "horizons.txt").exists()):
            dataset = stanford.load(config, other)
            return replace(dataset, description=f"In place of Make3D: {dataset.description}")
        raise not_found(root, "trainList.txt", "Make3D", "make3d")
    train, test = read_split(folder / "trainList.txt", folder / "evalList.txt")
    description = (
        f"Make3D with semantic labels: {len(train)} training and {len(test)} test images, "
        "by its own lists."
    ) + subset_note(len(train) + len(test), 534)
    return stanford.assemble(config, folder, train, test, description)
