"""DINOv2's vision transformer (Oquab et al., 2023), with int8 products on ONNX Runtime.

It cuts a picture into squares of PATCH pixels, and gives each a vector: its token.
"""

from collections.abc import Sequence
from functools import lru_cache, partial

import cv2
import numpy as np

from ilcseg.arrays import Array, Arrays
from ilcseg.imaging.grid import grid_shape
from ilcseg.methods.accurate.extra import onnx
from ilcseg.methods.accurate.graph import Graph
from ilcseg.methods.accurate.weights import LARGEST_WEIGHT

PATCH = 14
_HEAD_WIDTH, _EPSILON = 64, 1e-6
# Each block's matrices, with their inputs and outputs in multiples of the width.
_MATRICES = {"attend": (1, 3), "mix": (1, 1), "widen": (1, 4), "narrow": (4, 1)}


class Network:
    """Threads can share it, and it pickles."""

    def __init__(self, arrays: Arrays, layers: Sequence[int]) -> None:
        """`arrays` are from `weights.quantize`. A token joins the outputs of these blocks."""
        self.arrays, self._layers = arrays, layers
        width = arrays["first"].size
        _check(arrays, width, max(layers))
        #: How many values a token has.
        self.width = width * len(layers)
        self._positions = lru_cache(maxsize=8)(partial(_positions, arrays["positions"]))
        graph = Graph({"patches": np.uint8, "positions": np.float32})
        self._run = graph.compile(_transformer(graph, arrays, layers))

    def __reduce__(self) -> tuple[type["Network"], tuple[Arrays, Sequence[int]]]:
        return Network, (self.arrays, self._layers)

    def tokens(self, rgb: Array) -> Array:
        """(rows, columns, width) float32. Time grows with the square of their number."""
        patches = squares(rgb, PATCH)
        rows, columns, size = patches.shape
        tokens = self._run([patches.reshape(1, -1, size), self._positions(rows, columns)])
        return tokens[0, 1:].reshape(rows, columns, -1)


def squares(pixels: Array, side: int) -> Array:
    """(rows, columns, side × side × channels). Squares that stick out mirror the border."""
    rows, columns = grid_shape(pixels.shape, side)
    beyond = (0, rows * side - pixels.shape[0]), (0, columns * side - pixels.shape[1]), (0, 0)
    whole = np.pad(pixels, beyond, "symmetric").reshape(rows, side, columns, -1)
    return whole.swapaxes(1, 2).reshape(rows, columns, -1)


def _positions(learned: Array, rows: int, columns: int) -> Array:
    """The learned vectors of the places, stretched over another grid."""
    identity = np.eye(len(learned), dtype=np.float32)
    down, across = (
        cv2.resize(identity, (len(learned), count), interpolation=cv2.INTER_CUBIC)
        for count in (rows, columns)
    )
    return np.reshape(across @ np.tensordot(down, learned, 1), (rows * columns, -1))


def _transformer(graph: Graph, arrays: Arrays, layers: Sequence[int]) -> str:
    add, heads = graph.add, arrays["first"].size // _HEAD_WIDTH

    def linear(x: str, name: str, block: int) -> str:
        if f"{name}/gains" in arrays:
            x = add("LayerNormalization", x, arrays[f"{name}/gains"][block], epsilon=_EPSILON)
        matrix, scales, biases = (
            arrays[f"{name}/{part}"][block] for part in ("matrix", "scales", "biases")
        )
        return add("com.microsoft.DynamicQuantizeMatMul", x, matrix, scales, "", biases)

    x = add("MatMul", add("Cast", "patches", to=onnx.TensorProto.FLOAT), arrays["patch"][:-1])
    x = add("Add", add("Add", x, arrays["patch"][-1]), "positions")
    x = add("Concat", arrays["first"][None, None], x, axis=1)
    outputs = []
    for block in range(max(layers)):
        parts = graph.add_many("Split", 3, linear(x, "attend", block), axis=2, num_outputs=3)
        attended = add("com.microsoft.MultiHeadAttention", *parts, num_heads=heads)
        x = add("Add", x, linear(attended, "mix", block))
        wide = add("com.microsoft.Gelu", linear(x, "widen", block))
        x = add("Add", x, linear(wide, "narrow", block))
        if block + 1 in layers:
            outputs.append(add("LayerNormalization", x, *arrays["last"], epsilon=_EPSILON))
    return add("Concat", *outputs, axis=2)


def _check(arrays: Arrays, width: int, depth: int) -> None:
    side = len(arrays["positions"])
    shapes = {
        "patch": (3 * PATCH**2 + 1, width),
        "first": (width,),
        "positions": (side, side, width),
        "last": (2, width),
        "attend/gains": (depth, width),
        "widen/gains": (depth, width),
    }
    for name, (inputs, outputs) in _MATRICES.items():
        shapes[f"{name}/matrix"] = (depth, inputs * width, outputs * width)
        shapes[f"{name}/scales"] = shapes[f"{name}/biases"] = (depth, outputs * width)
    if not (side and width) or width % _HEAD_WIDTH or arrays.keys() != shapes.keys():
        raise ValueError("the network has the wrong arrays")
    for name, shape in shapes.items():
        array, whole = arrays[name], name.endswith("matrix")
        if array.shape != shape or array.dtype != (np.int8 if whole else np.float32):
            raise ValueError(f"the network's {name} has the wrong shape or type")
        limit = LARGEST_WEIGHT if whole else np.finfo(np.float32).max
        if not -limit <= array.min() <= array.max() <= limit:
            raise ValueError(f"the network's {name} is out of range")
