"""What the peers share: sampling their training data, and scoring any segmenter as ilcseg does."""

from collections.abc import Callable
from importlib import import_module

import numpy as np

from ilcseg.arrays import VOID, Array
from ilcseg.datasets.dataset import Dataset
from ilcseg.evaluation.metrics import Metrics
from ilcseg.evaluation.tally import Tally
from ilcseg.methods.protocol import Segmentation
from ilcseg.runtime.executor import Executor

SAMPLES = 200_000
PEERS = {
    "probe": ("probe", "Probe"),
    "dinov2": ("dinov2", "Dinov2Probe"),
    "forest": ("forest", "Forest"),
    "filters": ("forest", "FilterForest"),
    "unet": ("unet", "UNet"),
}


class PeerSegmentation(Segmentation):
    def areas_within(self, where: Array | None) -> Array:
        counted = True if where is None else where[..., None]
        return np.asarray(self.probabilities.mean((0, 1), np.float64, where=counted))


def sample_features(
    dataset: Dataset, describe: Callable[[Array], Array], executor: Executor, count: int = SAMPLES
) -> tuple[Array, Array]:
    """About `count` labelled feature vectors, as many from each training image.

    `describe` gives (rows, columns, features) on an even grid over the image. Where a mask marks
    one class only, its other pixels count as background.
    """
    each = -(-count // len(dataset.train))

    def draw(_: None, index: int) -> tuple[Array, Array]:
        rgb, truth = dataset.read(dataset.train[index])
        features = describe(rgb)
        centres = (
            ((np.arange(cells) + 0.5) * length / cells).astype(int)
            for cells, length in zip(features.shape[:2], truth.shape, strict=True)
        )
        labels = truth[np.ix_(*centres)]
        known = np.flatnonzero(labels != VOID)
        chosen = np.random.default_rng(index).choice(known, min(each, len(known)), replace=False)
        at = np.unravel_index(chosen, labels.shape)
        return features[at], labels[at]

    drawn = executor.map(draw, range(len(dataset.train)), None, "features")
    features, labels = map(np.concatenate, zip(*drawn, strict=True))
    return features, labels


def sample_weights(labels: Array, balance: float) -> Array:
    """Weights of mean 1. With a balance of 0 all samples count alike, and with 1 all classes do."""
    weights = np.bincount(labels)[labels].astype(np.float32) ** -balance
    return np.asarray(weights / weights.mean())


def score(
    segment: Callable[[Array], Segmentation], dataset: Dataset, executor: Executor
) -> Metrics:
    def count(_: None, index: int) -> Tally:
        rgb, truth = dataset.read(dataset.test[index])
        one = Tally(len(dataset.legend.names))
        one.add(segment(rgb), truth, dataset.test[index].marks)
        return one

    tally = Tally(len(dataset.legend.names))
    for one in executor.map(count, range(len(dataset.test)), None, "score"):
        tally.merge(one)
    return Metrics(tally, dataset.legend.names, dataset.description)


def mean_iou(label: Callable[[Array], Array], dataset: Dataset, executor: Executor) -> float:
    """In percent, on the test split, of a function from an image to its labels."""
    classes = len(dataset.legend.names)

    def confusion(index: int) -> Array:
        rgb, truth = dataset.read(dataset.test[index])
        pairs = (truth * classes + label(rgb))[truth != VOID]
        return np.bincount(pairs, minlength=classes**2).reshape(classes, classes)

    counts = np.sum(executor.threads(confusion, range(len(dataset.test))), axis=0)
    hits = np.diag(counts)
    return float(100 * np.mean(hits / (counts.sum(axis=0) + counts.sum(axis=1) - hits)))


def peer_class(name: str) -> type:
    """Imported only now, as some need torch. Each takes (dataset, executor, balance)."""
    module, attribute = PEERS[name]
    return getattr(import_module(f"bench.{module}"), attribute)
