"""Decides whether an image's several masks are its classes, its objects, or rivals."""

import re
from collections.abc import Collection, Sequence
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
# Words whose number is a kind of thing, and hardly ever counts things.
_RANK = re.compile(
    r"(?<![a-z])(grade|stage|type|level|phase|score|category|pattern|zone|layer|gleason)$", re.I
)
_MOST_RANKS = 20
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
    """Whether the masks are of "classes", of "numbered" classes or of "objects"."""
    names = {claim.class_name for claim in found.values()}
    kinds = {re.sub(r"[-_. \d]", "", claim.rest) for claim in found.values()}
    if any(_RANDOM_NAME.search(claim.words) for claim in found.values()):
        return "objects"
    if names == {""} and len(kinds) == 1:
        return "objects"
    if "" not in names and not any(_VERSION.search(re.sub(r"[_\d]", " ", n)) for n in names):
        return _meaning_of_numbers(found)
    unlike = {re.sub(r"\d", "", claim.rest): mask for mask, claim in found.items()}
    first, *_, last = [*unlike.values()] * 2
    raise _choice(f"{first}: this and {last} may be two kinds of mask")


def _meaning_of_numbers(found: dict[Path, Claim]) -> str:
    """a_cat1 and a_cat2 are two objects of a class, and a_grade1 and a_grade2 are two classes."""
    numbers: dict[str, dict[Path, frozenset[int]]] = {}
    for claim in found.values():
        if claim.full_name != claim.class_name:
            own = numbers.setdefault(claim.class_name, {})
            number = int(re.findall(r"\d+", claim.full_name)[-1])
            own[claim.image] = own.get(claim.image, frozenset()) | {number}
    used = {name: frozenset.union(*own.values()) for name, own in numbers.items()}
    several = [name for name in used if len(used[name]) > 1]
    ranked = [name for name in several if _RANK.search(name)]
    if several and ranked == several:
        return "numbered"
    everything: dict[Path, frozenset[int]] = {}
    for own in numbers.values():
        everything |= {image: everything.get(image, each) | each for image, each in own.items()}
    for name in several:
        sets = list(numbers[name].values())
        are_ids = len(used[name]) > _MOST_RANKS or sum(map(len, sets)) == len(used[name]) > 2
        if name in ranked or not (are_ids or _count_up(sets) or _count_up(everything.values())):
            mask = next(mask for mask, claim in found.items() if claim.class_name == name)
            raise InputError(
                f"{mask}: the number after {name!r} may count objects or name a class; pass "
                f"--several-masks classes if all are of the class {name!r}, or --several-masks "
                "numbered if each number is a class"
            )
    return "classes"


def _count_up(sets: Collection[frozenset[int]]) -> bool:
    """Whether each image's numbers start alike and leave no gap, but end where they will."""
    first = min(map(min, sets))
    return len(set(sets)) > 1 and all(max(each) - first + 1 == len(each) for each in sets)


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
