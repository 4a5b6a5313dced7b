"""Trains `scenes`, and trains it again when feedback adds regions."""

import logging
from itertools import pairwise

import numpy as np

from ilcseg.arrays import VOID, Array, Arrays
from ilcseg.errors import InputError
from ilcseg.methods.protocol import Job, Made
from ilcseg.methods.scenes.config import Classifier, ScenesConfig
from ilcseg.methods.scenes.felzenszwalb import reduce_image
from ilcseg.methods.scenes.fuzzy import learn_vocabulary
from ilcseg.methods.scenes.logistic import fit_one_against_rest
from ilcseg.methods.scenes.marks import connected_regions, reduce_labels, region_labels
from ilcseg.methods.scenes.naive_bayes import fit_naive_bayes
from ilcseg.methods.scenes.signatures import Description, automatic_regions, describe, signatures_of
from ilcseg.samples import Sample

log = logging.getLogger("ilcseg")

# A piece of a mask with fewer working pixels is a slip of the brush, and has no statistics.
_SPECK = 9
#: The most that all of a model's feedback can weigh. Fitting this many copies takes about 1.3 GB.
MAX_FEEDBACK = 100_000


def extract(job: Job[ScenesConfig], made: Made) -> Arrays:
    """The keypoints, appearance and label of every labelled region, image after image."""
    descriptions, labels = zip(
        *job.executor.map(_describe_sample, job.samples, job.config, "extract", job.memory),
        strict=True,
    )
    arrays = {
        name: np.concatenate(column)
        for name, column in zip(Description._fields, zip(*descriptions, strict=True), strict=True)
    }
    arrays["labels"] = np.concatenate(labels)
    # Where each image's keypoints and regions start.
    sizes = [(len(each.owners), len(each.appearance)) for each in descriptions]
    arrays["starts"] = np.cumsum([(0, 0), *sizes], axis=0)
    _check_classes(job, arrays["labels"])
    return arrays


def codebook(job: Job[ScenesConfig], made: Made) -> Arrays:
    """The vocabulary, and every training region's signature."""
    config, extracted = job.config.codebook, made["extract"]
    centres = learn_vocabulary(extracted["descriptors"], config.words, job.config.seed)

    def image_signatures(span: tuple[Array, Array]) -> Array:
        keypoints, regions = map(slice, *span)
        description = Description(
            extracted["descriptors"][keypoints],
            extracted["owners"][keypoints],
            extracted["appearance"][regions],
        )
        return signatures_of(description, centres, config)

    signatures = job.executor.threads(image_signatures, pairwise(extracted["starts"]))
    return {"centres": centres, "signatures": np.concatenate(signatures)}


def train(job: Job[ScenesConfig], made: Made) -> Arrays:
    labels, coded = made["extract"]["labels"], made["codebook"]
    arrays = {
        "centres": coded["centres"],
        "examples/signatures": coded["signatures"],
        "examples/labels": labels,
        "examples/weights": np.ones(len(labels), np.int32),
        "examples/trained": np.array([len(labels)], np.int64),
    }
    return _with_classifier(job.config.classifier, arrays)


def add_examples(
    config: Classifier, arrays: Arrays, signatures: Array, labels: Array, weight: int
) -> Arrays:
    """A model's arrays, as if it had been trained with `weight` copies of these regions too.

    Earlier feedback on the very same regions gives way, so that a slip can be put right.
    """
    repeated = {signature.tobytes() for signature in signatures}
    trained = int(arrays["examples/trained"][0])
    earlier = arrays["examples/signatures"][trained:]
    kept = np.array([True] * trained + [row.tobytes() not in repeated for row in earlier])
    added = {
        "examples/signatures": signatures,
        "examples/labels": labels.astype(np.int16),
        "examples/weights": np.full(len(labels), weight, np.int32),
    }
    examples = {name: np.concatenate([arrays[name][kept], added[name]]) for name in added}
    earlier_weights = examples["examples/weights"][trained : -len(labels)]
    room = MAX_FEEDBACK - weight * len(labels)
    if earlier_weights.sum() > room:
        earlier_weights[:] = np.maximum(earlier_weights * (room / earlier_weights.sum()), 1)
        log.warning(
            "all feedback can weigh %d at most, so the earlier now weighs less", MAX_FEEDBACK
        )
    return _with_classifier(config, arrays | examples)


def _with_classifier(config: Classifier, arrays: Arrays) -> Arrays:
    # liblinear has no weights for samples, so a weight is a number of copies.
    copies = arrays["examples/weights"]
    signatures = arrays["examples/signatures"].repeat(copies, axis=0).astype(np.float64)
    labels = arrays["examples/labels"].repeat(copies)
    if config.kind == "naive_bayes":
        return arrays | fit_naive_bayes(signatures, labels, config.variance_floor)
    return arrays | fit_one_against_rest(signatures, labels, config.cost)


def _describe_sample(config: ScenesConfig, sample: Sample) -> tuple[Description, Array]:
    rgb = reduce_image(sample.image(), config.features.working_size)
    if rgb.shape[0] * rgb.shape[1] > config.features.max_pixels:
        raise InputError(
            f"{sample.name} is over the limit of {config.features.max_pixels / 1e6:g} megapixels "
            "for regions at native scale; set features.working_size"
        )
    pixel_labels = reduce_labels(sample.labels(), rgb.shape[:2])
    if config.regions.train_on == "automatic":
        regions = automatic_regions(rgb, config.regions)
    elif (drawn := sample.drawn_regions()) is not None:
        regions = np.unique(reduce_labels(drawn, rgb.shape[:2]), return_inverse=True)[1]
    else:
        regions = connected_regions(pixel_labels)

    labels = region_labels(regions, pixel_labels)
    kept = (labels != VOID) & (np.bincount(regions.ravel()) >= _SPECK)
    descriptors, owners, appearance = describe(rgb, regions, config.features)
    inside = kept[owners]
    new_numbers = np.cumsum(kept, dtype=np.int32) - 1
    description = Description(descriptors[inside], new_numbers[owners[inside]], appearance[kept])
    return description, labels[kept]


def _check_classes(job: Job[ScenesConfig], labels: Array) -> None:
    names = job.classes
    counts = np.bincount(labels, minlength=len(names))
    missing = ", ".join(repr(name) for name, count in zip(names, counts, strict=True) if not count)
    advice = "label more of it; for small objects lower regions.min_area, or use the default preset"
    if np.count_nonzero(counts) < 2:
        raise InputError(
            f"training needs regions of two classes, but no region is mostly {missing}; {advice}"
        )
    if missing:
        log.warning("no training region is mostly %s, so none is given it; %s", missing, advice)
