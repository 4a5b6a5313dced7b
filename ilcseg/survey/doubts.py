"""Finds masks that would read without fault, and train a useless model."""

from collections.abc import Collection, Sequence
from itertools import combinations
from statistics import median

import numpy as np

from ilcseg.config.data import MaskKind
from ilcseg.errors import InputError
from ilcseg.io.masks import UNPAINTED
from ilcseg.survey.tallies import FEW, Tally, holder, is_blend, totals

# What tools save as the object of a black and white mask.
_OBJECT_VALUES = {1, 254, 255, 65535}
# The ends of matplotlib's default colour map, as `imsave` writes them.
_VIRIDIS_ENDS = {0x440154, 0xFDE724}
# Files that differ by fewer values than this may well hold nested classes, as organ and tumour.
_LEAST_RANGE = 3
# With this many values in a mask, each in one piece, they may be objects; with more, they are.
_SEVERAL, _MANY = 6, 40
# How many connected pieces an object has on average. A class mostly has more.
_WHOLE, _MOSTLY_WHOLE = 1.3, 2


def called(code: int, kind: MaskKind) -> str:
    return f"colour #{code:06x}" if kind == "colour" else f"value {code}"


def is_one_object(held: Sequence[Collection[int]], codes: set[int]) -> bool:
    """Whether the masks, which hold these values, differ only in what they save as the object."""
    objects = codes - {0}
    is_alone = all(len(objects.intersection(values)) < 2 for values in held)
    return objects <= _OBJECT_VALUES and bool(objects) and is_alone


def are_numbered_objects(tallies: Sequence[Tally], codes: set[int], kind: MaskKind) -> bool:
    """Whether these are instance masks. Stops where they may as well hold classes."""
    held = [(tally, values) for tally in tallies if (values := tally.counts.keys() & codes - {0})]
    if not held:
        return False
    fullest, most = max(held, key=lambda item: len(item[1]))
    counted = [(tally.blobs, len(values)) for tally, values in held if tally.blobs]
    pieces = median(blobs / count for blobs, count in counted) if counted else np.inf
    # Smoothing and noise make many values too, but not solid ones.
    is_whole = pieces < _WHOLE and len(most.intersection(fullest.solid)) > len(most) / 2
    if is_whole and len(most) >= _MANY:
        return True
    # Each file counts from 1 to a number of its own. Objects deleted by hand leave a few gaps.
    ends = [len(values) for _, values in held if max(values) == len(values)]
    counts_up = len(ends) > 0.8 * len(held) and np.ptp(ends) >= _LEAST_RANGE - is_whole
    counts_up &= pieces < _MOSTLY_WHOLE
    is_unique = len(held) >= _SEVERAL and sum(len(v) for _, v in held) == len(codes - {0})
    if counts_up or is_unique or (is_whole and median(len(v) for _, v in held) >= _SEVERAL):
        raise InputError(
            f"{fullest.path}: its {len(most)} values may number the objects, as in instance masks; "
            f"pass --mask-kind objects if so, or --mask-kind {kind} if each value is a class"
        )
    return False


def refuse_stretched(tallies: Sequence[Tally], codes: set[int], kind: MaskKind) -> None:
    """`imsave` spreads each file's own least to greatest value over the whole colour map."""
    ends = _VIRIDIS_ENDS if kind == "colour" else {0, 255}
    held = {tally.path: tally.counts.keys() & codes for tally in tallies}
    held = {path: values for path, values in held.items() if len(values) > 1}
    if not held or not all(ends <= values for values in held.values()):
        return
    path = min(held, key=lambda path: len(held[path]))
    if kind == "colour":
        suspect = held[path] != codes
    else:
        # Levels that were chosen by hand are evenly spaced, or else occur together somewhere.
        suspect = codes not in held.values() and np.ptp(np.diff(sorted(codes))) > 1
    if suspect:
        raise InputError(
            f"{path}: like the other masks it spans the whole scale, as with matplotlib's imsave, "
            "so a class may differ from file to file; save the values, as with "
            f"PIL.Image.fromarray, or pass --mask-kind {kind} if they do hold across files"
        )


def refuse_doubtful_void(tallies: Sequence[Tally], void: int, kind: MaskKind) -> None:
    """An unlabelled value lies beside the classes. One that is always alone may be the object."""
    if all(tally.counts.keys() <= {0, void} for tally in tallies if void in tally.counts):
        raise InputError(
            f"{holder(tallies, void)}: {called(void, kind)} is in no mask together with another "
            f"class; pass --ignore {void} if it is unlabelled, or else save all masks with the "
            "same values"
        )


def refuse_strays(tallies: Sequence[Tally], codes: set[int], kind: MaskKind, asked: bool) -> None:
    """Refuses the values and colours that a soft brush or resizing left between the classes."""
    counts, solid = totals(tallies)
    firm = [code for code in solid if code != UNPAINTED]
    loose = sorted(codes.difference(solid), key=counts.__getitem__)
    if len(loose) >= 8 and len(loose) > len(firm) > 1:
        strays = loose
    elif len(codes) > 1000 or (len(loose) > 100 and kind != "colour"):
        strays = loose or sorted(codes)
    elif kind != "colour" and 0 in codes and set(firm) == {0, 255}:
        # One such speck would turn 255 from the object into the unlabelled value.
        strays = [code for code in loose if counts[code] < FEW * len(tallies)]
    elif kind == "colour":
        strays = [
            colour
            for colour in loose
            if counts[colour] < FEW
            or any(is_blend(colour, *ends) for ends in combinations(firm, 2))
        ]
    else:
        strays = []
        between = [c for c in loose if sum(t.sloped[c] for t in tallies) > 0.9 * counts[c]]
        if len(between) > 1 and not asked:
            raise InputError(
                f"{holder(tallies, between[0])}: value {between[0]}, like {len(between) - 1} more, "
                "occurs only along edges between others, as smooth resizing leaves it; resize the "
                f"masks by nearest neighbour, or pass --mask-kind {kind} if each is a class"
            )
    if strays:
        code = strays[0]
        what = called(code, kind)
        more = f", like {len(strays) - 1} more," if len(strays) > 1 else ""
        raise InputError(
            f"{holder(tallies, code)}: unknown {what}{more} only in specks or along edges, as a "
            "soft brush, resizing or a photo gives; save masks without smoothing, or --ignore it"
        )
