"""The network's arithmetic, on planes that a `Canvas` lays out.

A layer is (inputs × taps + 1, outputs): for each input plane its 1 or 9 taps, row by row, and last
the biases. Outputs come in multiples of BLOCK.
"""

import numpy as np

from ilcseg.arrays import Array
from ilcseg.runtime.jit import kernel, lean_kernel
from ilcseg.runtime.simd import (
    NATIVE,
    RUN,
    WIDE,
    exponential,
    load_native,
    load_run,
    prefetch,
    splat_native,
    splat_run,
    store,
    total,
    where_less,
)

#: Outputs whose sums stay in registers together.
BLOCK = 4
# Pixels of a few planes that stay in the nearest cache together.
_CHUNK = 1024
_AHEAD = 128

#: A canvas's count, rows and columns, and the first and last of its cells.
Layout = tuple[int, int, int, int, int]


@kernel
def _offsets(planes: Array, taps: int, columns: int) -> Array:
    """From a cell to each tap of each plane."""
    offsets = np.empty(len(planes) * taps, np.int64)
    for at in range(len(offsets)):
        tap = at % taps if taps > 1 else 4
        offsets[at] = at // taps * planes.shape[1] + (tap // 3 - 1) * (columns + 1) + tap % 3 - 1
    return offsets


@kernel
def convolve(
    planes: Array, layer: Array, layout: Layout, floor: float, gate: Array, out: Array
) -> None:
    """The layer's outputs, no lower than `floor`, and zero where `gate` is not positive.

    `gate` has one plane, or one for each output.
    """
    _, _, columns, first, last = layout
    offsets = _offsets(planes, (len(layer) - 1) // len(planes), columns)
    below = offsets[-1] - (len(planes) - 1) * planes.shape[1]
    length, apart = out.shape[1], gate.shape[1] if len(gate) > 1 else 0
    for cell in range(first, last, RUN):
        # The processor cannot follow so many planes by itself.
        for line in range(cell + _AHEAD, cell + _AHEAD + RUN, WIDE):
            for plane in range(len(planes)):
                prefetch(planes, plane * length + line + below)
            for plane in range(len(out)):
                prefetch(out, plane * length + line)
        for block in range(0, len(out), BLOCK):
            o0, o1, o2, o3 = (
                np.uint64(block),
                np.uint64(block + 1),
                np.uint64(block + 2),
                np.uint64(block + 3),
            )
            a, b = splat_run(layer[-1, o0]), splat_run(layer[-1, o1])
            c, d = splat_run(layer[-1, o2]), splat_run(layer[-1, o3])
            for tap in range(len(offsets)):
                values = load_run(planes, cell + offsets[tap])
                a, b = a + values * layer[tap, o0], b + values * layer[tap, o1]
                c, d = c + values * layer[tap, o2], d + values * layer[tap, o3]
            at, by = block * length + cell, block * apart + cell
            store(out, at, where_less(0, load_run(gate, by), max(a, floor), 0))
            store(out, at + length, where_less(0, load_run(gate, by + apart), max(b, floor), 0))
            at, by = at + 2 * length, by + 2 * apart
            store(out, at, where_less(0, load_run(gate, by), max(c, floor), 0))
            store(out, at + length, where_less(0, load_run(gate, by + apart), max(d, floor), 0))


@kernel
def transposed(layer: Array, inputs: int, kept: int) -> Array:
    """The layer that takes the derivatives by its outputs to those by its first `kept` inputs."""
    taps, outputs = (len(layer) - 1) // inputs, layer.shape[1]
    back = np.zeros((outputs * taps + 1, kept), np.float32)
    for plane in range(kept):
        for tap in range(taps):
            for output in range(outputs):
                back[output * taps + taps - 1 - tap, plane] = layer[plane * taps + tap, output]
    return back


@kernel
def add_gradient(planes: Array, by_out: Array, layout: Layout, gradient: Array) -> None:
    """Add the derivatives by a layer's numbers, from its inputs and those by its outputs."""
    _, _, columns, first, last = layout
    offsets = _offsets(planes, (len(gradient) - 1) // len(planes), columns)
    length, final = by_out.shape[1], len(offsets) - 1
    for start in range(first, last, _CHUNK):
        end = min(start + _CHUNK, last)
        for block in range(0, len(by_out), BLOCK):
            for tap in range(0, len(offsets), 3):
                one, two = offsets[tap], offsets[min(tap + 1, final)]
                three = offsets[min(tap + 2, final)]
                a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = c0 = c1 = c2 = c3 = splat_native(0)
                for cell in range(start, end, NATIVE):
                    a, b = load_native(planes, cell + one), load_native(planes, cell + two)
                    c, at = load_native(planes, cell + three), block * length + cell
                    by = load_native(by_out, at)
                    a0, b0, c0 = a0 + a * by, b0 + b * by, c0 + c * by
                    by = load_native(by_out, at + length)
                    a1, b1, c1 = a1 + a * by, b1 + b * by, c1 + c * by
                    by = load_native(by_out, at + 2 * length)
                    a2, b2, c2 = a2 + a * by, b2 + b * by, c2 + c * by
                    by = load_native(by_out, at + 3 * length)
                    a3, b3, c3 = a3 + a * by, b3 + b * by, c3 + c * by
                sums = (
                    (total(a0), total(a1), total(a2), total(a3)),
                    (total(b0), total(b1), total(b2), total(b3)),
                    (total(c0), total(c1), total(c2), total(c3)),
                )
                for later in range(min(3, len(offsets) - tap)):
                    for output in range(BLOCK):
                        gradient[tap + later, block + output] += sums[later][output]
        for output in range(len(by_out)):
            bias = splat_native(0)
            for cell in range(start, end, NATIVE):
                bias = bias + load_native(by_out, output * length + cell)
            gradient[-1, output] += total(bias)


@lean_kernel
def fold(fine: Array, layout: Layout, coarse: Array, half: Layout) -> None:
    """Make four coarse planes of each fine one: the four pixels of each 2 × 2 square."""
    count, rows, columns, first, last = half
    for plane in range(2 * len(fine)):
        source, west, east = fine[plane // 2], coarse[2 * plane], coarse[2 * plane + 1]
        at = first
        for picture in range(count):
            for y in range(rows):
                line = source[_row(layout, picture, 2 * y + plane % 2) :]
                lefts, rights = west[at:], east[at:]
                for x in range(columns):
                    lefts[x], rights[x] = line[2 * x], line[2 * x + 1]
                lefts[columns] = rights[columns] = 0
                at += columns + 1
            end = at + columns + 1 if picture < count - 1 else last
            west[at:end] = east[at:end] = 0
            at = end


@lean_kernel
def unfold(coarse: Array, half: Layout, fine: Array, layout: Layout) -> None:
    """The transpose of `fold`, added to `fine`."""
    count, rows, columns, _, _ = half
    for plane in range(2 * len(fine)):
        target, west, east = fine[plane // 2], coarse[2 * plane], coarse[2 * plane + 1]
        for picture in range(count):
            for y in range(rows):
                line = target[_row(layout, picture, 2 * y + plane % 2) :]
                lefts, rights = west[_row(half, picture, y) :], east[_row(half, picture, y) :]
                for x in range(columns):
                    line[2 * x] += lefts[x]
                    line[2 * x + 1] += rights[x]


@lean_kernel
def _row(layout: Layout, picture: int, y: int) -> int:
    _, rows, columns, first, _ = layout
    return first + (picture * (rows + 1) + y) * (columns + 1)


@lean_kernel
def gate_by(values: Array, gate: Array) -> None:
    """Zero `values` where `gate` is not positive."""
    for at in range(0, values.size, NATIVE):
        store(values, at, where_less(0, load_native(gate, at), load_native(values, at), 0))


@lean_kernel
def softmax(scores: Array, classes: int, layout: Layout) -> None:
    """In place, over the first `classes` planes."""
    length = scores.shape[1]
    for cell in range(layout[3], layout[4], NATIVE):
        most, sums = load_native(scores, cell), splat_native(0)
        for at in range(cell, cell + classes * length, length):
            most = max(most, load_native(scores, at))
        for at in range(cell, cell + classes * length, length):
            power = exponential(load_native(scores, at) - most)
            store(scores, at, power)
            sums = sums + power
        share = 1 / sums
        for at in range(cell, cell + classes * length, length):
            store(scores, at, load_native(scores, at) * share)
