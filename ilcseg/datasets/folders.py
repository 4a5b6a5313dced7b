"""The user's own images and labels. `ilcseg init` works out this layout's keys."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ilcseg.arrays import Parallel
from ilcseg.config.data import DataConfig
from ilcseg.datasets.adopted import adopted_pairs
from ilcseg.datasets.copies import identities
from ilcseg.datasets.dataset import Dataset, Pair
from ilcseg.datasets.finding import pair_folders
from ilcseg.datasets.pairing import Pairing
from ilcseg.datasets.pieces import pieces
from ilcseg.datasets.readers import Reader, reader
from ilcseg.datasets.splits import Identities, Split, needs_identities, split_folder, without_copies
from ilcseg.errors import InputError

log = logging.getLogger("ilcseg")


def load(config: DataConfig, root: Path, parallel: Parallel) -> Dataset:
    if len(config.labels) < 2:
        raise InputError("data.labels: list at least two classes, or let `ilcseg init` find them")
    pairings = pair_folders(config, root)
    if lone := [path for pairing in pairings for path in pairing.lone_images]:
        log.warning("Images without a mask are left out: %d, such as %s", len(lone), lone[0])
    adopted = adopted_pairs(root / config.adopted) if config.adopted else ()
    images = [pair.image for pairs in (*(p.pairs for p in pairings), adopted) for pair in pairs]
    same = identities(images, parallel) if needs_identities(config) else {}
    split = split_pairs(config, root, pairings, same, adopted)
    place = (root / config.images).resolve()
    source = f"Images from {place.name}{'/' * place.is_dir()}: {split.description}"
    dataset = assemble(config, replace(split, description=source), reader(config), parallel)
    if absent := ", ".join(map(repr, _untrained(dataset))):
        note = f"No training mask has the class {absent}, so the model cannot learn it"
        log.warning("%s; label some, or remove it from data.labels", note)
        return replace(dataset, description=f"{dataset.description} {note}.")
    return dataset


def assemble(config: DataConfig, split: Split, read: Reader, parallel: Parallel) -> Dataset:
    """With the planes and windows of its files as the samples."""
    whole = list(dict.fromkeys(replace(p, strokes="all") for p in split.train + split.test))
    found = dict(zip(whole, parallel(lambda pair: pieces(pair, config, read), whole), strict=True))

    def cut(pairs: Sequence[Pair]) -> tuple[Pair, ...]:
        return tuple(
            replace(piece, strokes=pair.strokes)
            for pair in pairs
            for piece in found[replace(pair, strokes="all")]
        )

    train, test, folds = (
        cut(split.train),
        cut(split.test),
        tuple(filter(None, map(cut, split.folds))),
    )
    for pairs, left in ((split.train, train), (split.test, test)):
        if pairs and not left:
            raise InputError(f"{pairs[0].image}: no part of it is labelled; check its labels")
    dataset = Dataset(read.legend, train, test, read, split.description, folds)
    return replace(dataset, copies=split.copies, final=cut(split.final))


def _untrained(dataset: Dataset) -> list[str]:
    """The classes that no training mask has. Mostly, a few masks are enough to show them all."""
    absent = dict(enumerate(dataset.legend.names))
    # In strides, since neighbours by name tend to hold the same classes.
    for pair in (pair for start in range(16) for pair in dataset.train[start::16]):
        counts = np.bincount(dataset.read_labels(pair).ravel() + 1)
        absent = {
            label: name for label, name in absent.items() if not counts[label + 1 :][:1].any()
        }
        if not absent:
            break
    return list(absent.values())


def split_pairs(
    config: DataConfig,
    root: Path,
    pairings: Sequence[Pairing],
    same: Identities,
    adopted: tuple[Pair, ...] = (),
) -> Split:
    if len(pairings) == 1:
        split = split_folder(pairings[0].pairs, config, root, same)
    else:
        train, test = (pairing.pairs for pairing in pairings)
        text = f"{len(train)} for training, and {len(test)} in the test folder."
        split = Split(train, test, text)
    return without_copies(_with_adopted(split, adopted, same) if adopted else split, same)


def _with_adopted(split: Split, adopted: tuple[Pair, ...], same: Identities) -> Split:
    """Each takes the place of a training image with the same pixels."""
    corrected = {same[pair.image] for pair in adopted}

    def others(pairs: tuple[Pair, ...]) -> tuple[Pair, ...]:
        return tuple(pair for pair in pairs if same[pair.image] not in corrected)

    train = others(split.train) + adopted
    text = f"{split.description} Corrected images that train as well: {len(adopted)}."
    final = split.final and others(split.final) + adopted
    if not (others(split.test) or any(map(others, split.folds))) or split.test == split.train:
        text = (
            f"{len(train)} for training, {len(adopted)} of them corrected, and none held out, so "
            "the scores are from the training images and overstate the accuracy on new ones."
        )
        return Split(train, train, text)
    test = others(split.test) if split.test and split.test[0].strokes != "all" else split.test
    return replace(split, train=train, test=test, final=final, description=text)
