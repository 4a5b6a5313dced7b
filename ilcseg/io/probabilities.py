"""Writes an image's class probabilities as HDF5, a few rows at a time."""

from collections.abc import Callable, Sequence
from pathlib import Path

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
    # Through a Python file, a full disk is a plain OSError.
    with path.open("w+b") as stream, h5py.File(stream, "w") as file:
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
            values[top:bottom] = rows(top, bottom)
