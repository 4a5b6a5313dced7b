"""Counts what the mask files hold, and decides from all of them what kind they are."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from ilcseg.arrays import Array
from ilcseg.config.data import DataConfig, MaskKind
from ilcseg.datasets.dataset import Pair, fitting_mask
from ilcseg.datasets.pieces import strips
from ilcseg.errors import InputError
from ilcseg.io.legend import unpack
from ilcseg.io.masks import GREY, UNLABELLED, UNPAINTED, Mask
from ilcseg.io.rasters import open_raster

_MOST_CODES = 4096
# Levels between these are neither black nor full, even after JPEG compression.
_DARK, _BRIGHT = 48, 207
# Fewer pixels than this are an accident.
FEW = 10
_FEW_VALUES = 4


@dataclass(frozen=True)
class Tally:
    path: Path
    #: How many pixels have each value or colour.
    counts: Counter[int]
    #: The same for pixels whose neighbours all equal them. Smoothed edges have none.
    solid: Counter[int]
    #: The same for pixels with both a lower and a higher neighbour, as on smoothed edges.
    sloped: Counter[int]
    is_colour: bool
    palette: Array | None
    lossy: bool
    #: The codes that a palette makes transparent.
    clear: Counter[int]
    #: How many connected pieces the values above 0 make, where there are more than a few values.
    blobs: int | None
    #: Whether it has nodata or negative values, which no count includes.
    has_nodata: bool

    def read_as(self, kind: MaskKind) -> "Tally":
        """With the codes that this kind of reading gives; "binary" gives colours."""
        if (
            kind in ("index", "objects")
            or self.is_colour
            or (kind == "grey" and self.palette is None)
        ):
            return self

        def recoded(counts: Counter[int]) -> Counter[int]:
            result: Counter[int] = Counter()
            for code, count in counts.items():
                colour = min(code, 255) * GREY if self.palette is None else int(self.palette[code])
                shown = _level(colour) if kind == "grey" else colour
                result[UNPAINTED if code == UNPAINTED else shown] += count
            return result

        counters = (self.counts, self.solid, self.sloped, self.clear)
        counts, solid, sloped, clear = map(recoded, counters)
        return replace(self, counts=counts, solid=solid, sloped=sloped, clear=clear)


def tally_pair(config: DataConfig, pair: Pair) -> list[tuple[int, Tally]]:
    """A tally for each part of the pair's mask, with that part's plane."""
    (path,), image = pair.masks, open_raster(pair.image, pages=config.pages)
    stored, any_count = config.masks_drawn == "stored", config.mask_kind == "objects"
    return [
        (strip.plane, tally_of(fitting_mask(path, strip, image, stored), path, any_count))
        for strip in strips(pair, config)
    ]


def tally_of(mask: Mask, path: Path, any_count: bool = False) -> Tally:
    codes = mask.codes
    if mask.lossy:
        codes = np.maximum(codes, UNPAINTED)
        # Compression noise goes: each channel becomes dark, middling or full.
        tones = np.repeat(
            np.array([0, 128, 255], np.uint8), [_DARK, _BRIGHT - _DARK, 256 - _BRIGHT]
        )
        codes = cv2.LUT(codes.view(np.uint8), tones).view(np.int32)
    window = np.ones((5, 5) if mask.lossy else (3, 3), np.uint8)
    levels = codes.astype(np.float32)
    low, high = cv2.erode(levels, window), cv2.dilate(levels, window)
    is_solid = low == high
    counts = count_codes(codes)
    if len(counts) > _MOST_CODES and not any_count:
        raise InputError(
            f"{path}: {len(counts)} different values, so a photo rather than a mask; "
            "give the images' folder first, then the masks', or --mask-kind objects if they "
            "number the objects"
        )
    solid = count_codes(codes[is_solid])
    sloped = count_codes(codes[(low < levels) & (levels < high)])
    has_nodata = UNLABELLED in counts
    del counts[UNLABELLED], solid[UNLABELLED]
    blobs = _count_blobs(codes) if len(counts) > _FEW_VALUES else None
    clear = Counter({code: counts[code] for code in mask.clear if code in counts})
    return Tally(
        path,
        counts,
        solid,
        sloped,
        mask.is_colour,
        mask.palette,
        mask.lossy,
        clear,
        blobs,
        has_nodata,
    )


def _count_blobs(codes: Array) -> int:
    from skimage.measure import label

    return int(label(np.maximum(codes, 0), return_num=True)[1])


def count_codes(codes: Array) -> Counter[int]:
    """By runs, of which a mask has far fewer than pixels."""
    flat = codes.ravel()
    if not flat.size:
        return Counter()
    starts = np.flatnonzero(np.append(True, flat[1:] != flat[:-1]))
    values, which = np.unique(flat[starts], return_inverse=True)
    totals = np.bincount(which, np.diff(starts, append=flat.size)).astype(int)
    return Counter(dict(zip(values.tolist(), totals.tolist(), strict=True)))


def totals(tallies: Sequence[Tally]) -> tuple[Counter[int], Counter[int]]:
    """All the counts, and all the solid counts."""
    counts: Counter[int] = Counter()
    solid: Counter[int] = Counter()
    for tally in tallies:
        counts.update(tally.counts)
        solid.update(tally.solid)
    return counts, solid


def holder(tallies: Sequence[Tally], code: int) -> Path:
    """The file that has the most of a value or colour."""
    return max(tallies, key=lambda tally: tally.counts[code]).path


def _level(colour: int) -> int:
    return max(unpack(max(colour, 0)))


def _is_grey(colour: int) -> bool:
    return colour == _level(colour) * GREY


def find_kind(tallies: Sequence[Tally]) -> MaskKind:
    if _is_binary([tally.read_as("binary") for tally in tallies]):
        return "binary"
    if coloured := [tally.path for tally in tallies if tally.is_colour]:
        for tally in tallies:
            shown = tally.read_as("colour").counts
            if not tally.is_colour and any(_is_grey(c) and 0 < _level(c) < 16 for c in shown):
                raise InputError(
                    f"{tally.path}: an index mask, but {coloured[0]} is in colour; "
                    "save all masks in the same way"
                )
        return "colour"
    paletted = [tally for tally in tallies if tally.palette is not None]
    clash = _palette_clash(paletted)
    if paletted and (clash or len(paletted) < len(tallies)):
        # PNG optimisers turn grey files into palettes, in an order of their own.
        if all(_is_grey(c) for tally in paletted for c in tally.read_as("colour").counts):
            return "grey"
        if clash:
            raise InputError(
                f"{clash}, so the palettes disagree, as in LabelMe's exported PNGs; use its JSON "
                "files, or say which holds across files with --mask-kind colour or index"
            )
    return "index"


def _is_binary(shown: Sequence[Tally]) -> bool:
    """Whether these are black and one bright colour, with JPEG noise or smoothed edges."""
    counts, solid = totals(shown)
    if not counts:
        return False
    top = max(counts, key=lambda colour: (_level(colour), solid[colour], counts[colour]))
    ends = (0, UNPAINTED, top)
    # Another tool may have saved the object as 1.
    others = [tally for tally in shown if not tally.counts.keys() <= {0, GREY}]
    third = next((tally for tally in others if _has_third_level(tally, ends)), None)
    if lossy := [tally for tally in shown if tally.lossy]:
        if third or _level(top) < _BRIGHT:
            raise InputError(
                f"{(third or lossy[0]).path}: not black and white, as JPEG and other lossy masks "
                "must be; save all masks as PNG, or give the images' folder first, then the masks'"
            )
        return True
    between = [colour for colour in counts if colour not in ends]
    return (
        third is None
        and _level(top) >= _BRIGHT
        and len(between) >= 3
        and min(map(_level, between)) < 128 <= max(map(_level, between))
        and (top in solid or len(between) > 16)
        and all(is_blend(colour, 0, top) for colour in between)
    )


def _has_third_level(tally: Tally, ends: tuple[int, ...]) -> bool:
    solid = {colour: count for colour, count in tally.solid.items() if colour not in ends}
    middling = {c for c in tally.counts if _DARK <= _level(c) < _BRIGHT and c not in ends}
    if sum(count for colour, count in solid.items() if tally.lossy or colour in middling) >= FEW:
        return True
    if sum(tally.counts[colour] for colour in middling) > tally.counts.total() / 2:
        return True
    # Near black or white, chance makes some noise solid; a class is mostly so.
    others = sum(count for colour, count in tally.counts.items() if colour not in ends)
    return sum(solid.values()) > max(others / 2, FEW)


def is_blend(colour: int, first: int, second: int) -> bool:
    start = np.array(unpack(first), float)
    step, offset = unpack(second) - start, unpack(colour) - start
    share = np.clip(offset @ step / (step @ step), 0, 1)
    return bool(np.abs(offset - share * step).max() <= 3)


def _palette_clash(paletted: Sequence[Tally]) -> str | None:
    """Two files that give an index two colours, or a colour two indices."""
    uses = [
        (index, tally.palette, tally.path)
        for tally in paletted
        if tally.palette is not None
        for index in tally.counts
    ]
    first_with: dict[tuple[str, int], tuple[int, Array, Path]] = {}
    for use in uses:
        index, palette, path = use
        colour = int(palette[index])
        for key in (("index", index), ("colour", colour)):
            other_index, other_palette, other_path = first_with.setdefault(key, use)
            if other_palette[index] != colour:
                return (
                    f"{path}: index {index} is #{colour:06x}, but in {other_path} "
                    f"index {other_index} is #{other_palette[other_index]:06x}"
                )
    return None
