"""Simulated scribbles: one straight stroke inside each sizeable patch of a class."""

import cv2
import numpy as np

from ilcseg.arrays import VOID, Array

WIDTH = 3
#: People keep away from edges, and pass over small patches.
MARGIN = 3
MIN_SHARE = 0.005


def scribble(labels: Array, rng: np.random.Generator) -> Array:
    """The labels under the strokes, and VOID elsewhere."""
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
