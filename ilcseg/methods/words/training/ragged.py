"""Many small arrays kept in one, since thousands of HDF5 data sets are slow to write and read."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from ilcseg.arrays import Array, Arrays


def allocate(shapes: Sequence[tuple[int, ...]], dtype: Any) -> Arrays:
    """Room for arrays of these shapes, to be filled through `unpack`."""
    table = np.array(shapes)
    return {"shapes": table, "values": np.empty(table.prod(axis=1).sum(), dtype)}


def pack(arrays: Sequence[Array]) -> Arrays:
    values = np.concatenate([array.ravel() for array in arrays])
    return {"shapes": np.array([array.shape for array in arrays]), "values": values}


def join(packs: Sequence[Arrays]) -> Arrays:
    return {key: np.concatenate([packed[key] for packed in packs]) for key in packs[0]}


def unpack(packed: Arrays, together: int) -> list[list[Array]]:
    """Views of the arrays, in runs of `together`: one run for each image."""
    shapes = packed["shapes"]
    spans = pairwise([0, *np.cumsum(shapes.prod(axis=1)).tolist()])
    arrays = [
        packed["values"][first:last].reshape(shape)
        for (first, last), shape in zip(spans, shapes.tolist(), strict=True)
    ]
    return [arrays[first : first + together] for first in range(0, len(arrays), together)]
