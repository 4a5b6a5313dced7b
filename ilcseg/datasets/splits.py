"""Divides images between training and testing, the same way on every machine."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ilcseg.arrays import Item
from ilcseg.config.data import DataConfig
from ilcseg.datasets.dataset import Pair
from ilcseg.datasets.pairing import composed
from ilcseg.errors import InputError
from ilcseg.io.listing import read_list


@dataclass(frozen=True)
class Split:
    train: tuple[Pair, ...]
    test: tuple[Pair, ...]
    description: str
    folds: tuple[tuple[Pair, ...], ...] = ()


def spread(items: Sequence[Item], share: float) -> list[Item]:
    """That share of the items, evenly spaced from the first: at least one, but never all."""
    count = min(max(round(share * len(items)), 1), len(items) - 1) if share else 0
    return [items[step * len(items) // count] for step in range(count)]


def read_split(train_list: Path, test_list: Path) -> tuple[list[str], list[str]]:
    """The names in two list files, each once. A name in both would leak into the test."""
    train, test = (list(dict.fromkeys(read_list(path))) for path in (train_list, test_list))
    if both := set(train) & set(test):
        raise InputError(f"{test_list}: {min(both)} is in {train_list.name} too; keep it in one")
    return train, test


def group_of(pair: Pair, config: DataConfig) -> str:
    """The name of what is held out as one: the image, or its subfolder."""
    return pair.name if config.holdout_by == "image" else pair.name.rpartition("/")[0] or "."


def split_folder(pairs: tuple[Pair, ...], config: DataConfig, root: Path) -> Split:
    """Splits one folder's pairs as the config says."""
    if config.train_list or config.test_list:
        return _by_lists(pairs, config, root)
    groups = list(dict.fromkeys(group_of(pair, config) for pair in pairs))
    if config.holdout_by == "subfolder" and len(groups) < 2:
        raise InputError(f"{root / config.images}: has no two subfolders; hold out by image")
    if unknown := set(config.always_train).difference(groups):
        logging.getLogger("ilcseg").warning(
            "data.always_train: %r names no %s, and has no effect; write names like %r",
            *(min(unknown), config.holdout_by, groups[0]),
        )
    unit = "whole subfolders" if config.holdout_by == "subfolder" else "evenly spaced by name"

    def members(chosen: Sequence[str]) -> tuple[Pair, ...]:
        free = set(chosen).difference(config.always_train)
        return tuple(pair for pair in pairs if group_of(pair, config) in free)

    if config.folds and len(groups) > 1:
        parts = (members(groups[start :: config.folds]) for start in range(config.folds))
        if folds := tuple(part for part in parts if part):
            text = (
                f"{len(pairs)} for training, scored by cross-validation in {len(folds)} folds "
                f"({unit}); the final model trains on all of them."
            )
            return Split(pairs, (), text, folds)
    elif test := members(spread(groups, config.holdout)):
        train = _without(pairs, test)
        return Split(train, test, f"{len(train)} for training, {len(test)} held out ({unit}).")
    text = (
        f"{len(pairs)} for training and none held out, so the scores are from the training "
        "images themselves and overstate the accuracy on new ones."
    )
    return Split(pairs, pairs, text)


def _without(pairs: Sequence[Pair], others: Sequence[Pair]) -> tuple[Pair, ...]:
    excluded = set(others)
    return tuple(pair for pair in pairs if pair not in excluded)


def _by_lists(pairs: tuple[Pair, ...], config: DataConfig, root: Path) -> Split:
    """With one list, the other split is all the rest."""
    train, test = (
        _listed(pairs, root / path) if path else ()
        for path in (config.train_list, config.test_list)
    )
    if both := {pair.name for pair in set(train) & set(test)}:
        raise InputError(f"{config.test_list}: {min(both)} is in both lists; keep it in one")
    train, test = train or _without(pairs, test), test or _without(pairs, train)
    if not train or not test:
        path = config.train_list or config.test_list
        raise InputError(f"{path}: lists every image, so the other split is empty; shorten it")
    return Split(train, test, f"{len(train)} for training and {len(test)} for testing, as listed.")


def _listed(pairs: tuple[Pair, ...], path: Path) -> tuple[Pair, ...]:
    """A line is a pair's name or the end of its image's path, with or without the file type."""
    exact = {pair.name: {pair} for pair in pairs}
    endings: dict[str, set[Pair]] = {}
    for pair in pairs:
        for image in (pair.image, pair.image.with_suffix("")):
            parts = composed(image.as_posix()).split("/")
            for start in range(len(parts)):
                endings.setdefault("/".join(parts[start:]), set()).add(pair)
    chosen: set[Pair] = set()
    for line in read_list(path):
        name = composed(line).replace("\\", "/").removeprefix("./")
        matches = exact.get(name) or endings.get(name, set())
        if len(matches) != 1:
            fault = "fits several images" if matches else "is no image with a mask"
            raise InputError(f"{path}: {line!r} {fault}; give one path a line, from images/ down")
        chosen |= matches
    if not chosen:
        raise InputError(f"{path}: names no image; give one a line")
    return tuple(pair for pair in pairs if pair in chosen)
