import cv2
import numpy as np
import pytest

from ilcseg.datasets.synthetic import LEGEND, scene
from ilcseg.methods import load_config
from ilcseg.methods.advice.trials import Trial, advised, best_advice
from ilcseg.methods.protocol import Advice, Job
from ilcseg.runtime.executor import Executor
from ilcseg.samples import ArraySample

CONFIG = load_config({"data": {"layout": "folders"}})


def chosen(pairs, classes):
    samples = [ArraySample("", rgb, labels.astype(np.int16)) for rgb, labels in pairs]
    with Executor(1) as executor:
        return advised(CONFIG, CONFIG.advise(Job(CONFIG, samples, classes, executor), False))


def landscapes(size=(480, 640)):
    return [scene(size, np.random.default_rng(seed)) for seed in range(8)]


def discs(radius, side):
    for rng in map(np.random.default_rng, range(6)):
        labels = np.zeros((side, side), np.uint8)
        for centre in rng.integers(side, size=(12, 2)).tolist():
            cv2.circle(labels, centre, radius, 1, -1)
        grey = 90 + 40 * labels + rng.integers(30, size=labels.shape, dtype=np.uint8)
        yield np.dstack([grey] * 3), labels


def test_photos_of_large_things_stay_small_and_quick():
    config = chosen(landscapes(), LEGEND.names)
    assert (config.working_size, config.upright, config.detail.enabled) == (320, True, False)


def test_photos_with_poles_get_the_pixel_step():
    pairs = landscapes()
    for _, labels in pairs:
        labels[100:400, 200:204] = 5
    config = chosen(pairs, (*LEGEND.names, "pole"))
    assert (config.working_size, config.upright, config.detail.enabled) == (640, True, True)


def test_scribbled_photos_are_still_photos():
    strokes = (np.arange(640) % 60 < 3)[None]
    pairs = [(rgb, np.where(strokes, labels.astype(int), -1)) for rgb, labels in landscapes()]
    config = chosen(pairs, LEGEND.names)
    assert (config.working_size, config.upright, config.detail.enabled) == (320, True, False)


@pytest.mark.parametrize(("radius", "side", "size"), [(5, 500, None), (90, 1200, 320)])
def test_micrographs_have_no_top_and_keep_their_scale_unless_all_is_large(radius, side, size):
    config = chosen(discs(radius, side), ("background", "disc"))
    assert (config.working_size, config.upright) == (size, False)
    assert config.detail.enabled == (size is None)


def test_one_thin_class_among_wide_ones_leaves_the_words_their_full_training():
    pairs = []
    for rgb, labels in discs(40, 500):
        labels[labels == 0] = 2 * (np.hypot(*np.indices(labels.shape) - 250) < 150)[labels == 0]
        cv2.circle(labels, (250, 250), 200, 3, 4)
        pairs.append((rgb, labels))
    config = chosen(pairs, ("land", "field", "town", "road"))
    assert config.detail.enabled
    assert (config.features.reduction, config.features.augment) == (1, CONFIG.features.augment)


def test_a_trial_overturns_a_size_that_loses_the_objects():
    samples = [ArraySample("", rgb, labels.astype(np.int16)) for rgb, labels in discs(8, 200)]
    sizes = [[Advice(f"{n}.", "features", {"working_size": n, "augment": 80})] for n in (24, 200)]
    with Executor(1) as executor:
        (advice,) = best_advice(Job(CONFIG, samples, ("background", "disc"), executor), sizes)
    assert advice.keys["working_size"] == 200
    assert "held-out" in advice.reason


@pytest.mark.parametrize("images", [7, 70])
def test_a_trial_finds_the_one_image_that_is_painted(images):
    rgb, labels = next(discs(8, 100))
    truths = [np.where(n == 1, labels.astype(np.int16), -1) for n in range(images)]
    samples = [ArraySample("", rgb, truth) for truth in truths]
    config = advised(CONFIG, [Advice("", "features", {"working_size": 100, "augment": 0.2})])
    with Executor(1) as executor:
        trial = Trial(Job(config, samples, ("background", "disc"), executor))
        assert trial.score(config, trial.fit(config)) > 0
