"""Pairs images with masks by relative path and stem."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from ilcseg.datasets.dataset import Pair
from ilcseg.errors import InputError
from ilcseg.io.listing import find_files
from ilcseg.io.rasters import IMAGE_SUFFIXES

#: LabelMe exports each photo to a folder of img.png, label.png and a list with this name.
LABELME_NAMES = "label_names.txt"
#: The end of the name of the contact sheet, which `init` may have left among the images.
SHEET_SUFFIX = ".sheet.png"
_CELLPOSE_MASK = re.compile("(.+?)(_cp)?_masks")


@dataclass(frozen=True)
class Affix:
    """What the stems on one side have beyond the name of the pair. Letter case is free."""

    prefix: str = ""
    suffix: str = ""

    def strip(self, name: str) -> str | None:
        """The pair's name, or None if this name lacks the affix."""
        folder, slash, stem = name.rpartition("/")
        start, end = len(self.prefix), len(stem) - len(self.suffix)
        if start > end or (stem[:start] + stem[end:]).lower() != str(self).lower():
            return None
        return (folder + slash + stem[start:end]).rstrip("/")

    def __str__(self) -> str:
        return self.prefix + self.suffix


@dataclass(frozen=True)
class Files:
    """The candidates, each with its relative path without the file type."""

    images: dict[Path, str]
    masks: dict[Path, str]
    #: How many other files the folders hold.
    passed_over: int

    def within(self, image_folder: str, mask_folder: str) -> "Files":
        images, masks = _under(self.images, image_folder), _under(self.masks, mask_folder)
        if mask_folder:
            images = {path: name for path, name in images.items() if path not in masks}
        elif image_folder:
            masks = {path: name for path, name in masks.items() if path not in images}
        lost = len({*self.images, *self.masks}) - len({*images, *masks})
        return Files(images, masks, self.passed_over + lost)

    def without(self, paths: Iterable[Path]) -> "Files":
        used = set(paths)
        images, masks = (
            {path: name for path, name in names.items() if path not in used}
            for names in (self.images, self.masks)
        )
        return Files(images, masks, self.passed_over)


@dataclass(frozen=True)
class Pairing:
    pairs: tuple[Pair, ...]
    lone_images: tuple[Path, ...]
    lone_masks: tuple[Path, ...]


def list_files(
    images: Path, masks: Path, suffixes: Collection[str], exclude: Iterable[Path] = ()
) -> Files:
    """Each is a folder or one file. Either may lie within the other, or both may be the same."""
    photos, beside_photos = _find(images, IMAGE_SUFFIXES, [masks, *exclude])
    drawn, beside_drawn = _find(masks, suffixes, [images, *exclude])
    named_images, named_masks = _names(photos, images, "img"), _names(drawn, masks, "label")
    # In one folder, a.npy and a.png alone are an image and its mask.
    least = 2 if images == masks and ".png" in suffixes else 1
    named_images, named_masks = (_without_twins(n, least) for n in (named_images, named_masks))
    if masks.is_file():
        named_images.pop(masks, None)
    if images.is_file():
        named_masks.pop(images, None)
    if len(named_images) == len(named_masks) == 1 and (images.is_file() or masks.is_file()):
        named_masks = dict.fromkeys(named_masks, *named_images.values())
    in_images, in_masks = len(photos) + beside_photos, len(drawn) + beside_drawn
    # An outer folder's count includes the inner one's.
    nested = images.is_relative_to(masks) or masks.is_relative_to(images)
    total = max(in_images, in_masks) if nested else in_images + in_masks
    return Files(named_images, named_masks, total - len({*named_images, *named_masks}))


def _find(place: Path, suffixes: Collection[str], exclude: list[Path]) -> tuple[list[Path], int]:
    if place.is_dir():
        return find_files(place, suffixes, exclude)
    if not place.is_file():
        raise InputError(f"{place}: no such folder or file; give the images, then their labels")
    return ([place], 0) if place.suffix.lower() in suffixes else ([], 1)


def _names(paths: list[Path], place: Path, exported: str) -> dict[Path, str]:
    exports = {
        parent
        for parent in {path.parent for path in paths if path.name == "label.png"}
        if (parent / LABELME_NAMES).is_file() and place.is_dir()
    }
    folder = place if place.is_dir() else place.parent
    names = {}
    for path in paths:
        relative = path.relative_to(folder)
        if path.name.endswith(SHEET_SUFFIX):
            continue
        if path.parent not in exports:
            names[path] = composed(relative.with_suffix("").as_posix())
        elif path.stem == exported:
            names[path] = composed(relative.parent.as_posix().removesuffix("_json"))
    return names


def _without_twins(names: dict[Path, str], least: int) -> dict[Path, str]:
    """Passes over a.npy beside so many pictures named a, and Cellpose's beside its a_masks.png."""
    pictures = Counter(name for path, name in names.items() if path.suffix.lower() != ".npy")
    twins = {name for name, count in pictures.items() if count >= least}
    twins |= {found[1] + "_seg" for name in pictures if (found := _CELLPOSE_MASK.fullmatch(name))}
    return {p: n for p, n in names.items() if p.suffix.lower() != ".npy" or n not in twins}


def _under(names: dict[Path, str], folder: str) -> dict[Path, str]:
    """Those within a subfolder of this name, which their names then lose."""
    if not folder:
        return names
    parts = ((path, f"/{name}".rpartition(f"/{folder}/")) for path, name in names.items())
    return {path: f"{above}/{below}"[1:] for path, (above, found, below) in parts if found}


def composed(name: str) -> str:
    """macOS stores é as two characters, and others as one."""
    return unicodedata.normalize("NFC", name)


def by_name(files: Files, image: Affix, mask: Affix) -> tuple[dict[str, list[Path]], ...]:
    """The images and the masks under their pairs' names."""
    masks = files.masks
    if mask == Affix():
        # In one folder and with the same stems, only the file type can tell them apart.
        masks = {
            path: name
            for path, name in masks.items()
            if path not in files.images or path.suffix.lower() == ".png"
        }
    named_masks = _grouped(masks, mask)
    taken = {path for paths in named_masks.values() for path in paths}
    images = {path: name for path, name in files.images.items() if path not in taken}
    return _grouped(images, image), named_masks


def _grouped(names: dict[Path, str], affix: Affix) -> dict[str, list[Path]]:
    groups: dict[str, list[Path]] = {}
    for path, name in names.items():
        if key := affix.strip(name):
            groups.setdefault(key, []).append(path)
    return groups


def pair_up(files: Files, image: Affix, mask: Affix) -> Pairing:
    images, masks = by_name(files, image, mask)
    pairs = []
    for name in sorted(images.keys() & masks.keys()):
        for first, *others in (images[name], masks[name]):
            if others:
                raise InputError(f"{others[0]}: has the same stem as {first}; keep one of them")
        pairs.append(Pair(name, images[name][0], (masks[name][0],)))
    return pairing_of(pairs, files, {path for paths in masks.values() for path in paths})


def pairing_of(pairs: Collection[Pair], files: Files, as_masks: Collection[Path] = ()) -> Pairing:
    """A file that may be either is a lone image, unless it is among `as_masks`."""
    paired = {path for pair in pairs for path in (pair.image, *pair.masks)}
    lone_images = [path for path in files.images if path not in paired and path not in as_masks]
    placed = paired.union(lone_images)
    lone_masks = [path for path in files.masks if path not in placed]
    ordered = sorted(pairs, key=lambda pair: pair.name)
    return Pairing(tuple(ordered), tuple(lone_images), tuple(lone_masks))
