"""Finds how the masks' names follow from the images'."""

import re
import shlex
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ilcseg.datasets.pairing import Affix, Files, by_name
from ilcseg.io.listing import find_files
from ilcseg.survey.notes import some

MASK_WORD = re.compile("mask|label|lbl|gt|truth|seg|ann|manual|target|class", re.IGNORECASE)
# An affix is whole words, as in 001_gt, 001gt, aMask or img001. It never cuts a number.
_SUFFIX_STARTS = re.compile(r"(?=[-_. ])|(?:^|(?<=\d))(?=[a-zA-Z])|(?<=[a-z])(?=[A-Z])")
_PREFIX_ENDS = re.compile(r"(?<=[-_. ])|(?<=[a-zA-Z])(?=\d)|(?<=[a-z])(?=[A-Z])")
_CANDIDATES = 10
# Where other tools keep labels, such as MATLAB, ilastik, ImageJ and a GIS.
_OTHER_LABELS = {".json", ".txt", ".xml", ".npz", ".mat", ".h5", ".roi", ".zip", ".shp", ".gpkg"}


@dataclass(frozen=True)
class Naming:
    image: Affix
    mask: Affix
    #: The mask of each image.
    pairs: dict[Path, Path]

    @property
    def plausibility(self) -> int:
        if self.image == self.mask == Affix():
            return 2
        return int(bool(MASK_WORD.search(str(self.mask))))

    @property
    def rank(self) -> tuple[int, int, int]:
        return len(self.pairs), self.plausibility, -len(f"{self.image}{self.mask}")

    @property
    def keys(self) -> dict[str, str]:
        return {
            f"{side}_{end}": text
            for side, affix in (("image", self.image), ("mask", self.mask))
            for end, text in (("prefix", affix.prefix), ("suffix", affix.suffix))
            if text
        }


def find_namings(files: Files, mask_suffix: str | None) -> list[Naming]:
    """The best naming, then those for images such as 01_test beside 21_training. Empty if none."""
    found: list[Naming] = []
    while files.images and files.masks:
        best = max(_namings(files, mask_suffix), key=lambda naming: naming.rank)
        if not best.pairs or (found and (best.mask != found[0].mask or len(best.pairs) < 2)):
            break
        found.append(best)
        files = files.without([*best.pairs, *best.pairs.values()])
    return found


def why_unpaired(files: Files, masks: Path, mask_suffix: str | None) -> str:
    image, name = next(iter(files.images.items()))
    others = {path: other for path, other in files.masks.items() if path not in files.images}
    if mask_suffix:
        for naming in sorted(_namings(files, None), key=lambda naming: naming.rank, reverse=True):
            if naming.pairs and mask_suffix.split(".")[0].lower() in naming.mask.suffix.lower():
                return f"did you mean --mask-suffix={shlex.quote(naming.mask.suffix)}?"
    namesakes = (path for path in files.masks if path.stem == image.stem)
    if elsewhere := [path.parent for path in namesakes if files.masks[path] != name]:
        return (
            f"the mask of {name} needs the same subfolder, but its stem is in {some(elsewhere, 3)}"
            ", so give two folders that mirror each other"
        )
    found = find_files(masks, _OTHER_LABELS)[0] if masks.is_dir() else [masks]
    if not others and found:
        return (
            f"{found[0].name} is in no format that is read, so export PNG masks, COCO or LabelMe "
            "JSON, YOLO text, CVAT XML or GeoJSON"
        )
    example = f", unlike {next(iter(others.values()))}" if others else ""
    suffix = f"the suffix {mask_suffix}" if mask_suffix else "or without a suffix such as _mask"
    return (
        f"a file of labels needs its image's subfolder and stem, as in {name}, "
        f"with {suffix}{example}"
    )


def _namings(files: Files, mask_suffix: str | None) -> list[Naming]:
    """Each likely pair of affixes, with the pairs that it makes."""

    def naming(image: Affix, mask: Affix) -> Naming:
        images, masks = by_name(files, image, mask)
        pairs = {images[name][0]: masks[name][0] for name in images if name in masks}
        return Naming(image, mask, pairs)

    plain = naming(Affix(), Affix(suffix=mask_suffix or ""))
    if len(plain.pairs) in (len(files.images), len(files.masks)):
        return [plain]
    image_affixes = affixes(files.images.values())
    if mask_suffix is not None:
        return [naming(image, plain.mask) for image in image_affixes]
    # With an affix on both sides, any two numbered series would pair, so one must say "mask".
    return [
        naming(image, mask)
        for mask in affixes(files.masks.values())
        for image in image_affixes
        if Affix() in (image, mask)
        or (MASK_WORD.search(str(mask)) and not MASK_WORD.search(str(image)))
    ]


def affixes(names: Iterable[str]) -> list[Affix]:
    """No affix, and the commonest beginnings and endings that hold a letter."""
    counts: Counter[Affix] = Counter()
    for name in names:
        stem = name.rpartition("/")[2]
        counts.update(Affix(suffix=stem[at.start() :]) for at in _SUFFIX_STARTS.finditer(stem))
        counts.update(Affix(prefix=stem[: at.start()]) for at in _PREFIX_ENDS.finditer(stem))
    worded = [affix for affix, _ in counts.most_common() if any(map(str.isalpha, str(affix)))]
    return [Affix(), *worded[:_CANDIDATES]]
