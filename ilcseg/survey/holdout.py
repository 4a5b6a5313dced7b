"""Decides which images are for testing."""

import logging
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from ilcseg.arrays import Array
from ilcseg.config.data import FEW_IMAGES, FOLDS, HOLDOUT, DataConfig
from ilcseg.datasets.dataset import Pair
from ilcseg.datasets.folders import split_pairs
from ilcseg.datasets.pairing import Pairing
from ilcseg.datasets.splits import Identities, Split, group_of, groups_of, lot_of, spread
from ilcseg.errors import InputError
from ilcseg.methods import load_config
from ilcseg.survey.notes import Notes, Request, some

GIVEN_SPLITS = ("test_images", "test_masks", "train_list", "test_list", "test_subfolder")
_TEST_FOLDERS = ("test", "testing", "val", "valid", "validation")
_BY_STROKES = {"holdout_by": "strokes", "learn_holdout": True}
# Training keeps at least this share of every class's pixels.
_LEAST_SHARE = 0.1


def decide_test_subfolder(pairs: Sequence[Pair], request: Request, notes: Notes) -> None:
    """Subfolders named train and test, or train2017 and val2017, are a split that is given."""
    if request.keys(*GIVEN_SPLITS, "holdout", "holdout_by"):
        return
    tops = {pair.name.partition("/")[0] for pair in pairs if "/" in pair.name}
    inner = {re.sub(r"\d{4}$", "", top.lower()): top for top in sorted(tops)}
    test = next((inner[name] for name in _TEST_FOLDERS if name in inner), None)
    if test and {"train", "training"} & inner.keys():
        notes.decide(
            f"The subfolder {test}/ is for testing, and all the rest for training.",
            test_subfolder=test,
        )


def earlier_share(config: Path, images: Path) -> float | None:
    """That of the config which is about to be replaced, so that its images keep their sides."""
    with suppress(InputError):
        data = load_config(config).data if config.is_file() else None
        if data and data.root and data.holdout_order == "lot" and not data.folds:
            return data.holdout if (data.root / data.images).resolve() == images else None
    return None


def decide_split(
    pairings: Sequence[Pairing],
    counts: dict[Pair, Array],
    same: Identities,
    request: Request,
    earlier: float | None,
    notes: Notes,
) -> Split:
    """`counts` has each pair's pixels of each class, and last its unlabelled ones."""
    is_given = any(key in notes.section("data") for key in GIVEN_SPLITS)
    keys = {} if is_given else _choose(counts, same, request, earlier, notes)
    counts = {pair: count[:-1] for pair, count in counts.items()}
    pinned: list[str] = []
    while True:
        config = notes.data(**keys, always_train=pinned)
        split = split_pairs(config, Path(), pairings, same)
        if split.test == split.train and config.holdout:
            keys, pinned = _BY_STROKES, []
        elif is_given or keys == _BY_STROKES or not (needed := _needed_in_training(split, counts)):
            break
        else:
            pinned.append(group_of(needed, config))

    if config.learn_holdout:
        keys = {key: value for key, value in keys.items() if key != "learn_holdout"}
    notes.decide(f"Images: {split.description}", **keys)
    if config.learn_holdout:
        notes.decide("Once it is scored, the model learns from those too.", learn_holdout=True)
    if pinned:
        notes.decide(
            f"Never held out, as a class depends on them: {some(pinned)}.", always_train=pinned
        )
    if split.copies:
        notes.tell(f"Copies of training images, left out of the score: {split.copies}.")
    elif not is_given and (copies := len(same) - len(set(same.values()))):
        notes.tell(f"Copies of other images, which stay on the same side as those: {copies}.")
    if split.test == split.train:
        logging.getLogger("ilcseg").warning("No image is held out, so the scores will be too high")
    elif (
        not is_given
        and "holdout_by" not in keys
        and len({pair.name.rpartition("/")[0] for pair in counts}) > 1
    ):
        notes.tell("If each subfolder is one video or place, use --holdout-by subfolder.")
    if config.holdout_by != "strokes":
        _check_classes(split, counts, config, notes)
    return split


def _choose(
    counts: dict[Pair, Array],
    same: Identities,
    request: Request,
    earlier: float | None,
    notes: Notes,
) -> dict[str, Any]:
    asked = request.keys("holdout", "holdout_by")
    if asked.get("holdout") == 0:
        return {"holdout": 0}
    pixels = _pixels(list(counts), counts)
    # Folds would train three times, and each on half of the few strokes.
    is_scribbled = len(counts) <= 2 and pixels[-1] > pixels.sum() / 2
    if (is_scribbled and not asked) or asked.get("holdout_by") == "strokes":
        return _BY_STROKES
    keys = asked | {"holdout_order": "lot"}
    if len(counts) < FEW_IMAGES and not request.keys("holdout", "unlabelled"):
        return keys | {"folds": FOLDS}
    groups = set(groups_of(list(counts), notes.data(**keys), same).values())
    share = earlier if "holdout" not in asked else None
    share = share or _drawing(sorted(map(lot_of, groups)), asked.get("holdout", HOLDOUT))
    return keys | {"holdout": share, "learn_holdout": True}


def _drawing(lots: list[float], share: float) -> float:
    """A round number, near the share, that just this share of the sorted lots lie under."""
    if not (count := len(spread(lots, share))):
        return share
    low, high = lots[count - 1], lots[count]
    nearest = min(max(share, low), high)
    steps = (
        round(nearest + step / 10**digits, digits) for digits in range(2, 16) for step in (0, 1, -1)
    )
    return next(number for number in (share, *steps) if low < number <= high)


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
        pair = max(counts, key=lambda pair: counts[pair][label])
        mask = pair.image if pair.page or not pair.masks else pair.masks[0]
        raise InputError(
            f"{mask}: no training mask has the class {names[label]!r}; "
            "move an image that has it to training"
        )
    scored = _pixels(split.test or [pair for fold in split.folds for pair in fold], counts)
    if unscored := [name for name, count in zip(names, scored, strict=True) if not count]:
        notes.tell(f"In no test image, so their scores will show as n/a: {some(unscored)}.")
