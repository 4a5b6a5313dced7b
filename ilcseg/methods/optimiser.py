"""Adam in the eigenbasis of each layer's gradients (SOAP, Vyas et al., 2024).

Neighbouring pixels and channels are so alike that plain Adam spends most of its steps on what they
share. The layers are small enough to undo that exactly, which also stands in for batch norm.
"""

import numpy as np

from ilcseg.arrays import Array

_MOMENTUM, _MEMORY, _BASIS_MEMORY = 0.9, 0.98, 0.95
_DECAY = 0.01
# The bases are found again this often, and before that after steps 1, 2, 4 and so on.
_REFRESH = 40


class Soap:
    """Moves one layer, in place."""

    def __init__(self, layer: Array) -> None:
        self._layer, self._steps = layer, 0
        self._mean, self._square = np.zeros((2, *layer.shape), np.float32)
        self._spreads = [np.zeros((side, side), np.float32) for side in layer.shape]
        self._bases = [np.eye(side, dtype=np.float32) for side in layer.shape]

    def step(self, gradient: Array, rate: float) -> None:
        self._steps = steps = self._steps + 1
        for spread, sideways in zip(self._spreads, (gradient, gradient.T), strict=True):
            spread *= _BASIS_MEMORY
            spread += sideways @ sideways.T
        if steps % _REFRESH == 0 or (steps < _REFRESH and steps.bit_count() == 1):
            self._turn_bases()
        left, right = self._bases
        turned = left.T @ gradient @ right
        self._mean += (1 - _MOMENTUM) * (turned - self._mean)
        self._square += (1 - _MEMORY) * (turned * turned - self._square)
        size = rate * (1 - _MEMORY**steps) ** 0.5 / (1 - _MOMENTUM**steps)
        self._layer *= 1 - rate * _DECAY
        self._layer -= left @ (size * self._mean / (np.sqrt(self._square) + 1e-9)) @ right.T

    def _turn_bases(self) -> None:
        bases = [np.linalg.eigh(spread)[1] for spread in self._spreads]
        left, right = (new.T @ old for new, old in zip(bases, self._bases, strict=True))
        self._mean = left @ self._mean @ right.T
        self._square = left**2 @ self._square @ right.T**2
        self._bases = bases
