"""All of an image's descriptors, on one grid for each size."""

from collections.abc import Callable, Iterator
from functools import partial

import cv2

from ilcseg.arrays import Array
from ilcseg.imaging.grid import cell_means, grid_shape
from ilcseg.methods.words.config import Features
from ilcseg.methods.words.features import bands, colour, orientation, texture
from ilcseg.methods.words.features.haar import LAYOUTS, HaarImage, wavelet_reach
from ilcseg.methods.words.features.picture import Picture
from ilcseg.methods.words.features.planes import halve
from ilcseg.runtime.jit import kernel
from ilcseg.runtime.simd import aligned_empty

_DIMENSIONS = {kind: channels * bins**2 for kind, (channels, bins) in LAYOUTS.items()} | {
    "orientation": orientation.DIMENSIONS,
    "colour": colour.DIMENSIONS,
    "texture": texture.DIMENSIONS,
    "position": 2,
}
# A strip of descriptors stays in the cache until it is quantized. A thinner one would spend its
# time on the pixels that it shares with its neighbours.
_STRIP_VALUES, _STRIP_ROWS = 1_000_000, 16

#: Fills one descriptor's part of a strip, given the strip's first row.
_Filler = Callable[[int, Array], object]


def dimensions(features: Features, channels: int = 3) -> int:
    further = bands.DIMENSIONS_EACH * (channels - 3)
    return sum(_DIMENSIONS[kind] for kind in features.descriptors) + further


def describe(picture: Picture, features: Features) -> Iterator[Iterator[Array]]:
    """For each size, its grid in strips from the top, each (dimensions, rows, columns) float32."""
    grey = cv2.cvtColor(picture.rgb, cv2.COLOR_RGB2GRAY)
    # Each of these is computed only if a descriptor asks for its next size.
    wavelets, details = _wavelets(grey, features), _details(grey, features.steps[0])
    for step, (haar, size, own_step) in zip(features.steps, wavelets, strict=True):
        layout = size, own_step, wavelet_reach(size, features.wavelet)
        fillers: list[tuple[int, _Filler]] = []
        for kind in features.descriptors:
            filler: _Filler
            if kind == "orientation":
                filler = partial(orientation.describe_orientation, haar, *layout)
            elif kind == "colour":
                filler = partial(colour.describe_colour, picture.cells(step))
            elif kind == "texture":
                filler = partial(texture.describe_texture, next(details))
            elif kind == "position":
                filler = partial(_describe_position, *picture.place, step)
            else:
                filler = partial(haar.describe, kind, *layout)
            fillers.append((_DIMENSIONS[kind], filler))
        if further := bands.DIMENSIONS_EACH * (picture.pixels.shape[2] - 3):
            fillers.append((further, partial(bands.describe_bands, picture.bands(step))))
        yield _strips(fillers, *grid_shape(grey.shape, step))


def _strips(fillers: list[tuple[int, _Filler]], rows: int, columns: int) -> Iterator[Array]:
    length = sum(count for count, _ in fillers)
    most = max(_STRIP_ROWS, _STRIP_VALUES // (length * columns))
    for top in range(0, rows, most):
        out, first = aligned_empty((length, min(most, rows - top), columns)), 0
        for count, fill in fillers:
            fill(top, out[first : first + count])
            first += count
        yield out


def _wavelets(grey: Array, features: Features) -> Iterator[tuple[HaarImage, int, int]]:
    """For each size, the image that it is described on, with the size and the step there."""
    sizes, steps = features.sizes, features.steps
    if features.pyramid:
        for _ in sizes:
            yield HaarImage(grey, wavelet_reach(sizes[0], features.wavelet)), sizes[0], steps[0]
            grey = cell_means(grey, 2)
    else:
        haar = HaarImage(grey, wavelet_reach(sizes[-1], features.wavelet))
        yield from ((haar, size, step) for size, step in zip(sizes, steps, strict=True))


def _details(grey: Array, step: int) -> Iterator[Array]:
    detail = texture.measure_detail(grey, step)
    while True:
        yield detail
        detail = halve(detail)


@kernel
def _describe_position(
    top: float, left: float, height: float, width: float, step: int, first: int, out: Array
) -> None:
    """The height in the image, and the distance from its centre line."""
    for y in range(out.shape[1]):
        for x in range(out.shape[2]):
            out[0, y, x] = (top + (first + y + 0.5) * step) / height
            out[1, y, x] = abs((left + (x + 0.5) * step) / width - 0.5)
