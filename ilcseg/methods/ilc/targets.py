"""What each window should score, kept as its label and one bit for each output.

Written out, the targets of 21 classes would take more memory than the words do.
"""

from collections.abc import Sequence

import numpy as np

from ilcseg.arrays import Array
from ilcseg.methods.pixels.targets import target_table
from ilcseg.runtime.jit import lean_kernel
from ilcseg.runtime.simd import padded

# For each byte, its eight bits as bytes of all ones or zeros.
_SPREAD = (np.unpackbits(np.arange(256, dtype=np.uint8)) * np.uint8(255)).view(np.uint64)


class Targets:
    """For each view and size, (rows, columns, outputs): +1 positive, −1 negative, 0 left out."""

    def __init__(
        self, labels: Sequence[Sequence[Array]], marks: Sequence[int | None], classes: int
    ) -> None:
        self._labels, self._marks = labels, marks
        self._tables = {each: target_table(classes, each) for each in set(marks)}
        #: Bits for the windows that no level has rejected. A view begins with all of them.
        self._passed: dict[int, list[Array]] = {}

    def __getitem__(self, view: int) -> list[Array]:
        table, passed, by_size = self._tables[self._marks[view]], self._passed.get(view), []
        for size, grid in enumerate(self._labels[view]):
            by_size.append(np.empty((*grid.shape, table.shape[1]), np.int8))
            bits = passed[size] if passed else np.empty(0, np.uint8)
            _write_out(
                grid.ravel(), table.view(np.uint64), bits, by_size[-1].ravel().view(np.uint64)
            )
        return by_size

    def narrow(self, view: int, targets: Sequence[Array]) -> None:
        """From now on, leave out the view's windows that are 0 in these."""
        self._passed[view] = [np.packbits(size != 0) for size in targets]

    def keep(self, outputs: Array) -> None:
        """Drop the other outputs."""
        before = next(iter(self._tables.values())).shape[1]
        self._tables = {marks: _kept(table, outputs) for marks, table in self._tables.items()}
        if outputs[-1] >= len(outputs) or padded(len(outputs)) < before:
            for by_size in self._passed.values():
                unpacked = (np.unpackbits(bits).reshape(-1, before) for bits in by_size)
                by_size[:] = [np.packbits(_kept(bits, outputs)) for bits in unpacked]


def _kept(values: Array, outputs: Array) -> Array:
    """Some of the columns, padded with zeros."""
    kept = np.zeros((len(values), padded(len(outputs))), values.dtype)
    kept[:, : len(outputs)] = values[:, outputs]
    return kept


@lean_kernel
def _write_out(labels: Array, table: Array, bits: Array, out: Array) -> None:
    """Eight outputs at a time. No bits stand for all."""
    width = table.shape[1]
    for point, label in enumerate(labels):
        for eight in range(width):
            out[point * width + eight] = table[label, eight]
    for at, byte in enumerate(bits):
        out[at] &= _SPREAD[byte]
