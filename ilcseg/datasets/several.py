"""Finds whose a mask is where an image has several: one for each class, or for each object."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from ilcseg.config.data import SeveralMasks
from ilcseg.datasets.dataset import Pair
from ilcseg.datasets.labels.protocol import OBJECT
from ilcseg.datasets.pairing import Affix, Files, Pairing, pairing_of

_PHOTOS = (".jpg", ".jpeg")
_WORD = re.compile(r"[^-_. ]+")
_GENERIC = re.compile(
    r"(masks?|labels?|lbl|gt|seg|segmentations?|obj|objects?|inst|instances?|binary)\d*"
    r"|jpe?g|png|tiff?",
    re.IGNORECASE,
)
_NUMBERED_CLASS = re.compile(r"(?<![a-z])(class|c)[-_ ]?\d+", re.IGNORECASE)


class Claim(NamedTuple):
    """A mask's image, and what the mask's path has beyond that image's."""

    image: Path
    folders: tuple[str, ...]
    words: str

    @property
    def rest(self) -> str:
        return "/".join((*self.folders, self.words)).strip("/")

    @property
    def full_name(self) -> str:
        """With any numbers that it has."""
        return next(filter(None, map(_without_generic, (*self.folders[::-1], self.words))), "")

    @property
    def class_name(self) -> str:
        """Without a number that counts objects. Empty if the rest is only that."""
        if any(map(_without_generic, self.folders)):
            return self.full_name
        if numbered := _NUMBERED_CLASS.search(self.words):
            return numbered[0]
        return re.sub(r"(^|[-_. ])\d+(?=$|[-_. ])|\d+$", "", self.full_name).strip("-_. ")


def _without_generic(text: str) -> str:
    return _WORD.sub(lambda word: "" if _GENERIC.fullmatch(word[0]) else word[0], text).strip(
        "-_. "
    )


def claims(images: Mapping[Path, str], masks: Mapping[Path, str]) -> dict[Path, Claim]:
    """A mask is of the image whose stem is the longest run of words in its name or a folder's name.

    Namesakes are told apart by their subfolders.
    """
    by_stem: dict[tuple[str, str], list[Path]] = {}
    for path, name in images.items():
        folder, _, stem = name.rpartition("/")
        by_stem.setdefault((stem, folder), []).append(path)
    found = {}
    for mask, name in masks.items():
        *folders, stem = name.split("/")
        options = [
            (len(own), len(home), Claim(image, tuple(f for f in others if f != own), words))
            for own, words in _readings(folders, stem)
            for home, others in _homes(folders)
            for image in by_stem.get((own, home), ())
            if image != mask
        ]
        if options and not (mask in images and mask.suffix.lower() in _PHOTOS):
            found[mask] = max(options, key=lambda option: option[:2])[2]
    # In one folder, a_2.png beside a_mask.png is another image.
    worded = {mask for mask, claim in found.items() if any(map(str.isalpha, claim.rest))}
    found = {m: claim for m, claim in found.items() if m in worded or m not in images or not worded}
    # And a_mask.png is no image for a_mask_2.png.
    if found.keys() & images.keys():
        return claims({path: name for path, name in images.items() if path not in found}, masks)
    return found


def _readings(folders: list[str], stem: str) -> Iterator[tuple[str, str]]:
    """What may be the image's stem, each with the rest of the mask's."""
    yield from ((folder, stem) for folder in reversed(folders))
    words = list(_WORD.finditer(stem))
    starts, ends = {0, *(w.start() for w in words)}, {len(stem), *(w.end() for w in words)}
    for start in sorted(starts):
        yield from ((stem[start:end], stem[:start] + stem[end:]) for end in ends if end > start)


def _homes(folders: list[str]) -> Iterator[tuple[str, list[str]]]:
    """What may be the image's subfolder, each with the mask's other folders."""
    for start in range(len(folders) + 1):
        for end in range(start + bool(start), len(folders) + 1):
            yield "/".join(folders[start:end]), folders[:start] + folders[end:]


def claims_in(files: Files, image: Affix) -> dict[Path, Claim]:
    names = {path: own for path, name in files.images.items() if (own := image.strip(name))}
    masks = {
        path: name for path, name in files.masks.items() if not str(image) or path not in names
    }
    return claims(names, masks)


def pair_several(files: Files, image: Affix, meaning: SeveralMasks) -> Pairing:
    found = claims_in(files, image)
    # Asked for classes where the masks are only numbered, each number is a class.
    is_named = any(claim.class_name for claim in found.values())
    owned: dict[Path, dict[Path, str]] = {}
    for mask, claim in found.items():
        name = claim.class_name if is_named else claim.rest.strip("-_. ")
        names = {"classes": name, "numbered": claim.full_name or name, "objects": OBJECT}
        owned.setdefault(claim.image, {})[mask] = names[meaning] or OBJECT
    pairs = [
        Pair(
            image.strip(files.images[path]) or "", path, tuple(masks), classes=tuple(masks.values())
        )
        for path, masks in owned.items()
    ]
    return pairing_of(pairs, files)
