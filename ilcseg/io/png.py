"""Palette PNGs. Pillow takes a fifth as long to write a mask as `fast` takes to make it, and ISA-L
compresses one eight times faster."""

import struct

import numpy as np
from isal import isal_zlib

from ilcseg.arrays import Array

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_DEPTH, _PALETTE_TYPE = 8, 3


def palette_png(indices: Array, palette: bytes, clear: int | None = None) -> bytes:
    """From (H, W) uint8, and three bytes for each colour. The index `clear` is transparent."""
    height, width = indices.shape
    rows = np.empty((height, 1 + width), np.uint8)
    rows[:, 0], rows[:, 1:] = 0, indices  # Each row begins with its filter: none.
    chunks = (
        b"IHDR" + struct.pack(">2I5B", width, height, _DEPTH, _PALETTE_TYPE, 0, 0, 0),
        b"PLTE" + palette,
        *(() if clear is None else (b"tRNS" + b"\xff" * clear + b"\0",)),
        b"IDAT" + isal_zlib.compress(rows.data, 1),
        b"IEND",
    )
    return _SIGNATURE + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", isal_zlib.crc32(chunk))
        for chunk in chunks
    )
