"""Linear interpolation from one size's grid to a finer one, and its transpose."""

import numpy as np

from ilcseg.arrays import Array
from ilcseg.runtime.jit import kernel
from ilcseg.runtime.simd import LANES, load, splat, store


@kernel
def interpolate(coarse: Array, fine: Array, ratio: float, factor: float, transposed: bool) -> None:
    """Add `coarse` times `factor` to `fine`, whose step is `ratio` times smaller.

    Transposed, add to `coarse`. Both are (rows, columns, channels).
    """
    rows, columns, channels = coarse.shape
    norths, souths, downs = _between(fine.shape[0], ratio, rows)
    wests, easts, rights = _between(fine.shape[1], ratio, columns)
    line = np.empty(columns * channels, np.float32)
    for y in range(fine.shape[0]):
        north, south = norths[y] * len(line), souths[y] * len(line)
        up, down = np.float32((1 - downs[y]) * factor), np.float32(downs[y] * factor)
        for at in range(0, len(line), LANES):
            mixed = load(coarse, north + at) * up + load(coarse, south + at) * down
            store(line, at, splat(0) if transposed else mixed)
        for lane in range(0, channels, LANES):
            for x in range(fine.shape[1]):
                west, east = wests[x] * channels + lane, easts[x] * channels + lane
                left, right = np.float32(1) - rights[x], rights[x]
                at = (y * fine.shape[1] + x) * channels + lane
                if transposed:
                    store(line, west, load(line, west) + load(fine, at) * left)
                    store(line, east, load(line, east) + load(fine, at) * right)
                else:
                    mixed = load(line, west) * left + load(line, east) * right
                    store(fine, at, load(fine, at) + mixed)
        for at in range(0, len(line) if transposed else 0, LANES):
            store(coarse, north + at, load(coarse, north + at) + load(line, at) * up)
            store(coarse, south + at, load(coarse, south + at) + load(line, at) * down)


@kernel
def _between(count: int, ratio: float, length: int) -> tuple[Array, Array, Array]:
    """The two coarse cells around each fine one, and the second one's share."""
    firsts, seconds = np.empty(count, np.int64), np.empty(count, np.int64)
    shares = np.empty(count, np.float32)
    for index in range(count):
        place = min(max((index + 0.5) / ratio - 0.5, 0), length - 1)
        firsts[index], seconds[index] = int(place), min(int(place) + 1, length - 1)
        shares[index] = place - int(place)
    return firsts, seconds, shares
