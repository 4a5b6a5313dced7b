"""The Stanford Background set (Gould, Fulton and Koller).

It has no official split. Ours tests on every fifth of the sorted stems, from the first.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ilcseg.arrays import VOID, Array
from ilcseg.config.data import DataConfig
from ilcseg.datasets.dataset import Dataset, Pair, locate, not_found, subset_note
from ilcseg.errors import InputError
from ilcseg.io.legend import Legend
from ilcseg.io.listing import find_files, read_text

_COLOURS = {
    "sky": (110, 180, 240),
    "tree": (30, 110, 50),
    "road": (130, 70, 140),
    "grass": (140, 210, 60),
    "water": (20, 60, 190),
    "building": (190, 50, 40),
    "mountain": (130, 90, 40),
    "foreground": (255, 170, 20),
}
NAMES = tuple(_COLOURS)


def find(root: Path) -> Path | None:
    """The set's folder, given that, a folder above it, or its archive."""
    if folder := locate(root, "labels", ("iccv09Data", "stanford", "stanford/iccv09Data")):
        return folder
    archive = root if root.is_file() else root / "iccv09Data.tar.gz"
    if not archive.is_file():
        return None
    # Imported here, so that a folder needs no archive libraries.
    from ilcseg.io.archives import unpacked_copy

    return locate(unpacked_copy(archive), "labels", ("*",))


def load(config: DataConfig, root: Path) -> Dataset:
    if (folder := find(root)) is None:
        raise not_found(root, "labels", "Stanford Background", "stanford")
    root = folder
    # From both folders, so that a lost file is named and does not shift the split.
    stems = {path.stem for path in find_files(root / "images", {".jpg"})[0]}
    stems |= {
        path.name.removesuffix(".regions.txt") for path in root.glob("labels/[!.]*.regions.txt")
    }
    test = sorted(stems)[::5]
    train = sorted(stems.difference(test))
    description = (
        f"Stanford Background: {len(train)} training and {len(test)} test images "
        "(every fifth by name, from the first; the set has no official split)."
    ) + subset_note(len(stems), 715)
    return assemble(config, root, train, test, description)


def assemble(
    config: DataConfig, root: Path, train: Sequence[str], test: Sequence[str], description: str
) -> Dataset:
    """A data set of images/ and labels/ with Stanford's classes, or the chosen ones of them."""
    names = config.classes or NAMES
    for name in names:
        if name not in NAMES or names.count(name) > 1:
            raise InputError(
                f"data.classes: {name!r} is unknown or repeated; choose from {', '.join(NAMES)}"
            )
    if len(names) < len(NAMES):
        description += f" Classes: {', '.join(names)}; the others count as unlabelled."

    drawn = all((root / "labels" / f"{stem}.layers.txt").is_file() for stem in (*train, *test))

    def pair(stem: str) -> Pair:
        kinds = ("regions", "layers") if drawn else ("regions",)
        masks = tuple(root / "labels" / f"{stem}.{kind}.txt" for kind in kinds)
        return Pair(stem, root / "images" / f"{stem}.jpg", masks)

    values = tuple(NAMES.index(name) for name in names)
    legend = Legend(names, values, tuple(_COLOURS[name] for name in names))
    return Dataset(
        legend,
        tuple(map(pair, train)),
        tuple(map(pair, test)),
        _LabelReader(values),
        description,
        read_regions=_read_layers if drawn else None,
    )


@dataclass(frozen=True)
class _LabelReader:
    values: tuple[int, ...]

    def __call__(self, pair: Pair) -> Array:
        matrix = read_matrix(pair.masks[0])
        if matrix.max() >= len(NAMES):
            raise InputError(f"{pair.masks[0]}: {matrix.max()} is no class; unpack it again")
        classes = np.full(len(NAMES) + 1, VOID, np.int16)
        classes[list(self.values)] = range(len(self.values))
        return classes.take(np.maximum(matrix, VOID))


def _read_layers(pair: Pair) -> Array:
    return read_matrix(pair.masks[1])


def read_matrix(path: Path) -> Array:
    """Integers in text, a row on each line, as int16."""
    rows = [row for row in map(str.strip, read_text(path).splitlines()) if row]
    try:
        if not rows:
            raise ValueError("empty")
        return np.loadtxt(rows, np.int16, ndmin=2)
    except ValueError:
        raise InputError(f"{path}: not a whole matrix of integers; unpack it again") from None
