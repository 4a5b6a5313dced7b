import numpy as np

from ilcseg.arrays import VOID
from ilcseg.methods.scenes.marks import connected_regions, reduce_labels, region_labels

# Four upright bands, each 10 pixels wide.
BANDS = np.tile(np.arange(40) // 10, (40, 1))


def blank(shape=BANDS.shape):
    return np.full(shape, VOID, np.int16)


def test_reducing_takes_the_commonest_label():
    labels = np.random.default_rng(0).integers(0, 2, (15, 21)).astype(np.int16)
    expected = labels.reshape(5, 3, 7, 3).sum(axis=(1, 3)) > 4
    np.testing.assert_array_equal(reduce_labels(labels, (5, 7)), expected)


def test_reducing_keeps_a_hairline_and_a_dot():
    labels = blank((300, 400))
    labels[101], labels[299, 0] = 1, 0
    expected = blank((15, 20))
    expected[5], expected[14, 0] = 1, 0
    np.testing.assert_array_equal(reduce_labels(labels, (15, 20)), expected)


def test_separate_pieces_of_a_class_are_separate_regions():
    labels = np.array([0, VOID, 0, 1], np.int16)[BANDS]
    np.testing.assert_array_equal(connected_regions(labels), BANDS)


def test_a_full_mask_gives_majorities_and_ignores_spill():
    labels = blank()
    labels[:, :14], labels[:, 14:32] = 0, 1
    assert region_labels(BANDS, labels).tolist() == [0, 1, 1, VOID]


def test_a_scribble_labels_every_region_that_it_crosses():
    labels = blank()
    labels[5, :30] = 1
    assert region_labels(BANDS, labels).tolist() == [1, 1, 1, VOID]


def test_a_dot_counts_beside_a_large_patch():
    labels = blank()
    labels[:, :20], labels[3, 35] = 0, 2
    assert region_labels(BANDS, labels).tolist() == [0, 0, VOID, 2]


def test_a_blank_mask_labels_nothing():
    assert (region_labels(BANDS, reduce_labels(blank((80, 80)), BANDS.shape)) == VOID).all()
