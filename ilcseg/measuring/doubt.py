"""How unsure a model is of an image, and which images it would learn most from."""

from collections.abc import Sequence

import cv2
import numpy as np

from ilcseg.arrays import VOID, Array
from ilcseg.methods.areas import bands
from ilcseg.methods.protocol import Segmentation
from ilcseg.runtime.jit import kernel

# Surer pixels than this are so many that their slight doubts would drown those of the others.
_SURE = 0.9
_LOOK_SIDE = 96


def doubt(result: Segmentation, valid: Array | None = None) -> float:
    """The share of the pixels that the model expects to have wrong, if its sure ones are right."""
    labels = result.labels
    valid = np.ones(labels.shape, bool) if valid is None else valid
    classes = result.probability_rows(0, 1).shape[2]
    # Balancing favours rare classes in the labels, but makes them no more likely to be right.
    factors = np.ones(classes) / result.gains
    wrong = sum(
        _wrong(result.probability_rows(top, bottom), factors, labels[top:bottom], valid[top:bottom])
        for top, bottom in bands(labels.shape, classes)
    )
    return wrong / max(int(np.count_nonzero(valid)), 1)


@kernel
def _wrong(probabilities: Array, factors: Array, labels: Array, valid: Array) -> float:
    wrong = 0.0
    for y in range(labels.shape[0]):
        for x, label in enumerate(labels[y]):
            whole = 0.0
            for k in range(len(factors)):
                whole += probabilities[y, x, k] * factors[k]
            own = probabilities[y, x, label] * factors[label]
            if valid[y, x] and own < _SURE * whole:
                wrong += 1 - own / whole
    return wrong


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
