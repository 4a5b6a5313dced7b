"""Histograms of a class's probability, which are all that its precision-recall curve needs.

Bins are even in the logit, so they are as fine near 0 and 1 as in the middle. A float's bit pattern
is a piecewise linear logarithm of its value, so the top bits of the odds p / (1 - p) number the
bins with no call to `log`.
"""

import numpy as np

from ilcseg.arrays import Array
from ilcseg.runtime.jit import kernel

# 64 bins to each doubling of the odds, from 2^-40 to 2^24, beyond which float32 rounds p to 1.
_SHIFT = 23 - 6
_FIRST = (127 - 40) << 6
BINS = 64 * 64 + 1
_LEAST_DOUBT = np.float32(2.0**-24)


@kernel
def count_scores(probabilities: Array, truth: Array, classes: Array, histograms: Array) -> None:
    """Add the labelled pixels to `histograms[k, truth == k]`, for each k of `classes`.

    probabilities: (H, W, K) float32. truth: (H, W). histograms: (K, 2, BINS).
    """
    height, width = truth.shape
    for y in range(height):
        for x in range(width):
            label = truth[y, x]
            if label < 0:
                continue
            for k in classes:
                p = probabilities[y, x, k]
                odds = np.float32(p / max(np.float32(1) - p, _LEAST_DOUBT))
                place = min(max((int(odds.view(np.int32)) >> _SHIFT) - _FIRST, 0), BINS - 1)
                histograms[k, int(label == k), place] += 1


def _ranked(histogram: Array) -> tuple[Array, Array]:
    """Pixels accepted, and true ones among them, as the threshold falls past each used bin."""
    others, own = histogram[:, histogram.any(axis=0)][:, ::-1]
    return np.cumsum(others + own), np.cumsum(own)


def precision_recall(histogram: Array) -> tuple[Array, Array]:
    """The curve of a class that has pixels, from its (2, BINS) histogram, by rising recall."""
    accepted, found = _ranked(histogram)
    return found / accepted, found / found[-1]


def equal_error_precision(histogram: Array) -> float:
    """The precision where it equals recall, or NaN for a class with no pixel.

    That is where as many pixels are accepted as the class has. Pixels that tie at that threshold
    count in proportion, as if taken at random.
    """
    if not histogram[1].any():
        return np.nan
    accepted, found = _ranked(histogram)
    return float(np.interp(found[-1], np.r_[0, accepted], np.r_[0, found]) / found[-1])


def roc_auc(histogram: Array) -> float:
    """The chance that a pixel of the class scores above another pixel. A tie counts half."""
    others, own = histogram.astype(np.float64)
    pairs = own.sum() * others.sum()
    return float(own @ (np.cumsum(others) - others / 2) / pairs) if pairs else np.nan
