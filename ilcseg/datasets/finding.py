"""Finds the pairs that a config of the layout `folders` describes."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from ilcseg.config.data import DataConfig
from ilcseg.datasets import exports, several
from ilcseg.datasets.dataset import Pair
from ilcseg.datasets.labels import FORMATS, kind_of
from ilcseg.datasets.pairing import Affix, Files, Pairing, list_files, pair_up, pairing_of
from ilcseg.datasets.roi import with_rois
from ilcseg.errors import InputError
from ilcseg.io.rasters import IMAGE_SUFFIXES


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
            pairing = several.pair_several(left, image, config.several_masks)
        else:
            pairing = pair_up(left, image, Affix(naming.mask_prefix, naming.mask_suffix))
        pairs += pairing.pairs
        left = left.without(path for pair in pairing.pairs for path in (pair.image, *pair.masks))
    if kind == "geojson" and len(files.masks) == 1 and len(pairs) < len(files.images):
        over = exports.pair_map(files, config)
        if not pairs:
            return over
        exports.refuse_namesake(pairs[0], over.pairs)
    if kind == "labelme" and (images == masks or not files.images):
        pairs += exports.pair_embedded(left)
    if config.has_shapes:
        files = replace(files, masks={p: n for p, n in left.masks.items() if kind_of(p) == kind})
    return pairing_of(pairs, files, set(pairing.lone_masks))
