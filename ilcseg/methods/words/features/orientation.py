"""IHOG with its contrast, and the sums of its bins that a tree's single thresholds can't form."""

from ilcseg.arrays import Array
from ilcseg.methods.words.features.haar import HaarImage
from ilcseg.runtime.jit import kernel

_IHOG = 32
DIMENSIONS = _IHOG + 12


def describe_orientation(
    haar: HaarImage, size: int, step: int, reach: int, top: int, out: Array
) -> None:
    """Fill (DIMENSIONS, rows, columns), the grid's rows from `top`."""
    out[-1] = haar.describe("ihog", size, step, reach, top, out[:_IHOG])
    flat = out.reshape(DIMENSIONS, -1)
    _summarise(flat[:_IHOG], flat[_IHOG:])


@kernel
def _summarise(ihog: Array, out: Array) -> None:
    """For each of four axes, the energy along it and its sign; then three mixtures of those."""
    points = ihog.shape[1]
    for axis in range(4):
        bins, energy, sign = ihog[axis:], out[axis], out[4 + axis]
        for x in range(points):
            energy[x] = bins[0, x] + bins[8, x] + bins[16, x] + bins[24, x]
        for x in range(points):
            backward = bins[4, x] + bins[12, x] + bins[20, x] + bins[28, x]
            energy[x], sign[x] = energy[x] + backward, energy[x] - backward
    for x in range(points):
        out[8, x] = max(out[0, x], out[1, x], out[2, x], out[3, x])
    for x in range(points):
        out[9, x], out[10, x] = out[0, x] + out[2, x], out[0, x] - out[2, x]
