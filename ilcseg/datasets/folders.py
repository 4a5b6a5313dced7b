"""The user's own images and labels. `ilcseg init` works out this layout's keys."""

import logging
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ilcseg.arrays import VOID, Array, Parallel
from ilcseg.config.data import DataConfig, Pages
from ilcseg.datasets import exports, several
from ilcseg.datasets.adopted import adopted_pairs, background_of, read_corrected
from ilcseg.datasets.coding import MaskReader, NameReader
from ilcseg.datasets.copies import identities
from ilcseg.datasets.dataset import Dataset, Pair
from ilcseg.datasets.labels import FORMATS, kind_of
from ilcseg.datasets.pairing import Affix, Files, Pairing, list_files, pair_up, pairing_of
from ilcseg.datasets.pieces import learns_unpainted, pieces
from ilcseg.datasets.roi import with_rois
from ilcseg.datasets.splits import Identities, Split, needs_identities, split_folder, without_copies
from ilcseg.errors import InputError
from ilcseg.io.images import IMAGE_SUFFIXES
from ilcseg.io.legend import Legend, pack, standard_colour, unpack
from ilcseg.io.rasters import open_raster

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
    source = f"Images from {(root / config.images).resolve().name}/: {split.description}"
    dataset = assemble(config, replace(split, description=source), reader(config), parallel)
    if absent := ", ".join(map(repr, _untrained(dataset))):
        note = f"No training mask has the class {absent}, so the model cannot learn it"
        log.warning("%s; label some, or remove it from data.labels", note)
        return replace(dataset, description=f"{dataset.description} {note}.")
    return dataset


def assemble(config: DataConfig, split: Split, read: "Reader", parallel: Parallel) -> Dataset:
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


def pair_folders(config: DataConfig, root: Path) -> list[Pairing]:
    """The pairs in `images` and `masks`, then those in the test folders, if there are any."""
    folders = [((root / config.images).resolve(), (root / config.masks).resolve())]
    if config.test_images and config.test_masks:
        folders += [((root / config.test_images).resolve(), (root / config.test_masks).resolve())]
        if folders[0][0] == folders[1][0]:
            raise InputError(f"{folders[0][0]}: given for training and testing; give two folders")
    others = [root / path for path in (config.roi, config.adopted, config.unlabelled) if path]
    exclude = [*(folder for both in folders for folder in both), *others]
    pairings = []
    for images, masks in folders:
        files = list_files(images, masks, suffixes_of(config.mask_kind), exclude)
        files = files.within(config.image_folder, config.mask_folder)
        pairing = pair_files(files, config, images, masks)
        if not pairing.pairs:
            raise InputError(
                f"{images}: no image here has labels in {masks}; a pair needs the same relative "
                "path and stem, apart from a suffix such as _mask, or a file that lists the image"
            )
        if config.no_mask == "background":
            blank = [Pair(files.images[path], path, ()) for path in pairing.lone_images]
            pairs = pairing_of([*pairing.pairs, *blank], files).pairs
            pairing = Pairing(pairs, (), pairing.lone_masks)
        if config.roi:
            pairing = replace(
                pairing, pairs=with_rois(pairing.pairs, (root / config.roi).resolve())
            )
        pairings.append(pairing)
    return pairings


def suffixes_of(kind: str) -> Collection[str]:
    return FORMATS[kind].SUFFIXES if kind in FORMATS else IMAGE_SUFFIXES


def pair_files(files: Files, config: DataConfig, images: Path, masks: Path) -> Pairing:
    kind = config.mask_kind
    if config.has_shapes and FORMATS[kind].LISTS_IMAGES:
        return exports.pair_listed(files, config)
    pairs: list[Pair] = []
    left = files
    for naming in (config, *config.more_namings):
        image = Affix(naming.image_prefix, naming.image_suffix)
        if config.several_masks:
            pairing = several.pair_several(left, image, config.several_masks == "classes")
        else:
            pairing = pair_up(left, image, Affix(naming.mask_prefix, naming.mask_suffix))
        pairs += pairing.pairs
        left = left.without(path for pair in pairing.pairs for path in (pair.image, *pair.masks))
    if kind == "geojson" and not pairs and len(files.masks) == 1:
        return exports.pair_map(files, config)
    if kind == "labelme" and (images == masks or not files.images):
        pairs += exports.pair_embedded(left)
    if config.has_shapes:
        files = replace(files, masks={p: n for p, n in left.masks.items() if kind_of(p) == kind})
    return pairing_of(pairs, files, set(pairing.lone_masks))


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


def legend(config: DataConfig) -> Legend:
    colours = tuple(
        unpack(code_of(label.colour)) if label.colour else standard_colour(value)
        for label, value in zip(config.labels, config.values, strict=True)
    )
    return Legend(tuple(label.name for label in config.labels), config.values, colours)


def code_of(value: int | str) -> int:
    """A value as it is, and #rrggbb as its packed colour."""
    return value if isinstance(value, int) else int(value[1:], 16)


@dataclass(frozen=True)
class Reader:
    """Reads any pair of this layout."""

    legend: Legend
    read_own: Callable[[Pair], Array]
    pages: Pages

    def __call__(self, pair: Pair) -> Array:
        if pair.adopted:
            return read_corrected(pair, self.legend, self.pages)
        if pair.masks:
            return self.read_own(pair)
        shape = pair.shape_in(open_raster(pair.image, pages=self.pages))
        return np.full(shape, max(background_of(self.legend), 0), np.int16)


def reader(config: DataConfig) -> Reader:
    classes = legend(config)
    unpainted = 0 if learns_unpainted(config) else VOID
    if config.goes_by_name:
        names = {name: label for label, name in enumerate(classes.names)}
        names |= dict.fromkeys(config.ignore_names, VOID)
        return Reader(classes, NameReader(config, names, unpainted), config.pages)
    codes = {"colour": tuple(map(pack, classes.colours)), "binary": (0, 255)}.get(
        config.mask_kind, classes.values
    )
    masks = MaskReader(
        config.mask_kind,
        {code: label for label, code in enumerate(codes)},
        tuple(map(code_of, config.ignore)),
        unpainted,
        config.masks_drawn == "stored",
        config.pages,
    )
    return Reader(classes, masks, config.pages)
