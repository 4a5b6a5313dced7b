"""Finds each image's field of view: a black and white mask, outside which nothing counts."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ilcseg.datasets.dataset import Pair
from ilcseg.datasets.pairing import composed
from ilcseg.datasets.several import claims
from ilcseg.errors import InputError
from ilcseg.io.listing import find_files
from ilcseg.io.rasters import IMAGE_SUFFIXES


def with_rois(pairs: Sequence[Pair], place: Path) -> tuple[Pair, ...]:
    """One file serves every image. In a folder, a mask's name holds its image's or its pair's.

    A folder of the same name beside an image's own comes first, as each split may have one.
    """
    if place.is_file():
        return tuple(replace(pair, roi=place) for pair in pairs)
    if not place.is_dir():
        raise InputError(f"{place}: no such folder; give --roi the masks of the field of view")
    by_folder: dict[Path, list[Pair]] = {}
    for pair in pairs:
        beside = pair.image.parent.parent / place.name
        is_split = beside.is_dir() and beside.parent.parent == place.parent.parent
        by_folder.setdefault(beside if is_split else place, []).append(pair)
    rois: dict[Path, Path] = {}
    for folder, own in by_folder.items():
        rois |= _rois_in(folder, own)
    for pair in pairs:
        if pair.image not in rois:
            raise InputError(
                f"{pair.image}: has no mask of its field of view in {place}; add one with its stem"
            )
    return tuple(replace(pair, roi=rois[pair.image]) for pair in pairs)


def _rois_in(folder: Path, pairs: Sequence[Pair]) -> dict[Path, Path]:
    masks = {
        path: composed(path.relative_to(folder).with_suffix("").as_posix())
        for path in find_files(folder, IMAGE_SUFFIXES)[0]
    }
    rois: dict[Path, Path] = {}
    for names in (
        {pair.image: pair.name for pair in pairs},
        {pair.image: pair.name.rpartition("/")[2] for pair in pairs},
    ):
        # A name with less beyond the image's is the better fit: a.png before a_2.png.
        for mask, claim in sorted(claims(names, masks).items(), key=lambda item: len(item[1].rest)):
            rois.setdefault(claim.image, mask)
    return rois
