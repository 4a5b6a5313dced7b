"""From a band's own values to bytes."""

from collections.abc import Sequence

import numpy as np

from ilcseg.arrays import Array
from ilcseg.runtime.jit import lean_kernel

#: A band's usual values: the least and the greatest.
Range = tuple[float, float]

# The bytes that are left at each end for the values outside the range.
_SHOULDER = 12
_PERCENTILES = (0.5, 99.5)
_FAR, _MOST_WIDENING = 4, 4


def usual_range(values: Array) -> Range:
    """The range of all but a few of the values. The very least and greatest do not count, however
    many they are, as they are often a fill or a saturated sensor."""
    if not values.size:
        return 0.0, 0.0
    least, greatest = values.min(), values.max()
    if (inner := values[(values > least) & (values < greatest)]).size:
        low, high = np.percentile(inner.astype(np.float64), _PERCENTILES)
        if low < high:
            return float(low), float(high)
    return float(least), float(greatest)


def widened(usual: Range, peak: float) -> Range:
    """Makes room for rare bright things, such as spots on noise, that lie far above the range."""
    low, high = usual
    if low == high or peak - low <= _FAR * (high - low):
        return usual
    widening = ((peak - low) / (high - low) / _FAR) ** 0.5
    return low, low + (high - low) * min(widening, _MOST_WIDENING)


def stretch(values: Array, ranges: Sequence[Range], front: Sequence[int]) -> Array:
    """(H, W, bands) as uint8, with the bands of `front` moved to the first channels.

    Each range is spread evenly over most of the bytes. Values beyond it are squeezed into the
    rest, so that they keep their order. A band whose range is one value comes out flat.
    """
    height, width, bands = values.shape
    kind = np.result_type(values.dtype, np.float32)
    kind = kind if kind.itemsize <= 8 else np.dtype(np.float64)
    # The kernel takes integers as they are, and is compiled for each type that it meets.
    stored = values.dtype.newbyteorder("=") if values.dtype.kind in "iu" else kind
    values = np.require(values, stored, ["C", "W", "E"])
    lows, highs = np.array(ranges).T
    gains = np.divide(255 - 2 * _SHOULDER, highs - lows, np.zeros(bands), where=highs > lows)
    order, swaps = list(range(bands)), []
    for channel, band in enumerate(front):
        if (place := order.index(band)) != channel:
            order[channel], order[place] = band, order[channel]
            swaps.append((channel, place))
    out = np.empty(values.shape, np.uint8)
    lows, gains = (np.tile(each.astype(kind), width) for each in (lows, gains))
    pairs = np.array(swaps, np.uint64).reshape(-1, 2)
    _stretch(values.reshape(height, -1), lows, gains, pairs, bands, out.reshape(height, -1))
    return out


@lean_kernel
def _stretch(rows: Array, lows: Array, gains: Array, swaps: Array, bands: int, out: Array) -> None:
    """A row is one run of values, whatever the bands, so that the loop fills the vectors."""
    zero, top, shoulder = np.float32(0), np.float32(255 - 2 * _SHOULDER), np.float32(_SHOULDER)
    far, rounding = np.float32(1e6), np.float32(_SHOULDER + 0.5)
    for y in range(len(rows)):
        row, line = rows[y], out[y]
        for at in range(len(row)):
            level = np.float32((lows.dtype.type(row[at]) - lows[at]) * gains[at])
            level = min(far, max(-far, level))
            inside = min(top, max(zero, level))
            beyond = level - inside
            line[at] = np.int32(inside + shoulder * beyond / (shoulder + abs(beyond)) + rounding)
        for swap in range(len(swaps)):
            one, other = swaps[swap, 0], swaps[swap, 1]
            for pixel in range(len(row) // bands):
                start = np.uint64(pixel * bands)
                line[start + one], line[start + other] = line[start + other], line[start + one]
