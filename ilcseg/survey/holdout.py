"""Decides which images are for testing."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ilcseg.arrays import Array
from ilcseg.config.data import FEW_IMAGES, FOLDS, HOLDOUT, DataConfig
from ilcseg.datasets.dataset import Pair
from ilcseg.datasets.folders import split_pairs
from ilcseg.datasets.pairing import Pairing
from ilcseg.datasets.splits import Split, group_of
from ilcseg.errors import InputError
from ilcseg.survey.notes import Notes, some

_GIVEN_SPLITS = ("test_images", "test_masks", "train_list", "test_list")
_TEST_FOLDERS = ("test", "testing", "val", "valid", "validation")
# Training keeps at least this share of every class's pixels.
_LEAST_SHARE = 0.1


def decide_given_split(images: Path, masks: Path, given: dict[str, Any], notes: Notes) -> None:
    """The split that the user gave, by options or by subfolders named train and test."""
    if paths := {key: given[key].resolve() for key in _GIVEN_SPLITS if key in given}:
        if "holdout" in given or "holdout_by" in given:
            raise InputError("--holdout: the test images are given already; leave it out")
        notes.decide("The split between training and testing is as given.", **paths)
    elif not {"holdout", "holdout_by"} & given.keys():
        inner = {p.name.lower(): p.name for p in images.glob("*/") if (masks / p.name).is_dir()}
        test = next((inner[name] for name in _TEST_FOLDERS if name in inner), None)
        if test and {"train", "training"} & inner.keys():
            notes.decide(
                f"The subfolder {test}/ is for testing, and all the rest for training.",
                test_images=images / test,
                test_masks=masks / test,
            )


def decide_split(
    pairings: Sequence[Pairing], counts: dict[Pair, Array], given: dict[str, Any], notes: Notes
) -> Split:
    """`counts` has each pair's pixels of each class."""
    is_given = any(key in notes.section("data") for key in _GIVEN_SPLITS)
    keys: dict[str, Any] = (
        {} if is_given else {key: given[key] for key in ("holdout", "holdout_by") if key in given}
    )
    if not is_given and "holdout" not in keys:
        keys |= {"folds": FOLDS} if len(counts) < FEW_IMAGES else {"holdout": HOLDOUT}
    pinned: list[str] = []
    while True:
        config = notes.data(**keys, always_train=pinned)
        split = split_pairs(config, Path(), pairings)
        if is_given or not (needed := _needed_in_training(split, counts)):
            break
        pinned.append(group_of(needed, config))

    notes.decide(f"Images: {split.description}", **keys)
    if pinned:
        notes.decide(
            f"Never held out, as a class depends on them: {some(pinned)}.", always_train=pinned
        )
    if split.test == split.train:
        logging.getLogger("ilcseg").warning("No image is held out, so the scores will be too high")
    elif not is_given and "holdout_by" not in keys and len({s.image.parent for s in counts}) > 1:
        notes.tell("If each subfolder is one video or place, use --holdout-by subfolder.")
    _check_classes(split, counts, config, notes)
    return split


def _pixels(pairs: Sequence[Pair], counts: dict[Pair, Array]) -> Array:
    return np.asarray(np.sum([counts[pair] for pair in pairs], axis=0))


def _needed_in_training(split: Split, counts: dict[Pair, Array]) -> Pair | None:
    """A held-out image without which training would lack a class."""
    if split.test == split.train:
        return None
    whole = _pixels(list(counts), counts)
    for part in split.folds or (split.test,):
        starved = _pixels(part, counts) > (1 - _LEAST_SHARE) * whole
        if starved.any():
            return part[int(np.argmax([counts[pair][starved.argmax()] for pair in part]))]
    return None


def _check_classes(
    split: Split, counts: dict[Pair, Array], config: DataConfig, notes: Notes
) -> None:
    names = [label.name for label in config.labels]
    for label in np.flatnonzero(_pixels(split.train, counts) == 0):
        mask = max(counts, key=lambda pair: counts[pair][label]).masks[0]
        raise InputError(
            f"{mask}: no training mask has the class {names[label]!r}; "
            "move an image that has it to training"
        )
    scored = _pixels(split.test or [pair for fold in split.folds for pair in fold], counts)
    if unscored := [name for name, count in zip(names, scored, strict=True) if not count]:
        notes.tell(f"In no test image, so their scores will show as n/a: {some(unscored)}.")
