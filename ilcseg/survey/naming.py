"""Finds how the masks' names follow from the images'."""

import re
import shlex
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ilcseg.datasets.pairing import Affix, Files, by_name, list_files
from ilcseg.errors import InputError
from ilcseg.io.listing import find_files, read_start
from ilcseg.survey.notes import Notes, some

_MASK_WORD = re.compile("mask|label|lbl|gt|truth|seg|ann|manual|target|class", re.IGNORECASE)
# An affix is whole words, as in 001_gt, 001gt, aMask or img001. It never cuts a number.
_SUFFIX_STARTS = re.compile(r"(?=[-_. ])|(?:^|(?<=\d))(?=[a-zA-Z])|(?<=[a-z])(?=[A-Z])")
_PREFIX_ENDS = re.compile(r"(?<=[-_. ])|(?<=[a-zA-Z])(?=\d)|(?<=[a-z])(?=[A-Z])")
_CANDIDATES = 10
# Where other tools keep labels: COCO, YOLO, CVAT, QuPath, numpy, MATLAB, ilastik and ImageJ.
_OTHER_LABELS = {".json", ".txt", ".xml", ".geojson", ".npy", ".npz", ".mat", ".h5", ".roi"}


@dataclass(frozen=True)
class _Naming:
    image: Affix
    mask: Affix
    #: The mask of each image.
    pairs: dict[Path, Path]

    @property
    def plausibility(self) -> int:
        if self.image == self.mask == Affix():
            return 2
        return int(bool(_MASK_WORD.search(str(self.mask))))

    @property
    def rank(self) -> tuple[int, int, int]:
        return len(self.pairs), self.plausibility, -len(f"{self.image}{self.mask}")


def decide_naming(
    images: Path, masks: Path, mask_kind: str | None, mask_suffix: str | None, notes: Notes
) -> bool:
    """Returns whether the masks are LabelMe JSON."""
    options = []
    for labelme in (True, False) if mask_kind is None else (mask_kind == "labelme",):
        files = list_files(images, masks, labelme)
        if not files.images:
            raise InputError(
                f"{images}: holds no image; give the folder of JPEG, PNG or TIFF files"
            )
        namings = _namings(files, mask_suffix)
        best = max(namings, key=lambda naming: naming.rank)
        if not labelme or _are_labelme(best.pairs.values()):
            options.append((best, namings, files, labelme))
    if not any(best.pairs for best, *_ in options):
        drawn = list_files(images, masks, labelme=True)
        fix = _why_unpaired(drawn if _are_labelme(drawn.masks) else files, masks, mask_suffix)
        raise InputError(f"{masks}: holds no mask for an image in {images}; {fix}")
    best, namings, files, labelme = max(options, key=lambda option: len(option[0].pairs))
    _refuse_rivals(best, namings)
    keys = {
        f"{side}_{end}": text
        for side, affix in (("image", best.image), ("mask", best.mask))
        for end, text in (("prefix", affix.prefix), ("suffix", affix.suffix))
        if text
    }
    image, mask = next(iter(best.pairs.items()))
    notes.decide(f"Pairs go by subfolder and stem, as {image.name} with {mask.name}.", **keys)
    if files.passed_over:
        notes.tell(f"Other files passed over: {files.passed_over}.")
    return labelme


def _are_labelme(paths: Iterable[Path]) -> bool:
    """Other tools keep JSON beside their images too."""
    return any(b'"shapes"' in read_start(path) for path in paths)


def _why_unpaired(files: Files, masks: Path, mask_suffix: str | None) -> str:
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
            ", so give two folders that mirror each other (merge masks that hold one class each)"
        )
    if not others and (found := find_files(masks, _OTHER_LABELS)[0]):
        return f"{found[0].name} is neither an image nor LabelMe JSON, so export the masks as PNG"
    example = f", unlike {next(iter(others.values()))}" if others else ""
    suffix = f"the suffix {mask_suffix}" if mask_suffix else "or without a suffix such as _mask"
    return (
        f"a mask (an image or LabelMe JSON) needs its image's subfolder and stem, as in {name}, "
        f"with {suffix}{example}"
    )


def _namings(files: Files, mask_suffix: str | None) -> list[_Naming]:
    """Each likely pair of affixes, with the pairs that it makes."""

    def naming(image: Affix, mask: Affix) -> _Naming:
        images, masks = by_name(files, image, mask)
        pairs = {images[name][0]: masks[name][0] for name in images if name in masks}
        return _Naming(image, mask, pairs)

    plain = naming(Affix(), Affix(suffix=mask_suffix or ""))
    if len(plain.pairs) in (len(files.images), len(files.masks)):
        return [plain]
    image_affixes = _affixes(files.images.values())
    if mask_suffix is not None:
        return [naming(image, plain.mask) for image in image_affixes]
    # With an affix on both sides, any two numbered series would pair, so one must say "mask".
    return [
        naming(image, mask)
        for mask in _affixes(files.masks.values())
        for image in image_affixes
        if Affix() in (image, mask)
        or (_MASK_WORD.search(str(mask)) and not _MASK_WORD.search(str(image)))
    ]


def _affixes(names: Iterable[str]) -> list[Affix]:
    """No affix, and the commonest beginnings and endings that hold a letter."""
    counts: Counter[Affix] = Counter()
    for name in names:
        stem = name.rpartition("/")[2]
        counts.update(Affix(suffix=stem[at.start() :]) for at in _SUFFIX_STARTS.finditer(stem))
        counts.update(Affix(prefix=stem[: at.start()]) for at in _PREFIX_ENDS.finditer(stem))
    worded = [affix for affix, _ in counts.most_common() if any(map(str.isalpha, str(affix)))]
    return [Affix(), *worded[:_CANDIDATES]]


def _refuse_rivals(best: _Naming, namings: list[_Naming]) -> None:
    """Several masks for an image, such as one for each class, must not be cut to one unseen."""
    used = set(best.pairs.values())
    for other in namings:
        doubled = [
            path for path, mask in other.pairs.items() if path in best.pairs and mask not in used
        ]
        if doubled and best.mask != Affix() and other.plausibility >= best.plausibility:
            image = doubled[0]
            raise InputError(
                f"{image}: has two masks, {best.pairs[image].name} and {other.pairs[image].name}; "
                "choose one kind with --mask-suffix, or merge them into one mask"
            )
