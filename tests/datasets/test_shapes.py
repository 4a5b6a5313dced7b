"""Shapes against pycocotools, and by windows against the whole."""

import numpy as np
import pytest
from pycocotools import mask as coco

from ilcseg.datasets.labels.protocol import Canvas, Page
from ilcseg.datasets.labels.shapes import Line, polygon, run_lengths, runs

CANVAS = Canvas((70, 90))
WINDOWS = [np.s_[0:70, 0:90], np.s_[13:50, 31:77], np.s_[60:70, 0:9]]


def covered(shape, window=CANVAS.whole):
    return Page([shape]).draw(CANVAS, window).codes == 0


def decoded(encoded):
    """The obvious way, from pycocotools' own area of each pixel's overlap."""
    lengths = run_lengths(encoded["counts"])
    assert lengths[1::2].sum() == coco.area(encoded)
    return np.repeat(np.arange(len(lengths)) % 2, lengths).reshape(90, 70).T > 0


@pytest.mark.parametrize("seed", range(10))
def test_polygons_are_filled_as_pycocotools_fills_them(seed):
    ring = np.random.default_rng(seed).uniform(-20, 110, (7, 2))
    expected = decoded(coco.frPyObjects([ring.ravel().tolist()], 70, 90)[0])
    for window in WINDOWS:
        assert (covered(polygon("a", [ring]), window) != expected[window]).mean() < 0.01


def test_a_polygon_far_larger_than_the_image_is_cut():
    ring = np.array([(-1e9, -1e9), (1e9, 1e9), (-1e9, 1e9)])
    assert covered(polygon("a", [ring])).sum() == pytest.approx(70 * 70 / 2, rel=0.02)


def test_holes_show_what_lies_beneath():
    square = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
    assert covered(polygon("a", [10 + 40 * square, 20 + 10 * square])).sum() == 1600 - 100


@pytest.mark.parametrize("seed", range(5))
def test_run_lengths_give_back_the_mask(seed):
    random = np.random.default_rng(seed)
    mask = np.kron(random.random((10, 9)) < 0.4, np.ones((7, 10), bool))
    mask ^= random.random(mask.shape) < 0.002 * seed
    lengths = run_lengths(coco.encode(np.asfortranarray(mask, np.uint8))["counts"])
    rows = run_lengths(coco.encode(np.asfortranarray(mask[5:40, 20:80].T, np.uint8))["counts"])
    part = np.zeros_like(mask)
    part[5:40, 20:80] = mask[5:40, 20:80]
    for window in WINDOWS:
        by_column = runs("a", [0, 0, 90, 70], lengths, 0, by_column=True)
        by_row = runs("a", [20, 5, 80, 40], rows, 0, by_column=False)
        assert np.array_equal(covered(by_column, window), mask[window])
        assert np.array_equal(covered(by_row, window), part[window])


@pytest.mark.parametrize("counts", [[5, 5], [6301, -1], [10**15]])
def test_run_lengths_must_fill_their_box(counts):
    with pytest.raises(ValueError, match="do not add up"):
        runs("a", [0, 0, 90, 70], counts, 0, by_column=True)


def test_a_line_reaches_into_a_window_that_its_points_miss():
    line = Line("a", np.array([(0.0, 10), (89, 10)]), (0, 0), 10)
    assert covered(line, np.s_[13:50, 31:77]).sum() == covered(line)[13:50, 31:77].sum() > 0
