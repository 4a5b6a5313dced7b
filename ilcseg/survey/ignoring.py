"""Decides which values and colours mean "unlabelled": the user's, and the customary ones."""

import logging
import re
from collections.abc import Collection, Sequence
from itertools import pairwise

from ilcseg.config.data import MaskKind
from ilcseg.errors import InputError
from ilcseg.io.legend import pack, standard_colour
from ilcseg.io.masks import GREY, UNPAINTED
from ilcseg.survey.doubts import called
from ilcseg.survey.tallies import Tally, holder, totals

WHITE = 255 * GREY
VOC_VOID = pack(standard_colour(255))
# Values this far apart are grey levels chosen to be seen, rather than indices.
_SPREAD = 17


def parse_ignore(text: str) -> int | str:
    """A value, UNPAINTED, or a colour as #rrggbb."""
    text = text.strip().lower()
    if text in ("unpainted", "transparent"):
        return UNPAINTED
    if re.fullmatch("#[0-9a-f]{6}", text):
        return text
    if re.fullmatch("[0-9]{1,5}", text) and int(text) < 1 << 16:
        return int(text)
    raise InputError(f"--ignore {text}: give a value such as 0, a quoted '#rrggbb', or unpainted")


def asked_to_ignore(
    ignore: Sequence[str],
    tallies: Sequence[Tally],
    present: set[int],
    palette: dict[int, int],
    kind: MaskKind,
) -> set[int]:
    """The user's values and colours, as the codes of this kind of mask."""
    ignored: set[int] = set()
    is_nodata = any(tally.has_nodata for tally in tallies) and not present & {0, UNPAINTED}
    for item in map(parse_ignore, ignore):
        if item in (0, UNPAINTED) and is_nodata:
            continue
        if item == UNPAINTED:
            matches = {UNPAINTED} if UNPAINTED in present else _canvas(tallies, palette, kind)
        elif isinstance(item, int):
            matches = {item * GREY if kind == "colour" else item}
        elif kind == "colour":
            matches = {int(item[1:], 16)}
        else:
            matches = {c for c in present if f"#{palette.get(c, c * GREY):06x}" == item}
        if 0 in matches:
            matches.add(UNPAINTED)
        if not matches & present:
            logging.getLogger("ilcseg").warning("--ignore %s: no mask has it", item)
        ignored |= matches & present
    return ignored


def _canvas(tallies: Sequence[Tally], palette: dict[int, int], kind: MaskKind) -> set[int]:
    """What was painted on: a palette's transparent entries, or else black or white."""
    if kind == "binary":
        return {0}
    if clear := {code for tally in tallies for code in tally.clear}:
        return clear
    counts = totals(tallies)[0]
    most = max(counts, key=counts.__getitem__)
    is_white = most == WHITE if kind == "colour" else most in (255, 65535)
    is_white |= palette.get(most) == WHITE
    if most == 0 or is_white != (0 in counts):
        return {most if is_white else 0}
    option = f"'#{most:06x}'" if kind == "colour" else most
    raise InputError(
        f"{holder(tallies, most)}: {called(most, kind)} is the commonest, so it is unclear what "
        f"is unpainted; name that, as in --ignore {option}{' or --ignore 0' if is_white else ''}"
    )


def are_spread(values: Collection[int]) -> bool:
    return all(high - low >= _SPREAD for low, high in pairwise(sorted(values)))


def customary_void(codes: set[int], names: dict[int, str], kind: MaskKind) -> int | None:
    """255 beside 0, 1, 2 is unlabelled; beside 0 alone, or 0 and 128, it is a class."""
    void = VOC_VOID if kind == "colour" else 65535 if max(codes, default=0) > 255 else 255
    others = codes - {void}
    if void not in codes or names.get(void, "void").lower() not in ("void", "ignore", "ignored"):
        return None
    if kind != "colour" and min(others, default=0) > void // 2 and void - 1 in others:
        return None  # ImageJ's inverting palette shows 0, 1, 2 as 255, 254, 253.
    return void if len(others) > 1 and (kind == "colour" or not are_spread(others)) else None
