"""Decides, for the data set as a whole, which values are classes and what they are called."""

import logging
import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import Any

from ilcseg.config.data import MaskKind
from ilcseg.datasets.dataset import Pair
from ilcseg.errors import InputError
from ilcseg.io.images import read_header
from ilcseg.io.labelme import IGNORE, read_labelme
from ilcseg.io.legend import BACKGROUND, pack, standard_colour
from ilcseg.io.masks import GREY, UNPAINTED
from ilcseg.survey import doubts
from ilcseg.survey.names import NameList
from ilcseg.survey.notes import Notes, some
from ilcseg.survey.survey import Tally, count_codes, holder, refuse_strays, totals

_WHITE = 255 * GREY
_VOC_VOID = pack(standard_colour(255))
# Values this far apart are grey levels chosen to be seen, rather than indices.
_SPREAD = 17
# Less unpainted area than this is only the slivers between shapes.
_SLIVERS = 0.02
_KINDS = {
    "index": "Masks hold a value for each class.",
    "grey": "Masks hold a grey level for each class.",
    "colour": "Masks hold a colour for each class.",
    "binary": "Masks are black and white with JPEG noise or soft edges: from 128 up is the object.",
}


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


def decide_classes(
    tallies: Sequence[Tally],
    kind: MaskKind,
    listed: NameList | None,
    ignore: Sequence[int | str],
    notes: Notes,
) -> None:
    present = {code for tally in tallies for code in tally.counts}
    # Black on a transparent layer, or grey levels that a labelmap names, are best seen as colours.
    black_on_clear = present == {UNPAINTED, 0}
    if black_on_clear or (kind == "index" and listed and _names_greys(tallies, present, listed)):
        kind = "colour"
    notes.decide(_KINDS[kind], mask_kind=kind)
    tallies = [tally.read_as(kind) for tally in tallies]
    present = {0, 255} if kind == "binary" else set(totals(tallies)[0])
    palette = {
        index: int(tally.palette[index])
        for tally in tallies
        if tally.palette is not None and kind == "index"
        for index in tally.counts
    }
    ignored = _asked_to_ignore(ignore, tallies, present, palette, kind)
    codes = present - ignored - {UNPAINTED}
    names = _given_names(listed, codes, palette, kind)
    _warn_of_two_conventions(tallies, codes, names)
    if void := _customary_void(codes, names, kind):
        ignored.add(void)
        codes.remove(void)
    if UNPAINTED in present - ignored:
        codes.add(_WHITE if black_on_clear else 0)
        both = [tally.path for tally in tallies if {0, UNPAINTED} <= tally.solid.keys()]
        if both and not black_on_clear:
            logging.getLogger("ilcseg").warning(
                "%s has black paint and transparent pixels, which are taken as one class. If they "
                "differ, use another colour than black, or --ignore unpainted",
                both[0],
            )
    if listed and (unknown := (codes & present) - names.keys()):
        raise InputError(
            f"{holder(tallies, min(unknown))}: unknown {_called(min(unknown), kind)} is not in "
            f"{listed.path}; correct the mask, add the class there, or --ignore it"
        )
    if kind != "binary" and not listed:
        doubts.warn_of_numbered_objects(tallies, codes, kind)
        doubts.warn_of_stretched_values(tallies, codes, kind)
        refuse_strays(tallies, codes & present, kind)
    if len(codes) < 2:
        held = f"the single class {_called(min(codes), kind)}" if codes else "no class"
        raise InputError(
            f"{tallies[0].path}: this and all other masks hold {held}; training needs two classes"
        )

    first = _WHITE if black_on_clear else 0
    places = {code: place for place, code in enumerate(names)}
    order = sorted(codes, key=lambda code: (code != first, places.get(code, 0), code))
    labels = _labels(order, first, names, palette, listed, kind)
    source = f"named as in {listed.path.name}" if listed else "which you can rename"
    notes.decide(f"{len(labels)} classes, {source}.", labels=labels)
    found = {names[code] for code in names.keys() & (present | codes)}
    if listed and (absent := [name for name in listed.names if name not in found]):
        notes.tell(f"Left out, as no mask has them: {some(absent)}.")
    _state_unlabelled(ignored, present, labels[0]["name"] if first in codes else None, kind, notes)


def _called(code: int, kind: MaskKind) -> str:
    return f"colour #{code:06x}" if kind == "colour" else f"value {code}"


def _names_greys(tallies: Sequence[Tally], present: set[int], listed: NameList) -> bool:
    is_grey = all(tally.palette is None for tally in tallies)
    return is_grey and all(level * GREY in listed.colours for level in present - {UNPAINTED})


def _asked_to_ignore(
    ignore: Sequence[int | str],
    tallies: Sequence[Tally],
    present: set[int],
    palette: dict[int, int],
    kind: MaskKind,
) -> set[int]:
    """The user's values and colours, as the codes of this kind of mask."""
    ignored: set[int] = set()
    for item in ignore:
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
    is_white = most == _WHITE if kind == "colour" else most in (255, 65535)
    is_white |= palette.get(most) == _WHITE
    if most == 0 or is_white != (0 in counts):
        return {most if is_white else 0}
    option = f"'#{most:06x}'" if kind == "colour" else most
    raise InputError(
        f"{holder(tallies, most)}: {_called(most, kind)} is the commonest, so it is unclear what "
        f"is unpainted; name that, as in --ignore {option}{' or --ignore 0' if is_white else ''}"
    )


def _given_names(
    listed: NameList | None, codes: set[int], palette: dict[int, int], kind: MaskKind
) -> dict[int, str]:
    if listed is None:
        return {}
    colours = listed.colours or [pack(standard_colour(k)) for k in range(len(listed.names))]
    by_colour = dict(zip(colours, listed.names, strict=True))
    if kind == "colour":
        return by_colour
    if any(colour and colour in listed.colours for colour in palette.values()):
        return {index: by_colour[c] for index, c in sorted(palette.items()) if c in by_colour}
    if codes == {0, 255} and len(listed.names) == 2:
        return dict(zip((0, 255), listed.names, strict=True))
    return dict(enumerate(listed.names))


def _are_spread(values: Collection[int]) -> bool:
    return all(high - low >= _SPREAD for low, high in pairwise(sorted(values)))


def _customary_void(codes: set[int], names: dict[int, str], kind: MaskKind) -> int | None:
    """255 beside 0, 1, 2 is unlabelled; beside 0 alone, or 0 and 128, it is a class."""
    void = _VOC_VOID if kind == "colour" else 65535 if max(codes, default=0) > 255 else 255
    others = codes - {void}
    if void not in codes or names.get(void, "void").lower() not in ("void", "ignore", "ignored"):
        return None
    if kind != "colour" and min(others, default=0) > void // 2 and void - 1 in others:
        return None  # ImageJ's inverting palette shows 0, 1, 2 as 255, 254, 253.
    return void if len(others) > 1 and (kind == "colour" or not _are_spread(others)) else None


def _warn_of_two_conventions(
    tallies: Sequence[Tally], codes: set[int], names: dict[int, str]
) -> None:
    """Tools differ in what they save as the object of a binary mask."""
    objects = codes - {0}
    if len(objects) != 2 or not objects <= {1, 254, 255, 65535} or objects <= names.keys():
        return
    if not any(objects <= tally.counts.keys() for tally in tallies):
        low, high = sorted(objects)
        logging.getLogger("ilcseg").warning(
            "%s has %d and %s has %d, and no mask has both. They are not taken as one class; "
            "if both are the object, save all masks with the same value",
            *(holder(tallies, high), high, holder(tallies, low), low),
        )


def _labels(
    order: list[int],
    unpainted: int,
    names: dict[int, str],
    palette: dict[int, int],
    listed: NameList | None,
    kind: MaskKind,
) -> list[dict[str, Any]]:
    listed_colours = dict(zip(listed.names, listed.colours, strict=False)) if listed else {}
    as_grey = max(order) < 256 and _are_spread(order)
    labels = []
    for place, code in enumerate(order):
        if code in names or code == unpainted:
            name = names.get(code, BACKGROUND)
        elif len(order) == 2 and unpainted in order:
            name = "object"
        else:
            name = f"colour_{code:06x}" if kind == "colour" else f"class_{code}"
        fallback = code * GREY if as_grey else pack(standard_colour(code))
        colour = code if kind == "colour" else palette.get(code, listed_colours.get(name, fallback))
        value = place if kind == "colour" else code
        labels.append({"name": name, "value": value, "colour": f"#{colour:06x}"})
    return labels


def _state_unlabelled(
    ignored: set[int], present: set[int], learned_as: str | None, kind: MaskKind, notes: Notes
) -> None:
    if codes := sorted(ignored - {UNPAINTED}):
        what = " and ".join(_called(code, kind) for code in codes)
        notes.decide(
            f"{'Unpainted pixels' if 0 in codes else 'Pixels'} of {what} are unlabelled: "
            "ignored in training and in the scores.",
            ignore=[f"#{code:06x}" if kind == "colour" else code for code in codes],
        )
    if UNPAINTED in ignored:
        notes.decide("Unpainted (transparent) pixels are ignored.", unpainted="ignored")
    elif learned_as is not None:
        what = "transparent" if UNPAINTED in present else _called(0, kind)
        notes.decide(
            f"Unpainted pixels ({what}) will be learned as {learned_as!r}. "
            "For scribbles, run init with --ignore unpainted."
        )


def count_shapes(pair: Pair) -> Counter[str | None]:
    """The pixels of each label in a LabelMe file; None has the unpainted ones."""
    drawing = read_labelme(pair.masks[0], read_header(pair.image).shape)
    names = (*drawing.names, None)
    return Counter({names[code]: count for code, count in count_codes(drawing.codes).items()})


def decide_labelme_classes(
    first: Pair, counts: Counter[str | None], ignore: Sequence[int | str], notes: Notes
) -> None:
    if others := set(ignore) - {UNPAINTED, 0, "#000000"}:
        raise InputError(
            f"--ignore {others.pop()}: LabelMe has no such value; use --ignore unpainted, "
            f"or label the shapes {IGNORE}"
        )
    notes.decide("Masks are LabelMe JSON, read by label name.", mask_kind="labelme")
    names = {name for name in counts if name not in (None, IGNORE)}
    share = counts[None] / counts.total()
    learned = not ignore and (share >= _SLIVERS or (share > 0 and len(names) < 2))
    if learned:
        names.add(BACKGROUND)
    if len(names) < 2:
        raise InputError(
            f"{first.masks[0]}: this and all other files hold "
            f"{'a single class' if names else 'no class'}; training needs two classes"
        )
    order = sorted(map(str, names), key=lambda name: (name != BACKGROUND, name))
    # The first standard colour is black, which stays the background's.
    start = 0 if BACKGROUND in names else 1
    labels = [
        {"name": name, "value": value, "colour": f"#{pack(standard_colour(value + start)):06x}"}
        for value, name in enumerate(order)
    ]
    notes.decide(f"{len(labels)} classes, named as the shapes are.", labels=labels)
    if alike := [n for n, count in Counter(map(str.casefold, order)).items() if count > 1]:
        logging.getLogger("ilcseg").warning(
            "Labels that differ only in letter case are separate classes: %s", some(alike)
        )
    fate = f"learned as {BACKGROUND!r}. For scribbles, run init with --ignore unpainted"
    notes.decide(
        f"Unpainted pixels ({share:.1%}) will be {fate if learned else 'ignored'}.",
        unpainted="learned" if learned else "ignored",
    )
