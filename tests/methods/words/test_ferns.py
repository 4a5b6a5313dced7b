import numpy as np
import pytest
from sklearn.metrics import mutual_info_score

from ilcseg.methods.words.codebooks.ferns import Ferns, _choose, grow_fern


@pytest.fixture
def samples():
    rng = np.random.default_rng(0)
    descriptors = rng.normal(size=(9, 900)).astype(np.float32)
    descriptors[5] = np.round(descriptors[5])  # Ties with thresholds.
    return descriptors, np.digitize(descriptors[0] + descriptors[5], [-1, 1]).astype(np.uint8)


@pytest.mark.parametrize(("tests", "shape"), [(1, (1, 1)), (7, (3, 85)), (16, (23, 39))])
def test_a_word_is_its_answers_read_as_a_binary_number(samples, tests, shape):
    grown = [grow_fern(*samples, tests, 2, seed) for seed in range(3)]
    ferns = Ferns(Ferns.pack(grown), 9)
    points = np.ascontiguousarray(samples[0][:, : np.prod(shape)])
    assert list(ferns.words) == [2**tests] * 3
    found = ferns.quantize(points.reshape(9, *shape))
    for (features, thresholds), words in zip(grown, found, strict=True):
        answers = points[features] > thresholds[:, None]
        np.testing.assert_array_equal(words.ravel(), 2 ** np.arange(tests)[::-1] @ answers)


def test_each_test_is_the_candidate_that_tells_most_about_the_labels(samples):
    (descriptors, labels), rng = samples, np.random.default_rng(1)
    features = rng.integers(9, size=(4, 5)).astype(np.uint32)
    thresholds = rng.normal(size=(4, 5)).astype(np.float32)
    counts = np.arange(901)
    n_log_n = (counts * np.log(np.maximum(counts, 1))).astype(np.float32)
    cells = np.zeros(900, int)
    for test, chosen in enumerate(_choose(descriptors, labels, features, thresholds, n_log_n)):
        split = 2 * cells + (descriptors[features[test]] > thresholds[test][:, None])
        assert chosen == np.argmax([mutual_info_score(labels, each) for each in split])
        cells = split[chosen]


@pytest.mark.parametrize(
    ("features", "thresholds"),
    [([[0, 9]], [[0, 0]]), ([[0, -1]], [[0, 0]]), ([[0, 1]], [[0]]), ([[0] * 17], [[0] * 17])],
)
def test_ferns_that_would_read_or_write_astray_are_refused(features, thresholds):
    with pytest.raises(ValueError, match="fern"):
        Ferns({"features": np.array(features), "thresholds": np.array(thresholds)}, 9)
