"""From the labels of pixels, whether full masks or scribbles, to the labels of regions."""

import numpy as np
from skimage.measure import label as label_components

from ilcseg.arrays import VOID, Array
from ilcseg.imaging.counting import cross_count
from ilcseg.methods.scenes.felzenszwalb import reduced_index
from ilcseg.runtime.jit import kernel


def reduce_labels(labels: Array, shape: tuple[int, ...]) -> Array:
    """Each reduced pixel's commonest label. VOID has no vote, so a thin stroke survives."""
    if labels.shape == shape:
        return labels
    row_edges, column_edges = (
        np.searchsorted(reduced_index(length, reduced), np.arange(reduced + 1))
        for length, reduced in zip(labels.shape, shape, strict=True)
    )
    reduced_labels = np.full(shape, VOID, labels.dtype)
    _vote(labels, row_edges, column_edges, np.zeros(labels.max() + 1, np.int64), reduced_labels)
    return reduced_labels


def connected_regions(labels: Array) -> Array:
    """The connected pieces of equal value, VOID ones included, numbered from 0."""
    return np.asarray(label_components(labels, background=int(labels.min()) - 1) - 1)


def region_labels(regions: Array, labels: Array) -> Array:
    """Each region's commonest label, or VOID where its labelled pixels look accidental.

    They count if they are at least half as dense as in the whole image, which scales from full
    masks down to scribbles, or if they are most of one connected mark, however small that is.
    """
    marked = labels != VOID
    classes = int(labels.max(initial=0)) + 1
    votes = cross_count(regions, int(regions.max()) + 1, labels, classes)[:, 1:]
    counts = votes.sum(axis=1)
    meant = counts >= np.maximum(np.bincount(regions.ravel()) * marked.mean() / 2, 1)

    marks = connected_regions(labels)[marked]
    overlaps, sizes = np.unique(marks * len(votes) + regions[marked], return_counts=True)
    mark, region = np.divmod(overlaps, len(votes))
    meant[region[2 * sizes >= np.bincount(marks)[mark]]] = True
    return np.where(meant, votes.argmax(axis=1), VOID).astype(np.int16)


@kernel
def _vote(labels: Array, rows: Array, columns: Array, votes: Array, reduced: Array) -> None:
    for row in range(len(rows) - 1):
        for column in range(len(columns) - 1):
            votes[:] = 0
            most = 0
            for y in range(rows[row], rows[row + 1]):
                for x in range(columns[column], columns[column + 1]):
                    label = labels[y, x]
                    if label != VOID:
                        votes[label] += 1
                        if votes[label] > most:
                            most, reduced[row, column] = votes[label], label
