"""From a folder of images and a folder of masks to a config."""

import shlex
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ilcseg.config.messages import Key
from ilcseg.datasets import folders
from ilcseg.datasets.dataset import Dataset, Pair
from ilcseg.datasets.pairing import SHEET_SUFFIX, Pairing
from ilcseg.errors import InputError
from ilcseg.methods import config_from_dict
from ilcseg.pipeline.fit import job_for
from ilcseg.runtime.executor import Executor
from ilcseg.survey import classes, holdout, sheet, survey, writing
from ilcseg.survey.measure import (
    Measure,
    decide_white,
    measure,
    tell_of_rotation,
)
from ilcseg.survey.names import find_names
from ilcseg.survey.naming import decide_naming
from ilcseg.survey.notes import Notes, Request, some

__all__ = ["Request", "init"]


def init(request: Request, executor: Executor) -> str:
    """Writes the config and its contact sheet, and returns the findings as text."""
    given, output, notes = request.given, request.output, Notes()
    preset = _check_options(request)
    ignore = [classes.parse_ignore(text) for text in request.ignore]
    sheet_path = output.parent / (output.stem + SHEET_SUFFIX)
    writing.check_replaceable(output, sheet_path, request.overwrite)

    images, masks = request.images.resolve(), request.masks.resolve()
    notes.decide("Paths start from this file's folder.", images=images, masks=masks)
    notes.lines.clear()
    labelme = decide_naming(images, masks, given.get("mask_kind"), given.get("mask_suffix"), notes)
    holdout.decide_given_split(images, masks, given, notes)
    pairings = folders.pair_folders(notes.data(mask_kind="labelme" if labelme else "index"), Path())
    pairs = [pair for pairing in pairings for pair in pairing.pairs]
    _tell_of_pairs(pairings, notes)

    listed = None if labelme else find_names(masks)
    inputs = [path for pair in pairs for path in (pair.image, *pair.masks)]
    inputs += [path for pairing in pairings for path in pairing.lone_images + pairing.lone_masks]
    inputs += [path for path in (*given.values(), listed and listed.path) if isinstance(path, Path)]
    writing.check_not_input(output, inputs)

    if labelme:
        shapes = executor.map(lambda _, s: classes.count_shapes(s), pairs, None, "masks")
        classes.decide_labelme_classes(pairs[0], sum(shapes, Counter()), ignore, notes)
    else:
        paths = [pair.masks[0] for pair in pairs]
        tallies = list(executor.map(lambda _, path: survey.tally_of(path), paths, None, "masks"))
        kind = given.get("mask_kind") or survey.find_kind(tallies)
        classes.decide_classes(tallies, kind, listed, ignore, notes)

    config = notes.data(**{key: given[key] for key in ("masks_drawn",) if key in given})
    legend, read = folders.legend(config), folders.reader(config)
    count = len(legend.names)
    measures = list(executor.map(lambda _, s: measure(s, read, count), pairs, None, "images"))
    _tell_of_shares(measures, legend.names, notes)
    tell_of_rotation(measures, config.masks_drawn, notes)
    split = holdout.decide_split(pairings, {m.pair: m.counts[:-1] for m in measures}, given, notes)
    decide_white(measures, notes)
    size = {"working_size": request.working_size} if request.working_size else {}
    draft = config_from_dict(
        {"preset": preset, "data": notes.data().model_dump(), "features": size}
    )
    white = draft.data.white
    dataset = Dataset(legend, split.train, split.test, read, split.description, white=white)
    for advice in draft.advise(job_for(draft, dataset, executor), bool(size)):
        notes.decide(advice.reason, advice.section, **advice.keys)

    shown: Sequence[Pair] = sheet.choose(measures)
    tiles = list(executor.map(sheet.tile, shown, dataset))
    writing.write_sheet(sheet_path, sheet.assemble(dataset, shown, tiles))
    writing.write_config(output, preset, notes)
    notes.tell(f"\nWrote {output} (preset {preset}). Check the masks by eye in {sheet_path}, then:")
    notes.tell(f"  ilcseg run {shlex.quote(str(output))}")
    return "\n".join(notes.lines)


def _check_options(request: Request) -> str:
    """Before any image is read, and in the options' own names. Returns the preset."""
    given, size = request.given, request.working_size
    if not 0 <= given.get("holdout", 0) < 1:
        raise InputError(f"--holdout {given['holdout']:g}: give a share, as in 0.2 for 20%")
    if ("test_images" in given) != ("test_masks" in given):
        raise InputError("--test-images and --test-masks go together; give both")
    if "test_images" in given and {"train_list", "test_list"} & given.keys():
        raise InputError(
            "--test-images: the lists give the split already; leave out one or the other"
        )
    if size not in (None, "native") and not str(size).isdecimal():
        raise InputError(f"--working-size {size}: give a number of pixels, or native")
    chosen = {"preset": request.preset} if request.preset else {}
    features = {"working_size": size} if size else {}
    places: dict[Key, str] = {("preset",): "--preset", ("features",): "--working-size"}
    values = {**chosen, "data": {"layout": "folders"}, "features": features}
    return config_from_dict(values, places).preset


def _tell_of_pairs(pairings: Sequence[Pairing], notes: Notes) -> None:
    notes.lines.insert(0, f"Found {sum(len(p.pairs) for p in pairings)} pairs of image and mask.")
    for what, paths in (
        ("images, without a mask", [path for p in pairings for path in p.lone_images]),
        ("masks, without an image", [path for p in pairings for path in p.lone_masks]),
    ):
        if paths:
            names = [Path(*path.parts[-2:]) for path in paths]
            notes.tell(f"Unpaired {what}, left out ({len(paths)}): {some(names, 20)}.")


def _tell_of_shares(measures: Sequence[Measure], names: Sequence[str], notes: Notes) -> None:
    counts = np.array([m.counts for m in measures])
    rows = zip((*names, "(unlabelled)"), counts.sum(0), np.count_nonzero(counts, 0), strict=True)
    width = max(len("(unlabelled)"), *map(len, names))
    notes.tell(f"\n  {'class':{width}}   pixels  images")
    for name, pixels, images in rows:
        if pixels:
            notes.tell(f"  {name:{width}}  {pixels / counts.sum():7.2%}  {images:6}")
    if tuple(names) == ("background", "object") and counts[:, 1].sum() > counts[:, 0].sum():
        notes.tell("  If it is the black that marks the object, swap the two names in the config.")
    notes.tell("")
