"""Simulated scribbles: long strokes for photos, and short ones for fine structures."""

from collections.abc import Iterable
from itertools import islice

import cv2
import numpy as np

from ilcseg.arrays import VOID, Array

WIDTH = 3
#: People keep away from edges, and pass over small patches.
MARGIN = 3
MIN_SHARE = 0.005

_SHORT_IMAGES, _SHORT_STROKES, _SHORT_WIDTH, _SHORT_REACH = 2, 10, 2, 15


def scribble(labels: Array, rng: np.random.Generator) -> Array:
    """The labels under one straight stroke in each sizeable patch, and VOID elsewhere."""
    out = np.full_like(labels, VOID)
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * MARGIN + 1,) * 2)
    y, x = np.indices(labels.shape)
    for label in np.unique(labels[labels != VOID]):
        count, patches = cv2.connectedComponents(cv2.erode(np.uint8(labels == label), disc))
        for patch in (patches == number for number in range(1, count)):
            if patch.sum() < max(MIN_SHARE * labels.size, 2):
                continue
            (y0, x0), (y1, x1) = rng.choice(np.argwhere(patch), 2, replace=False)
            length = np.hypot(y1 - y0, x1 - x0)
            along = ((y - y0) * (y1 - y0) + (x - x0) * (x1 - x0)) / length
            across = ((y - y0) * (x1 - x0) - (x - x0) * (y1 - y0)) / length
            stroke = (np.abs(across) <= WIDTH / 2) & (along >= 0) & (along <= length)
            out[patch & stroke] = label
    return out


def short_strokes(masks: Iterable[Array], seed: int) -> list[Array]:
    """For the first two masks: the labels under ten strokes of each class, and VOID elsewhere.

    A stroke is centred on a random pixel of its class, and keeps only that class's pixels.
    """
    rng, scribbled = np.random.default_rng(seed), []
    for labels in islice(masks, _SHORT_IMAGES):
        scribbled.append(out := np.full_like(labels, VOID))
        for label in np.unique(labels[labels != VOID]):
            own, painted = labels == label, np.zeros(labels.shape, np.uint8)
            for centre in rng.choice(np.argwhere(own), _SHORT_STROKES)[:, ::-1]:
                reach = rng.integers(-_SHORT_REACH, _SHORT_REACH + 1, 2)
                cv2.line(
                    painted, (centre - reach).tolist(), (centre + reach).tolist(), 1, _SHORT_WIDTH
                )
            out[own & (painted > 0)] = label
    return scribbled
