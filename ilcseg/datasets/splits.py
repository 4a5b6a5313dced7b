"""Divides images between training and testing, the same way on every machine."""

import hashlib
import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from ilcseg.arrays import Item
from ilcseg.config.data import DataConfig
from ilcseg.datasets.dataset import Pair
from ilcseg.datasets.pairing import composed
from ilcseg.errors import InputError
from ilcseg.io.listing import read_lines, read_list

#: A text for each image that only its copies share.
Identities = Mapping[Path, str]

_STROKES: tuple[Literal["kept", "held out"], ...] = ("kept", "held out")


@dataclass(frozen=True)
class Split:
    train: tuple[Pair, ...]
    test: tuple[Pair, ...]
    description: str
    folds: tuple[tuple[Pair, ...], ...] = ()
    #: These two are as in `Dataset`.
    copies: int = 0
    final: tuple[Pair, ...] = ()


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
    return (pair.name.rpartition("/")[0] or ".") if config.holdout_by == "subfolder" else pair.name


def groups_of(pairs: Sequence[Pair], config: DataConfig, same: Identities) -> dict[Pair, str]:
    """With `lot`, the groups that share an image are one, under the shortest of their names."""
    own = {pair: group_of(pair, config) for pair in pairs}
    if config.holdout_order == "spaced":
        return own
    joined = {group: group for group in own.values()}

    def head(group: str) -> str:
        while joined[group] != group:
            group = joined[group]
        return group

    first_with: dict[str, str] = {}
    for pair, group in own.items():
        heads = head(group), head(first_with.setdefault(same[pair.image], group))
        shorter, longer = sorted(heads, key=lambda name: (len(name), name))
        joined[longer] = shorter
    return {pair: head(group) for pair, group in own.items()}


def lot_of(name: str) -> float:
    """A number from 0 to 1 that depends on the name alone."""
    return int.from_bytes(hashlib.sha256(os.fsencode(name)).digest()[:6]) / (1 << 48)


def needs_identities(config: DataConfig) -> bool:
    return bool(config.adopted) or (config.holdout > 0 and config.holdout_by != "strokes")


def split_folder(
    pairs: tuple[Pair, ...], config: DataConfig, root: Path, same: Identities
) -> Split:
    """Splits one folder's pairs as the config says."""
    if config.train_list or config.test_list:
        return _by_lists(pairs, config, root)
    if config.test_subfolder:
        return _by_subfolder(pairs, config.test_subfolder, root / config.images)
    if config.holdout and config.holdout_by == "strokes":
        kept, held = (tuple(replace(pair, strokes=s) for pair in pairs) for s in _STROKES)
        text = (
            f"{len(pairs)} for training, scored on strokes or blocks that were held out of their "
            "labels. New images may score lower."
        )
        return Split(kept, held, text, final=pairs if config.learn_holdout else ())
    if config.holdout and (split := _by_groups(pairs, config, root, same)):
        return split
    text = (
        f"{len(pairs)} for training and none held out, so the scores are from the training "
        "images themselves and overstate the accuracy on new ones."
    )
    return Split(pairs, pairs, text)


def _by_groups(
    pairs: tuple[Pair, ...], config: DataConfig, root: Path, same: Identities
) -> Split | None:
    own = dict.fromkeys(group_of(pair, config) for pair in pairs)
    if config.holdout_by == "subfolder" and len(own) < 2:
        raise InputError(f"{root / config.images}: has no two subfolders; hold out by image")
    if unknown := set(config.always_train).difference(own):
        logging.getLogger("ilcseg").warning(
            "data.always_train: %r names no %s, and has no effect; write names like %r",
            *(min(unknown), config.holdout_by, next(iter(own))),
        )
    group = groups_of(pairs, config, same)
    groups = list(dict.fromkeys(group.values()))
    pinned = {group[pair] for pair in pairs if group_of(pair, config) in config.always_train}
    by_lot = config.holdout_order == "lot" and not config.folds
    unit = "drawn by lot" if by_lot else "evenly spaced by name"
    unit = "whole subfolders" if config.holdout_by == "subfolder" else unit

    def members(chosen: Sequence[str]) -> tuple[Pair, ...]:
        free = set(chosen) - pinned
        return tuple(pair for pair in pairs if group[pair] in free)

    if len(groups) < 2:
        return None
    if config.folds:
        parts = (members(groups[start :: config.folds]) for start in range(config.folds))
        folds = tuple(part for part in parts if part)
        text = (
            f"{len(pairs)} for training, scored by cross-validation in {len(folds)} "
            f"fold{'s' * (len(folds) > 1)} ({unit}); the final model trains on all of them."
        )
        return Split(pairs, (), text, folds) if folds else None
    if by_lot:
        ranked = sorted(groups, key=lot_of)
        drawn = sum(lot_of(name) < config.holdout for name in groups)
        test = members(ranked[: min(max(drawn, 1), len(groups) - 1)])
    else:
        test = members(spread(groups, config.holdout))
    train = _without(pairs, test)
    text = f"{len(train)} for training, {len(test)} held out ({unit})."
    return Split(train, test, text, final=pairs if config.learn_holdout else ()) if test else None


def without_copies(split: Split, same: Identities) -> Split:
    """Leaves out of the score each image that the model which is scored has seen."""
    if not same or split.test == split.train or any(pair.strokes != "all" for pair in split.test):
        return split

    def unseen(part: tuple[Pair, ...], train: Sequence[Pair]) -> tuple[Pair, ...]:
        seen = {same[pair.image] for pair in train}
        return tuple(pair for pair in part if same[pair.image] not in seen)

    test = unseen(split.test, split.train)
    folds = tuple(filter(None, (unseen(f, _without(split.train, f)) for f in split.folds)))
    before, after = (sum(parts, ()) for parts in ((split.test, *split.folds), (test, *folds)))
    if not after:
        copy = before[0].image
        original = next(p for p in split.train if same[p.image] == same[copy] and p != before[0])
        raise InputError(
            f"{copy}: the same image as {original.image}, and every other test image is a copy "
            "of a training image too; give test images that are not trained on"
        )
    return replace(split, test=test, folds=folds, copies=len(before) - len(after))


def _by_subfolder(pairs: tuple[Pair, ...], name: str, images: Path) -> Split:
    test = tuple(pair for pair in pairs if pair.name.startswith(f"{name}/"))
    if not (train := _without(pairs, test)) or not test:
        raise InputError(
            f"{images}: needs labelled images both in {name}/ and outside it; "
            "correct data.test_subfolder"
        )
    return Split(train, test, f"{len(train)} for training, and {len(test)} in {name}/ for testing.")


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
    for line in read_lines(path):
        name = composed(line).replace("\\", "/").removeprefix("./")
        matches = exact.get(name) or endings.get(name, set())
        if len(matches) != 1 and (matches or not line.startswith("#")):
            fault = "fits several images" if matches else "is no image with a mask"
            raise InputError(f"{path}: {line!r} {fault}; give one path a line, from images/ down")
        chosen |= matches
    if not chosen:
        raise InputError(f"{path}: names no image; give one a line")
    return tuple(pair for pair in pairs if pair in chosen)
