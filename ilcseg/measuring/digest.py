"""Tells a corrected prediction from one that was only saved again."""

import numpy as np
from isal.isal_zlib import crc32

from ilcseg.arrays import Array

_PIXELS_AT_ONCE = 1 << 20


def digest(labels: Array) -> str:
    """The same for the same classes, whatever the array's type. Ledgers keep it."""
    crc, rows = 0, max(1, _PIXELS_AT_ONCE // labels.shape[1])
    for top in range(0, len(labels), rows):
        crc = crc32(np.ascontiguousarray(labels[top : top + rows], "<i2").data, crc)
    return f"{labels.shape[1]}x{labels.shape[0]}:{crc:08x}"
