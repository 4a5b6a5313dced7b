"""Has a teacher label images. Each image's labels are a file, so the work resumes anywhere."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ilcseg.arrays import VOID, Array
from ilcseg.datasets.copies import pixel_digest, pixel_digests
from ilcseg.datasets.dataset import Dataset, Pair
from ilcseg.errors import InputError
from ilcseg.evaluation.predictions import compress
from ilcseg.io.atomic import atomic, remove_partials
from ilcseg.io.rasters import Raster
from ilcseg.methods.areas import bands
from ilcseg.model import Model
from ilcseg.pipeline.fingerprints import digest
from ilcseg.pipeline.taught import TaughtPair
from ilcseg.runtime.executor import Executor

log = logging.getLogger("ilcseg")

# A pixel stays unlabelled unless the teacher gives its class this probability.
_SURE = 0.7
# The teacher fills in a mask of which less than this is labelled.
_COMPLETE = 0.9
# At native scale, a larger image gives only its middle.
_LARGEST_SIDE = 2048


def label(
    teacher: Model, split: Dataset, files: Mapping[str, Path], folder: Path, executor: Executor
) -> dict[Pair, TaughtPair]:
    """The taught pair for each incomplete training pair, and for each new image among `files`.

    No image that is scored is among them, nor a copy of one.
    """
    images = {pair.image for pair in (*split.train, *split.test)}
    pixels = dict(zip(images, pixel_digests(images, executor.threads), strict=True))
    scored = set() if split.test == split.train else {pixels[pair.image] for pair in split.test}
    shares = executor.map(_labelled_share, split.train, split)
    wanted = {
        pair: pixels[pair.image]
        for pair, share in zip(split.train, shares, strict=True)
        if share < _COMPLETE and pixels[pair.image] not in scored
    }
    wanted |= _new_pairs(teacher, files, {*pixels.values()}, executor)
    if not wanted:
        raise InputError(
            "data.unlabelled: it has no image but the labelled ones, and their masks have no gaps; "
            "give a folder of other images, or remove the key"
        )

    folder /= digest(teacher.fingerprint, _SURE)
    remove_partials(folder)
    taught = {
        pair: TaughtPair(
            pair.name,
            pair.image,
            (folder / f"{digest(content, pair.plane, pair.bounds)}.png",),
            roi=pair.roi,
            plane=pair.plane,
            bounds=pair.bounds,
        )
        for pair, content in wanted.items()
    }
    missing = [pair for pair, made in taught.items() if not made.masks[0].exists()]
    results = executor.map(_label, missing, (teacher, split), "labelling")
    for pair, png in zip(missing, results, strict=True):
        with atomic(taught[pair].masks[0]) as temporary:
            temporary.write_bytes(png.tobytes())
    return taught


def _labelled_share(split: Dataset, pair: Pair) -> float:
    return float(np.mean(split.samples([pair])[0].labels() != VOID))


def _new_pairs(
    teacher: Model, files: Mapping[str, Path], known: set[str], executor: Executor
) -> dict[Pair, str]:
    """With their pixel digests, and without the copies. A file that can't serve is passed over."""
    found: Sequence[tuple[Pair, str] | InputError] = list(
        executor.map(_examine, list(files.items()), teacher, "reading")
    )
    if faults := [each for each in found if isinstance(each, InputError)]:
        if len(faults) == len(found):
            raise faults[0]
        log.warning("Unlabelled images passed over: %d, such as %s", len(faults), faults[0])
    pairs = {each[1]: each[0] for each in found if not isinstance(each, InputError)}
    return {pair: content for content, pair in pairs.items() if content not in known}


def _examine(teacher: Model, file: tuple[str, Path]) -> tuple[Pair, str] | InputError:
    name, path = file
    try:
        raster = teacher.profile.open(path)
        teacher.check(raster)
        _check_scale(teacher, raster)
        content = pixel_digest(path)
    except InputError as error:
        return error
    pair = Pair(name, path, (), plane=raster.planes // 2)
    if teacher.config.working_size is None and max(raster.shape) > _LARGEST_SIDE:
        top, left = (max(side - _LARGEST_SIDE, 0) // 2 for side in raster.shape)
        pair = replace(pair, bounds=(top, raster.shape[0] - top, left, raster.shape[1] - left))
    return pair, content


def _check_scale(teacher: Model, raster: Raster) -> None:
    """Training takes every image at one scale, so one that is known to have another can't serve."""
    try:
        has_another = teacher.scale_for([raster]).factor is not None
    except InputError:
        has_another = bool(raster.pixel_size and teacher.profile.pixel_sizes)
    if has_another:
        raise InputError(
            f"{raster.name}: is at another scale than the labelled images; resample it or cut it "
            "up to be like them"
        )


def _label(shared: tuple[Model, Dataset], pair: Pair) -> Array:
    teacher, split = shared
    raster = teacher.profile.open(pair.image)
    result = teacher.predict(*teacher.profile.picture(raster, pair.window, pair.plane))
    labels = result.labels.astype(np.int16)
    for top, bottom in bands(labels.shape, len(teacher.classes)):
        labels[top:bottom][result.probability_rows(top, bottom).max(axis=2) < _SURE] = VOID
    if pair in split.train:
        given = split.samples([pair])[0].labels()
        labels = np.where(given == VOID, labels, given)
    return compress((labels + 1).astype(np.min_scalar_type(len(teacher.classes))))
