"""Bringing an image to the scale that a model works at."""

import cv2

from ilcseg.arrays import Array


def working_shape(shape: tuple[int, ...], working_size: int | None) -> tuple[int, int]:
    scale = working_size / max(shape[:2]) if working_size else 1
    return max(1, round(shape[0] * scale)), max(1, round(shape[1] * scale))


def resize(rgb: Array, shape: tuple[int, int]) -> Array:
    """Reducing averages over areas. It starts by halving, which OpenCV does far quicker."""
    while min(rgb.shape[0] / shape[0], rgb.shape[1] / shape[1]) >= 2:
        rows, columns = rgb.shape[0] // 2, rgb.shape[1] // 2
        rgb = cv2.resize(rgb, (columns, rows), interpolation=cv2.INTER_LINEAR)
    if shape == rgb.shape[:2]:
        return rgb
    method = cv2.INTER_AREA if shape < rgb.shape[:2] else cv2.INTER_LINEAR
    return cv2.resize(rgb, shape[::-1], interpolation=method)


def resize_labels(labels: Array, shape: tuple[int, int]) -> Array:
    return cv2.resize(labels, shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
