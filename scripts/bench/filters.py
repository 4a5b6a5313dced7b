"""The filter bank of ilastik's pixel classification."""

from collections.abc import Iterator

import cv2
import numpy as np

from ilcseg.arrays import Array

_FINEST, _SIGMAS = 0.3, (0.7, 1, 1.6, 3.5, 5, 10)
_SLOPE = np.array([[-0.5, 0, 0.5]], np.float32)
_CURVE = np.array([[1, -2, 1]], np.float32)


def filter_bank(rgb: Array) -> Array:
    """(H, W, 147) float32: 49 responses of each colour."""
    planes = [
        response for colour in cv2.split(rgb.astype(np.float32)) for response in _responses(colour)
    ]
    return cv2.transpose(np.reshape(planes, (len(planes), -1))).reshape(*rgb.shape[:2], -1)


def _responses(plane: Array) -> Iterator[Array]:
    yield _smoothed(plane, _FINEST)
    for sigma in _SIGMAS:
        smooth = _smoothed(plane, sigma)
        x, y, xx, yy = (cv2.filter2D(smooth, -1, k) for k in (_SLOPE, _SLOPE.T, _CURVE, _CURVE.T))
        yield from (smooth, cv2.magnitude(x, y), xx + yy, smooth - _smoothed(plane, 0.66 * sigma))
        yield from _eigenvalues(xx, cv2.filter2D(x, -1, _SLOPE.T), yy)
        yield from _eigenvalues(*(_smoothed(part, sigma / 2) for part in (x * x, x * y, y * y)))


def _smoothed(plane: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(plane, (0, 0), sigma)


def _eigenvalues(xx: Array, xy: Array, yy: Array) -> tuple[Array, Array]:
    mean, spread = (xx + yy) / 2, cv2.magnitude((xx - yy) / 2, xy)
    return mean + spread, mean - spread
