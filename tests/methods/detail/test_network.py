import cv2
import numpy as np
import pytest
from scipy.signal import correlate2d
from scipy.special import softmax

from ilcseg.methods.detail import kernels
from ilcseg.methods.detail.canvas import Canvas
from ilcseg.methods.detail.inputs import add_enlarged
from ilcseg.methods.detail.network import Pass, layer_shapes
from ilcseg.methods.detail.training import first_layers, gradients
from ilcseg.methods.optimiser import Soap


def random_planes(rng, canvas, channels):
    planes = canvas.zeros(channels)
    canvas.pictures(planes)[...] = rng.normal(size=(channels, *canvas.shape))
    return planes


def slow_layer(pictures, layer):
    """On (channels, count, rows, columns)."""
    side = int(((len(layer) - 1) // len(pictures)) ** 0.5)
    taps = layer[:-1].reshape(len(pictures), side, side, -1).astype(float)
    out = np.zeros((layer.shape[1], *pictures.shape[1:]))
    for output, plane, number in np.ndindex(len(out), *pictures.shape[:2]):
        out[output, number] += correlate2d(
            pictures[plane, number], taps[plane, ..., output], "same"
        )
    return out + layer[-1, :, None, None, None]


def slow_network(layers, pixels, context, level=0):
    own = slow_layer(pixels, layers[f"{level}/in"]).clip(0)
    if f"{level + 1}/in" in layers:
        planes, count, rows, columns = own.shape
        squares = own.reshape(planes, count, rows // 2, 2, columns // 2, 2)
        folded = squares.transpose(0, 3, 5, 1, 2, 4).reshape(-1, count, rows // 2, columns // 2)
        joined = np.concatenate([folded, context]) if level == 1 else folded
        down = slow_layer(joined, layers[f"{level + 1}/down"]).clip(0)
        up = slow_layer(slow_network(layers, down, context, level + 1), layers[f"{level + 1}/up"])
        own += (
            up.reshape(planes, 2, 2, *up.shape[1:]).transpose(0, 3, 4, 1, 5, 2).reshape(own.shape)
        )
    return slow_layer(own, layers[f"{level}/out"]).clip(0)


def slow_scores(layers, pixels, context):
    scores = slow_layer(slow_network(layers, pixels, context), layers["scores"])[: len(context)]
    for at in np.ndindex(context.shape[:2]):
        scores[at] += cv2.resize(context[at].copy(), None, fx=4, fy=4)
    return scores


def problem(seed, widths):
    rng = np.random.default_rng(seed)
    canvas = Canvas(2, 16, 24)
    layers = first_layers(layer_shapes(widths, 5, 3), rng)
    for layer in layers.values():
        layer += 0.05 * rng.normal(size=layer.shape)
    pixels, context = random_planes(rng, canvas, 5), random_planes(rng, canvas.half.half, 3)
    return rng, canvas, layers, pixels, context


@pytest.mark.parametrize("seed", range(8))
def test_a_convolution_equals_scipys(seed):
    rng = np.random.default_rng(seed)
    canvas = Canvas(*rng.integers(1, (4, 40, 90)).tolist())
    inputs, outputs, taps = rng.integers(1, 7), 4 * rng.integers(1, 4), (1, 9)[seed % 2]
    planes, out = random_planes(rng, canvas, inputs), canvas.planes(outputs)
    layer = rng.normal(size=(inputs * taps + 1, outputs)).astype(np.float32)
    kernels.convolve(planes, layer, canvas.layout, 0.0, canvas.inside, out)
    expected = slow_layer(canvas.pictures(planes), layer).clip(0)
    np.testing.assert_allclose(canvas.pictures(out), expected, atol=1e-4)
    assert not out[:, canvas.inside[0] == 0].any()


def test_enlarging_equals_opencvs():
    grid = np.random.default_rng(0).normal(size=(2, 6, 9)).astype(np.float32)
    canvas = Canvas(1, 30, 50)
    out = canvas.zeros(2)
    add_enlarged(grid, 8.0, 18.0, 5.0, canvas.layout, 0, out)
    expected = [cv2.resize(plane, None, fx=8, fy=8)[18:, 5:55] for plane in grid]
    np.testing.assert_allclose(canvas.pictures(out)[:, 0], expected, atol=1e-5)


@pytest.mark.parametrize("widths", [(4, 8, 12), (8, 4, 4, 8)])
def test_the_network_equals_a_slow_one(widths):
    _, canvas, layers, pixels, context = problem(0, widths)
    scores, _ = Pass(layers, context).scores(canvas, pixels)
    expected = slow_scores(layers, canvas.pictures(pixels), canvas.half.half.pictures(context))
    np.testing.assert_allclose(canvas.pictures(scores)[:3], expected, atol=1e-3)


@pytest.mark.parametrize(("widths", "doubt"), [((4, 8, 12), 0.0), ((8, 4, 4, 8), 0.2)])
def test_the_gradients_equal_finite_differences(widths, doubt):
    rng, canvas, layers, pixels, context = problem(1, widths)
    labels = np.full((1, canvas.length), -1, np.int16)
    truth = canvas.pictures(labels)[0]
    truth[...] = rng.choice([-1, 0, 1, 2, 4], canvas.shape)  # 4 is "any class but 1".
    seen = np.zeros(3)
    found = gradients(layers, canvas, pixels, context, labels[0], doubt, seen)
    assert seen.sum() == np.count_nonzero(truth >= 0)
    exact = {name: layer.astype(float) for name, layer in layers.items()}

    def loss():
        scores = slow_scores(exact, canvas.pictures(pixels), canvas.half.half.pictures(context))
        logs = np.log(softmax(scores, axis=0))
        own = sum(
            ((1 - doubt) * logs[k] + doubt * logs.mean(axis=0))[truth == k].sum() for k in range(3)
        )
        return -(own + np.log1p(-np.exp(logs[1][truth == 4])).sum()) / canvas.cells

    for name, layer in exact.items():
        direction = rng.normal(size=layer.shape)
        layer += 1e-7 * direction
        above = loss()
        layer -= 2e-7 * direction
        slope = (above - loss()) / 2e-7
        layer += 1e-7 * direction
        assert slope == pytest.approx(np.vdot(found[name], direction), rel=2e-3, abs=1e-5), name


def test_the_optimiser_solves_an_ill_conditioned_problem():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(400, 1)) + 0.03 * rng.normal(size=(400, 10))
    truth, layer = rng.normal(size=(10, 4)), np.zeros((10, 4), np.float32)
    optimiser = Soap(layer)
    for step in range(400):
        optimiser.step(np.float32(inputs.T @ inputs @ (layer - truth)), 0.05 * (1 - step / 400))
    np.testing.assert_allclose(layer, truth, atol=0.05)
