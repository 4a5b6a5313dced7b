"""From tokens to the probabilities of cells, of which each token has 2 × 2.

A token and its cells' colours pass through one hidden layer. One linear map of that gives the
cells' scores directly. Another goes through the edge-aware filter, as in `fast`.
"""

from collections.abc import Callable

import numpy as np

from ilcseg.arrays import Array, Arrays
from ilcseg.imaging.grid import cell_means, colours
from ilcseg.methods.accurate.network import PATCH, Network, squares
from ilcseg.methods.fast.edge_filter import EdgeFilter
from ilcseg.methods.pixels.probabilities import class_gains, softmax
from ilcseg.runtime.simd import padded

SPLIT = 2
#: A cell's side, in pixels.
CELL = PATCH // SPLIT
# Smoothing weakens the scores, which then learn too slowly without this.
_SMOOTHED_GAIN = 3

#: `describe`, for one network.
Describe = Callable[[Array], tuple[Array, Array]]


def describe(network: Network, pixels: Array) -> tuple[Array, Array]:
    """The head's inputs for each token, and the (rows, columns, 3) colours of the cells.

    The network sees three channels. Further bands reach the head through their means in the cells.
    """
    cells = cell_means(pixels, CELL)
    inputs = np.concatenate([network.tokens(colours(pixels)), squares(cells, SPLIT)], axis=2)
    return inputs, colours(cells)


def layer_shapes(inputs: int, hidden: int, classes: int) -> dict[str, tuple[int, int]]:
    """A layer's last row is its biases."""
    scores = (hidden + 1, SPLIT**2 * padded(classes))
    return {"hidden": (inputs + 1, hidden), "direct": scores, "smoothed": scores}


def forward(
    layers: Arrays, inputs: Array, cells: Array, classes: int
) -> tuple[Array, Callable[[Array], Arrays]]:
    """The cells' probabilities, and the way from derivatives by the scores to those by layers."""
    tokens, edges = inputs.shape[:2], EdgeFilter(cells)
    rows, columns, _ = cells.shape

    def apply(name: str, values: Array) -> Array:
        return np.asarray(values @ layers[name][:-1] + layers[name][-1])

    def to_cells(values: Array) -> Array:
        split = values.reshape(*tokens, SPLIT, -1).swapaxes(1, 2)
        return split.reshape(SPLIT * tokens[0], SPLIT * tokens[1], -1)[:rows, :columns].copy()

    def to_tokens(values: Array) -> Array:
        whole = np.zeros((SPLIT * tokens[0], SPLIT * tokens[1], values.shape[2]), np.float32)
        whole[:rows, :columns] = values
        return whole.reshape(tokens[0], SPLIT, tokens[1], -1).swapaxes(1, 2).reshape(len(flat), -1)

    flat = inputs.reshape(-1, inputs.shape[2])
    hidden = np.maximum(apply("hidden", flat), 0)
    scores = to_cells(apply("direct", hidden))
    scores += edges.smooth(to_cells(_SMOOTHED_GAIN * apply("smoothed", hidden)))
    scores[..., classes:] = scores[..., :1]
    scores -= scores.max(axis=2, keepdims=True)

    def backward(by_scores: Array) -> Arrays:
        by = {
            "direct": to_tokens(by_scores),
            "smoothed": to_tokens(edges.transpose(_SMOOTHED_GAIN * by_scores)),
        }
        by["hidden"] = sum(by[name] @ layers[name][:-1].T for name in by) * (hidden > 0)
        before = {"hidden": flat, "direct": hidden, "smoothed": hidden}
        return {name: np.vstack([before[name].T @ by[name], by[name].sum(axis=0)]) for name in by}

    return softmax(scores, class_gains(np.ones(classes))), backward
