from itertools import product

import numpy as np
import pytest
from scipy.special import expit

from ilcseg.methods.ilc.cascade import Cascades
from ilcseg.methods.ilc.config import Classifier
from ilcseg.methods.ilc.one_vs_rest import OneVsRestLoss
from ilcseg.methods.ilc.sampled import fit_sampled, histograms
from ilcseg.methods.pixels.targets import target_table
from ilcseg.methods.words.classifier.descent import Descent
from ilcseg.methods.words.classifier.integral import Windows, scatter
from ilcseg.methods.words.classifier.windows import Box, window_bins
from ilcseg.runtime.executor import Executor

STARTS = np.array([0, 7, 12, 20])
CASES = list(product([(11, 13), (1, 1), (2, 20)], [0, 2, 5], [(1, 1), (2, 2), (3, 1)]))


def random_words(rng, shape):
    return np.stack([rng.integers(0, count, shape, np.uint16) for count in np.diff(STARTS)])


def explicit(windows, words):
    """(rows, columns, words, bins): each window's L1-normalised histograms."""
    _, rows, columns = words.shape
    numbered = words + STARTS[:-1, None, None]
    out = np.zeros((rows, columns, STARTS[-1], len(windows.bins)))
    for y, x, (part, box) in product(range(rows), range(columns), enumerate(windows.bins)):
        top, bottom = max(y + box.top, 0), max(y + box.bottom + 1, 0)
        left, right = max(x + box.left, 0), max(x + box.right + 1, 0)
        inside = numbered[:, top:bottom, left:right].ravel()
        out[y, x, :, part] = np.bincount(inside, minlength=STARTS[-1]) / max(len(inside), 1)
    return out


def test_bins_cover_the_window_symmetrically():
    assert window_bins(5) == [Box(-5, 5, -5, 5)]
    assert window_bins(5, (2, 1)) == [Box(-5, 0, -5, 5), Box(0, 5, -5, 5)]
    assert [box[2:] for box in window_bins(4, (1, 3))] == [(-4, -2), (-1, 1), (2, 4)]


@pytest.mark.parametrize(("shape", "radius", "bins"), CASES)
@pytest.mark.parametrize("dtype", [np.float32, np.int16])
@pytest.mark.parametrize("in_bands", [False, True])
def test_scores_equal_histograms_times_weights(shape, radius, bins, dtype, in_bands, monkeypatch):
    if in_bands:
        monkeypatch.setattr("ilcseg.methods.words.classifier.integral._BAND_VALUES", 0)
        monkeypatch.setattr("ilcseg.methods.words.classifier.integral._BAND_REACHES", 1)
    rng = np.random.default_rng(radius)
    windows, words = Windows(STARTS, window_bins(radius, bins)), random_words(rng, shape)
    weights = (100 * rng.normal(size=(20, len(windows.bins), 16))).astype(dtype)
    expected = np.einsum("yxwb,wbo->yxo", explicit(windows, words), weights)
    np.testing.assert_allclose(windows.scores(words, weights), expected, atol=2e-3)


@pytest.mark.parametrize(("shape", "radius", "bins"), CASES)
def test_the_backward_pass_is_the_transpose(shape, radius, bins):
    rng = np.random.default_rng(radius)
    windows, words = Windows(STARTS, window_bins(radius, bins)), random_words(rng, shape)
    residuals = rng.normal(size=(*shape, 8)).astype(np.float32)
    spread = np.ones((len(windows.bins), words[0].size, 8), np.float32)
    windows.spread(residuals, spread)
    gradient, hits = np.zeros((20, len(windows.bins), 8), np.float32), np.zeros(20, np.uint32)
    for own, start in zip(words, STARTS, strict=False):
        scatter(own.ravel(), spread, gradient[start:], hits[start:])
    expected = np.einsum("yxwb,yxo->wbo", explicit(windows, words), residuals)
    np.testing.assert_allclose(gradient / len(words), expected, atol=1e-4)
    assert hits.tolist() == np.bincount((words.T + STARTS[:-1]).ravel(), minlength=20).tolist()


@pytest.mark.parametrize(("shape", "radius", "bins"), CASES[::4])
def test_liblinears_histograms_are_the_explicit_ones(shape, radius, bins):
    windows = Windows(STARTS, window_bins(radius, bins))
    words = random_words(np.random.default_rng(0), shape)
    found = histograms(windows, words, np.arange(words[0].size), 20).toarray()
    np.testing.assert_allclose(found, explicit(windows, words).reshape(found.shape), atol=1e-12)


@pytest.mark.parametrize("batch", [6, 2])
def test_both_solvers_reach_the_same_objective(batch):
    rng = np.random.default_rng(0)
    windows = Windows(STARTS, window_bins(1, (2, 2)))
    words = [[random_words(rng, (8, 9))] for _ in range(6)]
    features = np.array([explicit(windows, maps) for (maps,) in words]).reshape(6, 8, 9, -1)
    scores = features @ rng.normal(size=80)
    labels = (scores + 0.3 * rng.normal(size=scores.shape) > np.quantile(scores, 0.7)).astype(int)
    labels[:, 0] = -1
    targets = [[target_table(2, None)[grid]] for grid in labels]
    settings = Classifier(cost=5, epochs=1500, batch=batch, rate=4)

    def objective(weights, biases):
        flat, signs = weights[..., 1].ravel(), 2 * labels - 1
        losses = np.logaddexp(0, -signs * (features @ flat + biases[1]))
        return flat @ flat / 2 + 5 * (losses * np.array([1, 2, 0])[labels]).sum()

    loss = OneVsRestLoss(targets, np.arange(6), 2)
    start = objective(np.zeros((20, 4, 8)), loss.biases)
    descent = Descent(settings, Executor(1).threads, 2)
    weights = descent.fit([windows], words, np.arange(6), loss, rng)
    theirs = objective(*fit_sampled([windows], words, targets, settings, rng))
    assert theirs < 0.8 * start
    assert objective(weights, loss.biases) == pytest.approx(theirs, rel=2e-3)


def test_unmarked_pixels_are_negatives_for_the_marked_class_alone():
    unmarked, bike, car, _, void = target_table(4, 2)[:, :4].tolist()
    assert unmarked == [1, 0, -1, 0]
    assert (bike, car, void) == ([-1, 1, -1, -1], [-1, -1, 1, -1], [0, 0, 0, 0])


def test_a_cascade_grades_what_passes_and_sinks_what_it_rejects():
    rng = np.random.default_rng(0)
    arrays = {
        "owners": np.array([0, 1, 2, 1, 2, 2]),
        "scales": rng.uniform(1, 2, 6),
        "biases": rng.normal(size=6),
        "thresholds": np.array([-np.inf, -1, -1, -2, -1, 0]),
    }
    sums = rng.normal(size=(11, 13, 8)).astype(np.float32)
    found = Cascades(arrays, 3).probabilities(sums)
    scores = sums[..., :6] * arrays["scales"] + arrays["biases"]
    for owner in range(3):
        own = arrays["owners"] == owner
        passed = (scores >= arrays["thresholds"])[..., own].all(axis=2)
        expected = expit(scores[..., own].mean(axis=2) - 40 * ~passed)
        np.testing.assert_allclose(found[..., owner], expected, rtol=1e-4)
    assert found[..., 0].min() > 1e6 * found[..., 2][~passed].max()
