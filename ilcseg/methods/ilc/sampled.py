"""The `liblinear` solver: explicit histograms of as many windows as a memory budget holds."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
from scipy.sparse import csr_matrix, vstack

from ilcseg.arrays import Array
from ilcseg.methods.ilc.config import Classifier
from ilcseg.methods.ilc.one_vs_rest import count_targets, prior_biases
from ilcseg.methods.liblinear import fit_logistic
from ilcseg.methods.words.classifier.descent import WordMaps
from ilcseg.methods.words.classifier.integral import Windows
from ilcseg.runtime.jit import kernel
from ilcseg.runtime.simd import aligned_zeros

# 16 in LIBLINEAR, and 12 in the matrix that it copies from.
_BYTES_PER_ENTRY = 28


def fit_sampled(
    windows: Sequence[Windows],
    words: Sequence[WordMaps],
    targets: Sequence[Sequence[Array]],
    settings: Classifier,
    rng: np.random.Generator,
    progress: Callable[[Array], Iterable[int]] = iter,
) -> tuple[Array, Array]:
    """Weights (words, bins, outputs) and biases, each output from its own sample of windows."""
    positives, negatives = count_targets(targets)
    shape = (max(size.starts[-1] for size in windows), len(windows[0].bins), len(positives))
    weights = aligned_zeros(shape)
    biases = prior_biases(positives, negatives, settings.positive_weight)
    affordable = settings.memory * 1e9 / _BYTES_PER_ENTRY / max(map(_most_entries, windows))
    for output in progress(np.flatnonzero(positives * negatives)):
        chance = affordable / (positives[output] + negatives[output])
        parts, signs = [], []
        for maps, by_size in zip(words, targets, strict=True):
            for size, size_maps, size_targets in zip(windows, maps, by_size, strict=True):
                known = size_targets[..., output].ravel()
                points = np.flatnonzero((known != 0) & (rng.random(len(known)) < chance))
                parts.append(histograms(size, size_maps, points, shape[0]))
                signs.append(known[points])
        positive = np.concatenate(signs) > 0
        if positive.any() and not positive.all():
            parts = [vstack(parts, format="csr")]
            found, biases[output] = fit_logistic(
                parts[0], positive, settings.cost, settings.positive_weight
            )
            weights[..., output] = found.reshape(shape[:2])
    return weights, biases


def histograms(windows: Windows, words: Array, points: Array, vocabulary: int) -> csr_matrix:
    """A row for the window around each of the numbered points, L1-normalised in each bin."""
    ends = np.zeros(len(points) + 1, np.int64)
    columns = np.empty(len(points) * _most_entries(windows), np.int32)
    values = np.empty(len(columns))
    _list_words(words, windows.starts, np.array(windows.bins), points, ends, columns, values)
    shape = (len(points), vocabulary * len(windows.bins))
    matrix = csr_matrix((values[: ends[-1]], columns[: ends[-1]], ends), shape=shape)
    matrix.sum_duplicates()
    return matrix


def _most_entries(windows: Windows) -> int:
    points = sum((box.bottom - box.top + 1) * (box.right - box.left + 1) for box in windows.bins)
    return points * (len(windows.starts) - 1)


@kernel
def _list_words(
    words: Array,
    starts: Array,
    bins: Array,
    points: Array,
    ends: Array,
    columns: Array,
    values: Array,
) -> None:
    trees, height, width = words.shape
    entry = 0
    for row, point in enumerate(points):
        y, x = point // width, point % width
        for part in range(len(bins)):
            top, bottom = max(y + bins[part, 0], 0), min(y + bins[part, 1] + 1, height)
            left, right = max(x + bins[part, 2], 0), min(x + bins[part, 3] + 1, width)
            for tree in range(trees):
                for down in range(top, bottom):
                    for across in range(left, right):
                        columns[entry] = (starts[tree] + words[tree, down, across]) * len(
                            bins
                        ) + part
                        values[entry] = 1 / (trees * (bottom - top) * (right - left))
                        entry += 1
        ends[row + 1] = entry
