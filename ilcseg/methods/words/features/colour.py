"""The colour of each cell, and of its surroundings.

Colours are brightness, red − green and green − blue. The last two are divided by the brightness,
so that shade changes them little.
"""

import numpy as np

from ilcseg.arrays import Array
from ilcseg.methods.words.features.planes import (
    BORDER,
    index,
    mean_around,
    repeat_ends,
    stack_shape,
)
from ilcseg.runtime.jit import kernel
from ilcseg.runtime.simd import WIDE, load_wide, store, store_some

DIMENSIONS = 24
# How many rows away a cell still counts.
_REACH = 4


@kernel
def describe_colour(cells: Array, top: int, out: Array) -> None:
    """Fill (DIMENSIONS, rows, columns), the grid's rows from `top`, from the cells' RGB colours."""
    _, rows, columns = out.shape
    points, first = rows * columns, max(top - _REACH, 0)
    own = _moments(cells[first : top + rows + _REACH])
    near = np.empty(stack_shape(len(own), 3, columns), np.float32)
    for y in range(len(own)):
        for plane in range(3):
            for x in range(0, columns, WIDE):
                store(near, index(near, y, plane, x), mean_around(own, y, plane, x, 1))
    for row in range(rows):
        y = top - first + row
        for x in range(0, columns, WIDE):
            at, most = row * columns + x, columns - x
            for plane in range(3):
                centre = index(near, y, plane, x)
                colour, mean = load_wide(own, index(own, y, plane, x)), load_wide(near, centre)
                values = (
                    colour,
                    colour - mean_around(own, y, plane, x, 2),
                    load_wide(near, index(near, y - 2, plane, x))
                    - load_wide(near, index(near, y + 2, plane, x)),
                    mean,
                    mean_around(own, y, plane + 3, x, 1) - mean * mean,
                    load_wide(near, index(near, y - 3, plane, x)),
                    load_wide(near, index(near, y + 3, plane, x)),
                )
                for feature in range(7):
                    store_some(out, (7 * plane + feature) * points + at, values[feature], most)
            red, yellow = (
                load_wide(near, index(near, y, 1, x)),
                load_wide(near, index(near, y, 2, x)),
            )
            hues = red + yellow, red - yellow, red * red + yellow * yellow
            for feature in range(3):
                store_some(out, (21 + feature) * points + at, hues[feature], most)


@kernel
def _moments(cells: Array) -> Array:
    """The three colour planes, and their squares."""
    rows, columns, _ = cells.shape
    stack = np.empty(stack_shape(rows, 6, columns), np.float32)
    length = stack.shape[2]
    for y in range(rows):
        for x in range(columns):
            for channel in range(3):
                stack[y, channel, BORDER + x] = cells[y, x, channel]
        for at in range(index(stack, y, 0, 0), index(stack, y, 0, columns), WIDE):
            red, green = load_wide(stack, at), load_wide(stack, at + length)
            blue = load_wide(stack, at + 2 * length)
            light = (red + green + blue) / 3
            gain = 50 / (light + 10)  # damped, or noise rules the dark
            colours = light, (red - green) * gain, (green - blue) * gain
            for plane in range(3):
                store(stack, at + plane * length, colours[plane])
                store(stack, at + (plane + 3) * length, colours[plane] * colours[plane])
    repeat_ends(stack)
    return stack
