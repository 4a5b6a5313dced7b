"""How unsure a model is of an image, and which images it would learn most from."""

from collections.abc import Sequence

import cv2
import numpy as np

from ilcseg.arrays import VOID, Array
from ilcseg.methods.protocol import Segmentation

_ROWS = 24
_LOOK_SIDE = 96


def doubt(result: Segmentation, valid: Array | None = None) -> float:
    """The share of the pixels that the model itself expects to have wrong, judged on some rows."""
    rows = np.arange(len(result.labels)) if valid is None else np.flatnonzero(valid.any(axis=1))
    if not len(rows):
        return 0.0
    rows = np.unique(rows[(2 * np.arange(_ROWS) + 1) * len(rows) // (2 * _ROWS)])
    sampled = np.concatenate([result.probability_rows(row, row + 1) for row in rows.tolist()])
    # Balancing favours rare classes in the labels, but makes them no more likely to be right.
    sampled = sampled / result.gains
    chosen = np.take_along_axis(sampled, result.labels[rows, :, None], axis=2)
    right = chosen[..., 0] / sampled.sum(axis=2)
    return max(0.0, 1 - float((right if valid is None else right[valid[rows]]).mean()))


def look(picture: Array, labels: Array, classes: int) -> list[float]:
    """A few numbers that are close for images that are alike: coarse colours and class shares."""
    small = np.ascontiguousarray(_thinned(picture)[..., :3])
    colours = cv2.resize(small, (3, 3), interpolation=cv2.INTER_AREA).ravel() / 255
    seen = _thinned(labels).ravel()
    shares = np.bincount(seen[seen != VOID], minlength=classes) / len(seen)
    return [round(value, 3) for value in (*(colours / 2).tolist(), *np.sqrt(shares).tolist())]


def choose(doubts: Sequence[float], looks: Sequence[Sequence[float]], count: int = 12) -> list[int]:
    """The images to label next, in order. Each is doubtful, and unlike those before it."""
    if not len(doubts):
        return []
    weights, points = np.array(doubts, float) + 1e-9, np.array(looks)
    distances = np.full(len(points), np.inf)
    chosen = [int(weights.argmax())]
    while len(chosen) < min(count, len(points)):
        distances = np.minimum(distances, np.linalg.norm(points - points[chosen[-1]], axis=1))
        worth = weights * (distances + 1e-9)
        worth[chosen] = -1
        chosen.append(int(worth.argmax()))
    return chosen


def _thinned(pixels: Array) -> Array:
    return pixels[:: max(1, len(pixels) // _LOOK_SIDE), :: max(1, pixels.shape[1] // _LOOK_SIDE)]
