import runpy
from pathlib import Path

import numpy as np

from ilcseg.arrays import VOID
from ilcseg.datasets.synthetic import scene

_module = runpy.run_path(str(Path(__file__).parents[2] / "scripts/bench/scribbles.py"))
scribble, short_strokes = _module["scribble"], _module["short_strokes"]


def test_scribbles_are_few_true_and_reach_the_large_classes():
    rng = np.random.default_rng(0)
    labels = scene((240, 320), rng)[1].astype(np.int16)
    strokes = scribble(labels, rng)
    painted = strokes != VOID
    assert 0 < painted.mean() < 0.05
    assert np.array_equal(strokes[painted], labels[painted])
    assert set(strokes[painted]) >= set(np.flatnonzero(np.bincount(labels.ravel()) > 5000))


def test_short_strokes_reach_every_class_of_two_masks():
    rng = np.random.default_rng(0)
    masks = [scene((240, 320), rng)[1].astype(np.int16) for _ in range(3)]
    for labels, strokes in zip(masks[:2], short_strokes(masks, 0), strict=True):
        painted = strokes != VOID
        assert 0 < painted.mean() < 0.1
        assert np.array_equal(strokes[painted], labels[painted])
        assert set(strokes[painted]) == set(labels.ravel())
