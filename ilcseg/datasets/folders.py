"""The user's own images and masks, in folders. `ilcseg init` works out this layout's keys."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path

from ilcseg.arrays import VOID, Array
from ilcseg.config.data import DataConfig
from ilcseg.datasets.coding import LabelMeReader, MaskReader
from ilcseg.datasets.dataset import Dataset, Pair
from ilcseg.datasets.pairing import Affix, Pairing, list_files, pair_up
from ilcseg.datasets.splits import Split, split_folder
from ilcseg.errors import InputError
from ilcseg.io.images import peak_of, read_header, read_image, white_of
from ilcseg.io.legend import Legend, pack, standard_colour, unpack


def load(config: DataConfig, root: Path) -> Dataset:
    if len(config.labels) < 2:
        raise InputError("data.labels: list at least two classes, or let `ilcseg init` find them")
    pairings = pair_folders(config, root)
    if lone := [path for pairing in pairings for path in pairing.lone_images]:
        logging.getLogger("ilcseg").warning(
            "Images without a mask are left out: %d, such as %s", len(lone), lone[0]
        )
    split = split_pairs(config, root, pairings)
    deep = [pair for pair in {*split.train, *split.test} if read_header(pair.image).deep]
    white = config.white
    if white is None and (trained := set(deep).intersection(split.train)):
        white = white_of(max(peak_of(read_image(pair.image)) for pair in trained))
    description = f"Images from {(root / config.images).resolve().name}/: {split.description}"
    return Dataset(
        legend(config), split.train, split.test, reader(config), description, split.folds, white
    )


def pair_folders(config: DataConfig, root: Path) -> list[Pairing]:
    """The pairs in `images` and `masks`, then those in the test folders, if there are any."""
    folders = [((root / config.images).resolve(), (root / config.masks).resolve())]
    if config.test_images and config.test_masks:
        folders += [((root / config.test_images).resolve(), (root / config.test_masks).resolve())]
        if folders[0][0] == folders[1][0]:
            raise InputError(f"{folders[0][0]}: given for training and testing; give two folders")
    every = [folder for both in folders for folder in both]
    pairings = []
    for images, masks in folders:
        pairing = pair_up(
            list_files(images, masks, config.mask_kind == "labelme", exclude=every),
            Affix(config.image_prefix, config.image_suffix),
            Affix(config.mask_prefix, config.mask_suffix),
        )
        if not pairing.pairs:
            raise InputError(
                f"{images}: no image here has a mask in {masks}; a pair needs the same "
                "relative path and stem, apart from a suffix such as _mask (mask_suffix)"
            )
        pairings.append(pairing)
    return pairings


def split_pairs(config: DataConfig, root: Path, pairings: Sequence[Pairing]) -> Split:
    if len(pairings) == 1:
        return split_folder(pairings[0].pairs, config, root)
    train, test = (pairing.pairs for pairing in pairings)
    return Split(train, test, f"{len(train)} for training, and {len(test)} in the test folder.")


def legend(config: DataConfig) -> Legend:
    colours = tuple(
        unpack(code_of(label.colour)) if label.colour else standard_colour(value)
        for label, value in zip(config.labels, config.values, strict=True)
    )
    return Legend(tuple(label.name for label in config.labels), config.values, colours)


def code_of(value: int | str) -> int:
    """A value as it is, and #rrggbb as its packed colour."""
    return value if isinstance(value, int) else int(value[1:], 16)


def reader(config: DataConfig) -> Callable[[Pair], Array]:
    classes = legend(config)
    ignored = tuple(map(code_of, config.ignore))
    # Transparent pixels go with 0 and black. Without those, the first class is not the background.
    unpainted = 0 if config.unpainted == "learned" and 0 not in ignored else VOID
    turn = config.masks_drawn == "stored"
    if config.mask_kind == "labelme":
        return LabelMeReader(classes.names, unpainted, turn)
    codes = {"colour": tuple(map(pack, classes.colours)), "binary": (0, 255)}.get(
        config.mask_kind, classes.values
    )
    return MaskReader(
        config.mask_kind,
        {code: label for label, code in enumerate(codes)},
        ignored,
        unpainted,
        turn,
    )
