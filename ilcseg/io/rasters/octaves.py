"""How an image's contrast is shared among fine and coarse detail, which tells its scale.

Cells, grains and leaves have a size, so their images look different when reduced. Landscapes look
much the same at any scale, and then these figures tell nothing.
"""

from collections.abc import Sequence
from itertools import product

import cv2
import numpy as np

from ilcseg.arrays import Array
from ilcseg.io.rasters import Raster, Window
from ilcseg.io.rasters.profile import Profile
from ilcseg.io.rasters.raster import spread

#: The training images are measured at their own size, and reduced by these factors.
REDUCTIONS = (1, 2, 4)
_OCTAVES = 4
_SQUARES, _SIDE, _LEAST_SIDE, _MOST_READ = 3, 192, 24, 1024
# Added to the training images' deviations. The finest octave depends on how a copy was resampled.
_LEAST_DEVIATIONS = (0.3, 0.06, 0.06, 0.3)


def measure(
    profile: Profile, raster: Raster, reduction: float, window: Window | None = None, plane: int = 0
) -> Array | None:
    """In octaves: each band-pass energy over the last one's, and then the second energy itself.

    None if too little of the reduced image is left to tell.
    """
    side = min(round(_SIDE * reduction), _MOST_READ)
    energies = []
    rows, columns = (spread(span, _SQUARES, side) for span in raster.bounded(window))
    for square in product(rows, columns):
        if min(span.stop - span.start for span in square) < _LEAST_SIDE * reduction:
            return None
        picture, valid = profile.picture(raster, square, plane)
        if valid is None or valid.mean() > 0.75:
            grey = cv2.cvtColor(np.ascontiguousarray(picture[..., :3]), cv2.COLOR_RGB2GRAY)
            by = 1 / reduction
            energies.append(_energies(cv2.resize(grey, None, None, by, by, cv2.INTER_AREA)))
    if not energies:
        return None
    levels = np.log2(np.mean(energies, axis=0) + 0.02)
    return np.append(np.diff(levels), levels[1])


def _energies(grey: Array) -> list[float]:
    """The mean magnitude of each level of a Laplacian pyramid."""
    level: Array = grey.astype(np.float32)
    energies = []
    for _ in range(_OCTAVES):
        halved = cv2.pyrDown(level)
        smooth = cv2.pyrUp(halved, dstsize=level.shape[::-1])
        energies.append(cv2.norm(level, smooth, cv2.NORM_L1) / level.size)
        level = halved
    return energies


def summarise(measured: Sequence[Sequence[Array | None]]) -> tuple[tuple[float, ...], ...]:
    """`Profile.octaves`, from each training image's measures at each of the `REDUCTIONS`."""
    found = [
        [each for each in all_images if each is not None]
        for all_images in zip(*measured, strict=True)
    ]
    if not found[0]:
        return ()
    rows = [np.std(found[0], axis=0), *(np.mean(each, axis=0) for each in found if each)]
    return tuple(tuple(row.round(3).tolist()) for row in rows)


def trained(profile: Profile, reduction: float) -> Array:
    """The mean measure of the training images, had they been reduced."""
    means = np.array(profile.octaves[1:])
    steps = np.log2(REDUCTIONS[: len(means)])
    return np.array([np.interp(np.log2(reduction), steps, column) for column in means.T])


def distance(profile: Profile, one: Array, other: Array) -> float:
    """Squared, in deviations of the training images. One of those is up to 4 from their mean."""
    return float(np.sum(((one - other) / np.hypot(profile.octaves[0], _LEAST_DEVIATIONS)) ** 2))
