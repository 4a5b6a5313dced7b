"""Training from arrays, with the decisions that `init` makes for files."""

import logging
from collections.abc import Collection, Mapping, Sequence, Sized
from numbers import Integral
from pathlib import Path

import numpy as np

from ilcseg.arrays import VOID, Array
from ilcseg.config.data import MAX_PIXELS
from ilcseg.config.loading import changed
from ilcseg.datasets import readers
from ilcseg.datasets.copies import pixel_digest
from ilcseg.errors import InputError
from ilcseg.io.masks import Mask, mask_of_array
from ilcseg.io.rasters import ArrayRaster
from ilcseg.io.rasters.profiling import View, learn_profile
from ilcseg.methods import config_from_dict, with_values
from ilcseg.methods.protocol import Job
from ilcseg.model import Model, check_bands
from ilcseg.pipeline.fit import fit_job
from ilcseg.runtime.executor import Executor
from ilcseg.samples import ArraySample
from ilcseg.survey.classes import decide_classes
from ilcseg.survey.doubts import is_one_object
from ilcseg.survey.notes import Notes, Request
from ilcseg.survey.tallies import Tally, holder, tally_of, totals

log = logging.getLogger("ilcseg")

Classes = Sequence[str] | Mapping[int, str]


def fit(
    images: Array | Sequence[Array],
    masks: Array | Sequence[Array],
    *,
    classes: Classes | None = None,
    ignore: int | Collection[int] | None = 255,
    preset: str = "fast",
    overrides: Mapping[str, object] | None = None,
    jobs: int | None = None,
) -> Model:
    """Train on images of (H, W) or (H, W, bands), and masks of (H, W) with a value for each class.

    Each is a list, a stack along the first axis, or one array. `classes` names the values: a list
    from 0 up, or a dict. Pixels of the value `ignore` are unlabelled, as are negative ones; but
    beside 0 alone, 255 is the object. `overrides` has a config's dotted keys.
    """
    if not isinstance(overrides, Mapping | None) or not all(
        isinstance(k, str) for k in overrides or ()
    ):
        raise InputError(
            'overrides: give a dict by dotted key, as in {"features.working_size": 480}'
        )
    changes = {"preset": preset, **(overrides or {})}
    config_from_dict(changed({"data": {"layout": "folders"}}, changes))
    rasters, drawn = _checked(images, masks)
    notes = Notes()
    with Executor(jobs) as executor:
        paths = [Path(f"masks[{place}]") for place in range(len(drawn))]
        named = list(zip(drawn, paths, strict=True))
        tallies = executor.threads(lambda both: tally_of(*both, any_count=True), named)
        _decide_classes(tallies, classes, _values(ignore), notes)
        values = {"data": {"layout": "folders", **notes.section("data")}}
        config = config_from_dict(changed(values, changes))
        data, legend = config.data, readers.legend(config.data)
        views = [View(raster) for raster in rasters]
        profile = learn_profile(views, data.bands, None, data.white, executor.threads)
        check_bands(config, profile)

        def sample(place: int) -> ArraySample:
            picture, valid = profile.picture(rasters[place])
            labels = readers.mask_reader(data).classes_in(drawn[place], paths[place])
            labels = labels if valid is None else np.where(valid, labels, VOID)
            return ArraySample(rasters[place].name, picture, labels)

        samples = executor.threads(sample, range(len(rasters)))
        job = Job(config, samples, legend.names, executor)
        for advice in config.advise(
            job, "working_size" in changed({}, changes).get("features", ())
        ):
            log.info("%s", advice.reason)
            config = with_values(config, {advice.section: advice.keys})
        config = with_values(config, changes)
        digests = executor.threads(pixel_digest, rasters)
        arrays = fit_job(Job(config, samples, legend.names, executor), digests)
    return Model(config, legend, profile, arrays)


def _checked(images: object, masks: object) -> tuple[list[ArrayRaster], list[Mask]]:
    # One mask may have channels, and no stack is so narrow.
    if isinstance(masks, np.ndarray) and masks.ndim > 1 and masks.shape[2:] <= (4,):
        masks, images = [masks], [images] if isinstance(images, np.ndarray) else images
    pictures, labels = _arrays(images, "images"), _arrays(masks, "masks")
    if len(pictures) != len(labels):
        raise InputError(
            f"there are {len(pictures)} images and {len(labels)} masks; give a list of each, "
            "with one mask for each image"
        )
    rasters = [ArrayRaster(array, f"images[{place}]") for place, array in enumerate(pictures)]
    drawn = []
    for place, (raster, mask) in enumerate(zip(rasters, labels, strict=True)):
        raster.check(MAX_PIXELS)
        if mask.shape[:2] != raster.shape:
            raise InputError(
                f"masks[{place}]: its shape is {mask.shape}, but {raster.name} has "
                f"{pictures[place].shape}; give both as (height, width), with any bands last"
            )
        numbers = mask.astype(np.uint8) if mask.dtype == bool else mask
        drawn.append(mask_of_array(numbers, f"masks[{place}]"))
    return rasters, drawn


def _arrays(given: object, name: str) -> list[Array]:
    items = []
    if isinstance(given, list | tuple) or (isinstance(given, np.ndarray) and given.ndim > 2):
        items = list(given)
    if not items or not all(isinstance(item, np.ndarray) for item in items):
        raise InputError(f"{name}: give a list of numpy arrays; read files with ilcseg.read_image")
    return items


def _values(ignore: object) -> set[int]:
    items = () if ignore is None else ignore if isinstance(ignore, list | tuple | set) else [ignore]
    values = [int(item) for item in items if isinstance(item, Integral)]
    if len(values) < len(items):
        raise InputError(f"ignore: give a mask's value, several, or None, not {ignore!r}")
    return set(values)


def _decide_classes(
    tallies: list[Tally], classes: Classes | None, ignore: set[int], notes: Notes
) -> None:
    present = set(totals(tallies)[0])
    may_be_two = classes is None or (isinstance(classes, Sized) and len(classes) == 2)
    is_one = (
        may_be_two and 0 in present - ignore and is_one_object([t.counts for t in tallies], present)
    )
    ignored = present & (ignore - {255} if is_one else ignore)
    if classes is None:
        request = Request(Path(), Path(), {}, [str(value) for value in sorted(ignored)])
        try:
            decide_classes(tallies, None, request, notes, customary=False)
        except InputError as error:
            raise InputError(
                f"{str(error).split(';')[0]}; check the masks, or give `classes`"
            ) from None
        return
    codes = sorted(present - ignored)
    names = _names(classes, [0, codes[-1]] if is_one else codes, ignored)
    kind = "objects" if is_one and len(codes) > 2 else "index"
    if kind == "index" and (unknown := set(codes) - names.keys()):
        raise InputError(
            f"{holder(tallies, min(unknown))}: value {min(unknown)} has no name in `classes`; "
            "add one, or pass it as `ignore`"
        )
    if len(codes) < 2:
        raise InputError("masks: they hold fewer than two classes, and training needs two")
    if absent := [name for value, name in names.items() if value not in present]:
        log.warning("No mask has the class %r, so the model cannot learn it", absent[0])
    labels = [{"name": name, "value": value} for value, name in names.items()]
    notes.decide("", mask_kind=kind, labels=labels, ignore=sorted(ignored))


def _names(classes: object, codes: list[int], ignored: set[int]) -> dict[int, str]:
    """A list goes by value from 0, or else names the values that occur, in their order."""
    names: dict[int, str] = {}
    if isinstance(classes, Mapping) and all(isinstance(value, Integral) for value in classes):
        names = {int(value): name for value, name in sorted(classes.items())}
    elif isinstance(classes, list | tuple):
        values = codes if len(codes) == len(classes) else range(len(classes))
        names = dict(zip(values, classes, strict=True))
    are_text = all(isinstance(name, str) and name for name in names.values())
    if len(names) < 2 or not are_text or len(set(names.values())) < len(names):
        raise InputError('classes: give two names or more, each once, as in ["soil", "leaf"]')
    return {value: name for value, name in names.items() if value not in ignored}
