"""Warns of masks in which a value means something else in each file.

They read without fault and train a useless model. Nothing proves the case, so these are no errors.
"""

import logging
from collections.abc import Sequence

import numpy as np

from ilcseg.config.data import MaskKind
from ilcseg.survey.survey import Tally

log = logging.getLogger("ilcseg")

# The ends of matplotlib's default colour map, as `imsave` writes them.
_VIRIDIS_ENDS = {0x440154, 0xFDE724}
# Files that differ by fewer values than this may well hold nested classes, as organ and tumour.
_LEAST_RANGE = 3


def warn_of_numbered_objects(tallies: Sequence[Tally], codes: set[int], kind: MaskKind) -> None:
    """Instance masks count their objects from 1, so each file stops at another number."""
    if kind != "index":
        return
    held = {tally.path: (tally.counts.keys() & codes) - {0} for tally in tallies}
    held = {path: values for path, values in held.items() if values}
    ends = {path: len(values) for path, values in held.items() if max(values) == len(values)}
    # Objects deleted by hand leave gaps in a few files.
    if len(ends) > 0.8 * len(held) and max(ends.values()) - min(ends.values()) >= _LEAST_RANGE:
        path = max(ends, key=ends.__getitem__)
        log.warning(
            "%s has the values 1 to %d, and other masks count up to other numbers, as instance "
            "masks do. Each value is taken as a class; if they number the objects, save masks "
            "with one value for each class",
            *(path, ends[path]),
        )


def warn_of_stretched_values(tallies: Sequence[Tally], codes: set[int], kind: MaskKind) -> None:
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
        log.warning(
            "%s, like the other masks, spans the whole colour scale, as matplotlib's imsave makes "
            "it do. If so, a class's colour differs from file to file: save the values themselves, "
            "as with PIL.Image.fromarray",
            path,
        )
