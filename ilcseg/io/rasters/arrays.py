"""Arrays in memory, and in numpy's own files."""

from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from ilcseg.arrays import Array
from ilcseg.errors import InputError
from ilcseg.io.rasters.raster import (
    MAX_BANDS,
    Pages,
    Pixels,
    Raster,
    Window,
    arrange,
    blank,
    decoding,
)

_MAPPED_BYTES = 16 << 20


class ArrayRaster(Raster):
    """(H, W) or (H, W, bands). NaN is nodata, and so is what a masked array hides."""

    def __init__(self, array: Array, name: str = "the array") -> None:
        super().__init__(name)
        if not isinstance(array, np.ndarray):
            raise InputError(
                f"an image is a numpy array, not {type(array).__name__}; "
                "read files with ilcseg.read_image"
            )
        if array.ndim not in (2, 3) or not array.size:
            raise InputError(
                f"{name}: an image has the shape (height, width) or (height, width, bands), "
                f"not {array.shape}; give one image at a time"
            )
        self._array = array if array.ndim == 3 else array[..., None]
        self.shape, self.bands, self.dtype = array.shape[:2], self._array.shape[2], array.dtype
        self.masked = np.ma.is_masked(array) if type(array) is not np.ndarray else False

    def _decode(self, window: Window, plane: int) -> Pixels:
        part = self._array[window]
        if not self.masked:
            return Pixels(np.asarray(part))
        # rasterio's masked arrays hide each band of a real pixel that happens to be 0.
        hidden = np.ma.getmaskarray(part)
        values = np.asarray(part)
        return Pixels(values, ~(hidden.all(axis=2) | (hidden & (values != 0)).any(axis=2)))


class NumpyFile(Raster):
    def __init__(self, path: Path, pages: Pages) -> None:
        super().__init__(str(path))
        self._path = path
        try:
            mapped = self._map()
        except ValueError as error:
            if "objects" not in str(error):
                raise
            raise InputError(f"{path}: holds pickled objects; save an array of numbers") from None
        if not 2 <= mapped.ndim <= 4:
            raise InputError(
                f"{path}: the shape {mapped.shape} is not an image's; save (height, width, bands)"
            )
        self._axes = unnamed_axes(mapped.ndim, has_bands_last(mapped.shape, pages))
        sizes = dict(zip(self._axes, mapped.shape, strict=True))
        self.shape, self.dtype = (sizes.pop("Y"), sizes.pop("X")), mapped.dtype.newbyteorder("=")
        samples = sizes.pop("S", 1)
        channels, self.axes = arrange(sizes, pages)
        self.bands = samples * channels

    def _map(self) -> Array:
        return np.asarray(np.load(self._path, mmap_mode="r", allow_pickle=False))

    def _decode(self, window: Window, plane: int) -> Pixels:
        rows, columns = window
        values = blank(window, self.bands, self.dtype)
        for part, own in strips(rows, self.shape[1] * self.bands * self.dtype.itemsize):
            # A new map each time, since what has been touched of one counts as memory in use.
            with decoding(self.name):
                pages = by_planes(self._map(), self._axes, self.axes)[plane]
            values[own] = pages[part, columns].reshape(values[own].shape)
        return Pixels(values)


def has_bands_last(shape: Sequence[int], pages: Pages) -> bool:
    """Whether an array that names no axes ends in (height, width, bands), or (height, width)."""
    if len(shape) < 3:
        return False
    first, second, last = shape[-3:]
    if last <= 4 or pages is not None or second == last:
        return last <= 4
    return first == second or last * (1 if last <= MAX_BANDS else 2) < min(first, second)


def unnamed_axes(dimensions: int, bands_last: bool) -> str:
    if bands_last:
        return {3: "YXS", 4: "QYXS"}.get(dimensions, "TQYXS")
    return {2: "YX", 3: "QYX", 4: "QCYX"}.get(dimensions, "TQCYX")


def by_planes(array: Array, axes: str, stack: Collection[str]) -> Array:
    """A view with the axes (plane, Y, X, and those of the bands), of at most one axis of planes."""
    first = [axes.index(axis) for axis in (*stack, "Y", "X")]
    moved = np.moveaxis(array, first, range(len(first)))
    return moved if stack else moved[None]


def strips(rows: slice, row_bytes: int) -> list[tuple[slice, slice]]:
    """The rows in parts of a modest size: each as rows of the image, and of the window."""
    step = max(1, _MAPPED_BYTES // row_bytes)
    return [
        (slice(top, min(top + step, rows.stop)), slice(top - rows.start, top - rows.start + step))
        for top in range(rows.start, rows.stop, step)
    ]
