import numpy as np
import pytest

from ilcseg.methods.scenes.fuzzy import fuzzy_weights, learn_vocabulary, word_shares


def descriptors(count, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (count, 128), np.uint8)


@pytest.mark.parametrize("m", [1.1, 2, 5])
def test_weights_follow_equation_1(m):
    points, centres = descriptors(9), descriptors(6, 1)
    distances = np.linalg.norm(points[:, None].astype(float) - centres, axis=2)
    expected = [[1 / ((d / row) ** (2 / (m - 1))).sum() for d in row] for row in distances]
    np.testing.assert_allclose(fuzzy_weights(points, centres, m), expected, rtol=1e-5)


@pytest.mark.parametrize("m", [1 + 1e-15, 1.1, 50])
def test_a_descriptor_on_a_centre_belongs_to_it_alone(m):
    centres = np.vstack([descriptors(4), np.full((2, 128), 255, np.uint8)])
    expected = np.eye(6)
    expected[4:, 4:] = 0.5
    np.testing.assert_array_equal(fuzzy_weights(centres, centres, m), expected)


def test_fuzziness_near_one_picks_the_nearest_word():
    points, centres = descriptors(50), descriptors(6, 1)
    nearest = np.linalg.norm(points[:, None].astype(float) - centres, axis=2).argmin(axis=1)
    np.testing.assert_array_equal(fuzzy_weights(points, centres, 1 + 1e-9), np.eye(6)[nearest])


def test_shares_start_from_equal_ones():
    weights = np.array([[1, 0], [0.5, 0.5], [0, 1]])
    shares = word_shares(weights, np.array([0, 0, 2]), regions=3, smoothing=2)
    np.testing.assert_allclose(shares, [[2.5 / 4, 1.5 / 4], [0.5, 0.5], [1 / 3, 2 / 3]])


def test_vocabulary_finds_clusters():
    random = np.random.default_rng(0)
    truth = descriptors(4).clip(10, 245)
    points = (truth.repeat(100, axis=0) + random.integers(-5, 6, (400, 128))).astype(np.uint8)
    centres = learn_vocabulary(points, 4, seed=2**40)
    assert np.abs(truth[:, None].astype(int) - centres).max(axis=2).min(axis=1).max() <= 1


def test_vocabulary_depends_on_the_seed_alone():
    first, other, again = (learn_vocabulary(descriptors(200), 5, seed) for seed in (0, 1, 0))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize(("count", "words"), [(0, 1), (3, 3)])
def test_few_descriptors_give_few_words(count, words):
    assert learn_vocabulary(descriptors(count), 60, 0).shape == (words, 128)
