"""Writes an image's class probabilities as HDF5, a few rows at a time."""

from collections.abc import Callable, Sequence
from io import FileIO
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ilcseg.arrays import Array

_STRIP_VALUES = 1 << 22


def write_probabilities(
    path: Path, rows: Callable[[int, int], Array], shape: Sequence[int], classes: Sequence[str]
) -> None:
    """The datasets `probabilities`, (H, W, K) float32, and `classes`, from `rows(top, bottom)`."""
    height, width = shape
    step = min(height, max(1, _STRIP_VALUES // (width * len(classes))))
    with _ForgivingFile(path, "w+") as stream, h5py.File(stream, "w") as file:
        file.create_dataset("classes", data=list(classes), dtype=h5py.string_dtype())
        values = file.create_dataset(
            "probabilities",
            (height, width, len(classes)),
            np.float32,
            chunks=(step, min(width, 256), len(classes)),
            fletcher32=True,
        )
        for top in range(0, height, step):
            bottom = min(top + step, height)
            if not stream.error:
                values[top:bottom] = rows(top, bottom)
    if stream.error:
        raise stream.error


class _ForgivingFile(FileIO):
    """Keeps a failure to write from HDF5, which cannot close the file after one, and crashes."""

    error: OSError | None = None

    def write(self, data: Any, /) -> int:
        rest = whole = memoryview(data)
        try:
            while rest:  # A disk that fills up takes a part before it refuses.
                rest = rest[super().write(rest) :]
        except OSError as error:
            self.error = error
        return whole.nbytes

    def truncate(self, size: int | None = None, /) -> int:
        return 0 if self.error else super().truncate(size)
