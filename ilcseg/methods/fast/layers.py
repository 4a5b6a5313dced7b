"""The head's linear layers, on grids of (rows, columns, channels).

A layer is (inputs + 1, outputs), with its biases last. Both counts are multiples of LANES. The
layers are so narrow that BLAS would take several times as long.
"""

from typing import Any

import numpy as np

from ilcseg.arrays import Array
from ilcseg.runtime.jit import kernel, lean_kernel
from ilcseg.runtime.simd import LANES, load, splat, store, where_less

_ABREAST = 8
# Points whose values stay in the nearest cache together.
_BLOCK = 128


@kernel
def add_outputs(layer: Array, inputs: Array, out: Array) -> None:
    biases, width = (len(layer) - 1) * layer.shape[1], layer.shape[1]
    for lane in range(0, width, LANES):
        for at in range(lane, out.size, width):
            store(out, at, load(out, at) + load(layer, biases + lane))
    _add_product(inputs.reshape(-1), inputs.shape[2], 1, layer[:-1], out.reshape(-1, width))


@kernel
def add_slopes(layer: Array, inputs: Array, by_out: Array, by_layer: Array, by_in: Array) -> None:
    """From the derivatives by the outputs, add those by the layer and by the inputs."""
    depth, width = inputs.shape[2], layer.shape[1]
    by_points, biases = by_out.reshape(-1, width), depth * width
    back = np.empty((width, depth), np.float32)
    for row in range(width):
        for column in range(depth):
            back[row, column] = layer[column, row]
    _add_product(by_out.reshape(-1), width, 1, back, by_in.reshape(-1, depth))
    for first in range(0, len(by_points), _BLOCK):
        block = by_points[first : first + _BLOCK]
        _add_product(inputs.reshape(-1)[first * depth :], 1, depth, block, by_layer[:-1])
        for lane in range(0, width, LANES):
            sums = load(by_layer, biases + lane)
            for at in range(lane, block.size, width):
                sums = sums + load(block, at)
            store(by_layer, biases + lane, sums)


@lean_kernel
def gate(values: Array, by: Array) -> None:
    """Zero `values` where `by` is not positive."""
    for at in range(0, values.size, LANES):
        store(values, at, where_less(0, load(by, at), load(values, at), 0))


@lean_kernel
def _add_product(left: Array, down: int, across: int, right: Array, out: Array) -> None:
    """out += left @ right, where `left` is flat, with these steps between rows and columns."""
    rows, width = out.shape

    def term(row: int, inner: int) -> Any:
        return left[np.uint64(min(row, rows - 1) * down + inner * across)]

    for top in range(0, rows, _ABREAST):
        for lane in range(0, width, LANES):
            a = b = c = d = e = f = g = h = splat(0)
            for k in range(len(right)):
                line = load(right, k * width + lane)
                a, b = a + line * term(top, k), b + line * term(top + 1, k)
                c, d = c + line * term(top + 2, k), d + line * term(top + 3, k)
                e, f = e + line * term(top + 4, k), f + line * term(top + 5, k)
                g, h = g + line * term(top + 6, k), h + line * term(top + 7, k)
            sums = a, b, c, d, e, f, g, h
            for row in range(_ABREAST):
                if top + row < rows:
                    at = (top + row) * width + lane
                    store(out, at, load(out, at) + sums[row])
