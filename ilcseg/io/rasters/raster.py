"""What every family of files is read as: bands of numbers, by windows and planes."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import pairwise, product
from math import prod
from threading import Lock
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ilcseg.arrays import Array
from ilcseg.errors import InputError
from ilcseg.io.rasters.geo import Geo, PixelSize

MAX_BANDS = 64
# A plane of up to this many bytes is decoded once, however many windows are read from it.
_KEPT_BYTES = 32 << 20
# A large image is judged by this many squares each way, of this side.
_GRID, _SQUARE = 4, 192
_STRIP_ROWS = 256

#: Rows and columns.
Window = tuple[slice, slice]
#: What the pages of a file are. None leaves it to the file.
Pages = Literal["bands", "planes"] | None


class Pixels(NamedTuple):
    #: (height, width, bands).
    values: Array
    #: (height, width) bool, false at nodata. None if there is no nodata.
    valid: Array | None = None


class Raster(ABC):
    """An image whose header has been read. It holds no file open, and threads can share it."""

    #: Height and width of the upright image.
    shape: tuple[int, int]
    #: Of what `read` gives.
    bands: int
    dtype: np.dtype[np.generic]
    #: The length of each axis of a stack, slowest first: T is time, Z depth, and Q has no name.
    axes: Mapping[str, int] = {}
    #: EXIF's number for the turn from the stored image to the upright one. 1 is none.
    orientation = 1
    geo: Geo | None = None
    pixel_size: PixelSize | None = None
    #: The distance between the planes along Z, in the unit of `pixel_size`.
    plane_spacing: float | None = None
    #: Whether a window costs only its own share of the time and memory.
    by_windows = True
    #: The rows that are decoded together.
    block_rows = 1
    #: The bands that show as red, green and blue, from 0, if the file says.
    composite: tuple[int, ...] | None = None
    nodata: float | None = None
    #: Whether a mask band or alpha marks the valid pixels.
    masked = False
    #: Whether a TIFF has alpha that is only dropped.
    has_alpha = False
    #: Whether compression has altered the values.
    lossy = False
    #: (values, 3) uint8: the colour that each stored value shows as.
    palette: Array | None = None
    #: For files that show 0 as white: the stored value that shows as black.
    black: int | None = None
    #: Whether its one bit is a program's true or false, and not a picture's black or white.
    booleans = False

    def __init__(self, name: str) -> None:
        self.name = name
        self._lock = Lock()
        self._kept: tuple[int, Pixels] | None = None

    @property
    def planes(self) -> int:
        return prod(self.axes.values())

    @property
    def has_nodata(self) -> bool:
        """Whether any pixel could be nodata."""
        return self.masked or self.nodata is not None or self.dtype.kind == "f"

    @property
    def _is_large(self) -> bool:
        return self.by_windows and prod(self.shape) * self.bands * self.dtype.itemsize > _KEPT_BYTES

    def pixel_areas(self) -> Array | None:
        """(H,) the area of a pixel in each row, in the square of `pixel_size.unit`."""
        if self.pixel_size is None:
            return None
        if self.geo:
            return self.geo.pixel_areas(self.shape)
        return np.full(self.shape[0], self.pixel_size.x * self.pixel_size.y)

    def bounded(self, window: Window | None) -> Window:
        """The window with its starts and stops spelled out, within the image."""
        if window is None:
            return slice(0, self.shape[0]), slice(0, self.shape[1])
        rows, columns = window
        return slice(*rows.indices(self.shape[0])[:2]), slice(*columns.indices(self.shape[1])[:2])

    def strips(self, window: Window | None = None) -> list[Window]:
        """A window in parts that can be read in turn, with no block decoded twice."""
        rows, columns = whole = self.bounded(window)
        if not self._is_large:
            return [whole]
        step = self.block_rows * -(-_STRIP_ROWS // self.block_rows)
        inner = range(rows.start - rows.start % step + step, rows.stop, step)
        return [(slice(*ends), columns) for ends in pairwise([rows.start, *inner, rows.stop])]

    def squares(self, window: Window | None = None) -> list[Window]:
        """Parts that stand for a window: all of it, or squares on a grid if it is large."""
        whole = self.bounded(window)
        if prod(span.stop - span.start for span in whole) <= (_GRID * _SQUARE) ** 2 * 2:
            return [whole]
        rows, columns = (spread(span, _GRID, _SQUARE) for span in whole)
        return list(product(rows, columns))

    @cached_property
    def glimpses(self) -> list[Array]:
        """(pixels, bands): the valid pixels of a few planes, or of parts of them."""
        planes = np.unique(np.linspace(0, self.planes - 1, 5).round().astype(int))
        windows = self.squares() if self._is_large else [None]
        parts = (self.read(window, plane) for plane in planes for window in windows)
        return [valid_values(part) for part in parts]

    def read(
        self, window: Window | None = None, plane: int = 0, bands: Sequence[int] | None = None
    ) -> Pixels:
        """The values as a viewer takes them, in the bands given (from 0). Do not change them."""
        if self.palette is None:
            values, valid = self.stored(window, plane, bands)
            if self.black is not None:
                values = np.array(self.black, values.dtype) - values
            return Pixels(values, valid)
        indices, valid = self.stored(window, plane)
        palette = self.palette if bands is None else self.palette[:, bands]
        return Pixels(palette.take(indices[..., 0], axis=0, mode="clip"), valid)

    def stored(
        self, window: Window | None = None, plane: int = 0, bands: Sequence[int] | None = None
    ) -> Pixels:
        """As `read`, but with neither the palette nor `black` applied."""
        values, valid = self._window(window, plane)
        if bands is not None:
            values = values.take(bands, axis=2)
        if (missing := _missing(values, self.nodata)) is not None:
            valid = ~missing if valid is None else valid & ~missing
        return Pixels(values, None if valid is None or valid.all() else valid)

    def _window(self, window: Window | None, plane: int) -> Pixels:
        if self._is_large:
            return self._decode(self.bounded(window), plane)
        with self._lock:
            if self._kept is None or self._kept[0] != plane:
                self._kept = plane, self._decode(self.bounded(None), plane)
            values, valid = self._kept[1]
        if window is None:
            return Pixels(values, valid)
        window = self.bounded(window)
        return Pixels(values[window], None if valid is None else valid[window])

    @abstractmethod
    def _decode(self, window: Window, plane: int) -> Pixels:
        """The stored values without alpha, and what a mask band or alpha says of them."""

    def check(self, max_pixels: float) -> None:
        """Refuses what is past the limits, before anything is decoded."""
        height, width = self.shape
        if not height * width * self.bands * self.planes:
            raise InputError(f"{self.name}: has no pixels; save it again")
        if self.dtype.kind not in "buif":
            raise InputError(
                f"{self.name}: its values are {self.dtype}, not real numbers; "
                "save it as integers or floats"
            )
        if self.bands > MAX_BANDS:
            raise InputError(
                f"{self.name}: {self.bands} bands is over the limit of {MAX_BANDS}; "
                "save only the bands that matter"
            )
        if height * width > max_pixels:
            raise InputError(
                f"{self.name}: {width}×{height} pixels is over the limit of "
                f"{max_pixels / 1e6:g} megapixels; reduce it or cut it up"
            )


def spread(span: slice, most: int, side: int) -> list[slice]:
    """Stretches of at most `side` that lie evenly over a span."""
    length = span.stop - span.start
    count = min(most, -(-length // side))
    side = min(side, length // count)
    first = span.start + (length // count - side) // 2
    starts = (first + length * part // count for part in range(count))
    return [slice(start, start + side) for start in starts]


def valid_values(pixels: Pixels) -> Array:
    """(pixels, bands)."""
    values, valid = pixels
    return values.reshape(-1, values.shape[2]) if valid is None else values[valid]


def _missing(values: Array, nodata: float | None) -> Array | None:
    """Where a band is not finite or is `nodata`. None if that is nowhere."""
    missing: Array | None = None
    if values.dtype.kind == "f" and not (finite := np.isfinite(values)).all():
        missing = ~np.asarray(finite.all(axis=2))
    if nodata is None:
        return missing
    with np.errstate(over="ignore"):
        if (marked := values == nodata).any():
            # A band of a real pixel may well be 0, or any byte. It is never -9999.
            is_ordinary = nodata == 0 or values.itemsize == 1
            marked = _in_every_band(marked) if is_ordinary else marked.any(axis=2)
            missing = marked if missing is None else missing | marked
    return missing


def _in_every_band(flags: Array) -> Array:
    """numpy is slow along a short axis, so it sees only the pixels that the first band leaves."""
    every = flags[..., 0].copy()
    every[every.copy()] = flags[every].all(axis=1)
    return every


def blank(window: Window, bands: int, dtype: DTypeLike) -> Array:
    rows, columns = window
    return np.zeros((rows.stop - rows.start, columns.stop - columns.start, bands), dtype)


def arrange(pages: Mapping[str, int], meaning: Pages) -> tuple[int, dict[str, int]]:
    """How many pages are bands, and the axes of the stack. The file calls its channels C."""
    longer = {axis: length for axis, length in pages.items() if length > 1}
    if len(longer) == 1 and meaning == "bands":
        return prod(longer.values()), {}
    if meaning == "planes" and set(longer) == {"C"}:
        return 1, {"Q": longer["C"]}
    return longer.pop("C", 1), longer


@contextmanager
def decoding(name: str) -> Iterator[None]:
    """Whatever a decoder raises for a damaged file becomes one line that names it."""
    try:
        yield
    except (InputError, MemoryError, ImportError):
        raise
    except Exception as error:
        if reason := getattr(error, "strerror", None):
            raise InputError(f"{name}: cannot be read ({reason})") from None
        reason = " ".join(str(error.__cause__ or error).split())[:200]
        raise InputError(f"{name}: truncated or damaged ({reason}); copy it again") from None


def black_of(dtype: np.dtype[np.generic], bits: int) -> int:
    """A file's `black`, where 0 is white: the value that mirrors the range of its type."""
    return {"u": (1 << bits) - 1, "i": -1}.get(dtype.kind, 1)
