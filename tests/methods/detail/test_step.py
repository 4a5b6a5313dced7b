"""The pixel step in `fast`, on generated thin lines."""

import cv2
import numpy as np
import pytest

from ilcseg.methods import load_config, with_values
from ilcseg.methods.advice.trials import advised
from ilcseg.methods.detail import pieces, refiner
from ilcseg.methods.protocol import Job, train
from ilcseg.runtime.executor import Executor
from ilcseg.samples import ArraySample

CLASSES = ("background", "line")
QUICK = {"features.augment": 1, "features.samples": 4000, "detail.steps": 120}


def lines(seed, shape=(160, 200), count=4, channels=3, shown=slice(None)):
    rng = np.random.default_rng(seed)
    labels = np.zeros(shape, np.uint8)
    for _ in range(count):
        cv2.line(labels, *rng.integers(shape[::-1], size=(2, 2)).tolist(), 1)
    labels = cv2.dilate(labels, np.ones((2, 2)))
    pixels = 130 + 6 * rng.standard_normal((*shape, channels), np.float32)
    pixels[..., shown] -= 50.0 * labels[..., None]
    return ArraySample(str(seed), pixels.astype(np.uint8), labels.astype(np.int16))


def trained(samples, changes=QUICK, jobs=1):
    """The config that `init` would write, with some changes, and its arrays."""
    config = load_config({"data": {"layout": "folders"}})
    with Executor(jobs) as executor:
        advice = config.advise(Job(config, samples, CLASSES, executor), False)
        config = with_values(advised(config, advice), changes)
        return config, train(Job(config, samples, CLASSES, executor))


def iou(predictor, sample):
    found, true = predictor.predict(sample.pixels).labels == 1, sample.truth == 1
    return (found & true).sum() / (found | true).sum()


@pytest.fixture(scope="module")
def fitted():
    return trained([lines(seed) for seed in range(4)])


@pytest.fixture(scope="module")
def predictor(fitted):
    return fitted[0].predictor(CLASSES, fitted[1])


def test_a_line_two_pixels_wide_is_found_in_2000_pixels():
    config, arrays = trained([lines(seed, (1500, 2000), 1) for seed in range(2)])
    predictor, unseen = config.predictor(CLASSES, arrays), lines(9, (1500, 2000), 1)
    assert predictor.predict(unseen.pixels).areas[1] == pytest.approx(unseen.truth.mean(), rel=0.2)
    assert iou(predictor, unseen) > 0.8


def test_the_jobs_do_not_change_the_model(fitted):
    _, arrays = trained([lines(seed) for seed in range(4)], jobs=3)
    np.testing.assert_equal(arrays, fitted[1])


@pytest.mark.parametrize("shape", [(1, 1), (3, 130), (201, 263)])
@pytest.mark.parametrize("scale", [None, 0.7])
def test_labels_are_the_argmax_of_the_probabilities(predictor, shape, scale):
    result = predictor.predict(lines(7, shape).pixels, scale)
    assert result.probabilities.shape == (*shape, 2)
    np.testing.assert_allclose(result.probabilities.sum(axis=2), 1, atol=1e-5)
    np.testing.assert_array_equal(result.labels, result.probabilities.argmax(axis=2))


def test_tiles_leave_no_trace(predictor, monkeypatch):
    pixels = lines(7, (201, 263), 30).pixels
    whole = predictor.predict(pixels)
    monkeypatch.setattr(refiner, "TILE_PIXELS", 90**2)
    tiled = predictor.predict(pixels)
    np.testing.assert_array_equal(tiled.labels, whole.labels)
    for top, bottom in [(0, 201), (31, 147), (-60, -2), (140, 900), (9, 2)]:
        np.testing.assert_allclose(
            tiled.probability_rows(top, bottom), whole.probabilities[top:bottom], atol=1e-5
        )


def test_a_class_in_the_sixth_band_alone_is_found():
    samples = [lines(seed, channels=7, shown=slice(5, 6)) for seed in range(5)]
    config, arrays = trained(samples[:4])
    assert iou(config.predictor(CLASSES, arrays), samples[4]) > 0.8


def test_strokes_on_one_image_find_the_lines():
    whole, strokes = lines(0, count=8), np.zeros((160, 200), bool)
    strokes[10::30] = strokes[11::30] = True
    scribbled = ArraySample("", whole.pixels, np.where(strokes, whole.truth, np.int16(-1)))
    config, arrays = trained([scribbled], {"detail.steps": 200})
    assert config.detail.context is not None
    assert iou(config.predictor(CLASSES, arrays), lines(9)) > 0.6


def test_pieces_keep_to_their_memory_and_find_a_rare_class(monkeypatch):
    sample = lines(0, (1024, 1024), 0)
    sample.truth[900:905, 300:305] = 1
    monkeypatch.setattr(pieces, "_VALUES", 4 * 200**2)
    config = load_config({"data": {"layout": "folders"}}, {"features.working_size": None})
    with Executor(1) as executor:
        cut = pieces.cut_pieces(Job(config, [sample], CLASSES, executor), 1, None)
    assert sum(piece.labels.size for piece in cut) <= 200**2
    assert sum(np.count_nonzero(piece.labels == 1) for piece in cut) == 25


def test_every_array_is_checked(fitted):
    config, arrays = fitted
    for name in (name for name in arrays if name.startswith("detail/")):
        for unsound in (arrays[name][:-1], arrays[name] * np.nan):
            with pytest.raises(ValueError):
                config.predictor(CLASSES, arrays | {name: unsound})
