"""The held-out images' predicted labels, as the `segment` artifact keeps them beside the tally."""

import cv2

from ilcseg.arrays import Array, Arrays
from ilcseg.datasets.dataset import Dataset, Pair


def held_out(dataset: Dataset) -> tuple[Pair, ...]:
    """The pairs that are scored, in the artifact's order."""
    return dataset.test or tuple(pair for fold in dataset.folds for pair in fold)


def compress(labels: Array) -> Array:
    """A grey PNG's bytes. They are so small that a whole test split's labels fit in memory."""
    return cv2.imencode(".png", labels)[1]


def labels_key(index: int) -> str:
    return f"labels_png/{index}"


def read_prediction(arrays: Arrays, index: int) -> Array:
    labels = cv2.imdecode(arrays[labels_key(index)], cv2.IMREAD_GRAYSCALE)
    assert labels is not None  # The artifact's checksums have vouched for these bytes.
    return labels
