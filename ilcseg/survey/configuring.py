"""From images and their labels to a config."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from ilcseg.config.messages import Key
from ilcseg.datasets import folders, profiled, readers
from ilcseg.datasets.copies import identities, pixel_digests
from ilcseg.datasets.dataset import Dataset, Pair
from ilcseg.datasets.pairing import SHEET_SUFFIX, Pairing
from ilcseg.datasets.pieces import learns_unpainted
from ilcseg.errors import InputError
from ilcseg.io.legend import is_background
from ilcseg.methods import config_from_dict, load_config
from ilcseg.model import check_bands
from ilcseg.pipeline.fit import job_for
from ilcseg.runtime.executor import Executor
from ilcseg.survey import holdout, named, rasters, sheet, writing
from ilcseg.survey.classes import decide_classes
from ilcseg.survey.layout import decide_layout
from ilcseg.survey.measure import measure, tell_of_rotation, tell_of_shares
from ilcseg.survey.names import find_names
from ilcseg.survey.notes import Notes, Output, Request
from ilcseg.survey.tallies import tally_pair


def init(request: Request, output: Output, executor: Executor) -> str:
    """Writes the config and its contact sheet, and returns the findings as text."""
    notes, preset = Notes(), _check_options(request, output)
    sheet_path = output.path.parent / (output.path.stem + SHEET_SUFFIX)
    writing.check_replaceable(output.path, sheet_path, output.overwrite)

    pairings = decide_layout(request, notes)
    pairs = [pair for pairing in pairings for pair in pairing.pairs]
    writing.check_not_input(output.path, _inputs(request, pairings))
    holdout.decide_test_subfolder(pairs, request, notes)
    rasters.decide_pages(pairs, notes.data().has_shapes, notes)
    if bands := request.keys("bands"):
        notes.decide("The model learns from the bands that were asked for.", **bands)
    if output.working_size in (None, "native"):
        rasters.decide_window(pairs, notes.data(), notes)
    memory = rasters.memory_for(pairs, notes.data())
    parallel = partial(executor.threads, memory=memory)
    _decide_classes(pairs, request, notes, executor, memory)

    config = notes.data()
    read = readers.reader(config)
    parts = list(executor.map(measure, pairs, (config, read), "images", memory=memory))
    measures = [each for part in parts for each in part]
    tell_of_shares(measures, read.legend.names, notes)
    tell_of_rotation(measures, config.masks_drawn, notes)
    none = np.zeros(len(config.labels) + 1, np.int64)
    counts = {p: sum((m.counts for m in part), none) for p, part in zip(pairs, parts, strict=True)}
    images = [pair.image for pair in pairs]
    if config.window:
        same = identities(images, parallel)
    else:  # Decoding them all finds the damaged ones too.
        same = dict(zip(images, pixel_digests(images, parallel), strict=True))
    earlier = holdout.earlier_share(output.path, config.images)
    split = holdout.decide_split(pairings, counts, same, request, earlier, notes)
    dataset = profiled(folders.assemble(config, split, read, parallel), config, parallel)
    _decide_method(
        dataset, preset, "native" if config.window else output.working_size, notes, executor
    )

    _keep_adopted(output.path, notes)
    shown: Sequence[Pair] = sheet.choose(measures)
    tiles = list(executor.map(sheet.tile, shown, dataset, memory=memory))
    writing.write_sheet(sheet_path, sheet.assemble(dataset, shown, tiles))
    writing.write_config(output.path, preset, notes)
    notes.tell(
        f"\nWrote {output.path} (preset {preset}). Check the masks by eye in {sheet_path}, then:"
    )
    notes.tell(f"  ilcseg run {shlex.quote(str(output.path))}")
    return "\n".join(notes.lines)


def _check_options(request: Request, output: Output) -> str:
    """Before any image is read, and in the options' own names. Returns the preset."""
    given, size = request.given, output.working_size
    if not 0 <= given.get("holdout", 0) < 1:
        raise InputError(f"--holdout {given['holdout']:g}: give a share, as in 0.2 for 20%")
    if ("test_images" in given) != ("test_masks" in given):
        raise InputError("--test-images and --test-masks go together; give both")
    if "test_images" in given and {"train_list", "test_list"} & given.keys():
        raise InputError(
            "--test-images: the lists give the split already; leave out one or the other"
        )
    if request.keys(*holdout.GIVEN_SPLITS) and request.keys("holdout", "holdout_by"):
        raise InputError("--holdout: the test images are given already; leave it out")
    if size not in (None, "native") and not str(size).isdecimal():
        raise InputError(f"--working-size {size}: give a number of pixels, or native")
    if "unlabelled" in given and not given["unlabelled"].is_dir():
        raise InputError(f"--unlabelled {given['unlabelled']}: no such folder; give one of images")
    if "unlabelled" in given and output.preset not in (None, "fast"):
        raise InputError("--unlabelled: only the preset fast is taught; leave out --preset")
    chosen = {"preset": output.preset} if output.preset else {}
    features = {"working_size": size} if size else {}
    places: dict[Key, str] = {("preset",): "--preset", ("features",): "--working-size"}
    values = {**chosen, "data": {"layout": "folders"}, "features": features}
    return config_from_dict(values, places).preset


def _inputs(request: Request, pairings: Sequence[Pairing]) -> set[Path]:
    paths = {request.masks, *(path for path in request.given.values() if isinstance(path, Path))}
    for pairing in pairings:
        paths.update(pairing.lone_images, pairing.lone_masks)
        paths.update(path for pair in pairing.pairs for path in (pair.image, *pair.masks))
    return paths


def _decide_classes(
    pairs: Sequence[Pair], request: Request, notes: Notes, executor: Executor, memory: int
) -> None:
    config = notes.data(**request.keys("mask_kind"))
    masked = [pair for pair in pairs if pair.masks]
    if config.goes_by_name:
        census = named.take_census(pairs, config, request, executor, memory)
        named.decide_named_classes(census, masked[0].masks[0], request, notes)
    else:
        parts = list(executor.map(tally_pair, masked, config, "masks", memory=memory))
        tallies = [tally for part in parts for _, tally in part]
        decide_classes(tallies, find_names(config.masks), request, notes)
        rasters.decide_empty_planes(parts, request, notes)
    config = notes.data()
    has_background = learns_unpainted(config) or any(is_background(c.name) for c in config.labels)
    if len(masked) < len(pairs) and not has_background:
        raise InputError(
            "--no-mask background: the background is ignored; leave out one or the other"
        )


def _keep_adopted(path: Path, notes: Notes) -> None:
    """The config that is replaced may name corrections, which are in its own classes."""
    try:
        earlier, data = load_config(path).data, notes.data()
    except InputError:
        return
    if not (earlier.root and earlier.adopted and (earlier.root / earlier.adopted).is_dir()):
        return
    folder, old, new = earlier.root / earlier.adopted, readers.legend(earlier), readers.legend(data)
    if old == new and (earlier.root / earlier.images).resolve() == data.images:
        notes.decide("The corrections that were adopted are still trained on.", adopted=folder)
    else:
        notes.tell(
            f"The corrections in {folder} are left out, as the images' folder or the classes have "
            "changed. If they still hold, name that folder in data.adopted."
        )


def _decide_method(
    dataset: Dataset, preset: str, working_size: str | None, notes: Notes, executor: Executor
) -> None:
    size = {"working_size": working_size} if working_size else {}
    data = notes.data()
    draft = config_from_dict({"preset": preset, "data": data.model_dump(), "features": size})
    check_bands(draft, dataset.profile)
    if described := dataset.profile.describe():
        notes.tell(described)
    if data.holdout_by == "strokes":
        dataset = replace(dataset, train=dataset.final)
    for advice in draft.advise(job_for(draft, dataset, executor), bool(size)):
        notes.decide(advice.reason, advice.section, **advice.keys)
