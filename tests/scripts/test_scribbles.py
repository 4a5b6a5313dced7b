import runpy
from pathlib import Path

import numpy as np

from ilcseg.arrays import VOID
from ilcseg.datasets.synthetic import scene

scribble = runpy.run_path(str(Path(__file__).parents[2] / "scripts/bench/scribbles.py"))["scribble"]


def test_scribbles_are_few_true_and_reach_the_large_classes():
    rng = np.random.default_rng(0)
    labels = scene((240, 320), rng)[1].astype(np.int16)
    strokes = scribble(labels, rng)
    painted = strokes != VOID
    assert 0 < painted.mean() < 0.05
    assert np.array_equal(strokes[painted], labels[painted])
    assert set(strokes[painted]) >= set(np.flatnonzero(np.bincount(labels.ravel()) > 5000))
