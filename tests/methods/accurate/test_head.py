import numpy as np
import pytest

from ilcseg.methods.accurate.fitting import residuals
from ilcseg.methods.accurate.head import forward, layer_shapes
from ilcseg.methods.accurate.tiles import fading, network_tiles


@pytest.mark.parametrize("marks", [None, 2])
def test_gradients_are_the_finite_differences_of_the_loss(marks):
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(3, 4, 6)).astype(np.float32)
    cells = rng.integers(0, 90, (5, 8, 3), np.uint8)
    counts = rng.integers(0, 3, (5, 8, 3), np.uint8)
    shapes = layer_shapes(6, 8, 3)
    layers = {name: rng.normal(0, 0.3, shape).astype(np.float32) for name, shape in shapes.items()}

    def loss(layers):
        p = forward(layers, inputs, cells, 3)[0][..., :3].astype(float)
        if marks:
            p[..., 0] = 1 - p[..., marks]
        return -(counts * np.log(p)).sum()

    probabilities, backward = forward(layers, inputs, cells, 3)
    gradients = backward(residuals(probabilities, counts, marks))
    for name, layer in layers.items():
        nudge = rng.normal(0, 3e-4, layer.shape).astype(np.float32)
        change = loss(layers | {name: layer + nudge}) - loss(layers | {name: layer - nudge})
        assert change / 2 == pytest.approx((gradients[name] * nudge).sum(), rel=0.02)


def test_tiles_cover_any_picture_and_stay_small():
    for shape in np.random.default_rng(0).integers(1, 1500, (40, 2)):
        weight = np.zeros(shape)
        for rows, columns in network_tiles(shape):
            own = weight[rows, columns]
            own += fading(*own.shape, 1)[..., 0]
            assert rows.start % 14 == columns.start % 14 == 0
            assert max(own.shape) <= 560
        assert weight.min() > 0
        assert np.allclose(weight[56:-56, 56:-56], 1, atol=1e-5)
