"""Turning scores on a grid into probabilities. Channels are a multiple of LANES in number."""

import numpy as np

from ilcseg.arrays import Array
from ilcseg.runtime.jit import kernel
from ilcseg.runtime.simd import (
    LANES,
    exponential,
    greatest,
    load,
    padded,
    splat,
    store,
    total,
    where_less,
)

_LEAST = -1e30


def class_gains(gains: Array) -> Array:
    """A factor for each class, then zeros that silence the padding."""
    lanes = np.zeros(padded(len(gains)), np.float32)
    lanes[: len(gains)] = gains
    return lanes


@kernel
def normalise(values: Array, gains: Array) -> Array:
    """Weigh each cell's values and make them sum to 1, in place."""
    for cell in range(0, values.size, len(gains)):
        sums = splat(0)
        for lane in range(0, len(gains), LANES):
            value = load(values, cell + lane) * load(gains, lane)
            store(values, cell + lane, value)
            sums = sums + value
        share = np.float32(1) / total(sums)
        for lane in range(0, len(gains), LANES):
            store(values, cell + lane, load(values, cell + lane) * share)
    return values


@kernel
def softmax(scores: Array, real: Array) -> Array:
    """In place. `real` is 1 for a class and 0 for the padding."""
    for cell in range(0, scores.size, len(real)):
        most = splat(_LEAST)
        for lane in range(0, len(real), LANES):
            most = max(most, where_less(0, load(real, lane), load(scores, cell + lane), _LEAST))
        shift = greatest(most)[1]  # Or high scores would all be clipped to the same.
        for lane in range(0, len(real), LANES):
            store(scores, cell + lane, load(scores, cell + lane) - shift)
    for at in range(0, scores.size, LANES):
        store(scores, at, exponential(load(scores, at)))
    return normalise(scores, real)


def checked_gains(frequencies: Array, classes: int, balance: float) -> Array:
    """The factors that favour rare classes, from a model's stored frequencies."""
    if frequencies.shape != (classes,) or not ((frequencies > 0) & (frequencies <= 1)).all():
        raise ValueError("the classes' frequencies are not shares")
    return np.asarray(frequencies**-balance)
