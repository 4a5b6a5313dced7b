"""Decides the classes of labels that go by name: shapes, or a mask for each class or object."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ilcseg.config.data import DataConfig
from ilcseg.datasets.coding import draw, page_of
from ilcseg.datasets.dataset import Pair
from ilcseg.datasets.labels.protocol import IGNORE, NAMELESS, OBJECT, Canvas
from ilcseg.datasets.labels.shapes import Line
from ilcseg.datasets.pieces import strips
from ilcseg.errors import InputError
from ilcseg.io.legend import BACKGROUND, is_background, pack, standard_colour
from ilcseg.io.masks import UNPAINTED
from ilcseg.io.rasters import open_raster
from ilcseg.runtime.executor import Executor
from ilcseg.survey.boxes import check_not_boxes
from ilcseg.survey.classes import check_count
from ilcseg.survey.notes import Notes, Request, some
from ilcseg.survey.tallies import count_codes

# Less unpainted area than this is only the slivers between shapes.
_SLIVERS = 0.02
# Several classes that cover less of a map than this mark sample sites, and not every object.
_SITES = 0.05
_UNPAINTED_WORDS = ("unpainted", "transparent", "0", "#000000")


@dataclass
class Census:
    """What the labels hold."""

    #: The pixels that show each name.
    pixels: Counter[str] = field(default_factory=Counter)
    #: How many shapes of each name there are, and of these kinds.
    outlines: Counter[str] = field(default_factory=Counter)
    boxes: Counter[str] = field(default_factory=Counter)
    #: Of "unpainted" pixels, "lines", shapes "outside" their image, "blank" images without a
    #: shape, and images on "maps".
    others: Counter[str] = field(default_factory=Counter)

    def add(self, other: "Census") -> None:
        for name, counter in vars(other).items():
            vars(self)[name].update(counter)


def take_census(
    pairs: Sequence[Pair], config: DataConfig, request: Request, executor: Executor, memory: int
) -> Census:
    census = Census()
    for each in executor.map(_census_of, pairs, config, "labels", memory=memory):
        census.add(each)
    first = next(pair.masks[0] for pair in pairs if pair.masks)
    if census.boxes and not census.outlines:
        raise InputError(
            f"{first}: holds only boxes, which are not outlines and do not say which pixels are "
            "the object; draw polygons or masks, and export for segmentation"
        )
    if census.outlines and not census.pixels:
        raise InputError(
            f"{first}: none of the shapes covers a pixel of its image; check that they were "
            "drawn on these images, and that those of a GIS are georeferenced"
        )
    if census.others["outside"] > max(census.outlines.total() / 2, 2):
        raise InputError(
            f"{first}: most of the shapes lie outside their image, as if drawn on a larger one; "
            "give the images at the size that they were labelled at"
        )
    if not request.keys("mask_kind"):
        check_not_boxes(pairs, config)
    return census


def _census_of(config: DataConfig, pair: Pair) -> Census:
    census = Census()
    if not pair.masks:
        return Census(others=Counter(blank=1))
    for strip in strips(pair, config):
        codes, names = draw(strip, config)
        for code, count in count_codes(codes).items():
            if code == UNPAINTED:
                census.others["unpainted"] += count
            else:
                census.pixels[names[code]] += count
    if config.has_shapes:
        page = page_of(pair, config)
        for shape in page.shapes:
            (census.outlines if shape.is_outline else census.boxes)[shape.label] += 1
        image = open_raster(pair.image, pages=config.pages)
        is_on_map = page.is_map and image.geo is not None
        if not (page.size or is_on_map):
            # A square, since the shapes may be of the photo before its EXIF turn.
            canvas = Canvas((max(image.shape),) * 2)
            census.others["outside"] = len(page.shapes) - len(page.within(canvas, canvas.whole))
        census.others.update(
            lines=sum(isinstance(shape, Line) for shape in page.shapes),
            blank=not page.shapes,
            maps=is_on_map,
        )
    return census


def asked_to_ignore(census: Census, request: Request) -> tuple[list[str], bool]:
    """The names to leave out, and whether the unpainted pixels are to be left out too."""
    known = {name.casefold() for name in (*census.pixels, *census.outlines, *census.boxes)}
    texts = dict.fromkeys(text.strip() for text in request.ignore)
    names = [text for text in texts if text.casefold() in known]
    if others := [t for t in texts if t not in names and t.lower() not in _UNPAINTED_WORDS]:
        raise InputError(
            f"--ignore {others[0]}: these labels go by name, and have no such class; give one of "
            f"{some(sorted(census.pixels.keys() - {IGNORE, NAMELESS}))}, or unpainted"
        )
    return names, len(names) < len(texts)


def decide_named_classes(census: Census, first: Path, request: Request, notes: Notes) -> None:
    ignored, is_scribbled = asked_to_ignore(census, request)
    spellings: dict[str, str] = {}
    for name, _ in census.pixels.most_common():
        spellings.setdefault(name.casefold(), name)
    unnamed = {IGNORE, NAMELESS, *map(str.casefold, ignored)}
    names = {name for folded, name in spellings.items() if folded not in unnamed}
    if not names and NAMELESS in spellings:
        names = {OBJECT}
    share = census.others["unpainted"] / (census.others["unpainted"] + census.pixels.total())
    are_sites = census.others["maps"] and len(names) > 2 and 1 - share < _SITES
    is_needed = share >= _SLIVERS or census.others["blank"] or (share > 0 and len(names) < 2)
    learned = bool(request.keys("unpainted") or (is_needed and not is_scribbled and not are_sites))
    if learned and not any(map(is_background, names)):
        names.add(BACKGROUND)
    if len(names) < 2:
        raise InputError(
            f"{first}: this and all other files hold {'a single class' if names else 'no class'}; "
            "training needs two classes"
        )
    check_count(len(names), first)

    order = sorted(names, key=lambda name: (not is_background(name), name))
    # The first standard colour is black, which stays the background's.
    start = 0 if is_background(order[0]) else 1
    labels = [
        {"name": name, "value": value, "colour": f"#{pack(standard_colour(value + start)):06x}"}
        for value, name in enumerate(order)
    ]
    notes.decide(f"{len(labels)} classes, which go by their names in the labels.", labels=labels)
    if ignored:
        notes.decide(f"Unlabelled, as asked: {some(ignored)}.", ignore_names=ignored)
    _tell_of_leftovers(census, spellings, names, notes)
    fate = f"learned as {order[0]!r}. For scribbles, run init with --ignore unpainted"
    if not learned:
        fate = "ignored. If they are a class of their own, run init with --unpainted learned"
    notes.decide(
        f"Unpainted pixels ({share:.1%}) will be {fate if not is_scribbled else 'ignored'}.",
        unpainted="learned" if learned else "ignored",
    )


def _tell_of_leftovers(
    census: Census, spellings: dict[str, str], names: set[str], notes: Notes
) -> None:
    if alike := [name for name in census.pixels if spellings[name.casefold()] != name]:
        notes.tell(f"Taken as the class that differs only in letter case: {some(alike)}.")
    if unseen := [n for n in census.outlines if n.casefold() not in {*spellings, IGNORE, NAMELESS}]:
        notes.tell(f"Left out, as they are covered by others or lie outside: {some(unseen)}.")
    if census.boxes:
        notes.tell(
            f"Boxes are not outlines, so the pixels in {census.boxes.total()} boxes are "
            f"unlabelled: {some(list(census.boxes))}."
        )
    if NAMELESS in spellings and OBJECT not in names:
        notes.tell(
            f"The pixels of {census.outlines[NAMELESS]} shapes with no class are unlabelled."
        )
    if lines := census.others["lines"]:
        width = notes.data().line_width
        notes.tell(f"Lines and points ({lines}) are {width} pixels wide; --line-width sets that.")
