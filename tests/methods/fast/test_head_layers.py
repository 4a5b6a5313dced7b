import numpy as np
import pytest

from ilcseg.methods.fast.layers import add_outputs, add_slopes


@pytest.mark.parametrize(
    ("grid", "depth", "width"), [((1, 1), 8, 8), ((3, 7), 96, 32), ((13, 23), 32, 24)]
)
def test_a_layer_and_its_slopes_equal_the_matrix_products(grid, depth, width):
    rng = np.random.default_rng(0)
    shapes = [(depth + 1, width), (*grid, depth), (*grid, width)]
    layer, inputs, by_out = (rng.normal(size=shape).astype(np.float32) for shape in shapes)
    by_layer, by_in, out = (np.ones(shape, np.float32) for shape in shapes)
    add_outputs(layer, inputs, out)
    add_slopes(layer, inputs, by_out, by_layer, by_in)
    with_bias = np.dstack([inputs, np.ones(grid)])
    np.testing.assert_allclose(out, 1 + with_bias @ layer, atol=1e-4)
    np.testing.assert_allclose(by_in, 1 + by_out @ layer[:-1].T, atol=1e-4)
    np.testing.assert_allclose(by_layer, 1 + np.einsum("yxi,yxo->io", with_bias, by_out), atol=1e-3)
