"""Opens any labelled images in a model's own classes, so that the model can be scored on them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ilcseg.arrays import VOID, Array
from ilcseg.config.data import DataConfig
from ilcseg.datasets import folders, readers
from ilcseg.datasets.adopted import background_of
from ilcseg.datasets.coding import MaskReader, NameReader
from ilcseg.datasets.dataset import Dataset, Pair
from ilcseg.datasets.labels.protocol import IGNORE, NAMELESS, OBJECT
from ilcseg.datasets.pieces import learns_unpainted
from ilcseg.datasets.splits import Split
from ilcseg.errors import InputError
from ilcseg.io.legend import is_background, pack
from ilcseg.io.masks import GREY, UNPAINTED
from ilcseg.model import Model
from ilcseg.runtime.executor import Executor
from ilcseg.survey import doubts, ignoring, named, rasters
from ilcseg.survey.classes import given_names, palette_of
from ilcseg.survey.layout import decide_layout
from ilcseg.survey.names import find_names
from ilcseg.survey.notes import Notes, Request, some
from ilcseg.survey.tallies import Tally, find_kind, holder, tally_pair, totals


def open_labelled(
    images: Path,
    labels: Path,
    model: Model,
    executor: Executor,
    given: Mapping[str, Any] | None = None,
    ignore: Sequence[str] = (),
) -> Dataset:
    """All the pairs are in `test`. `given` and `ignore` are as `init` takes them."""
    request, notes = Request(images, labels, dict(given or {}), ignore), Notes()
    (pairing,) = decide_layout(request, notes)
    pairs = pairing.pairs
    notes.decide("", pages=model.profile.pages)
    if model.config.working_size is None:
        rasters.decide_window(pairs, notes.data(), notes)
    config = notes.data(**request.keys("mask_kind"))
    memory = rasters.memory_for(pairs, config)
    read: Callable[[Pair], Array]
    if config.goes_by_name:
        census = named.take_census(pairs, config, request, executor, memory)
        read = _by_name(census, config, model, request)
    else:
        masked = [pair for pair in pairs if pair.masks]
        parts = list(executor.map(tally_pair, masked, config, "masks", memory=memory))
        read = _by_value([tally for each in parts for _, tally in each], config, model, request)
        if read.unpainted != VOID:
            rasters.decide_empty_planes(parts, request, notes)
    text = f"{len(pairs)} labelled image{'s' * (len(pairs) > 1)} from {images.resolve().name}."
    if pairing.lone_images:
        text += f" Left out, as they have no labels: {len(pairing.lone_images)}."
    reader = readers.Reader(model.legend, read, config.pages)
    dataset = folders.assemble(config, Split((), pairs, text), reader, executor.threads)
    return replace(dataset, profile=model.profile)


def _by_name(
    census: named.Census, config: DataConfig, model: Model, request: Request
) -> NameReader:
    ignored, is_scribbled = named.asked_to_ignore(census, request)
    trained = model.config.data
    classes = {name: label for label, name in enumerate(model.classes)}
    classes |= dict.fromkeys((*trained.ignore_names, *ignored), VOID)
    known = {IGNORE, NAMELESS, *map(str.casefold, classes)}
    drawn = [name for name in census.pixels if name != IGNORE and not is_background(name)]
    # With one kind of object on each side, their names need not agree.
    is_single = len(model.classes) == 2 and len(drawn) == 1
    if is_single and drawn[0] not in classes and {OBJECT, NAMELESS} & {*drawn, model.classes[1]}:
        classes[drawn[0]] = 1
    elif unknown := [name for name in census.pixels if name.casefold() not in known]:
        raise InputError(
            f"{request.masks}: the model has no class {unknown[0]!r}, only {some(model.classes)}; "
            "rename it, or leave it out with --ignore and its name"
        )
    unpainted = background_of(model.legend)
    # Black is the background's colour, whatever it has been renamed to.
    is_renamed = not any(model.legend.colours[0]) and trained.layout == "folders"
    is_drawn = model.classes[0].casefold() in map(str.casefold, census.pixels)
    if request.keys("unpainted"):
        unpainted = max(unpainted, 0)
    elif is_scribbled:
        unpainted = VOID
    elif is_renamed and learns_unpainted(trained) and not is_drawn:
        unpainted = max(unpainted, 0)
    return NameReader(config, classes, unpainted)


def _by_value(
    tallies: list[Tally], config: DataConfig, model: Model, request: Request
) -> MaskReader:
    legend, trained = model.legend, model.config.data
    kind = request.given.get("mask_kind") or find_kind(tallies)
    values = {value: label for label, value in enumerate(legend.values)}
    colours = {pack(colour): label for label, colour in enumerate(legend.colours)}
    if kind == "index" and trained.mask_kind == "colour" and not request.keys("mask_kind"):
        shown = set(totals([tally.read_as("colour") for tally in tallies])[0]) - {UNPAINTED}
        kind = "colour" if len(shown & colours.keys()) > 1 else kind
    tallies = [tally.read_as(kind) for tally in tallies]
    present = {0, 255} if kind == "binary" else set(totals(tallies)[0])
    palette = palette_of(tallies) if kind == "index" else {}
    ignored = ignoring.asked_to_ignore(request.ignore, tallies, present, palette, kind)
    codes = present - ignored - {UNPAINTED}
    classes = colours if kind == "colour" else values
    if kind == "colour" and trained.mask_kind != "colour":
        classes = {value * GREY: label for value, label in values.items()} | colours

    names = given_names(find_names(request.masks.resolve()), codes, palette, kind)
    places = {name.casefold(): label for label, name in enumerate(model.classes)}
    if any(name.casefold() in places and not is_background(name) for name in names.values()):
        classes = {
            code: places[n.casefold()] for code, n in names.items() if n.casefold() in places
        }
    if len(model.classes) == 2 and not codes <= classes.keys():
        void = codes & set(trained.ignore) if 1 in codes else set()
        is_one = not void and doubts.is_one_object([tally.counts for tally in tallies], codes)
        if kind == "binary" or is_one or trained.mask_kind == "objects":
            kind = kind if kind == "binary" else "objects"
            classes = {code: int(code > 0) for code in codes}
    customary = {ignoring.VOC_VOID} if kind == "colour" else {255, 65535}
    if (trained.mask_kind == "colour") == (kind == "colour"):
        customary |= set(map(readers.code_of, trained.ignore))
    if kind == "objects" and len(model.classes) == 2:
        ignored |= codes & set(map(readers.code_of, trained.ignore)) if 1 in codes else set()
    elif kind in ("binary", "objects") and len(model.classes) > 2:
        raise InputError(
            f"{tallies[0].path}: marks one class, but the model has {len(model.classes)}; "
            f"save the masks with its values, {some(legend.values)}"
        )
    else:
        ignored |= codes & customary - classes.keys()
        if unknown := sorted(codes - ignored - classes.keys()):
            raise InputError(
                f"{holder(tallies, unknown[0])}: {doubts.called(unknown[0], kind)} is no class of "
                "the model; save the masks as the model writes them, or --ignore it"
            )
    is_learned = UNPAINTED not in ignored and 0 not in ignored and trained.unpainted == "learned"
    unpainted = classes.get(0, 0) if is_learned else VOID
    stored = config.masks_drawn == "stored"
    return MaskReader(kind, classes, tuple(sorted(ignored)), unpainted, stored, config.pages)
