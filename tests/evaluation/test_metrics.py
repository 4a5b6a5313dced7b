import json

import numpy as np
import pytest
from scipy.special import softmax
from sklearn import metrics as reference

from ilcseg.arrays import VOID
from ilcseg.evaluation.by_image import image_table
from ilcseg.evaluation.metrics import Metrics
from ilcseg.evaluation.scores import precision_recall
from ilcseg.evaluation.tally import Tally
from ilcseg.methods import areas
from ilcseg.methods.protocol import Segmentation


class Given(Segmentation):
    def __init__(self, probabilities, regions=None):
        self._given = probabilities.astype(np.float32)
        self.labels = self._given.argmax(axis=2).astype(np.uint8)
        self.regions = regions

    def probability_rows(self, top, bottom):
        return self._given[top:bottom]

    def areas_within(self, where):
        labels = self.labels.ravel() if where is None else self.labels[where]
        return np.bincount(labels, minlength=self._given.shape[2]) / max(labels.size, 1)


def certain(labels, n_classes, regions=None):
    return Given(np.eye(n_classes)[np.array(labels)], regions)


def measure(images, names):
    tally = Tally(len(names))
    for segmentation, truth, marks in images:
        tally.add(segmentation, np.array(truth, np.int16), marks)
    return Metrics(tally, names)


def noisy_images(sharpness=1.0, offset=0.0):
    rng = np.random.default_rng(0)
    for shape in [(160, 290), (171, 150), (1, 1)]:
        truth = rng.choice([VOID, 0, 1, 2], shape, p=[0.05, 0.6, 0.25, 0.1]).astype(np.int16)
        logits = sharpness * (rng.normal(size=(*shape, 3)) + 1.5 * np.eye(3)[truth])
        yield Given(softmax(logits + np.array([0, 0, offset]), axis=2)), truth, None


def pooled(images):
    truth = np.concatenate([t[t != VOID] for _, t, _ in images])
    return truth, np.concatenate([s.probabilities[t != VOID] for s, t, _ in images])


def test_label_figures_equal_scikit_learns():
    images = list(noisy_images())
    truth, probabilities = pooled(images)
    labels = probabilities.argmax(axis=1)
    metrics = measure(images, "abc")
    assert np.array_equal(metrics.tally.confusion, reference.confusion_matrix(truth, labels))
    assert metrics.recall == pytest.approx(reference.recall_score(truth, labels, average=None))
    assert metrics.iou == pytest.approx(reference.jaccard_score(truth, labels, average=None))
    assert metrics.dice == pytest.approx(reference.f1_score(truth, labels, average=None))
    assert metrics.mean_dice == pytest.approx(reference.f1_score(truth, labels, average="macro"))
    precision = reference.precision_score(truth, labels, average=None)
    assert metrics.precision == pytest.approx(precision)
    assert metrics.pixel_accuracy == pytest.approx(reference.accuracy_score(truth, labels))
    assert metrics.class_mean == pytest.approx(reference.balanced_accuracy_score(truth, labels))
    assert metrics.mean_iou == pytest.approx(
        reference.jaccard_score(truth, labels, average="macro")
    )


@pytest.mark.parametrize(("sharpness", "offset"), [(1, 0), (0.1, 0), (4, 0), (1, -20), (1, 9)])
def test_curves_equal_scikit_learns_however_the_scores_crowd(sharpness, offset):
    images = list(noisy_images(sharpness, offset))
    truth, probabilities = pooled(images)
    metrics = measure(images, "abc")
    for k in range(3):
        precision, recall, _ = reference.precision_recall_curve(truth == k, probabilities[:, k])
        crossing = np.argmin(np.abs(precision - recall) + (recall == 0))
        assert metrics.precision_at_eer[k] == pytest.approx(precision[crossing], abs=0.003)
        auc = reference.roc_auc_score(truth == k, probabilities[:, k])
        assert metrics.roc_auc[k] == pytest.approx(auc, abs=0.001)
        ours, at = precision_recall(metrics.tally.histograms[k])
        assert len(ours) > 50
        assert set(zip(ours, at, strict=True)) <= set(zip(precision, recall, strict=True))


def test_tied_scores_give_the_precision_of_chance():
    metrics = measure([(Given(np.full((1, 4, 2), 0.5)), [[0, 0, 0, 1]], None)], "ab")
    assert metrics.precision_at_eer == pytest.approx([0.75, 0.25])


def test_bands_merging_and_storing_change_nothing(monkeypatch):
    images = list(noisy_images())
    whole = measure(images, "abc")
    monkeypatch.setattr(areas, "_BAND_VALUES", 2000)
    merged = Tally(3)
    for image in images:
        merged.merge(measure([image], "abc").tally)
    assert Metrics(Tally.from_arrays(merged.arrays()), "abc").as_json() == whole.as_json()


def test_a_class_is_judged_only_where_it_is_marked():
    # In the bike photo, one bike pixel is called a car, and so are two unmarked ones.
    bike_photo = certain([[1, 1, 2, 1, 2, 2, 0, 0]], 3), [[1, 1, 1, 0, 0, 0, 0, 0]], 1
    car_photo = certain([[2, 2, 1, 0]], 3), [[2, 2, 0, 0]], 2
    figures = measure([bike_photo, car_photo], ["background", "bike", "car"]).as_json()
    assert figures["recall"] == {"background": None, "bike": 2 / 3, "car": 1}
    assert figures["iou"] == {"background": None, "bike": 2 / 4, "car": 1}
    assert figures["precision_at_eer"] == {"background": None, "bike": 2 / 3, "car": 1}
    assert figures["area_error"] == {"background": None, "bike": 0, "car": 0}
    assert figures["pixel_accuracy"] == 10 / 12
    assert figures["mean_iou"] == 0.75


def test_an_absent_class_has_no_figures_and_leaves_the_means():
    metrics = measure([(certain([[0, 1, 2, 1]], 3), [[0, 1, 1, 1]], None)], "abc")
    figures = json.loads(json.dumps(metrics.as_json(), allow_nan=False))
    assert [figures[name]["c"] for name in metrics.by_class()] == [None] * 8
    assert figures["mean_iou"] == pytest.approx((1 + 2 / 3) / 2)
    assert metrics.table().splitlines()[3].split() == ["c", *["n/a"] * 8]


def test_nothing_labelled_is_still_valid_json():
    metrics = measure([(certain([[0, 1]], 2), [[VOID, VOID]], None)], "ab")
    assert json.loads(json.dumps(metrics.as_json(), allow_nan=False))["pixel_accuracy"] is None


def test_areas_are_compared_only_in_labelled_images():
    over = certain([[1, 1, 1, 0]], 2), [[1, 0, 0, 0]], None
    under = certain([[0, 0, 0, 0]], 2), [[1, 0, 0, 0]], None
    scribbled = certain([[0, 0, 0, 0]], 2), [[1, VOID, VOID, VOID]], None
    metrics = measure([over, under, scribbled], "ab")
    assert metrics.area_images == 2
    assert metrics.area_bias == pytest.approx([-0.125, 0.125])
    assert metrics.area_error == pytest.approx([0.375, 0.375])


def test_regions_count_once_each_by_their_majority():
    regions = np.array([[0, 0, 0, 1, 2, 2, 2, 5]], np.int32)
    segmentation = certain([[0, 0, 0, 1, 1, 1, 1, 1]], 2, regions)
    metrics = measure([(segmentation, [[0, 0, 1, 0, VOID, VOID, 0, 1]], None)], "ab")
    assert metrics.tally.region_confusion.tolist() == [[1, 1], [0, 1]]
    assert metrics.region_class_mean == 0.75
    assert metrics.as_json()["regions_per_image"] == 4


def test_truth_of_another_size_is_refused():
    with pytest.raises(ValueError, match="size"):
        measure([(certain([[0, 1]], 2), [[0, 1, 1]], None)], "ab")


def test_areas_of_labelled_pixels_are_pooled_and_nodata_is_no_missing_label():
    tally, truth = Tally(2), np.array([[1, 0, VOID, VOID]], np.int16)
    tally.add(certain([[1, 1, 0, 0]], 2), truth, valid=truth != VOID)
    tally.add(certain([[0, 0, 1, 1]], 2), truth)
    metrics = Metrics(tally, "ab")
    assert (metrics.area_images, metrics.area_bias[1]) == (1, 0.5)
    assert (metrics.area_true[1], metrics.area_estimated[1]) == (0.5, 0.5)


@pytest.mark.parametrize("names", [("Background", "crack"), ("matrix", "crack")])
def test_images_are_ranked_by_what_is_not_background(names):
    missed = certain([[0] * 20], 2), [[1] + [0] * 19], None
    half_found = certain([[1] * 4 + [0] * 16], 2), [[1] * 8 + [0] * 12], None
    empty = certain([[0] * 20], 2), [[0] * 20], None
    metrics = measure([missed, half_found, empty], names)
    assert metrics.image_iou == pytest.approx([0, 0.5, np.nan], nan_ok=True)
    lines = image_table(metrics, ["a", "=b", "c"]).csv().splitlines()
    assert lines[2] == "'=b,80.0,50.0,75.0,50.0,85.7,66.7,60.0,40.0,80.0,20.0"


def test_an_interval_is_that_of_the_mean_over_images():
    right = np.random.default_rng(0).integers(40, 101, 200)
    images = [(certain([np.arange(100) >= n] * np.array(1), 2), [[0] * 100], None) for n in right]
    half = 1.96 * right.std() / np.sqrt(200)
    ends = 100 * measure(images, "ab").intervals["pixel_accuracy"]
    assert ends == pytest.approx([right.mean() - half, right.mean() + half], abs=half / 8)
    assert measure(images[:1], "ab").as_json()["intervals"] == {}
