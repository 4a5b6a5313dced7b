"""Reads windows from the strips and tiles of a TIFF.

A sheet is a page or, where a page keeps its samples apart, one of those samples.
"""

from collections.abc import Sequence
from itertools import product
from typing import BinaryIO

import numpy as np
from tifffile import TiffFile, TiffPageSeries

from ilcseg.arrays import Array
from ilcseg.io.rasters.arrays import strips
from ilcseg.io.rasters.raster import Window, blank

#: Where a page's strips or tiles lie in the file, and how many bytes each has.
Segments = tuple[Sequence[int], Sequence[int]]


class Sheets:
    """Those of series that are alike, in the order of the file."""

    def __init__(self, file: TiffFile, series: Sequence[TiffPageSeries]) -> None:
        self._page = page = series[0].keyframe
        self._decode = page.decode
        self._pages = [segments for each in series for segments in _segments(each)]
        self._stored = np.dtype(file.byteorder + series[0].dtype.char)
        self.dtype = self._stored.newbyteorder("=")
        #: Sheets in a page, and samples in a sheet. One of them is 1.
        self.apart, *_, self.together = page.shaped

    def __len__(self) -> int:
        return len(self._pages) * self.apart

    def read(self, file: BinaryIO, sheet: int, window: Window) -> Array:
        """(height, width, `together`)."""
        number, sample = divmod(int(sheet), self.apart)
        page, (offsets, counts) = self._page, self._pages[number]
        height, width = page.imagelength, page.imagewidth
        rows, columns = window
        values = blank(window, self.together, self.dtype)
        if page.is_final:
            row_bytes = width * self.together * self.dtype.itemsize
            for part, own in strips(rows, row_bytes):
                start, count = sample * height + part.start, part.stop - part.start
                data = _bytes(file, offsets[0] + start * row_bytes, count * row_bytes)
                values[own] = np.frombuffer(data, self._stored).reshape(count, width, -1)[
                    :, columns
                ]
            return values
        tall, wide = (
            (page.tilelength, page.tilewidth) if page.is_tiled else (page.rowsperstrip, width)
        )
        down, across = -(-height // tall), -(-width // wide)
        for top, left in product(
            range(rows.start - rows.start % tall, rows.stop, tall),
            range(columns.start - columns.start % wide, columns.stop, wide),
        ):
            index = (sample * down + top // tall) * across + left // wide
            y, x = max(top, rows.start), max(left, columns.start)
            place = values[y - rows.start : top + tall - rows.start]
            place = place[:, x - columns.start : left + wide - columns.start]
            if not counts[index]:  # A sparse file leaves out the tiles that hold nothing.
                place[...] = page.nodata
                continue
            data = _bytes(file, offsets[index], counts[index])
            tile, *_ = self._decode(
                data, index, jpegtables=page.jpegtables, jpegheader=page.jpegheader
            )
            place[...] = np.asarray(tile)[
                0, y - top : rows.stop - top, x - left : columns.stop - left
            ]
        return values


def _bytes(file: BinaryIO, offset: int, count: int) -> bytes:
    file.seek(offset)
    if len(data := file.read(count)) < count:
        raise EOFError("its pixels are cut short")
    return data


def _segments(series: TiffPageSeries) -> Sequence[Segments]:
    page = series.keyframe
    count = series.size // page.size
    if series.dataoffset is not None:
        # ImageJ writes a large stack under the header of its first page.
        if series.dataoffset + series.nbytes > page.parent.filehandle.size:
            raise EOFError("its pixels are cut short")
        return [((series.dataoffset + n * page.nbytes,), (page.nbytes,)) for n in range(count)]
    found = [(each.dataoffsets, each.databytecounts) for each in series if each is not None]
    if len(found) != count:
        raise EOFError("some of its pages are missing")
    return found
