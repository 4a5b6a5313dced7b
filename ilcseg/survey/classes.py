"""Decides, for the data set as a whole, which values are classes and what they are called."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ilcseg.config.data import MAX_CLASSES, MaskKind
from ilcseg.datasets.labels.protocol import OBJECT
from ilcseg.errors import InputError
from ilcseg.io.legend import BACKGROUND, pack, standard_colour
from ilcseg.io.masks import GREY, UNPAINTED
from ilcseg.survey import doubts
from ilcseg.survey.doubts import called
from ilcseg.survey.ignoring import VOC_VOID, WHITE, are_spread, asked_to_ignore, customary_void
from ilcseg.survey.names import NameList
from ilcseg.survey.notes import Notes, Request, some
from ilcseg.survey.tallies import Tally, find_kind, holder, totals

_GREATEST_VALUE = 65535
_KINDS = {
    "index": "Masks hold a value for each class.",
    "grey": "Masks hold a grey level for each class.",
    "colour": "Masks hold a colour for each class.",
    "binary": "Masks are black and white with JPEG noise or soft edges: from 128 up is the object.",
    "objects": "Masks differ in their values for the objects: every value but 0 is the object.",
}


def decide_classes(
    tallies: Sequence[Tally],
    listed: NameList | None,
    request: Request,
    notes: Notes,
    customary: bool = True,
) -> None:
    """Without `customary`, only what the request ignores is unlabelled."""
    asked = request.given.get("mask_kind")
    kind = asked or find_kind(tallies)
    present = {code for tally in tallies for code in tally.counts}
    # Black on a transparent layer, or grey levels that a labelmap names, are best seen as colours.
    black_on_clear = present == {UNPAINTED, 0}
    if black_on_clear or (kind == "index" and listed and _names_greys(tallies, present, listed)):
        kind = "colour"
    tallies = [tally.read_as(kind) for tally in tallies]
    present = {0, 255} if kind == "binary" else set(totals(tallies)[0])
    palette = palette_of(tallies) if kind == "index" else {}
    ignored = asked_to_ignore(request.ignore, tallies, present, palette, kind)
    codes = present - ignored - {UNPAINTED}
    names = given_names(listed, codes, palette, kind)
    if kind == "objects" or (not asked and _hold_one_object(tallies, codes, names, kind)):
        _decide_objects(tallies, listed, ignored, notes)
        return
    notes.decide(_KINDS[kind], mask_kind=kind)
    if customary and (void := customary_void(codes, names, kind)):
        if kind != "colour" and not asked:
            doubts.refuse_doubtful_void(tallies, void, kind)
        ignored.add(void)
        codes.remove(void)
    if UNPAINTED in present - ignored:
        codes.add(WHITE if black_on_clear else 0)
        both = [tally.path for tally in tallies if {0, UNPAINTED} <= tally.solid.keys()]
        if both and not black_on_clear and "unpainted" not in request.given:
            raise InputError(
                f"{both[0]}: has both black paint and transparent pixels; pass --unpainted learned "
                "if both are the background, or --ignore unpainted if only the black is"
            )
    if listed and (unknown := (codes & present) - names.keys()):
        raise InputError(
            f"{holder(tallies, min(unknown))}: unknown {called(min(unknown), kind)} is not in "
            f"{listed.path}; correct the mask, add the class there, or --ignore it"
        )
    if kind != "binary" and not listed:
        doubts.refuse_strays(tallies, codes & present, kind, bool(asked))
        if not asked:
            doubts.refuse_stretched(tallies, codes, kind)
    if len(codes) < 2:
        held = f"the single class {called(min(codes), kind)}" if codes else "no class"
        raise InputError(
            f"{tallies[0].path}: this and all other masks hold {held}, apart from any nodata; "
            "training needs two classes"
        )
    check_count(len(codes), holder(tallies, max(codes)))
    if kind != "colour" and max(codes) > _GREATEST_VALUE:
        raise InputError(
            f"{holder(tallies, max(codes))}: value {max(codes)} is over a class's limit of "
            f"{_GREATEST_VALUE}; renumber the classes, or pass --mask-kind objects"
        )

    first = WHITE if black_on_clear else 0
    places = {code: place for place, code in enumerate(names)}
    order = sorted(codes, key=lambda code: (code != first, places.get(code, 0), code))
    labels = _labels(order, first, names, palette, listed, kind)
    source = f"named as in {listed.path.name}" if listed else "which you can rename"
    notes.decide(f"{len(labels)} classes, {source}.", labels=labels)
    found = {names[code] for code in names.keys() & (present | codes)}
    if listed and (absent := [name for name in listed.names if name not in found]):
        notes.tell(f"Left out, as no mask has them: {some(absent)}.")
    _state_unlabelled(ignored, present, labels[0]["name"] if first in codes else None, kind, notes)


def check_count(classes: int, path: Path) -> None:
    if classes > MAX_CLASSES:
        raise InputError(
            f"{path}: with the other labels this makes {classes} classes, and a model holds "
            f"{MAX_CLASSES} at most; merge some, or --ignore the rarest"
        )


def palette_of(tallies: Sequence[Tally]) -> dict[int, int]:
    """The colour of each index that is used."""
    return {
        index: int(tally.palette[index])
        for tally in tallies
        if tally.palette is not None
        for index in tally.counts
    }


def _hold_one_object(
    tallies: Sequence[Tally], codes: set[int], names: dict[int, str], kind: MaskKind
) -> bool:
    """Whether the values differ from mask to mask or from object to object, and mean the same."""
    if kind == "binary" or 0 not in codes or len(codes) < 3 or codes <= names.keys():
        return False
    if doubts.is_one_object([tally.counts for tally in tallies], codes):
        return True
    return not names and doubts.are_numbered_objects(tallies, codes - {VOC_VOID, 255}, kind)


def _decide_objects(
    tallies: Sequence[Tally], listed: NameList | None, ignored: set[int], notes: Notes
) -> None:
    if not set(totals(tallies)[0]) - ignored - {0, UNPAINTED} or 0 in ignored:
        raise InputError(
            f"{tallies[0].path}: this and all other masks hold a single class, the objects or "
            "their background; training needs both"
        )
    names = listed.names if listed and len(listed.names) == 2 else (BACKGROUND, OBJECT)
    notes.decide(_KINDS["objects"], mask_kind="objects")
    labels = [
        {"name": names[0], "value": 0, "colour": "#000000"},
        {"name": names[1], "value": 1 if 255 in ignored else 255, "colour": "#ffffff"},
    ]
    notes.decide("2 classes, which you can rename.", labels=labels)
    _state_unlabelled(ignored, {0}, None, "objects", notes)


def _names_greys(tallies: Sequence[Tally], present: set[int], listed: NameList) -> bool:
    is_grey = all(tally.palette is None for tally in tallies)
    return is_grey and all(level * GREY in listed.colours for level in present - {UNPAINTED})


def given_names(
    listed: NameList | None, codes: set[int], palette: dict[int, int], kind: MaskKind
) -> dict[int, str]:
    if listed is None:
        return {}
    values = listed.values or range(len(listed.names))
    colours = listed.colours or [pack(standard_colour(value)) for value in values]
    by_colour = dict(zip(colours, listed.names, strict=True))
    if kind == "colour":
        return by_colour
    if any(colour and colour in listed.colours for colour in palette.values()):
        return {index: by_colour[c] for index, c in sorted(palette.items()) if c in by_colour}
    if codes == {0, 255} and len(listed.names) == 2:
        return dict(zip((0, 255), listed.names, strict=True))
    return dict(zip(values, listed.names, strict=True))


def _labels(
    order: list[int],
    unpainted: int,
    names: dict[int, str],
    palette: dict[int, int],
    listed: NameList | None,
    kind: MaskKind,
) -> list[dict[str, Any]]:
    listed_colours = dict(zip(listed.names, listed.colours, strict=False)) if listed else {}
    as_grey = max(order) < 256 and are_spread(order)
    labels = []
    for place, code in enumerate(order):
        if code in names or code == unpainted:
            name = names.get(code, BACKGROUND)
        elif len(order) == 2 and unpainted in order:
            name = OBJECT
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
        what = " and ".join(called(code, kind) for code in codes)
        notes.decide(
            f"{'Unpainted pixels' if 0 in codes else 'Pixels'} of {what} are unlabelled: "
            "ignored in training and in the scores.",
            ignore=[f"#{code:06x}" if kind == "colour" else code for code in codes],
        )
    if UNPAINTED in ignored:
        notes.decide("Unpainted (transparent) pixels are ignored.", unpainted="ignored")
    elif learned_as is not None:
        what = "transparent" if UNPAINTED in present else called(0, kind)
        notes.decide(
            f"Unpainted pixels ({what}) will be learned as {learned_as!r}. "
            "For scribbles, run init with --ignore unpainted."
        )
