"""SURF, IHOG and ISC: sums of Haar responses over spatial bins (section 2.1).

A wavelet of side 2a at pixel (y, x) covers rows y − a to y + a − 1 and the like columns, with the
image's border repeated. dx is its right half minus its left, dy its lower half minus its upper.
Each descriptor turns (dx, dy) into a few channels, and sums those over bins:

    SURF  dx, |dx|, dy, |dy|                                            2 × 2 bins
    IHOG  the magnitude, shared between the two nearest of 8 directions  2 × 2 bins
    ISC   the magnitude                                                 4 × 4 bins

The channels' integral images are built a row at a time and kept only at the bins' corners. They
are 32-bit integers: they may wrap, yet a bin's sum is exact wherever in the image it lies.
"""

import math
from typing import Any

import cv2
import numpy as np

from ilcseg.arrays import Array
from ilcseg.imaging.grid import column_edges, row_edges
from ilcseg.runtime.jit import kernel, lean_kernel
from ilcseg.runtime.simd import (
    WIDE,
    last,
    load_wide,
    real,
    root,
    running,
    scratch,
    splat_wide,
    store,
    store_some,
    where_less,
    whole,
)

_SURF, _IHOG, _ISC = 4, 8, 1
#: Each descriptor's channels, and its bins along a side.
LAYOUTS = {"surf": (_SURF, 2), "ihog": (_IHOG, 2), "isc": (_ISC, 4)}


def wavelet_reach(size: int, wavelet: float) -> int:
    """Half the side of the wavelets of a descriptor."""
    return max(1, round(size * wavelet / 2))


class HaarImage:
    """A grey image, ready for wavelets that reach up to `margin` pixels."""

    def __init__(self, grey: Array, margin: int) -> None:
        self._grey, self._margin = grey, margin
        self._latest: dict[tuple[int, int], Array] = {}

    def _integral(self, top: int, bottom: int) -> Array:
        """Of some rows and their margin. Descriptors and sizes often want the same in turn."""
        if (top, bottom) not in self._latest:
            margin = self._margin
            first, end = max(top - margin, 0), min(bottom + margin, len(self._grey))
            sides = first - (top - margin), bottom + margin - end, margin, margin + WIDE
            bordered = cv2.copyMakeBorder(self._grey[first:end], *sides, cv2.BORDER_REPLICATE)
            self._latest = {(top, bottom): cv2.integral(bordered, sdepth=cv2.CV_32S)}
        return self._latest[top, bottom]

    def describe(self, kind: str, size: int, step: int, reach: int, top: int, out: Array) -> Array:
        """Fill `out` (bins × bins × channels, rows, columns), the grid's rows from `top`, with
        L1-normalised descriptors.

        Returns the norms (rows, columns), as grey levels for each pixel of a whole descriptor.
        """
        (channels, bins), (height, width) = LAYOUTS[kind], self._grey.shape
        ys, rows = row_edges(height, size, step, bins, range(top, top + out.shape[1]))
        xs, columns = column_edges(width, size, step, bins)
        half_area = 2 * reach * reach
        largest_sum = math.sqrt(2) * 255 * half_area * (size // bins + 1) ** 2
        scale = 2.0 ** math.floor(math.log2(2**31 / largest_sum))
        integral = self._integral(int(ys[0]), int(ys[-1]))
        corners = _integrate(integral, width, self._margin, reach, scale, channels, ys, xs)
        return _normalised_bin_sums(corners, rows, columns, 1 / (scale * half_area * size**2), out)


@kernel
def _integrate(
    integral: Array,
    width: int,
    margin: int,
    reach: int,
    scale: float,
    channels: int,
    ys: Array,
    xs: Array,
) -> Array:
    """(ys, channels, xs and room for a load): the sums from the first of `ys` and the left side."""
    length = -(-width // WIDE) * WIDE
    corners = np.empty((len(ys), channels, len(xs) + WIDE), np.int32)
    sums = scratch(channels * length, np.int32).reshape(channels, length)
    so_far = scratch(WIDE + length, np.int32)
    for edge in range(len(ys)):
        top, bottom = ys[max(edge - 1, 0)] - ys[0], ys[edge] - ys[0]
        _add_rows(integral, int(top), int(bottom), margin, reach, scale, sums)
        for channel in range(channels):
            before = whole(splat_wide(0))
            for x in range(0, width, WIDE):
                within = running(load_wide(sums, channel * length + x))
                store(so_far, WIDE + x, before + within)
                before = before + last(within)
            for x in range(len(xs)):
                corners[edge, channel, x] = so_far[xs[x] + np.uint64(WIDE - 1)]
    return corners


@lean_kernel
def _add_rows(
    integral: Array, top: int, bottom: int, margin: int, reach: int, scale: float, sums: Array
) -> None:
    """Add some rows of pixels to (channels, columns) sums."""
    channels, length = sums.shape

    def add(channel: int, x: int, values: Any) -> None:
        store(sums, channel * length + x, load_wide(sums, channel * length + x) + whole(values))

    for y in range(top + margin, bottom + margin):
        for x in range(0, length, WIDE):
            dx, dy = _respond(integral, y * integral.shape[1] + margin + x, reach)
            dx, dy = dx * scale, dy * scale
            if channels == _SURF:
                add(0, x, dx)
                add(1, x, abs(dx))
                add(2, x, dy)
                add(3, x, abs(dy))
            elif channels == _ISC:
                add(0, x, root(dx * dx + dy * dy))
            else:
                angle, magnitude = _direction(dx, dy), root(dx * dx + dy * dy)
                add(0, x, magnitude * max(1 - min(angle, 8 - angle), 0))
                for direction in range(1, 8):
                    add(direction, x, max(magnitude - magnitude * abs(angle - direction), 0))


@lean_kernel
def _respond(integral: Array, centre: int, reach: int) -> Any:
    """dx and dy of WIDE pixels."""
    above, below = centre - reach * integral.shape[1], centre + reach * integral.shape[1]
    diagonal = load_wide(integral, below + reach) - load_wide(integral, above - reach)
    other = load_wide(integral, below - reach) - load_wide(integral, above + reach)
    down = load_wide(integral, below) - load_wide(integral, above)
    across = load_wide(integral, centre + reach) - load_wide(integral, centre - reach)
    return real(diagonal + other - down - down), real(diagonal - other - across - across)


# atan(t) / 45° ≈ t · p(t²) on [0, 1], to 2e-5. A library call would not vectorise.
_ARCTANGENT = (1.273050, -0.420302, 0.228469, -0.107202, 0.025997)


@kernel
def _direction(dx: Any, dy: Any) -> Any:
    """From 0 to 8."""
    c0, c1, c2, c3, c4 = _ARCTANGENT
    across, down = abs(dx), abs(dy)
    ratio = min(across, down) / max(max(across, down), 1e-9)
    square = ratio * ratio
    angle = ratio * (c0 + square * (c1 + square * (c2 + square * (c3 + square * c4))))
    angle = where_less(across, down, 2 - angle, angle)
    angle = where_less(dx, 0, 4 - angle, angle)
    return where_less(dy, 0, 8 - angle, angle)


@kernel
def _normalised_bin_sums(
    corners: Array, rows: Array, columns: Array, unit: float, out: Array
) -> Array:
    bins, (_, channels, length), (dimensions, height, width) = (
        len(rows) - 1,
        corners.shape,
        out.shape,
    )
    norms, sums = np.empty((height, width), np.float32), scratch(dimensions * WIDE, np.float32)
    for y in range(height):
        for x in range(0, width, WIDE):
            norm, feature = splat_wide(0), 0
            for down in range(bins):
                top = rows[down, y] * channels * length + x
                bottom = rows[down + 1, y] * channels * length + x
                for across in range(bins):
                    left, right = columns[across], columns[across + 1]
                    for at in range(0, channels * length, length):
                        east = load_wide(corners, bottom + at + right)
                        east = east - load_wide(corners, top + at + right)
                        west = load_wide(corners, bottom + at + left)
                        west = west - load_wide(corners, top + at + left)
                        store(sums, feature * WIDE, real(east - west))
                        norm, feature = norm + abs(real(east - west)), feature + 1
            store_some(norms, y * width + x, norm * unit, width - x)
            share = 1 / max(norm, 1)
            for feature in range(dimensions):
                values = load_wide(sums, feature * WIDE) * share
                store_some(out, (feature * height + y) * width + x, values, width - x)
    return norms
