"""Images and labels at another size."""

from functools import lru_cache

import cv2
import numpy as np

from ilcseg.arrays import Array
from ilcseg.runtime.jit import kernel
from ilcseg.runtime.simd import LANES, load, splat, store


def scaled_shape(shape: tuple[int, ...], scale: float) -> tuple[int, int]:
    return max(1, round(shape[0] * scale)), max(1, round(shape[1] * scale))


def working_shape(shape: tuple[int, ...], working_size: int | None) -> tuple[int, int]:
    return scaled_shape(shape, working_size / max(shape[:2]) if working_size else 1)


def shrunk_shape(shape: tuple[int, ...], longer_side: int | None) -> tuple[int, int]:
    """As `working_shape`, but never larger than the image."""
    return working_shape(shape, longer_side and min(longer_side, max(shape[:2])))


def resize(rgb: Array, shape: tuple[int, int]) -> Array:
    """Reducing averages over areas. It starts by halving, which OpenCV does far quicker."""
    while min(rgb.shape[0] / shape[0], rgb.shape[1] / shape[1]) >= 2:
        rows, columns = rgb.shape[0] // 2, rgb.shape[1] // 2
        rgb = cv2.resize(rgb, (columns, rows), interpolation=cv2.INTER_LINEAR)
    if shape == rgb.shape[:2]:
        return rgb
    if shape[0] > rgb.shape[0] or shape[1] > rgb.shape[1]:
        return cv2.resize(rgb, shape[::-1], interpolation=cv2.INTER_LINEAR)
    out = np.empty((*shape, rgb.shape[2]), np.uint8)
    _average(rgb, *_overlaps(rgb.shape[0], shape[0]), *_overlaps(rgb.shape[1], shape[1]), out)
    return out


def resize_labels(labels: Array, shape: tuple[int, int]) -> Array:
    return cv2.resize(labels, shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)


@lru_cache(maxsize=64)
def _overlaps(length: int, reduced: int) -> tuple[Array, Array]:
    """Each new pixel's first old one, and the shares of that and the next ones."""
    edges = np.arange(reduced + 1) * length / reduced
    taps = min(length, -(-length // reduced) + 1)
    firsts = np.minimum(edges[:-1].astype(np.int64), length - taps)
    covered = np.clip(firsts[:, None] + np.arange(taps + 1), edges[:-1, None], edges[1:, None])
    return firsts, (np.diff(covered) * reduced / length).astype(np.float32)


@kernel
def _average(
    rgb: Array, tops: Array, by_row: Array, lefts: Array, by_column: Array, out: Array
) -> None:
    """What cv2.INTER_AREA gives, in a fraction of its time. A pixel's colours share one load."""
    old, new = rgb.reshape(len(rgb), -1), out.reshape(len(out), -1)
    channels = rgb.shape[2]
    line = np.zeros(old.shape[1] + LANES, np.float32)
    reduced = np.empty(new.shape[1] + LANES, np.float32)
    for y in range(len(new)):
        line[:] = 0
        for tap in range(by_row.shape[1]):
            source, share = np.uint64(tops[y] + tap), by_row[y, tap]
            for at in range(old.shape[1]):
                line[at] += np.float32(old[source, at]) * share
        for x in range(len(lefts)):
            for lane in range(0, channels, LANES):
                sums = splat(0.5)
                for tap in range(by_column.shape[1]):
                    sums = sums + load(line, channels * (lefts[x] + tap) + lane) * by_column[x, tap]
                store(reduced, channels * x + lane, sums)
        for at in range(new.shape[1]):
            new[y, at] = np.int32(reduced[at])
