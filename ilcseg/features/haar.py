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

import cv2
import numpy as np

from ilcseg.arrays import Array
from ilcseg.features.grid import bin_edges, grid_shape
from ilcseg.jit import kernel

_SURF, _IHOG, _ISC = 4, 8, 1
#: Each descriptor's channels, and its bins along a side.
LAYOUTS = {"surf": (_SURF, 2), "ihog": (_IHOG, 2), "isc": (_ISC, 4)}


def wavelet_reach(size: int, wavelet: float) -> int:
    """Half the side of the wavelets of a descriptor."""
    return max(1, round(size * wavelet / 2))


class HaarImage:
    """A grey image, ready for wavelets that reach up to `margin` pixels."""

    def __init__(self, grey: Array, margin: int) -> None:
        self.shape, self.margin = grey.shape, margin
        bordered = cv2.copyMakeBorder(grey, margin, margin, margin, margin, cv2.BORDER_REPLICATE)
        self.integral = cv2.integral(bordered, sdepth=cv2.CV_32S)

    def describe(self, kind: str, size: int, step: int, reach: int, out: Array) -> Array:
        """Fill `out` (bins × bins × channels, rows, columns) with L1-normalised descriptors.

        Returns the norms (rows, columns), as grey levels for each pixel of a whole descriptor.
        """
        channels, bins = LAYOUTS[kind]
        row_edges, rows = bin_edges(self.shape[0], size, step, bins)
        column_edges, columns = bin_edges(self.shape[1], size, step, bins)
        half_area = 2 * reach * reach
        largest_sum = math.sqrt(2) * 255 * half_area * (size // bins + 1) ** 2
        scale = 2.0 ** math.floor(math.log2(2**31 / largest_sum))
        corners = np.empty((len(row_edges), channels, len(column_edges)), np.int32)
        _integrate(self.integral, self.margin, reach, scale, row_edges, column_edges, corners)
        norms = np.zeros(grid_shape(self.shape, step), np.float32)
        _normalised_bin_sums(corners, rows, columns, out, norms)
        norms *= 1 / (scale * half_area * size * size)
        return norms


@kernel
def _integrate(
    integral: Array,
    margin: int,
    reach: int,
    scale: float,
    row_edges: Array,
    column_edges: Array,
    corners: Array,
) -> None:
    channels, width = corners.shape[1], integral.shape[1] - 1 - 2 * margin
    dx, dy = np.empty(width, np.float32), np.empty(width, np.float32)
    column_sums = np.zeros((channels, width), np.int32)
    running = np.zeros(width + 1, np.int32)
    y = 0
    for edge in range(len(row_edges)):
        while y < row_edges[edge]:
            _respond(integral, y + margin, margin, reach, np.float32(scale), dx, dy)
            if channels == _SURF:
                _add_signed_and_absolute(dx, column_sums[0], column_sums[1])
                _add_signed_and_absolute(dy, column_sums[2], column_sums[3])
            elif channels == _IHOG:
                _add_directions(dx, dy, column_sums)
            else:
                _add_magnitude(dx, dy, column_sums[0])
            y += 1
        for channel in range(channels):
            sums, kept, so_far = column_sums[channel], corners[edge, channel], running[1:]
            prefix = 0
            for x in range(width):
                prefix += sums[x]
                so_far[x] = prefix
            for x in range(len(column_edges)):
                kept[x] = running[column_edges[x]]


@kernel
def _respond(
    integral: Array, y: int, x: int, reach: int, scale: np.float32, dx: Array, dy: Array
) -> None:
    # Slices keep the loop's indices plainly positive, which lets it vectorise.
    above, middle, below = integral[y - reach], integral[y], integral[y + reach]
    north_west, north, north_east = above[x - reach :], above[x:], above[x + reach :]
    west, east = middle[x - reach :], middle[x + reach :]
    south_west, south, south_east = below[x - reach :], below[x:], below[x + reach :]
    for i in range(len(dx)):
        diagonal, other = south_east[i] - north_west[i], south_west[i] - north_east[i]
        dx[i] = np.float32(np.int32(diagonal + other - 2 * (south[i] - north[i]))) * scale
        dy[i] = np.float32(np.int32(diagonal - other - 2 * (east[i] - west[i]))) * scale


@kernel
def _add_signed_and_absolute(responses: Array, signed: Array, absolute: Array) -> None:
    for x in range(len(responses)):
        signed[x] += np.int32(responses[x])
        absolute[x] += np.int32(abs(responses[x]))


@kernel
def _add_magnitude(dx: Array, dy: Array, sums: Array) -> None:
    for x in range(len(dx)):
        sums[x] += np.int32(np.sqrt(dx[x] * dx[x] + dy[x] * dy[x]))


# atan(t) / 45° ≈ t · p(t²) on [0, 1], to 2e-5. A library call would not vectorise.
_ARCTANGENT = tuple(np.float32(c) for c in (1.273050, -0.420302, 0.228469, -0.107202, 0.025997))


@kernel
def _add_directions(dx: Array, dy: Array, sums: Array) -> None:
    """Overwrites dx with the direction, from 0 to 8, and dy with the magnitude."""
    zero, one, two, four, eight = (
        np.float32(0), np.float32(1), np.float32(2), np.float32(4), np.float32(8)
    )  # fmt: skip
    c0, c1, c2, c3, c4 = _ARCTANGENT
    for x in range(len(dx)):
        across, down = abs(dx[x]), abs(dy[x])
        ratio = min(across, down) / max(across, down, np.float32(1e-9))
        square = ratio * ratio
        angle = ratio * (c0 + square * (c1 + square * (c2 + square * (c3 + square * c4))))
        angle = two - angle if down > across else angle
        angle = four - angle if dx[x] < 0 else angle
        dx[x] = eight - angle if dy[x] < 0 else angle
        dy[x] = np.sqrt(across * across + down * down)
    for direction in range(8):
        channel, centre = sums[direction], np.float32(direction)
        for x in range(len(dx)):
            distance = abs(dx[x] - centre)
            channel[x] += np.int32(dy[x] * max(zero, one - min(distance, eight - distance)))


@kernel
def _normalised_bin_sums(
    corners: Array, rows: Array, columns: Array, out: Array, norms: Array
) -> None:
    bins, channels, edges = len(rows) - 1, corners.shape[1], corners.shape[2]
    strip = np.empty(edges, np.int32)
    for y in range(out.shape[1]):
        norm = norms[y]
        for bin_row in range(bins):
            for channel in range(channels):
                top = corners[rows[bin_row, y], channel]
                bottom = corners[rows[bin_row + 1, y], channel]
                for x in range(edges):
                    strip[x] = bottom[x] - top[x]
                for bin_column in range(bins):
                    values = out[(bin_row * bins + bin_column) * channels + channel, y]
                    left, right = columns[bin_column], columns[bin_column + 1]
                    for x in range(len(norm)):
                        values[x] = np.int32(strip[right[x]] - strip[left[x]])
                        norm[x] += abs(values[x])
        for feature in range(len(out)):
            values = out[feature, y]
            for x in range(len(norm)):
                values[x] /= max(norm[x], np.float32(1))
