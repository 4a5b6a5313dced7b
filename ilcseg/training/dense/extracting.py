"""The views, their labels on the grids, and a labelled sample of descriptors for the codebook."""

import numpy as np

from ilcseg.arrays import VOID, Array, Arrays, under
from ilcseg.config.dense import DenseConfig
from ilcseg.datasets.dataset import Dataset
from ilcseg.errors import InputError
from ilcseg.features.dense import describe
from ilcseg.features.grid import at_points
from ilcseg.features.scaling import resize_labels, working_shape
from ilcseg.training.dense.ragged import pack
from ilcseg.training.dense.views import View, choose_views, working_image
from ilcseg.training.protocol import Job

# The sample comes from about this many views, or from one of each image if those are more.
_SAMPLED_VIEWS = 300

#: A view with its labels on each size's grid.
Labelled = tuple[View, list[Array]]


def extract(job: Job[DenseConfig]) -> Arrays:
    config, dataset = job.config, job.dataset
    classes, sizes = len(dataset.legend.names), len(config.features.sizes)
    images = range(len(dataset.train))
    labelled = list(job.executor.map(_label, images, (config, dataset), "reading masks"))
    sampled = [views[: max(1, _SAMPLED_VIEWS // len(images))] for views in labelled]
    counts = np.zeros((sizes, classes), np.int64)
    for views in sampled:
        for _, grids in views:
            counts += [np.bincount(grid[grid != VOID], minlength=classes) for grid in grids]
    if not counts[0].any():
        raise InputError(
            "no labelled pixel is left at the working size; label more, or raise "
            "features.working_size"
        )
    chances = [_fair_chances(size, config.features.samples // sizes) for size in counts]
    found = job.executor.map(_sample, sampled, (config, dataset, chances), "describing")
    descriptors, labels, of_size = zip(*(part for image in found for part in image), strict=True)
    return {
        "views": np.array([view for views in labelled for view, _ in views]),
        "frequencies": np.where(counts[0], counts[0] / counts[0].sum(), 1.0),
        "sample/descriptors": np.concatenate(descriptors, axis=1),
        "sample/labels": np.concatenate(labels),
        "sample/sizes": np.concatenate(of_size),
        **under("labels", pack([g for views in labelled for _, grids in views for g in grids])),
    }


def _label(shared: tuple[DenseConfig, Dataset], image: int) -> list[Labelled]:
    config, dataset = shared
    features = config.features
    # Decoding the image too finds a bad file before the long work starts.
    _, labels = dataset.read(dataset.train[image])
    labels = resize_labels(labels, working_shape(labels.shape, features.working_size))
    rng = np.random.default_rng([config.seed, image])
    labelled = []
    for view in choose_views(image, len(dataset.train), labels, features, rng):
        seen = view.of_labels(labels)
        labelled.append((view, [at_points(seen, step) for step in features.steps]))
    return labelled


def _fair_chances(counts: Array, samples: int) -> Array:
    """Each class's chance to be sampled, then VOID's.

    All classes have the same quota. What the rare ones can't fill goes to the others.
    """
    ordered = np.sort(counts)
    quotas = (samples - (np.cumsum(ordered) - ordered)) / np.arange(len(counts), 0, -1)
    return np.append(np.minimum(1, quotas.max() / np.maximum(counts, 1)), 0)


def _sample(
    shared: tuple[DenseConfig, Dataset, list[Array]], views: list[Labelled]
) -> list[tuple[Array, Array, Array]]:
    """For each view and size: descriptors, their labels, and the size's number."""
    config, dataset, chances = shared
    image = views[0][0].image
    rgb = working_image(dataset, image, config.features)
    rng = np.random.default_rng([config.seed, image, 1])
    parts = []
    for view, grids in views:
        seen, place = view.of_image(rgb)
        for size, descriptors in enumerate(describe(seen, config.features, place)):
            labels = grids[size].ravel()
            chosen = np.flatnonzero(rng.random(len(labels)) < chances[size][labels])
            values = descriptors.reshape(len(descriptors), -1).take(chosen, axis=1)
            parts.append(
                (values, labels[chosen].astype(np.uint8), np.full(len(chosen), size, "u1"))
            )
    return parts
