"""Decides whether an image's several masks are its classes, its objects, or rivals."""

import re
from collections.abc import Sequence
from itertools import combinations, islice
from pathlib import Path

import numpy as np

from ilcseg.config.data import DataConfig
from ilcseg.datasets.dataset import Pair, fitting_mask, foreground
from ilcseg.datasets.pairing import Affix, Files
from ilcseg.datasets.several import Claim, claims_in
from ilcseg.errors import InputError
from ilcseg.io.masks import Mask
from ilcseg.io.rasters import open_raster
from ilcseg.survey.naming import MASK_WORD, Naming, affixes
from ilcseg.survey.tallies import count_codes

# Names of another version of the labels, rather than of a class.
_VERSION = re.compile(r"\b(manual|(ground ?)?truth|annotat[a-z]+|observer|target|fov|roi)\b", re.I)
_RANDOM_NAME = re.compile("[0-9a-f-]{16}")
_CHECKED_IMAGES, _CHECKED_MASKS = 5, 8
_DARK, _SOFT = 48, 16


def find_several(files: Files, namings: Sequence[Naming]) -> tuple[Affix, dict[Path, Claim]]:
    """The images' affix and each mask's claim, or no claims if the namings leave none over."""
    if not namings:
        options = []
        for image in affixes(files.images.values()):
            found = claims_in(files, image)
            if image == Affix() or _is_believable(found):
                options.append((image, found))
            if len(found) > len(files.masks) / 2 and options:
                break
        return max(options, key=lambda option: len(option[1]))
    best = namings[0]
    used = {path for naming in namings for both in naming.pairs.items() for path in both}
    if best.mask == Affix() or used >= files.masks.keys():
        return best.image, {}
    found = claims_in(files, best.image)
    rivals = (claim for mask, claim in found.items() if mask not in used)
    has_rival = any(not best.plausibility or MASK_WORD.search(claim.rest) for claim in rivals)
    return best.image, found if has_rival else {}


def _is_believable(found: dict[Path, Claim]) -> bool:
    """With an affix on the images too, any two numbered series would pair."""
    is_worded = any(MASK_WORD.search(claim.rest) for claim in found.values())
    return is_worded or len(found) > len({claim.image for claim in found.values()})


def meaning_of(found: dict[Path, Claim]) -> str:
    """Whether the masks are of "classes" or of "objects"."""
    names = {claim.class_name for claim in found.values()}
    kinds = {re.sub(r"[-_. \d]", "", claim.rest) for claim in found.values()}
    if any(_RANDOM_NAME.search(claim.words) for claim in found.values()):
        return "objects"
    if names == {""} and len(kinds) == 1:
        return "objects"
    if "" not in names and not any(_VERSION.search(re.sub(r"[_\d]", " ", n)) for n in names):
        return "classes"
    unlike = {re.sub(r"\d", "", claim.rest): mask for mask, claim in found.items()}
    first, *_, last = [*unlike.values()] * 2
    raise _choice(f"{first}: this and {last} may be two kinds of mask")


def check_several(pairs: Sequence[Pair], config: DataConfig) -> None:
    """The first few images' masks must be black and white, and mark different things."""
    twins = []
    fullest = sorted((pair for pair in pairs if pair.masks), key=lambda pair: len(pair.masks) < 2)
    for pair in fullest[:_CHECKED_IMAGES]:
        image, marked = open_raster(pair.image, pages=config.pages), {}
        for path in islice(pair.masks, _CHECKED_MASKS):
            mask = fitting_mask(path, pair, image, config.masks_drawn == "stored")
            if not _is_black_and_white(mask):
                raise _choice(f"{path}: is not black and white, as a mask of one class would be")
            marked[path] = foreground(mask)
        if len(marked) > 1:
            alike = (
                (first, second)
                for first, second in combinations(marked, 2)
                if (marked[first] & marked[second]).sum()
                > (marked[first] | marked[second]).sum() / 2
            )
            twins.append(next(alike, None))
    if twins and all(twins) and twins[0]:
        raise _choice(f"{twins[0][0]}: marks much the same pixels as {twins[0][1].name}")


def _is_black_and_white(mask: Mask) -> bool:
    """Soft edges and noise have many values, of which each is rare."""
    brightness = mask.brightness()
    if mask.lossy:
        return bool(np.mean((brightness > _DARK) & (brightness < 255 - _DARK)) < 0.1)
    counts = sorted(count_codes(mask.codes[brightness > 0]).values(), reverse=True)
    return len(counts) < 2 or (len(counts) > _SOFT and counts[1] < counts[0] / 4)


def _choice(doubt: str) -> InputError:
    return InputError(
        f"{doubt}; choose one kind of mask with --mask-suffix or --mask-folder, or pass "
        "--several-masks classes or objects to join them"
    )
