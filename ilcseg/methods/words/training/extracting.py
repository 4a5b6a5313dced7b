"""The views, their labels on the grids, and a labelled sample of descriptors for the codebook."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from ilcseg.arrays import VOID, Array, Arrays, under
from ilcseg.errors import InputError
from ilcseg.imaging.grid import at_points
from ilcseg.imaging.resizing import resize_labels, scaled_shape
from ilcseg.methods.protocol import Job, Made
from ilcseg.methods.words.codebooks.forest import FEATURE_LIMIT
from ilcseg.methods.words.config import WordsConfig
from ilcseg.methods.words.features.describing import describe, dimensions
from ilcseg.methods.words.training.ragged import join, pack, unpack
from ilcseg.methods.words.training.views import View, choose_views, working_image
from ilcseg.samples import Sample

# The sample comes from about this many views, or from one of each image if those are more.
_SAMPLED_VIEWS = 300

#: A view, and the points that are sampled from each size's grid, as flat indices in order.
_Picks = tuple[View, list[Array]]


def extract(job: Job[WordsConfig], made: Made) -> Arrays:
    config, samples = job.config, job.samples
    classes, sizes = len(job.classes), len(config.features.sizes)
    images = range(len(samples))
    views, packed = zip(
        *job.executor.map(_label, images, (config, samples), "reading masks", job.memory),
        strict=True,
    )
    chosen = config.codebook_images(len(images))
    firsts = [unpack(own, sizes)[: max(1, _SAMPLED_VIEWS // len(chosen))] for own in packed]
    counts = np.zeros((len(images), sizes, classes), np.int64)
    for image, own in enumerate(firsts):
        for grids in own:
            counts[image] += [np.bincount(grid[grid != VOID], minlength=classes) for grid in grids]
    if not (finest := counts[:, 0].sum(axis=0)).any():
        raise InputError(
            "no labelled pixel is left at the working size; label more, or raise "
            "features.working_size"
        )
    # A class that the chosen images lack brings in those that have it.
    lacking = counts[chosen, 0].sum(axis=0) == 0
    chosen = np.union1d(chosen, np.flatnonzero(counts[:, 0, lacking].any(axis=1))).tolist()
    wanted = config.features.samples // sizes
    chances = [_fair_chances(size, wanted) for size in counts[chosen].sum(axis=0)]
    sampled = {image: firsts[image] for image in chosen}
    channels = samples[0].image().shape[2]
    if config.codebook.kind != "hkm" and dimensions(config.features, channels) > FEATURE_LIMIT:
        raise InputError(
            f"these descriptors and bands give {dimensions(config.features, channels)} values, and "
            f"a forest takes {FEATURE_LIMIT}; choose fewer `features.descriptors` or bands"
        )
    return {
        "channels": np.array([channels]),
        "views": np.array(list(chain.from_iterable(views))),
        "frequencies": np.where(finest, finest / finest.sum(), 1.0),
        **under("sample", _draw(job, views, sampled, chances, channels)),
        **under("labels", join(packed)),
    }


def _label(shared: tuple[WordsConfig, Sequence[Sample]], image: int) -> tuple[list[View], Arrays]:
    """An image's views, and their labels on each size's grid."""
    config, samples = shared
    features = config.features
    labels = samples[image].labels()
    labels = resize_labels(labels, scaled_shape(labels.shape, features.scale_for(labels.shape)))
    rng = np.random.default_rng([config.seed, image])
    views = choose_views(image, len(samples), labels, features, rng)
    seen = (view.of_labels(labels) for view in views)
    # Bytes where they suffice, since a large set's labels stay in memory throughout training.
    kind = np.int8 if labels.max() <= np.iinfo(np.int8).max else np.int16
    grids = (at_points(own, step) for own in seen for step in features.steps)
    return views, pack([grid.astype(kind) for grid in grids])


def _fair_chances(counts: Array, wanted: int) -> Array:
    """Each class's chance to be sampled, then VOID's.

    All classes have the same quota. What the rare ones can't fill goes to the others.
    """
    ordered = np.sort(counts)
    quotas = (wanted - (np.cumsum(ordered) - ordered)) / np.arange(len(counts), 0, -1)
    return np.append(np.minimum(1, quotas.max() / np.maximum(counts, 1)), 0)


def _draw(
    job: Job[WordsConfig],
    views: Sequence[list[View]],
    sampled: dict[int, list[list[Array]]],
    chances: list[Array],
    channels: int,
) -> Arrays:
    """Draw from some images' first views, whose labels on the grids are `sampled`."""
    picks: list[list[_Picks]] = []
    labels, sizes = [], []
    for image, labelled in sampled.items():
        rng = np.random.default_rng([job.config.seed, image, 1])
        picks.append([(view, []) for view in views[image][: len(labelled)]])
        for (_, points), grids in zip(picks[-1], labelled, strict=True):
            for size, grid in enumerate(grids):
                points.append(np.flatnonzero(rng.random(grid.size) < chances[size][grid.ravel()]))
                labels.append(grid.take(points[-1]).astype(np.uint8))
                sizes.append(np.full(len(points[-1]), size, np.uint8))
    # Filled as the parts come: holding them all would double the memory, and fragment the heap.
    descriptors = np.empty(
        (dimensions(job.config.features, channels), sum(map(len, labels))), np.float32
    )
    room = descriptors
    for part in job.executor.map(
        _describe, picks, (job.config, job.samples), "describing", job.memory
    ):
        room[:, : part.shape[1]], room = part, room[:, part.shape[1] :]
    return {
        "images": np.array([*sampled]),
        "descriptors": descriptors,
        "labels": np.concatenate(labels),
        "sizes": np.concatenate(sizes),
    }


def _describe(shared: tuple[WordsConfig, Sequence[Sample]], picks: list[_Picks]) -> Array:
    """(dimensions, points), for the views of one image."""
    config, samples = shared
    rgb = working_image(samples[picks[0][0].image], config.features)
    parts = []
    for view, points in picks:
        by_size = describe(view.of_image(rgb, config.features.light), config.features)
        for chosen, strips in zip(points, by_size, strict=True):
            for strip in strips:
                flat = strip.reshape(len(strip), -1)
                inside = np.searchsorted(chosen, flat.shape[1])
                parts.append(flat.take(chosen[:inside], axis=1))
                chosen = chosen[inside:] - flat.shape[1]
    return np.concatenate(parts, axis=1)
