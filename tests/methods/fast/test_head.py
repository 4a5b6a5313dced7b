import cv2
import numpy as np
import pytest
from scipy import special

from ilcseg.imaging.grid import grid_shape
from ilcseg.methods import load_config
from ilcseg.methods.fast.edge_filter import EdgeFilter
from ilcseg.methods.fast.head import JointHead
from ilcseg.methods.fast.resampling import interpolate
from ilcseg.methods.fast.softmax import SoftmaxLoss
from ilcseg.methods.pixels.probabilities import class_gains, softmax


def normal(rng, *shape):
    return rng.normal(size=shape).astype(np.float32)


@pytest.mark.parametrize("shared", [0, -300, 300])
def test_softmax_equals_scipys(shared):
    scores = 10 * normal(np.random.default_rng(0), 9, 7, 16)
    scores[..., :11] += shared
    found = softmax(scores.copy(), class_gains(np.ones(11)))
    wanted = special.softmax(scores[..., :11], axis=2)
    np.testing.assert_allclose(found[..., :11], wanted, rtol=3e-5)
    assert not found[..., 11:].any()


def test_what_all_classes_share_does_not_drift():
    rng = np.random.default_rng(0)
    loss = SoftmaxLoss(JointHead(load_config("stanford-fast"), 2), 2, [], [], [], [], rng)
    for _ in range(5):
        loss.step(np.ones(sum(layer.size for layer in loss.layers.values()), np.float32), 1)
    for name in ("direct", "smoothed"):
        assert np.abs(loss.layers[name][:, :2].sum(axis=1)).max() < 1e-5


def test_interpolation_equals_opencvs_and_has_its_transpose():
    rng = np.random.default_rng(0)
    coarse, other = normal(rng, 5, 7, 16), normal(rng, 9, 14, 16)
    fine, back = np.zeros_like(other), np.zeros_like(coarse)
    interpolate(coarse, fine, 2.0, 0.5, False)
    np.testing.assert_allclose(fine, cv2.resize(coarse, (14, 10))[:9] / 2, atol=1e-6)
    interpolate(back, other, 2.0, 0.5, True)
    assert np.vdot(back, coarse) == pytest.approx(np.vdot(fine, other), abs=1e-3)


@pytest.mark.parametrize("sizes", [[24], [24, 48], [24, 48, 96, 192]])
@pytest.mark.parametrize("marks", [None, 1])
def test_the_gradients_equal_finite_differences(sizes, marks):
    rng = np.random.default_rng(0)
    config = load_config("stanford-fast", [f"features.sizes={sizes}"])
    head = JointHead(config, 3)
    scores = [normal(rng, *grid_shape((70, 50), step), 16) for step in config.features.steps]
    labels = rng.integers(-1, 3, scores[0].shape[:2], np.int16)
    cells = rng.integers(0, 40, (*labels.shape, 3), np.uint8)
    loss = SoftmaxLoss(head, 3, [labels], [marks], [cells], [len(sizes)], rng)
    loss.layers["context"] *= 10
    allowed = np.array([[1, 0, marks == 1], [0, 1, 0], [0, 0, 1], [1, 1, 1]])[labels]

    def value():
        out, _ = head.forward([size.copy() for size in scores], EdgeFilter(cells), loss.layers)
        return -np.log(
            (special.softmax(out[..., :3].astype(float), axis=2) * allowed).sum(axis=2)
        ).sum()

    by_scores, flat = loss.gradients(0, [size.copy() for size in scores])
    by_layers = np.split(flat, np.cumsum([layer.size for layer in loss.layers.values()])[:-1])
    for array, gradient in zip(
        [*scores, *loss.layers.values()], by_scores + by_layers, strict=True
    ):
        length = np.linalg.norm(gradient)
        step = 1e-3 * gradient.reshape(array.shape) / length
        array += step
        above = value()
        array -= 2 * step
        assert (above - value()) / 2e-3 == pytest.approx(length, rel=0.02)
        array += step


def test_sizes_that_training_does_not_see_neither_count_nor_learn():
    rng = np.random.default_rng(0)
    config = load_config("stanford-fast")
    labels, cells = rng.integers(0, 3, (16, 16), np.int16), np.zeros((16, 16, 3), np.uint8)
    loss = SoftmaxLoss(JointHead(config, 3), 3, [labels], [None], [cells], [1], rng)
    finest = normal(rng, 16, 16, 16)
    (one, _), (other, _) = (
        loss.gradients(0, [finest.copy(), *(normal(rng, n, n, 16) for n in (8, 4, 2))])
        for _ in range(2)
    )
    np.testing.assert_array_equal(one[0], other[0])
    assert [size.any() for size in one] == [True, False, False, False]
